"""Marks new nodes Ready. The handlers that taint and evict start when a node first fails or goes, which is rare.

Mirrors pkg/controller/nodelifecycle/node_lifecycle_controller.go.
"""

from typing import TYPE_CHECKING

from seatrial.base.warnings import Warnings
from seatrial.controllers.stages import drives
from seatrial.kube.node_health import condition_taints, has_no_execute_taint
from seatrial.kube.objects import EMPTY, Obj, condition_of, conditions_with, edited
from seatrial.kube.times import format_time
from seatrial.kube.workloads import is_recorded
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler

if TYPE_CHECKING:
    from seatrial.controllers.nodes.eviction import NodePods, SavedNodePods
    from seatrial.controllers.nodes.taints import NodeTaints, SavedTaints


class NodeLifecycle(Reconciler):
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        super().__init__(cluster, clock)
        self._warnings = warnings
        self._handlers: tuple[NodeTaints, NodePods] | None = None
        cluster.watch("Node", self._on_node)

    def settle(self) -> bool:
        if self._due:
            return super().settle()
        return self._handlers is not None and (self._handlers[0].settle() or self._handlers[1].settle())

    def reconcile(self, key: str) -> None:
        node = self.cluster.get("Node", key)
        if node is not None and condition_of(node, "Ready") is None and not drives(self.cluster, "Node"):
            now = format_time(self.clock.now)
            ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": now}
            node = self.cluster.update(node, edited(node, "status", conditions=conditions_with(node, ready)))
        if self._handlers is None and (node is None or _is_failing(node)):
            self._start_handlers()
        if self._handlers and node is None:
            self._handlers[1].note_departure(key)

    def saved(self) -> "tuple[SavedTaints, SavedNodePods] | None":
        return self._handlers and (self._handlers[0].saved(), self._handlers[1].saved())

    def restore(self, saved: "tuple[SavedTaints, SavedNodePods] | None") -> None:
        if saved:
            taints, pods = self._handlers or self._start_handlers()
            taints.restore(saved[0])
            pods.restore(saved[1])

    def _start_handlers(self) -> "tuple[NodeTaints, NodePods]":
        from seatrial.controllers.nodes.eviction import NodePods
        from seatrial.controllers.nodes.taints import NodeTaints

        self._handlers = NodeTaints(self.cluster, self.clock, self._warnings), NodePods(self.cluster, self.clock)
        return self._handlers

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or condition_of(new, "Ready") is None or (self._handlers is None and _is_failing(new)):
            self.wake(key)


def _is_failing(node: Obj) -> bool:
    if "taints" in node.get("spec", EMPTY) and has_no_execute_taint(node):
        return True
    return bool(condition_taints(node)) and not is_recorded(node)
