from functools import lru_cache

from seatrial.kube.objects import Obj
from seatrial.kube.resources import NATIVE, Amounts, is_extended, nominal_requests
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    FrameworkPlugin,
    PodChange,
    QueueingHint,
    Reason,
    Scores,
)
from seatrial.scheduler.plugins.fit_strategies import STRATEGIES
from seatrial.scheduler.plugins.score_cache import ScoreCache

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
