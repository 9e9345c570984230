"""The two plugins that say whether, and in which order, pods are queued.

Mirrors schedulinggates/scheduling_gates.go and queuesort/priority_sort.go in pkg/scheduler/framework/plugins.
"""

from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.interface import FrameworkPlugin


class SchedulingGates(FrameworkPlugin):
    def pre_enqueue(self, pod: PodInfo) -> str | None:
        gates = pod.signature.gates
        return f"waiting for scheduling gates: [{' '.join(gates)}]" if gates else None


class PrioritySort(FrameworkPlugin):
    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[int, int]:
        return -pod.signature.priority, queued_at
