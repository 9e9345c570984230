"""Gang scheduling. Mirrors pkg/coscheduling/coscheduling.go of kubernetes-sigs/scheduler-plugins."""

from collections.abc import Mapping
from typing import Any

from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import node_of
from seatrial.kube.times import SECOND
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.plugin_requests import Action, PluginRequest
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.filtering import Filtering, PostFilterPlugin
from seatrial.scheduler.framework.interface import (
    FrameworkPlugin,
    PodChange,
    PostFilterResult,
    QueueingHint,
    UnschedulableError,
    Wait,
)
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.gang_retries import GangRetries
from seatrial.scheduler.plugins.gangs import POD_GROUP, Gang, GangCapacity, Gangs, PodGroup, gang_key

_ROUNDS_PER_INSTANT = 2
"""A gang that does not fit is reserved and rejected without end upstream. Here it waits until a pod leaves."""
_KNOWN_POST_FILTERS = frozenset(("DynamicResources", "DefaultPreemption", "Coscheduling"))


class Coscheduling(PostFilterPlugin):
    events_to_register = ("Pod", POD_GROUP)
    retries_on_pod_add = False
    opaque = True

    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._timeout_seconds: int = args["permitWaitingTimeSeconds"]
        self._backoff: int = args["podGroupBackoffSeconds"] * SECOND
        self._tolerated_gap: float = args["podGroupRejectPercentage"] / 100
        self._gangs = Gangs(cache)
        self._capacity = GangCapacity(cache)
        self._retries = GangRetries(cache, type(self).__name__)
        self._requests = cache.plugin_requests
        self._first_queued: dict[str, int] = {}
        cache.watches.add("Pod", self._on_pod, in_snapshots=False)

    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[Any, ...]:
        """Within one instant, PodGroups were created before pods were queued, and gangs failed after that."""
        gang, group = self._gang(pod)
        if gang and gang.failed_at is not None:
            return -pod.signature.priority, gang.failed_at, 2, pod.key
        if group:
            return -pod.signature.priority, group.created, 0, pod.key
        return -pod.signature.priority, self._first_queued.setdefault(pod.key, queued_at), 1, ""

    def pre_filter(self, pod: PodInfo) -> Gang | None:
        gang, group = self._gang(pod)
        if gang is None or group is None:
            return gang
        try:
            self._check(pod, gang, group)
        except UnschedulableError as error:
            self._retries.note_refusal(pod.key, str(error))
            raise
        if message := self._retries.standing_refusal(pod.key):
            raise UnschedulableError(message)
        if not (self._requests.asking or self._has_resources_checked(gang)):
            gang.resources_checked_until = self.cache.clock.now + self._timeout_seconds * SECOND
        return gang

    def _has_resources_checked(self, gang: Gang) -> bool:
        return gang.resources_checked_until is not None and self.cache.clock.now < gang.resources_checked_until

    def _check(self, pod: PodInfo, gang: Gang, group: PodGroup) -> None:
        now, name = self.cache.clock.now, pod.obj["metadata"]["name"]
        if gang.backed_off_until is not None and now < gang.backed_off_until:
            trigger = f"the backoff of PodGroup {gang.key} ended"
            self._requests.add(PluginRequest("retry", self.name, pod.key, trigger, gang.backed_off_until - now))
            raise UnschedulableError(f"podGroup {gang.key} failed recently")
        # A pod that is only asked about is not among the members.
        count = len(gang.members) + (key_of(pod.obj) not in gang.members)
        if count < group.min_member:
            raise UnschedulableError(
                f"pre-filter pod {name} cannot find enough sibling pods, "
                f"current pods number: {count}, minMember of group: {group.min_member}"
            )
        if count - len(gang.gated) < group.min_member:
            raise UnschedulableError(f"pre-filter pod {name} cannot proceed due to gated pods in the same PodGroup")
        if group.min_resources is not None and not self._has_resources_checked(gang):
            self._check_resources(gang, {**group.min_resources, "pods": group.min_member})

    def post_filter(self, pod: PodInfo, filtering: Filtering) -> PostFilterResult:
        gang, group = self._gang(pod)
        if gang is None or group is None:
            return PostFilterResult("can not find pod group")
        if self._is_near_enough(group, len(gang.assigned)):
            return PostFilterResult()
        if not (self._requests.asking or pod.key in self._retries.unnoticed):
            self._reject(gang, group)
        name = pod.obj["metadata"]["name"]
        message = f"PodGroup {gang.key} gets rejected due to Pod {name} is unschedulable even after PostFilter"
        return PostFilterResult(message)

    def permit(self, pod: PodInfo, row: int) -> str | Wait | None:
        gang, group = self._gang(pod)
        if gang is None:
            return None
        if group is None:
            text = "pods name a PodGroup that is not in the sources at that time, so Coscheduling refuses them"
            self.cache.warnings.count(text, "attempt", f"{pod.key} ({gang.key})")
            return "PodGroup not found"
        gang.assigned.add(pod.key)
        if len(gang.assigned) >= group.min_member:
            gang.failed_at = None
            self._tell_waiting(gang, "allow")
            return None
        gang.waiting.append(pod.key)
        if len(gang.assigned) == 1:
            for key in gang.members:
                if key != pod.key:
                    self._retries.forget(key)
                    self._requests.add(
                        PluginRequest("activate", self.name, key, f"its sibling {pod.key} reserved a node")
                    )
        return Wait(max(group.timeout_seconds or self._timeout_seconds, 0))

    def unreserve(self, pod: PodInfo, row: int) -> None:
        gang, group = self._gang(pod)
        if gang is not None:
            gang.assigned.discard(pod.key)
        if gang is not None and group is not None:
            self._tell_waiting(gang, "reject", "rejection in Unreserve")
            gang.resources_checked_until, gang.failed_at = None, self.cache.clock.now

    def tells_apart(self, pod: PodInfo) -> bool:
        return gang_key(pod.obj) is not None

    def rules_out(self, pod: PodInfo, profile: ProfileConfig, plugins: Mapping[str, FrameworkPlugin]) -> bool:
        """A gang that failed before is not reserved and rejected again while there is plainly too little free."""
        gang, group = self._gang(pod)
        if gang is None or group is None or gang.failed_at is None or gang.assigned or self._backoff:
            return False
        at = profile.plugins
        if self.name not in at["postFilter"] or not _KNOWN_POST_FILTERS.issuperset(at["postFilter"]):
            return False
        needs = plugins["NodeResourcesFit"].needs(pod) if "NodeResourcesFit" in at["filter"] else None
        if needs is None or pod.nominated_row != NOWHERE:
            return False
        most = self._capacity.most_members(gang, tuple(needs))
        if most == len(gang.members) or self._is_near_enough(group, most):
            return False
        gang.resources_checked_until, gang.failed_at = None, self.cache.clock.now
        return True

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        gang, group = self._gang(pod)
        if gang is None or group is None or len(gang.members) < group.min_member or change.new is not None:
            return QueueingHint.IRRELEVANT
        return QueueingHint.RETRY

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        changed = new or old
        assert changed is not None
        same = old is not None and new is not None and old.get("spec") == new.get("spec")
        return QueueingHint.RETRY if not same and key_of(changed) == gang_key(pod.obj) else QueueingHint.IRRELEVANT

    def _gang(self, pod: PodInfo) -> tuple[Gang | None, PodGroup | None]:
        gang = self._gangs.of(pod.obj)
        return gang, None if gang is None else self._gangs.groups.get(gang.key)

    def _is_near_enough(self, group: PodGroup, placed: int) -> bool:
        missing = group.min_member - placed
        return missing <= 0 or missing / group.min_member <= self._tolerated_gap

    def _check_resources(self, gang: Gang, needed: dict[str, int]) -> None:
        nodes, pods = self.nodes, self.cache.cluster.all("Pod")
        own = []
        for key in gang.assigned:
            row = nodes.rows.get(node_of(pods[key]), -1)
            own.append(self._requests.waiting.get(key) or self.cache.assigned_pods.on_row.get(row, {}).get(key))
        gaps = []
        for resource, size in sorted(needed.items()):
            free = sum(nodes.free[resource][nodes.present].tolist())
            free += sum(pod.requests.get(resource, 0) for pod in own if pod and nodes.present[pod.row])
            if size > free:
                gaps.append(f"{resource}:{size - free}{'m' if resource == 'cpu' else ''}")
        if gaps:
            raise UnschedulableError(f"resource gap: map[{' '.join(gaps)}]")

    def _reject(self, gang: Gang, group: PodGroup) -> None:
        now = self.cache.clock.now
        if self._tell_waiting(gang, "reject", "optimistic rejection in PostFilter"):
            gang.rounds = now, gang.rounds[1] + 1 if gang.rounds[0] == now else 1
            if gang.rounds[1] >= _ROUNDS_PER_INSTANT and not self._backoff:
                for key in gang.members:
                    self._requests.add(PluginRequest("rest", self.name, key))
        backing_off = gang.backed_off_until is not None and now < gang.backed_off_until
        if self._backoff and len(gang.members) >= group.min_member and not backing_off:
            gang.backed_off_until = now + self._backoff
        gang.resources_checked_until, gang.failed_at = None, now

    def _tell_waiting(self, gang: Gang, action: Action, reason: str = "") -> bool:
        """A pod that is allowed may still wait for another plugin."""
        keys = [key for key in gang.waiting if key in self._requests.waiting]
        gang.waiting = keys if action == "allow" else []
        for key in keys:
            self._requests.add(PluginRequest(action, self.name, key, reason))
        return bool(keys)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or node_of(new):
            self._first_queued.pop(key, None)
