"""Notices when a member's pods have waited too long for a node. Those that are placed in time cost almost nothing."""

from collections.abc import Callable

from seatrial.kube.defaults.workloads import selector_of
from seatrial.kube.objects import EMPTY, Obj, is_terminating, labels_of
from seatrial.kube.pods import is_finished, node_of, phase_of
from seatrial.kube.selectors import matches
from seatrial.kube.times import SECOND, parse_time
from seatrial.sim.ports import Clock, ClusterStore

PATIENCE = 60 * SECOND
"""Time for the scheduler, and a start for a node autoscaler, before a member counts as full."""


class WaitingPods:
    def __init__(self, member: ClusterStore, clock: Clock, on_change: Callable[[], None]) -> None:
        self._member = member
        self._clock = clock
        self._on_change = on_change
        self._recent: dict[str, Obj] = {}
        self._overdue: dict[str, Obj] = {}
        self._armed = self._due = False
        member.watch("Pod", self._on_pod)
        for key, pod in member.all("Pod").items():
            self._on_pod(key, None, pod)
        self._due = True

    def placed_if_full(self, workload: Obj) -> int | None:
        """How many of the workload's pods have a node, if others have waited too long for one."""
        if not self._overdue:
            return None
        namespace, selector = workload["metadata"]["namespace"], selector_of(workload)

        def belongs(pod: Obj) -> bool:
            return pod["metadata"]["namespace"] == namespace and matches(selector, labels_of(pod))

        if not any(map(belongs, self._overdue.values())):
            return None
        pods = filter(belongs, self._member.all("Pod").values())
        return sum(not (_waits(pod) or is_terminating(pod) or is_finished(pod)) for pod in pods)

    def wake(self, key: str) -> None:
        self._due = True

    def settle(self) -> bool:
        if not self._due:
            return False
        self._due = self._armed = False
        deadlines = {key: self._deadline(pod) for key, pod in self._recent.items()}
        late = [key for key, deadline in deadlines.items() if deadline <= self._clock.now]
        for key in late:
            self._overdue[key] = self._recent.pop(key)
            del deadlines[key]
        if deadlines:
            self._arm(min(deadlines.values()))
        if late:
            self._on_change()
        return bool(late)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is not None and _waits(new):
            (self._overdue if key in self._overdue else self._recent)[key] = new
            if not self._armed and key in self._recent:
                self._arm(self._deadline(new))
        elif self._recent.pop(key, None) is None and self._overdue.pop(key, None) is not None:
            self._on_change()

    def _deadline(self, pod: Obj) -> int:
        created = pod["metadata"].get("creationTimestamp")
        return (parse_time(created) if created else 0) + PATIENCE

    def _arm(self, time: int) -> None:
        self._armed = True
        self._clock.set_timer(self, "", time, periodic=True)


def _waits(pod: Obj) -> bool:
    if node_of(pod) or is_terminating(pod):
        return False
    return phase_of(pod) == "Pending" and not pod.get("spec", EMPTY).get("schedulingGates")
