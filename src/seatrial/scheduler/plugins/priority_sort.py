from seatrial.scheduler.framework import Plugin
from seatrial.scheduler.pod_info import PodInfo


class PrioritySort(Plugin):
    name = "PrioritySort"

    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[int, int]:
        return -pod.shape.priority, queued_at
