"""The scoring strategies of NodeResourcesFit, in upstream's integer arithmetic."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np

from seatrial.kube.objects import Obj
from seatrial.kube.resources import NATIVE, Amounts
from seatrial.scheduler.arrays import Ints, Rows, constant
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
