from seatrial.scheduler.framework import Plugin
from seatrial.scheduler.pod_info import PodInfo


class SchedulingGates(Plugin):
    name = "SchedulingGates"

    def pre_enqueue(self, pod: PodInfo) -> str | None:
        gates = pod.shape.gates
        return f"waiting for scheduling gates: [{' '.join(gates)}]" if gates else None
