"""The word that the page shows for a node or a pod."""

from seatrial.kube.node_health import is_down
from seatrial.kube.objects import EMPTY, Obj, is_terminating
from seatrial.kube.pods import is_finished, node_of, phase_of
from seatrial.multicluster.outages import OutageTarget
from seatrial.server.run import EditedRun


class Statuses:
    """Those of one cluster at the present moment. One that is down still holds its objects as they were."""

    def __init__(self, run: EditedRun, cluster: str | None) -> None:
        self.cluster = run.cluster(cluster)
        self.is_down = OutageTarget("cluster", self.cluster.name) in run.engine.outages.down

    def of_node(self, node: Obj) -> str:
        if self.is_down:
            return "Down"
        if is_down(node):
            return "Not ready"
        return "Cordoned" if node.get("spec", EMPTY).get("unschedulable") else "Ready"

    def of_pod(self, pod: Obj) -> str:
        """Pending means that it has no node."""
        phase, name = phase_of(pod), node_of(pod)
        if is_finished(pod):
            return phase
        if is_terminating(pod):
            return "Terminating"
        if not name:
            return phase
        if self.is_down:
            return "Cluster down"
        if (node := self.cluster.store.get("Node", name)) and is_down(node):
            return "Node down"
        return "Starting" if phase == "Pending" else phase
