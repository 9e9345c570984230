from seatrial.kube.taints import Taint
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.framework import Plugin, Reason, Veto
from seatrial.scheduler.nodes import Nodes
from seatrial.scheduler.pod_info import PodInfo
from seatrial.scheduler.views import View

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_CORDONED = Reason("node(s) were unschedulable", curable=False)


class NodeUnschedulable(Plugin):
    name = "NodeUnschedulable"
    is_local = True

    def pre_filter(self, pod: PodInfo) -> Mask | None:
        cordoned = self.nodes.vector(_cordoned, None)
        if cordoned is None or any(toleration.tolerates(_CORDON) for toleration in pod.shape.tolerations):
            return None
        return cordoned

    def filter(self, state: Mask, view: View) -> list[Veto]:
        return [(view.pick(state), _CORDONED)]


def _cordoned(nodes: Nodes, _: None, rows: Rows) -> Mask:
    return nodes.cordoned.take(rows)
