from functools import lru_cache

from seatrial.kube.objects import Obj
from seatrial.kube.resources import NATIVE, Amounts, is_extended, nominal_requests
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache import Cache
from seatrial.scheduler.framework import Hint, Plugin, PodChange, Reason, Scores, Veto
from seatrial.scheduler.plugins.fit_strategies import STRATEGIES
from seatrial.scheduler.pod_info import PodInfo
from seatrial.scheduler.queries import Below
from seatrial.scheduler.room_scores import RoomScores
from seatrial.scheduler.views import View

_REPORTED_FIRST = ("pods", *NATIVE)


class NodeResourcesFit(Plugin):
    name = "NodeResourcesFit"
    reports_all_reasons = True
    is_local = True
    helped_by = ("Pod",)
    helped_by_arrivals = False

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._ignored = frozenset(args.get("ignoredResources") or ())
        self._ignored_groups = frozenset(args.get("ignoredResourceGroups") or ())
        self._checks: dict[tuple[str, ...], list[str]] = {}
        strategy = args["scoringStrategy"]
        self._strategy = STRATEGIES[strategy["type"]](self.nodes, strategy)
        self._scores = RoomScores(self.nodes, self._strategy.score)

    def pre_filter(self, pod: PodInfo) -> Amounts:
        return pod.requests

    def filter(self, state: Amounts, view: View) -> list[Veto]:
        vetoes = []
        for resource in self._checked(state):
            if view.may_lack(resource, state[resource]):
                vetoes.append((view.free(resource) < state[resource], _shortage(resource)))
        return vetoes

    def needs(self, pod: PodInfo) -> Amounts:
        return {resource: pod.requests[resource] for resource in self._checked(pod.requests)}

    def incurable(self, state: Amounts) -> Mask | None:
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

    def after_pod_change(self, pod: PodInfo, change: PodChange) -> Hint:
        row = change.row
        if not change.frees_room():
            return Hint.IRRELEVANT
        if row == pod.nominated_row:
            return Hint.RETRY
        for resource in self._checked(pod.requests):
            if self.nodes.free[resource].item(row) < pod.requests[resource]:
                return Hint.RETRY if self._may_preempt(pod, row) else Hint.FUTILE
        return Hint.RETRY

    def _may_preempt(self, pod: PodInfo, row: int) -> bool:
        return pod.shape.may_preempt and self.cache.census.tally(Below(pod.shape.priority)).counts.item(row) > 0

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
    return Reason("Too many pods" if resource == "pods" else f"Insufficient {resource}", curable=True)
