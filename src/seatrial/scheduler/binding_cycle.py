"""Reserve, permit, the wait for a permit, and plugins' requests.

Mirrors the binding cycle of pkg/scheduler/schedule_one.go, and pkg/scheduler/framework/runtime/waiting_pods_map.go.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seatrial.kube.times import SECOND, go_duration
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.plugin_requests import LONGEST_UNTRIED, UNTRIED, PluginRequest
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.filtering import unavailable_message
from seatrial.scheduler.framework.interface import (
    ExtenderError,
    FrameworkPlugin,
    PodChange,
    PostFilterResult,
    UnschedulableError,
    Wait,
)
from seatrial.scheduler.framework.runtime import Framework, ScheduleResult
from seatrial.scheduler.queue.backlog import QueuedPodInfo
from seatrial.scheduler.queue.requeue import PATIENCE, UNDONE, Requeuer
from seatrial.scheduler.queue.scheduling_queue import SchedulingQueue

LONGEST_WAIT = 15 * 60 * SECOND
SUCCESS = "success"


@dataclass
class _WaitingPod:
    entry: QueuedPodInfo
    profile: Framework
    timeouts: dict[str, int]
    """Of the plugins that have not allowed it yet."""
    statuses: dict[str, dict[str, str]]
    stamp: int


class BindingCycle:
    def __init__(
        self,
        cache: Cache,
        queue: SchedulingQueue,
        requeuer: Requeuer,
        conclude: Callable[[QueuedPodInfo, Framework, ScheduleResult], None],
    ) -> None:
        """`conclude` is given each pod whose wait has ended, to bind it or to queue it again."""
        self._cache = cache
        self._clock = cache.clock
        self._requests = cache.plugin_requests
        self._queue = queue
        self._requeuer = requeuer
        self._on_end = conclude
        self._held: dict[str, _WaitingPod] = {}
        self.timers: dict[str, dict[str, PluginRequest]] = {}
        """By pod and purpose, what to do when the time comes. A pod that waits for a permit always has some."""
        self.expired: deque[tuple[str, str]] = deque()

    def admit(self, pod: PodInfo, profile: Framework, result: ScheduleResult) -> None:
        """Reserve the chosen node and ask for permits. Unless the pod may be bound now, the result loses its row."""
        row, waits = result.row, {}
        statuses: dict[str, dict[str, str]] = {"reserve": {}, "permit": {}}
        result.statuses = statuses
        for point, plugins in (("reserve", profile.reserve_plugins), ("permit", profile.permit_plugins)):
            for plugin in plugins:
                answer = plugin.reserve(pod, row) if point == "reserve" else plugin.permit(pod, row)
                if isinstance(answer, Wait):
                    statuses[point][plugin.name] = "wait"
                    waits[plugin.name] = round(min(answer.seconds * SECOND, LONGEST_WAIT))
                    continue
                statuses[point][plugin.name] = answer or SUCCESS
                if answer:
                    self._refuse(pod, profile, result, plugin.name, unavailable_message(1, {answer: 1}))
                    return
        if waits:
            result.row, result.reserved, result.waits = NOWHERE, row, waits
            result.message = _waiting_message(self._cache.nodes.names[row], waits)
        else:
            self._bind_by_extender(pod, profile, result)

    def hold(self, entry: QueuedPodInfo, profile: Framework, result: ScheduleResult) -> None:
        pod = entry.pod
        self._queue.remove(pod.key)
        self._cancel_timers(pod.key)
        self._held[pod.key] = _WaitingPod(
            entry, profile, dict(result.waits), dict(result.statuses), self._queue.failures
        )
        self._requests.waiting[pod.key] = pod
        self._cache.place(pod, self._cache.nodes.names[result.reserved])
        for plugin, timeout in result.waits.items():
            text = f"rejected due to timeout after waiting {go_duration(timeout)} at plugin {plugin}"
            self._later(f"permit {plugin}", PluginRequest("reject", plugin, pod.key, text), timeout)

    def plan_retry(self, pod: PodInfo, profile: Framework, result: ScheduleResult) -> None:
        """For a pod that may fare better later, although nothing happens in the cluster."""
        if result.is_error and (errors := self._count(pod.key, "error")) <= PATIENCE:
            self._later(
                "retry", PluginRequest("activate", "", pod.key, "its backoff ended"), self._queue.backoff.delay(errors)
            )
        elif any(profile.plugins[name].is_unpredictable() for name in result.unschedulable_plugins):
            request = PluginRequest("activate", "", pod.key, UNTRIED)
            self._later("retry", request, LONGEST_UNTRIED, periodic=True)

    def forget(self, pod: PodInfo) -> None:
        """The pod has gone or changed."""
        self._cancel_timers(pod.key)
        if pod.key in self._held:
            held = self._end_wait(pod.key)
            self._unreserve(pod, held.profile, pod.row)
            self._release(held)

    def drop_all(self) -> None:
        for held in list(self._held.values()):
            self.forget(held.entry.pod)
        for key in list(self.timers):
            self._cancel_timers(key)
        self._requests.due.clear()

    def messages(self) -> dict[str, str]:
        names = self._cache.nodes.names
        return {key: _waiting_message(names[held.entry.pod.row], held.timeouts) for key, held in self._held.items()}

    def wake(self, key: str) -> None:
        pod, _, purpose = key.partition(" ")
        self.expired.append((pod, purpose))

    def settle(self) -> bool:
        """Timers come one at a time and last, since one pod's timeout may get others rejected before their own."""
        due, worked = self._requests.due, False
        while due or self.expired:
            worked = True
            if due:
                self._carry_out(due.popleft())
                continue
            key, purpose = self.expired.popleft()
            if request := self.timers.get(key, {}).pop(purpose, None):
                self._carry_out(request)
        return worked

    def _carry_out(self, request: PluginRequest) -> None:
        action, key = request.action, request.key
        if action == "allow" and key in self._held:
            self._allow(self._held[key], request.plugin)
        elif action == "reject" and key in self._held:
            trigger = f"{request.plugin} ended its wait"
            self._turn_away(self._end_wait(key), request.plugin, request.text, trigger)
        elif action == "retry" and key in self._queue.entries:
            self._retry(request)
        elif action == "activate":
            self._queue.activate(key, request.text)
        elif action == "rest":
            self._requeuer.flush()
            self._queue.rest(key)
        elif action == "retry refused":
            for group in list(self._queue.refused_by(request.plugin)):
                self._queue.activate(group.first.pod.key, request.text)

    def _retry(self, request: PluginRequest) -> None:
        self._requeuer.flush()
        if not request.delay and self._queue.entries[request.key].ticket:
            return
        if self._count(request.key, request.plugin) > (request.patience or PATIENCE):
            return
        if request.delay:
            self._later(f"retry {request.plugin}", request._replace(action="activate"), request.delay)
        else:
            self._queue.activate(request.key, request.text)

    def _allow(self, held: _WaitingPod, plugin: str) -> None:
        pod, profile = held.entry.pod, held.profile
        if held.timeouts.pop(plugin, None) is None:
            return
        held.statuses["permit"] = {**held.statuses["permit"], plugin: SUCCESS}
        self.timers[pod.key].pop(f"permit {plugin}", None)
        self._clock.cancel_timer(self, f"{pod.key} permit {plugin}")
        if held.timeouts:
            return
        self._end_wait(pod.key)
        result, trigger = self._resumed(held, f"{plugin} allowed it"), held.entry.trigger
        try:
            result.states = self._fresh_states(pod, profile)
        except UnschedulableError as error:
            self._turn_away(held, plugin, str(error), trigger)
            self._requests.add(PluginRequest("retry", plugin, pod.key, "its node would no longer do"))
            return
        self._bind_by_extender(pod, profile, result)
        self._conclude(held, result)

    def _fresh_states(self, pod: PodInfo, profile: Framework) -> dict[FrameworkPlugin, object]:
        """The node, or the volumes that were free on it, may have gone during the wait."""
        if not self._cache.nodes.present[pod.row]:
            raise UnschedulableError("node(s) were deleted")
        states = {plugin: state for plugin in profile.pre_binders if (state := plugin.pre_filter(pod)) is not None}
        for plugin, state in states.items():
            for refused, reason in plugin.filter(state, NodeView(self._cache)):
                if refused[pod.row]:
                    raise UnschedulableError(reason.text)
        return states

    def _turn_away(self, held: _WaitingPod, plugin: str, reason: str, trigger: str) -> None:
        held.statuses["permit"] = {**held.statuses["permit"], plugin: reason}
        result = self._resumed(held, trigger)
        self._refuse(held.entry.pod, held.profile, result, plugin, unavailable_message(1, {reason: 1}))
        # Whoever rejected it, such as a preemptor's plugin, those for which it waited know what may help it.
        result.unschedulable_plugins = [
            name for name in dict.fromkeys((plugin, *held.timeouts)) if name in held.profile.plugins
        ]
        self._conclude(held, result)

    def _resumed(self, held: _WaitingPod, trigger: str) -> ScheduleResult:
        result, pod = ScheduleResult(), held.entry.pod
        result.resumed, result.profile, result.statuses = True, held.profile, held.statuses
        result.row = pod.row
        result.feasible = result.best = np.array([pod.row])
        result.extenders = held.profile.call_extenders(pod) if held.profile.call_extenders else None
        held.entry.trigger = trigger
        return result

    def _conclude(self, held: _WaitingPod, result: ScheduleResult) -> None:
        entry = held.entry
        if result.row == NOWHERE:
            self._count(entry.pod.key, UNDONE)
            self._release(held)
            self._queue.entries[entry.pod.key] = entry
        self._on_end(entry, held.profile, result)

    def _bind_by_extender(self, pod: PodInfo, profile: Framework, result: ScheduleResult) -> None:
        try:
            if result.extenders:
                result.extenders.bind(result.row)
        except ExtenderError as error:
            self._refuse(pod, profile, result, error.extender, str(error))
            result.is_error = True

    def _refuse(self, pod: PodInfo, profile: Framework, result: ScheduleResult, plugin: str, message: str) -> None:
        self._unreserve(pod, profile, result.row)
        result.row, result.reserved = NOWHERE, result.row
        result.message, result.unschedulable_plugins, result.post_filter = message, (plugin,), PostFilterResult(node="")

    def _unreserve(self, pod: PodInfo, profile: Framework, row: int) -> None:
        for plugin in reversed(profile.reserve_plugins):
            plugin.unreserve(pod, row)
        if pod.row == NOWHERE:
            pod.notes = None

    def _end_wait(self, key: str) -> _WaitingPod:
        self._cancel_timers(key)
        del self._requests.waiting[key]
        return self._held.pop(key)

    def _release(self, held: _WaitingPod) -> None:
        pod = held.entry.pod
        change = PodChange(pod.row, self._cache.nodes.names[pod.row], pod, None, held.stamp)
        self._cache.unplace(pod)
        pod.notes = None
        self._requeuer.note(change)

    def _count(self, key: str, what: str) -> int:
        self._requeuer.repeats[key, what] += 1
        return self._requeuer.repeats[key, what]

    def _later(self, purpose: str, request: PluginRequest, delay: int, *, periodic: bool = False) -> None:
        self.timers.setdefault(request.key, {})[purpose] = request
        self._clock.set_timer(self, f"{request.key} {purpose}", self._clock.now + delay, periodic=periodic)

    def _cancel_timers(self, key: str) -> None:
        for purpose in self.timers.pop(key, ()):
            self._clock.cancel_timer(self, f"{key} {purpose}")


def _waiting_message(node: str, plugins: dict[str, int]) -> str:
    return f"waiting on {node} for a permit from {', '.join(plugins)}"
