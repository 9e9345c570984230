"""Mirrors pkg/scheduler/framework/plugins/nodeunschedulable/node_unschedulable.go."""

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.taints import Taint
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import FilterStatus, FrameworkPlugin, QueueingHint, Reason

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_CORDONED = Reason("node(s) were unschedulable", resolvable=False)


class NodeUnschedulable(FrameworkPlugin):
    is_local = True

    def pre_filter(self, pod: PodInfo) -> Mask | None:
        cordoned = self.nodes.vector(_cordoned, None)
        if cordoned is None or any(toleration.tolerates(_CORDON) for toleration in pod.signature.tolerations):
            return None
        return cordoned

    def filter(self, state: Mask, view: NodeView) -> list[FilterStatus]:
        return [(view.pick(state), _CORDONED)]

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        if new is None or (old is not None and not old.get("spec", EMPTY).get("unschedulable")):
            return QueueingHint.IRRELEVANT
        return self.retry_if_it_passes(pod, new)


def _cordoned(nodes: NodeArrays, _: None, rows: Rows) -> Mask:
    return nodes.cordoned.take(rows)
