"""The actors that stand in for kube-controller-manager."""

from seatrial.cluster.memory import MemoryCluster
from seatrial.cluster.ports import Actor, Clock
from seatrial.lifecycle.nodes import NodeLifecycle
from seatrial.lifecycle.quotas import QuotaController
from seatrial.lifecycle.volumes import VolumeBinder
from seatrial.lifecycle.workloads import Workloads
from seatrial.notices import Notices


def controllers(cluster: MemoryCluster, clock: Clock, notices: Notices, seed: int) -> list[Actor]:
    return [
        NodeLifecycle(cluster, clock, notices),
        Workloads(cluster, clock, notices),
        VolumeBinder(cluster, clock, notices),
        QuotaController(cluster, clock, notices),
    ]
