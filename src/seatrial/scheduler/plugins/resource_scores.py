"""Scores from a node's free resources. Mirrors pkg/scheduler/framework/plugins/noderesources/resource_allocation.go."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from msgspec import Struct

from seatrial.kube.objects import Obj
from seatrial.kube.resources import NATIVE, Amounts
from seatrial.scheduler.arrays import Ints, Rows, constant, least
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.framework.interface import MAX_SCORE

_ZERO, _FULL = constant(0), constant(MAX_SCORE)


class Strategy(ABC):
    """A weighted mean of one score per resource. A resource that a node lacks is left out of that node's mean."""

    def __init__(self, nodes: NodeArrays, args: Obj) -> None:
        self._nodes = nodes
        self._weights: list[tuple[str, int]] = [(each["name"], each["weight"]) for each in args["resources"]]

    @abstractmethod
    def _resource_score(self, left: Ints, allocatable: Ints) -> Ints:
        """`left` is what would remain free, and at least 0. It may be overwritten."""

    def _weight_where_counted(self, scores: Ints, weight: int) -> Ints | int:
        return weight

    def _mean(self, total: Ints, weights: Ints | int) -> Ints:
        return total // weights

    def score(self, requests: Amounts, rows: Rows) -> Ints | int:
        nodes = self._nodes
        total: Ints | None = None
        weights: Ints | int = 0
        for resource, weight in self._weights:
            if not is_scored(resource, requests):
                continue
            free = nodes.nominal_free if resource in ("cpu", "memory") else nodes.free
            left = left_after(free[resource], requests.get(resource, 0), rows)
            allocatable = nodes.allocatable[resource].take(rows)
            lacks = nodes.lacking[resource]
            if lacks is None:
                scores = self._resource_score(left, allocatable)
                weights = weights + self._weight_where_counted(scores, weight)
            else:
                offered = ~lacks.take(rows)
                scores = self._resource_score(left, np.maximum(allocatable, 1)) * offered
                weights = weights + self._weight_where_counted(scores, weight) * offered
            if weight != 1:
                scores *= weight
            total = scores if total is None else total + scores
        if total is None:
            return 0
        return self._mean(total, weights if isinstance(weights, int) else np.maximum(weights, 1))


class LeastAllocated(Strategy):
    def _resource_score(self, left: Ints, allocatable: Ints) -> Ints:
        left *= _FULL
        left //= allocatable
        return left


class MostAllocated(Strategy):
    def _resource_score(self, left: Ints, allocatable: Ints) -> Ints:
        return (allocatable - left) * _FULL // allocatable


class RequestedToCapacityRatio(MostAllocated):
    def __init__(self, nodes: NodeArrays, args: Obj) -> None:
        super().__init__(nodes, args)
        shape = args["requestedToCapacityRatio"]["shape"]
        points = [(point.get("utilization", 0), point.get("score", 0) * 10) for point in shape]
        self._by_utilization = np.array([_on_broken_line(points, percent) for percent in range(101)])

    def _resource_score(self, left: Ints, allocatable: Ints) -> Ints:
        return self._by_utilization.take(super()._resource_score(left, allocatable), mode="clip")

    def _weight_where_counted(self, scores: Ints, weight: int) -> Ints:
        return (scores > 0) * weight

    def _mean(self, total: Ints, weights: Ints | int) -> Ints:
        return (2 * total + weights) // (2 * weights)


STRATEGIES: dict[str, type[Strategy]] = {
    strategy.__name__: strategy for strategy in (LeastAllocated, MostAllocated, RequestedToCapacityRatio)
}


def is_scored(resource: str, requests: Amounts) -> bool:
    """Any resource but CPU, memory and ephemeral storage counts only for pods that ask for it."""
    return resource in NATIVE or (resource != "pods" and requests.get(resource, 0) > 0)


