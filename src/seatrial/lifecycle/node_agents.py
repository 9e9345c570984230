"""The actors that stand in for what runs on nodes."""

from seatrial.cluster.arrivals import Arrivals
from seatrial.cluster.ports import Actor, Clock, Cluster
from seatrial.lifecycle.kubelet import Kubelet
from seatrial.notices import Notices


def node_agents(cluster: Cluster, clock: Clock, arrivals: Arrivals, notices: Notices, seed: int) -> list[Actor]:
    return [Kubelet(cluster, clock)]
