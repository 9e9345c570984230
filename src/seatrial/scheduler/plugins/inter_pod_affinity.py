"""Mirrors filtering.go, scoring.go and plugin.go in pkg/scheduler/framework/plugins/interpodaffinity."""

from operator import gt
from typing import NamedTuple, cast

import numpy as np

from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.selectors import matches
from seatrial.scheduler.arrays import Ints, Mask, Rows, greatest, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import ABSENT
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import HavingFeature, MatchingSelector, Query
from seatrial.scheduler.cache.signature import PodSignature, PodTerm
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    MAX_SCORE,
    FilterStatus,
    FrameworkPlugin,
    PodChange,
    QueueingHint,
    Reason,
    Scores,
    is_taint_update,
)

_AFFINITY = Reason("node(s) didn't match pod affinity rules", resolvable=False)
_ANTI_AFFINITY = Reason("node(s) didn't match pod anti-affinity rules", resolvable=True)
_EXISTING_ANTI_AFFINITY = Reason("node(s) didn't satisfy existing pods anti-affinity rules", resolvable=True)

_Neighbours = tuple[Query, str]
"""Some pods, and the topology key by which a node is near them."""


class _AffinityRules(NamedTuple):
    """The pod's own terms, and those of other pods that select it."""

    version: tuple[int, int]
    needed: list[_Neighbours]
    """All with the same query: one pod must satisfy every required affinity term."""
    may_be_first: bool
    avoided: list[_Neighbours]
    avoided_by: list[_Neighbours]
    weighted: list[tuple[_Neighbours, int]]


