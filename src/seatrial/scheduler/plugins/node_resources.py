"""Mirrors fit.go and balanced_allocation.go in pkg/scheduler/framework/plugins/noderesources."""

from functools import lru_cache

import numpy as np

from seatrial.kube.objects import Obj
from seatrial.kube.resources import NATIVE, Amounts, is_extended, nominal_requests
from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector, constant
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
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
from seatrial.scheduler.plugins.resource_scores import STRATEGIES, ScoreCache, is_scored, left_after

_REPORTED_FIRST = ("pods", *NATIVE)


class NodeResourcesFit(FrameworkPlugin):
    reports_all_reasons = True
    is_local = True
    events_to_register = ("Pod",)
    retries_on_pod_add = False

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._ignored = frozenset(args.get("ignoredResources") or ())
        self._ignored_groups = frozenset(args.get("ignoredResourceGroups") or ())
        self._checks: dict[tuple[str, ...], list[str]] = {}
        strategy = args["scoringStrategy"]
        self._strategy = STRATEGIES[strategy["type"]](self.nodes, strategy)
        self._scores = ScoreCache(self.nodes, self._strategy.score)

    def pre_filter(self, pod: PodInfo) -> Amounts:
        return pod.requests

    def filter(self, state: Amounts, view: NodeView) -> list[FilterStatus]:
        statuses = []
        for resource in self._checked(state):
            if view.may_lack(resource, state[resource]):
                statuses.append((view.free(resource) < state[resource], _shortage(resource)))
        return statuses

    def needs(self, pod: PodInfo) -> Amounts:
        return {resource: pod.requests[resource] for resource in self._checked(pod.requests)}

    def unresolvable(self, state: Amounts) -> Mask | None:
        too_small = None
        for resource in self._checked(state):
            if resource != "pods":
                mask = self.nodes.allocatable[resource] < state[resource]
                too_small = mask if too_small is None else too_small | mask
        return too_small

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        if pod.nominal is pod.requests:
            return self._scores.of(pod.requests, rows)
        # A new dict each time, which could only push the kept scores out.
        return self._strategy.score(nominal_requests(pod.obj, incoming=True), rows)

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        row = change.row
        if not change.frees_resources():
            return QueueingHint.IRRELEVANT
        if row == pod.nominated_row:
            return QueueingHint.RETRY
        for resource in self._checked(pod.requests):
            if self.nodes.free[resource].item(row) < pod.requests[resource]:
                return QueueingHint.RETRY if self._may_preempt(pod, row) else QueueingHint.FUTILE
        return QueueingHint.RETRY

    def _may_preempt(self, pod: PodInfo, row: int) -> bool:
        return (
            pod.signature.may_preempt
            and self.cache.pod_counts.matching(BelowPriority(pod.signature.priority)).counts.item(row) > 0
        )

    def _checked(self, requests: Amounts) -> list[str]:
        requested = tuple(requests)
        checked = self._checks.get(requested)
        if checked is None:
            others = sorted(name for name in requested if name not in _REPORTED_FIRST and not self._ignores(name))
            checked = self._checks[requested] = [name for name in _REPORTED_FIRST if name in requested] + others
        return checked

    def _ignores(self, resource: str) -> bool:
        return is_extended(resource) and (resource in self._ignored or resource.split("/")[0] in self._ignored_groups)


@lru_cache(maxsize=1024)
def _shortage(resource: str) -> Reason:
    return Reason("Too many pods" if resource == "pods" else f"Insufficient {resource}", resolvable=True)


_TWO, _HALF_FULL = constant(2.0), constant(MAX_SCORE / 2)


class NodeResourcesBalancedAllocation(FrameworkPlugin):
    """Prefers nodes whose resources would be equally full. The floating-point steps are in upstream's order."""

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._resources: list[str] = [each["name"] for each in args["resources"]]
        self._scores = ScoreCache(self.nodes, self._score)

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        return self._scores.of(pod.requests, rows) if any(map(pod.requests.get, self._resources)) else None

    def _score(self, requests: Amounts, rows: Rows) -> Ints | int:
        nodes = self.nodes
        fractions = []
        complete = True
        for resource in self._resources:
            if is_scored(resource, requests):
                allocatable = nodes.allocatable[resource].take(rows)
                used = allocatable - left_after(nodes.free[resource], requests.get(resource, 0), rows)
                if nodes.lacking[resource] is None:
                    fractions.append(used / allocatable)
                else:
                    complete = False
                    fractions.append(used / np.where(allocatable, allocatable, np.nan))
        if len(fractions) < 2:
            return MAX_SCORE
        if complete and len(fractions) == 2:
            return _score_of_two(*fractions)
        scores: Vector = ((1 - _deviation(np.array(fractions))) * MAX_SCORE).astype(np.int64)
        return scores


def _score_of_two(first: Vector, second: Vector) -> Ints:
    """The deviation is half the gap. Halving a float is exact, so it can be left to the last factor."""
    gap = first - second
    np.subtract(_TWO, np.absolute(gap, gap), gap)
    gap *= _HALF_FULL
    return gap.astype(np.int64)


def _deviation(fractions: Vector) -> Vector:
    """The standard deviation of each column, without its NaNs."""
    count = np.maximum((~np.isnan(fractions)).sum(axis=0), 1)
    mean = np.nansum(fractions, axis=0) / count
    of_many = np.sqrt(np.nansum((fractions - mean) ** 2, axis=0) / count)
    of_two = (np.fmax.reduce(fractions) - np.fmin.reduce(fractions)) / 2
    return np.where(count == 2, of_two, of_many)
