"""The actors that stand in for kube-controller-manager."""

from seatrial.base.warnings import Warnings
from seatrial.controllers.nodes.lifecycle import NodeLifecycle
from seatrial.controllers.quota import QuotaController
from seatrial.controllers.volumes.binder import VolumeBinder
from seatrial.controllers.workloads import Workloads
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Actor, Clock


def controllers(cluster: MemoryStore, clock: Clock, warnings: Warnings, seed: int) -> list[Actor]:
    return [
        NodeLifecycle(cluster, clock, warnings),
        Workloads(cluster, clock, warnings),
        VolumeBinder(cluster, clock, warnings),
        QuotaController(cluster, clock, warnings),
    ]
