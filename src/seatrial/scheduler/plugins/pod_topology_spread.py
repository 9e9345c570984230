"""Mirrors filtering.go and scoring.go in pkg/scheduler/framework/plugins/podtopologyspread."""

import math
from typing import NamedTuple, cast

import numpy as np
from msgspec import Struct

from seatrial.kube.objects import HOSTNAME, ZONE, Obj, labels_of
from seatrial.kube.selectors import NOTHING, Selector, equality_selector, label_selector, matches
from seatrial.kube.taints import Toleration, taints_of
from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector, greatest, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import ABSENT, BLANK, NodeArrays
from seatrial.scheduler.cache.pod_counts import DomainCounts
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import MatchingSelector
from seatrial.scheduler.cache.signature import NodeRule, PodSignature
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    MAX_SCORE,
    FilterStatus,
    FrameworkPlugin,
    PodChange,
    QueueingHint,
    Reason,
    Scores,
)
from seatrial.scheduler.plugins.default_selectors import OWNER_VERSIONS, DefaultSelectors, selector_of
from seatrial.scheduler.plugins.node_affinity import breaking
from seatrial.scheduler.plugins.taint_toleration import untolerated_nodes

_SYSTEM_DEFAULTS: list[Obj] = [
    {"topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway", "maxSkew": 3},
    {"topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway", "maxSkew": 5},
]
_SKEWED = Reason("node(s) didn't match pod topology spread constraints", resolvable=True)
_UNLABELLED = Reason(f"{_SKEWED.text} (missing required label)", resolvable=False)
_UNBOUNDED = 2**31 - 1


class Domains(Struct, frozen=True, cache_hash=True):
    """A topology key, and which nodes' pods count."""

    key: str
    required_keys: tuple[str, ...]
    """Empty for the system defaults, which put nodes without the key into the domain of the empty value."""
    node_rule: NodeRule | None
    tolerations: tuple[Toleration, ...] | None


class Constraint(Struct, frozen=True):
    domains: Domains
    max_skew: int
    min_domains: int
    counted: MatchingSelector
    selected: MatchingSelector
    """Upstream adjusts counts by this wider rule when it tries a node with pods added or removed."""
    selects_self: bool


def parse_constraints(
    entries: list[Obj], signature: PodSignature, default_selector: Selector | None, *, need_all_keys: bool
) -> list[Constraint]:
    required_keys = tuple(entry["topologyKey"] for entry in entries) if need_all_keys else ()
    namespaces = frozenset((signature.namespace,))
    constraints = []
    for entry in entries:
        selector = _own_selector(entry, signature) if default_selector is None else default_selector
        domains = Domains(
            entry["topologyKey"],
            required_keys,
            None if entry.get("nodeAffinityPolicy") == "Ignore" else signature.node_rule,
            signature.tolerations if entry.get("nodeTaintsPolicy") == "Honor" else None,
        )
        counted = MatchingSelector(selector or NOTHING, namespaces, with_terminating=False)
        selected = MatchingSelector(selector, namespaces)
        min_domains = entry.get("minDomains", 1)
        constraints.append(
            Constraint(domains, entry["maxSkew"], min_domains, counted, selected, matches(selector, signature.labels))
        )
    return constraints


def counted_codes(nodes: NodeArrays, domains: Domains, rows: Rows) -> Rows:
    """Each node's domain, or ABSENT if its pods do not count."""
    codes = np.maximum(nodes.label(domains.key).codes.take(rows), BLANK)
    codes[missing_any(nodes, domains.required_keys, rows)] = ABSENT
    if domains.node_rule is not None:
        codes[breaking(nodes, domains.node_rule, rows)] = ABSENT
    if domains.tolerations is not None:
        codes[untolerated_nodes(nodes, domains.tolerations, rows)] = ABSENT
    return codes


def missing_any(nodes: NodeArrays, keys: tuple[str, ...], rows: Rows) -> Mask:
    missing = np.zeros(len(rows), np.bool_)
    for key in keys:
        missing |= nodes.label(key).codes.take(rows) == ABSENT
    return missing


def _own_selector(entry: Obj, signature: PodSignature) -> Selector:
    same = {key: signature.labels[key] for key in entry.get("matchLabelKeys", ()) if key in signature.labels}
    return label_selector(entry.get("labelSelector")) + equality_selector(same)


class _Constraints(NamedTuple):
    hard: list[Constraint]
    soft: list[Constraint]
    version: int | None
    """Of the default selectors that they rest on; None for a pod's own."""


