"""What becomes of pods when their node is down, has a NoExecute taint, or is deleted.

Mirrors pkg/controller/tainteviction/taint_eviction.go and pkg/controller/podgc/gc_controller.go.
"""

from msgspec import Struct

from seatrial.kube.node_health import ASTRAY, EVICTION_REASON, has_no_execute_taint, is_down, toleration_seconds
from seatrial.kube.objects import Obj, annotations_of, conditions_with, controller_of, edited, is_terminating
from seatrial.kube.pods import is_finished, is_ready, node_of
from seatrial.kube.taints import taints_of
from seatrial.kube.times import SECOND, format_time
from seatrial.kube.workloads import is_recorded
from seatrial.sim.pods_by_node import PodsByNode
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler


class SavedNodePods(Struct, rename="camel"):
    evictions: dict[str, int]
    """How long each pod has left."""
    made_unready: list[str]


class NodePods(Reconciler):
    """Its keys are those of pods."""

    def __init__(self, cluster: ClusterStore, clock: Clock) -> None:
        super().__init__(cluster, clock)
        self._pods = PodsByNode(cluster)
        self._troubled: set[str] = set()
        self._orphaned: set[str] = set()
        self._made_unready: set[str] = set()
        self._evictions: dict[str, int] = {}
        for kind, watcher in (("Node", self._on_node), ("Pod", self._on_pod)):
            cluster.watch(kind, watcher)
            for key, obj in cluster.all(kind).items():
                watcher(key, None, obj)

    def saved(self) -> SavedNodePods:
        return SavedNodePods(
            {key: due - self.clock.now for key, due in self._evictions.items()}, sorted(self._made_unready)
        )

    def restore(self, saved: SavedNodePods) -> None:
        pods = self.cluster.all("Pod")
        self._evictions |= {key: self.clock.now + left for key, left in saved.evictions.items() if key in pods}
        self._made_unready.update(key for key in saved.made_unready if key in pods)
        for key in (*saved.evictions, *saved.made_unready):
            self.wake(key)

    def note_departure(self, node: str) -> None:
        for key in self._pods.on(node):
            # The source, or what replays it, says when a recorded pod goes.
            if not is_recorded(self.cluster.all("Pod")[key]):
                self._orphaned.add(key)
                self.wake(key)

    def reconcile(self, key: str) -> None:
        pod = self.cluster.get("Pod", key)
        node = self.cluster.get("Node", node_of(pod)) if pod else None
        if pod and key in self._orphaned:
            if controller_of(pod) and not is_terminating(pod) and not is_finished(pod):
                message = f"its node {node_of(pod)} was deleted"
                self._set_condition(pod, "DisruptionTarget", "True", reason="DeletionByPodGC", message=message)
            self.cluster.delete("Pod", key, 0)
        elif pod is None or node is None or is_finished(pod) or is_terminating(pod) or _follows_source(pod, node):
            self._reprieve(key)
        else:
            self._evict_if_due(key, self._with_readiness(key, pod, node), node)

    def _with_readiness(self, key: str, pod: Obj, node: Obj) -> Obj:
        if is_down(node) and is_ready(pod):
            self._made_unready.add(key)
            return self._set_condition(pod, "Ready", "False")
        if not is_down(node) and key in self._made_unready:
            pod = self._set_condition(pod, "Ready", "True")
            self._made_unready.remove(key)
        return pod

    def _evict_if_due(self, key: str, pod: Obj, node: Obj) -> None:
        limits = [
            (toleration_seconds(pod, taint), taint.key) for taint in taints_of(node) if taint.effect == "NoExecute"
        ]
        limit = min(((seconds, cause) for seconds, cause in limits if seconds is not None), default=None)
        if limit is None:
            self._reprieve(key)
            return
        seconds, cause = limit
        # A countdown goes on when one taint takes the place of another.
        due = self._evictions.setdefault(key, self.clock.now + seconds * SECOND)
        if seconds and due > self.clock.now:
            self.clock.set_timer(self, key, due)
            return
        message = f"evicted from {node_of(pod)}, which has the taint {cause}:NoExecute"
        self._set_condition(pod, "DisruptionTarget", "True", reason=EVICTION_REASON, message=message)
        # No kubelet is there to remove it, and a recorded pod can be queued again only once it has gone.
        owner = controller_of(pod)
        is_replaced = is_recorded(pod) and owner is not None and owner.get("kind") != "StatefulSet"
        self.cluster.delete("Pod", key, 0 if is_down(node) and is_replaced else None)

    def _reprieve(self, key: str) -> None:
        if self._evictions.pop(key, None) is not None:
            self.clock.cancel_timer(self, key)

    def _set_condition(self, pod: Obj, kind: str, status: str, **words: str) -> Obj:
        condition = {"type": kind, "status": status, **words, "lastTransitionTime": format_time(self.clock.now)}
        return self.cluster.update(pod, edited(pod, "status", conditions=conditions_with(pod, condition)))

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        was_troubled = key in self._troubled
        if new and (is_down(new) or has_no_execute_taint(new)):
            self._troubled.add(key)
        else:
            self._troubled.discard(key)
        if new and (was_troubled or key in self._troubled) and (old is None or _ailments(old) != _ailments(new)):
            for pod in self._pods.on(key):
                self.wake(pod)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is not None:
            if node_of(new) in self._troubled:
                self.wake(key)
        elif old is not None and "nodeName" in old["spec"]:
            self._orphaned.discard(key)
            self._made_unready.discard(key)
            self._reprieve(key)


def _ailments(node: Obj) -> tuple[object, ...]:
    return is_down(node), is_recorded(node), taints_of(node)


def _follows_source(pod: Obj, node: Obj) -> bool:
    """Whether the recording shows what this node's troubles did to this pod."""
    return is_recorded(node) and is_recorded(pod) and ASTRAY not in annotations_of(pod)
