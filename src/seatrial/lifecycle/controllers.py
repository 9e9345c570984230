"""The actors that stand in for kube-controller-manager."""

from seatrial.cluster.ports import Actor, Clock, Cluster
from seatrial.lifecycle.nodes import NodeLifecycle
from seatrial.lifecycle.volumes import VolumeBinder
from seatrial.lifecycle.workloads import Workloads
from seatrial.notices import Notices


def controllers(cluster: Cluster, clock: Clock, notices: Notices, seed: int) -> list[Actor]:
    return [
        NodeLifecycle(cluster, clock, notices),
        Workloads(cluster, clock, notices),
        VolumeBinder(cluster, clock, notices),
    ]