class PodTopologySpread(FrameworkPlugin):
    events_to_register = ("Pod", "Service", *OWNER_VERSIONS)

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._system_defaults = args["defaultingType"] == "System"
        self._defaults: list[Obj] = _SYSTEM_DEFAULTS if self._system_defaults else args.get("defaultConstraints") or []
        self._selectors = DefaultSelectors(cache)

    def pre_filter(self, pod: PodInfo) -> list[Constraint] | None:
        return self._constraints(pod.signature).hard or None

    def filter(self, state: list[Constraint], view: NodeView) -> list[FilterStatus]:
        statuses = []
        for constraint in state:
            unlabelled = self.nodes.vector(missing_any, (constraint.domains.key,))
            if unlabelled is not None:
                statuses.append((view.pick(unlabelled), _UNLABELLED))
            statuses.append((self._too_skewed(constraint, view), _SKEWED))
        return statuses

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        constraints = self._constraints(pod.signature).soft
        if not constraints:
            return None
        ignored = self.nodes.vector(missing_any, constraints[0].domains.required_keys)
        if ignored is None:
            return self._score(constraints, rows)
        scored = ~ignored.take(rows)
        scores = np.zeros(len(rows), np.int64)
        if scored.any():
            scores[scored] = self._score(constraints, rows[scored])
        return scores

    def raw_score(self, pod: PodInfo, rows: Rows) -> Scores:
        constraints = self._constraints(pod.signature).soft
        if not constraints:
            return None
        ignored = self.nodes.vector(missing_any, constraints[0].domains.required_keys)
        scored = np.ones(len(rows), np.bool_) if ignored is None else ~ignored.take(rows)
        penalties = np.zeros(len(rows), np.int64)
        if scored.any():
            penalties[scored] = self._penalties(constraints, rows[scored])
        return penalties

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        """Upstream goes by the labels of bound pods, so it misses that one has begun to terminate."""
        old, new, hint = change.old, change.new, QueueingHint.IRRELEVANT
        for constraint in self._constraints(pod.signature).hard:
            was_selected = old is not None and constraint.selected.matches(old.signature)
            if was_selected != (new is not None and constraint.selected.matches(new.signature)):
                return QueueingHint.MISSED if old and change.is_nomination() else QueueingHint.RETRY
            if old and new and constraint.counted.matches(old.signature) != constraint.counted.matches(new.signature):
                hint = QueueingHint.MISSED
        return hint

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        is_same = old and new and (labels_of(old), taints_of(old)) == (labels_of(new), taints_of(new))
        return QueueingHint.IRRELEVANT if is_same else QueueingHint.RETRY

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        unaffected = pod.signature.spread_constraints or selector_of(old) == selector_of(new)
        return QueueingHint.IRRELEVANT if unaffected else QueueingHint.MISSED

    def _constraints(self, signature: PodSignature) -> _Constraints:
        known = cast("_Constraints | None", signature.memo.get(self))
        if known is None or known.version not in (None, self._selectors.version):
            known = signature.memo[self] = self._parse(signature)
        return known

    def _parse(self, signature: PodSignature) -> _Constraints:
        entries, selector, version = signature.spread_constraints, None, None
        if not entries:
            selector, version = self._selectors.of(signature) if self._defaults else (), self._selectors.version
            if not selector:
                return _Constraints([], [], version)
            entries = self._defaults
        need_all_keys = bool(signature.spread_constraints) or not self._system_defaults
        hard = [entry for entry in entries if entry.get("whenUnsatisfiable") == "DoNotSchedule"]
        soft = [entry for entry in entries if entry.get("whenUnsatisfiable") == "ScheduleAnyway"]
        return _Constraints(
            parse_constraints(hard, signature, selector, need_all_keys=need_all_keys),
            parse_constraints(soft, signature, selector, need_all_keys=need_all_keys),
            version,
        )

    def _peers(self, constraint: Constraint) -> DomainCounts:
        domains = constraint.domains
        codes = self.nodes.vector(counted_codes, domains)
        if codes is None:
            codes = np.zeros(self.nodes.size, np.intp)
        matching = self.cache.pod_counts.matching(constraint.counted)
        return matching.by_domain(domains, codes, len(self.nodes.label(domains.key).values))

    def _too_skewed(self, constraint: Constraint, view: NodeView) -> Mask:
        peers = self._peers(constraint)
        codes = view.pick(self.nodes.label(constraint.domains.key).codes)
        slack = constraint.max_skew - constraint.selects_self
        in_use = peers.counts.take(peers.in_use())
        enough_domains = len(in_use) >= constraint.min_domains
        change = view.change(constraint.selected)
        if change is None:
            return (peers.counts > slack + (least(in_use) if enough_domains else 0)).take(codes)
        before = peers.counts.take(codes)
        counted = view.pick(peers.codes) != ABSENT
        after = before + change * counted
        if not enough_domains:
            return after > slack
        # A node's dry run changes only its own domain, which may have been the emptiest, or become it.
        lowest, next_lowest = np.sort(np.append(in_use, _UNBOUNDED))[:2]
        elsewhere = np.where(counted & (before == lowest), next_lowest, lowest)
        return after - np.minimum(elsewhere, after) > slack

    def _score(self, constraints: list[Constraint], rows: Rows) -> Ints | int:
        penalties = self._penalties(constraints, rows)
        worst = greatest(penalties)
        return MAX_SCORE * (worst + least(penalties) - penalties) // worst if worst else MAX_SCORE

    def _penalties(self, constraints: list[Constraint], rows: Rows) -> Ints:
        penalty: Vector | float = 0.0
        for constraint in constraints:
            penalty = penalty + self._penalty(constraint, rows)
        rounded: Ints = np.add(penalty, 0.5).astype(np.int64)
        return rounded

    def _penalty(self, constraint: Constraint, rows: Rows) -> Vector:
        key = constraint.domains.key
        if key == HOSTNAME:
            peers, domains = self.cache.pod_counts.matching(constraint.counted).counts.take(rows), len(rows)
        else:
            codes = np.maximum(self.nodes.label(key).codes.take(rows), BLANK)
            peers, domains = self._peers(constraint).counts.take(codes), int(np.count_nonzero(np.bincount(codes)))
        penalty = peers * math.log(domains + 2) + (constraint.max_skew - 1)
        unlabelled = self.nodes.vector(missing_any, (key,))
        return penalty if unlabelled is None else penalty * ~unlabelled.take(rows)
