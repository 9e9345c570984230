"""Mirrors pkg/scheduler/framework/plugins/nodeaffinity/node_affinity.go."""

from typing import NamedTuple

import numpy as np

from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.scheduler.arrays import Ints, Mask, Rows, greatest
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.signature import NodePreferences, NodeRule, node_preferences, node_rule
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    FrameworkPlugin,
    QueueingHint,
    Reason,
    Scores,
    is_taint_update,
    scaled_to_best,
)

_NOT_THE_PODS = Reason("node(s) didn't match Pod's node affinity/selector", resolvable=False)
_NOT_THE_PROFILES = Reason("node(s) didn't match scheduler-enforced node affinity", resolvable=False)


class _AffinityState(NamedTuple):
    rule: NodeRule | None
    statuses: list[FilterStatus]


class NodeAffinity(FrameworkPlugin):
    is_local = True
    no_names_message = "pod affinity terms conflict"

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        added = args.get("addedAffinity") or EMPTY
        self._added_rule = node_rule(added, EMPTY)
        self._added_preferences = node_preferences(added)

    def pre_filter(self, pod: PodInfo) -> _AffinityState | None:
        own_rule = pod.signature.node_rule
        if own_rule is None and self._added_rule is None:
            return None
        statuses = []
        for rule, reason in ((self._added_rule, _NOT_THE_PROFILES), (own_rule, _NOT_THE_PODS)):
            if rule is not None and (mask := self.nodes.vector(breaking, rule)) is not None:
                statuses.append((mask, reason))
        return _AffinityState(own_rule, statuses)

    def node_names(self, state: _AffinityState) -> frozenset[str] | None:
        """If every term names its nodes, as a DaemonSet pod's does, no other node is looked at."""
        if state.rule is None or not state.rule.terms:
            return None
        names: frozenset[str] = frozenset()
        for term in state.rule.terms:
            named = [frozenset(field.values) for field in term.fields if field.operator == "In"]
            if not named:
                return None
            names |= frozenset.intersection(*named)
        return names

    def filter(self, state: _AffinityState, view: NodeView) -> list[FilterStatus]:
        return [(view.pick(mask), reason) for mask, reason in state.statuses]

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        if is_taint_update(old, new):
            return QueueingHint.RETRY
        if new is None or (old is not None and labels_of(old) == labels_of(new)):
            return QueueingHint.IRRELEVANT
        return self.retry_if_it_passes(pod, new)

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        weights = self.raw_score(pod, rows)
        return None if weights is None else scaled_to_best(weights, greatest(weights))

    def raw_score(self, pod: PodInfo, rows: Rows) -> Ints | None:
        if pod.signature.node_preferences is None and self._added_preferences is None:
            return None
        weights = np.zeros(len(rows), np.int64)
        for preferences in (self._added_preferences, pod.signature.node_preferences):
            if preferences is not None and (vector := self.nodes.vector(_preferred, preferences)) is not None:
                weights += vector.take(rows)
        return weights


def breaking(nodes: NodeArrays, rule: NodeRule, rows: Rows) -> Mask:
    """The nodes that do not meet the rule."""
    meets = nodes.matching(rule.selector, rows)
    return ~(meets if rule.terms is None else meets & nodes.matching_any(rule.terms, rows))


def _preferred(nodes: NodeArrays, preferences: NodePreferences, rows: Rows) -> Ints:
    weights = np.zeros(len(rows), np.int64)
    for weight, term in preferences.weighted:
        weights += weight * nodes.matching_any((term,), rows)
    return weights
