"""Nodes coming and going: a new one reports Ready, and the pods of a deleted one are removed."""

from seatrial.cluster.ports import Clock, Cluster
from seatrial.cluster.reconciler import Reconciler
from seatrial.kube.objects import Obj, condition_of, conditions_with, edited
from seatrial.kube.times import format_time


class NodeLifecycle(Reconciler):
    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        super().__init__(cluster, clock)
        self._pods_on: dict[str, dict[str, None]] | None = None
        """Made when the first node goes; most runs lose none."""
        cluster.watch("Node", self._on_node)

    def reconcile(self, key: str) -> None:
        node = self.cluster.get("Node", key)
        if node is None:
            for pod in list(self._pods_by_node().get(key, ())):
                self.cluster.delete("Pod", pod, 0)
        elif condition_of(node, "Ready") is None:
            now = format_time(self.clock.now)
            ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": now}
            self.cluster.update(node, edited(node, "status", conditions=conditions_with(node, ready)))

    def _pods_by_node(self) -> dict[str, dict[str, None]]:
        if self._pods_on is None:
            self._pods_on = {}
            for key, pod in self.cluster.all("Pod").items():
                self._on_pod(key, None, pod)
            self.cluster.watch("Pod", self._on_pod)
        return self._pods_on

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or condition_of(new, "Ready") is None:
            self.wake(key)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        assert self._pods_on is not None
        if new is not None and "nodeName" in new["spec"]:
            self._pods_on.setdefault(new["spec"]["nodeName"], {})[key] = None
        elif old is not None and "nodeName" in old["spec"]:
            del self._pods_on[old["spec"]["nodeName"]][key]