class InterPodAffinity(FrameworkPlugin):
    events_to_register = ("Pod", "Namespace")

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._required_term_weight: int = args["hardPodAffinityWeight"]
        self._only_own_preferences: bool = args.get("ignorePreferredTermsOfExistingPods", False)
        self._namespace_version = 0
        cache.watches.add("Namespace", self._on_namespace)

    def pre_filter(self, pod: PodInfo) -> _AffinityRules | None:
        if not pod.signature.pod_terms and not self.cache.terms.holders:
            return None
        rules = self._rules(pod.signature)
        if rules.needed or rules.avoided:
            return rules
        # Upstream skips the plugin unless a bound pod objects, and then overlooks nominated ones as well.
        objected = any(self.cache.pod_counts.matching(query).by_label(key).total for query, key in rules.avoided_by)
        return rules if objected else None

    def filter(self, state: _AffinityRules, view: NodeView) -> list[FilterStatus]:
        statuses = [(self._breaks_affinity(state, view), _AFFINITY)] if state.needed else []
        statuses += [(self._near(*neighbours, view), _ANTI_AFFINITY) for neighbours in state.avoided]
        statuses += [(self._near(*neighbours, view), _EXISTING_ANTI_AFFINITY) for neighbours in state.avoided_by]
        return statuses

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        sums = self.raw_score(pod, rows)
        if sums is None:
            return None
        lowest = least(sums)
        span = greatest(sums) - lowest
        return (MAX_SCORE * ((sums - lowest) / span)).astype(np.int64) if span else 0

    def raw_score(self, pod: PodInfo, rows: Rows) -> Ints | None:
        if not pod.signature.pod_terms and not self.cache.terms.holders:
            return None
        sums: Ints | None = None
        for (query, key), weight in self._rules(pod.signature).weighted:
            nearby = self.cache.pod_counts.matching(query).by_label(key)
            if nearby.total:
                part = np.multiply(nearby.counts.take(nearby.codes.take(rows)), weight, dtype=np.int64)
                sums = part if sums is None else sums + part
        return sums

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        """Upstream heeds only bound pods, and only those that match all the pod's own terms of one kind."""
        rules = self._rules(pod.signature)
        old, new = change.old, change.new
        wanted = rules.needed[0][0] if rules.needed else None
        was_wanted = wanted and old and wanted.matches(old.signature)
        is_wanted = wanted and new and wanted.matches(new.signature)
        if is_wanted and not was_wanted:
            return QueueingHint.RETRY
        if old is None:
            return QueueingHint.IRRELEVANT
        was_avoided = [query.matches(old.signature) for query, _ in rules.avoided]
        is_avoided = [new is not None and query.matches(new.signature) for query, _ in rules.avoided]
        if all(was_avoided) and not all(is_avoided) and not change.is_nomination():
            return QueueingHint.RETRY
        terms = (term for term in old.signature.pod_terms if new is None or term not in new.signature.pod_terms)
        objections = (term for term in terms if not term.attracts and term.weight is None)
        may_help = (
            (was_wanted and not is_wanted and rules.may_be_first)
            or any(map(gt, was_avoided, is_avoided))
            or any(matches(term.selector, pod.signature.labels) for term in objections)
        )
        return QueueingHint.MISSED if may_help else QueueingHint.IRRELEVANT

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        """Upstream looks only at the keys of the pod's own terms, and not at a node that leaves with its pods."""
        if new is None:
            return QueueingHint.MISSED
        if is_taint_update(old, new):
            return QueueingHint.RETRY
        rules, before, after = self._rules(pod.signature), labels_of(old) if old else EMPTY, labels_of(new)
        if any(key in after and before.get(key) != after[key] for _, key in rules.needed) or any(
            old is None or (key in before and before[key] != after.get(key)) for _, key in rules.avoided
        ):
            return QueueingHint.RETRY
        return QueueingHint.IRRELEVANT if old and before == after else QueueingHint.MISSED

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        """Upstream does not follow namespaces."""
        return QueueingHint.IRRELEVANT if old and new and labels_of(old) == labels_of(new) else QueueingHint.MISSED

    def _near(self, query: Query, key: str, view: NodeView) -> Mask:
        nearby = self.cache.pod_counts.matching(query).by_label(key)
        codes = view.pick(nearby.codes)
        change = view.change(query)
        if change is None:
            return (nearby.counts > 0).take(codes)
        return (nearby.counts.take(codes) + change > 0) & (codes != ABSENT)

    def _breaks_affinity(self, rules: _AffinityRules, view: NodeView) -> Mask:
        fits = np.logical_and.reduce([self._near(query, key, view) for query, key in rules.needed])
        if rules.may_be_first:
            # The first pod of a group that wants its own kind may go to any node that has the keys.
            query = rules.needed[0][0]
            counts = [self.cache.pod_counts.matching(query).by_label(key) for _, key in rules.needed]
            change = view.change(query)
            others = sum(each.total for each in counts) + (0 if change is None else change * len(counts))
            fits |= (others == 0) & np.logical_and.reduce([view.pick(each.codes) != ABSENT for each in counts])
        return ~fits

    def _rules(self, signature: PodSignature) -> _AffinityRules:
        version = (self._namespace_version, self.cache.terms.version)
        rules = cast("_AffinityRules | None", signature.memo.get(self))
        if rules is None or rules.version != version:
            rules = signature.memo[self] = self._gather(signature, version)
        return rules

    def _gather(self, signature: PodSignature, version: tuple[int, int]) -> _AffinityRules:
        own = [(term, (self._selected_by(term), term.topology_key)) for term in signature.pod_terms]
        others = [
            (term, (HavingFeature(frozenset((term,))), term.topology_key))
            for term in self.cache.terms.selecting(signature.labels)
            if self._reaches(term, signature.namespace)
        ]
        wanted = [neighbours for term, neighbours in own if term.weight is None and term.attracts]
        needed = _all_of([query for query, _ in wanted])
        preferring: list[tuple[PodTerm, _Neighbours]] = [entry for entry in own if entry[0].weight is not None]
        if preferring or not self._only_own_preferences:
            preferring += others
        return _AffinityRules(
            version,
            needed=[(needed, key) for _, key in wanted],
            may_be_first=needed.matches(signature),
            avoided=[neighbours for term, neighbours in own if term.weight is None and not term.attracts],
            avoided_by=[neighbours for term, neighbours in others if term.weight is None and not term.attracts],
            weighted=[(neighbours, weight) for term, neighbours in preferring if (weight := self._weight(term))],
        )

    def _weight(self, term: PodTerm) -> int:
        if term.weight is None:
            return self._required_term_weight if term.attracts else 0
        return term.weight if term.attracts else -term.weight

    def _selected_by(self, term: PodTerm) -> MatchingSelector:
        """The pods that one of the incoming pod's terms selects."""
        selector = term.namespace_selector
        if selector is None:
            return MatchingSelector(term.selector, term.namespaces)
        # Upstream also tries the selector on no labels, so one made only of NotIn and DoesNotExist selects all.
        if matches(selector, EMPTY):
            return MatchingSelector(term.selector, None)
        namespaces = self.cache.cluster.all("Namespace")
        selected = (name for name, namespace in namespaces.items() if matches(selector, labels_of(namespace)))
        return MatchingSelector(term.selector, term.namespaces.union(selected))

    def _reaches(self, term: PodTerm, name: str) -> bool:
        """Whether another pod's term covers the incoming pod's namespace."""
        if name in term.namespaces or term.namespace_selector is None:
            return name in term.namespaces
        namespace = self.cache.cluster.get("Namespace", name)
        return matches(term.namespace_selector, labels_of(namespace) if namespace else EMPTY)

    def _on_namespace(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._namespace_version += 1


def _all_of(queries: list[MatchingSelector]) -> MatchingSelector:
    selector = tuple(requirement for query in queries for requirement in query.selector)
    limits = [query.namespaces for query in queries if query.namespaces is not None]
    return MatchingSelector(selector, frozenset.intersection(*limits) if limits else None)
