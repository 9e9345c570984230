import numpy as np

from seatrial.kube.objects import Obj
from seatrial.kube.resources import Amounts
from seatrial.scheduler.arrays import Ints, Rows, Vector, constant
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.interface import MAX_SCORE, FrameworkPlugin, Scores
from seatrial.scheduler.plugins.fit_strategies import is_scored, left_after
from seatrial.scheduler.plugins.score_cache import ScoreCache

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