def left_after(free: Ints, amount: int, rows: Rows) -> Ints:
    left = free.take(rows)
    left -= amount
    return np.maximum(left, _ZERO, out=left)


def _on_broken_line(points: list[tuple[int, int]], x: int) -> int:
    if x <= points[0][0]:
        return points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        if x <= x1:
            return y0 + int((y1 - y0) * (x - x0) / (x1 - x0))  # Go's division rounds towards zero
    return points[-1][1]


_REQUESTS_KEPT = 16
_USES_TO_PAY_OFF = 6
_FEW_ROWS = 4
_AMOUNTS_KEPT = 1024
_STALE = -1


class _Kept(Struct, gc=False):
    requests: Amounts
    uses: int = 1
    scores: Ints | None = None
    version: int = -1
    marked: int = -1
    refreshed: int = -1
    """This and `marked` count entries of `NodeArrays.free_log`."""
    by_amounts: dict[tuple[int, ...], int] = {}


class ScoreCache:
    """Keeps the scores for one set of requests while pods with those keep coming.

    In a large cluster each search begins where the last ended, so stale rows can be refreshed many at a time.
    """

    def __init__(self, nodes: NodeArrays, compute: Callable[[Amounts, Rows], Ints | int]) -> None:
        self._nodes = nodes
        self._compute = compute
        self._kept: dict[int, _Kept] = {}

    def of(self, requests: Amounts, rows: Rows) -> Ints | int:
        kept = self._kept.get(id(requests))  # Pods of one template share the dict.
        if kept is None or kept.requests is not requests:
            if len(self._kept) >= _REQUESTS_KEPT:
                self._kept.clear()
            self._kept[id(requests)] = _Kept(requests)
            return self._compute(requests, rows)
        nodes = self._nodes
        if kept.version != nodes.version or kept.refreshed < nodes.free_log_dropped:
            kept.scores = None
        if kept.scores is None:
            kept.uses += 1
            return self._compute(requests, rows) if kept.uses < _USES_TO_PAY_OFF else self._begin(kept).take(rows)
        scores, log, dropped = kept.scores, nodes.free_log, nodes.free_log_dropped
        for row in log[kept.marked - dropped :]:
            scores[row] = _STALE
        kept.marked = dropped + len(log)
        wanted = scores.take(rows)
        if least(wanted) != _STALE:
            return wanted
        changed = log[kept.refreshed - dropped :]
        if len(changed) > _FEW_ROWS:
            self._refresh(kept, scores, np.array(changed, np.intp))
        else:
            self._recall(kept, scores, changed)
        return scores.take(rows)

    def _recall(self, kept: _Kept, scores: Ints, rows: list[int]) -> None:
        """A few rows cost as much to compute as hundreds, but often another node has had just their amounts."""
        by_amounts, of_rows = kept.by_amounts, list(map(self._nodes.amounts, rows))
        if all(map(by_amounts.__contains__, of_rows)):
            for row, amounts in zip(rows, of_rows, strict=True):
                scores[row] = by_amounts[amounts]
            kept.refreshed = kept.marked
            return
        self._refresh(kept, scores, np.array(rows, np.intp))
        if len(by_amounts) > _AMOUNTS_KEPT:
            by_amounts.clear()
        by_amounts.update(
            (amounts, scores.item(row)) for row, amounts in zip(rows, of_rows, strict=True) if self._nodes.objects[row]
        )

    def _begin(self, kept: _Kept) -> Ints:
        scores = kept.scores = np.zeros(self._nodes.size, np.int64)
        kept.uses, kept.version = 0, self._nodes.version
        self._refresh(kept, scores, np.arange(self._nodes.size))
        return scores

    def _refresh(self, kept: _Kept, scores: Ints, rows: Rows) -> None:
        nodes = self._nodes
        rows = rows[nodes.present.take(rows)]
        scores[rows] = self._compute(kept.requests, rows)
        kept.marked = kept.refreshed = nodes.free_log_dropped + len(nodes.free_log)
