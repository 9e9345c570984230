from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.interface import FrameworkPlugin


class SchedulingGates(FrameworkPlugin):
    name = "SchedulingGates"

    def pre_enqueue(self, pod: PodInfo) -> str | None:
        gates = pod.signature.gates
        return f"waiting for scheduling gates: [{' '.join(gates)}]" if gates else None
