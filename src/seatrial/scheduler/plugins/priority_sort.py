from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.interface import FrameworkPlugin


class PrioritySort(FrameworkPlugin):
    name = "PrioritySort"

    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[int, int]:
        return -pod.signature.priority, queued_at
