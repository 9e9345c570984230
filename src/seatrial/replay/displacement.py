"""Recorded pods that only the simulation removes are queued again: load must not vanish because a policy differs."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from seatrial.base.limits import REQUEUES
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.node_health import ASTRAY, has_no_execute_taint, is_evicted
from seatrial.kube.objects import Obj, annotated, annotations_of, controller_of, edited, without_annotations
from seatrial.kube.pods import RUN_FOR, is_finished, is_preemption_victim, node_of, scheduler_of
from seatrial.kube.taints import taints_of
from seatrial.kube.times import format_duration
from seatrial.kube.workloads import is_recorded
from seatrial.replay.dependents import workload_of
from seatrial.replay.pod_edits import unscheduled
from seatrial.replay.source_pods import SourcePod
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.pods_by_node import PodsByNode
from seatrial.sim.ports import Clock, ClusterStore


class Displacement:
    def __init__(
        self,
        cluster: ClusterStore,
        clock: Clock,
        arrivals: Arrivals,
        warnings: Warnings,
        schedulers: Collection[str],
        in_cluster: dict[str, SourcePod],
    ) -> None:
        """`in_cluster` has the sources' pods by their key in the cluster. A pod that returns is put back."""
        self._cluster = cluster
        self._clock = clock
        self._arrivals = arrivals
        self._warnings = warnings
        self._schedulers = schedulers
        self._in_cluster = in_cluster
        self._displaced: list[tuple[SourcePod, Obj]] = []
        self.returns: Counter[int] = Counter()
        """By arrival number, since the last new pod. A preemptor and its victims can chase each other for ever."""
        self.tainted: set[str] = set()
        """The nodes that have a NoExecute taint."""
        self._newly_tainted: set[str] = set()
        self._exposed: dict[str, None] = {}
        """Pods on those nodes, which may be astray."""
        self._departed: dict[str, bool] = {}
        """The nodes deleted in this instant, and whether production lost each too."""
        cluster.watch("Node", self._on_node)

    def settle(self) -> bool:
        if not (self._displaced or self._newly_tainted or self._exposed or self._departed):
            return False
        self._mark_strays()
        self._clear_departed_nodes()
        while self._displaced:
            self._queue_again(*self._displaced.pop(0))
        return True

    def note_pod(self, key: str, pod: Obj) -> None:
        if node_of(pod) in self.tainted:
            self._exposed[key] = None

    def note_removal(self, source_pod: SourcePod, pod: Obj) -> None:
        """Something other than the source has removed the pod."""
        if self._is_displaced(source_pod, pod):
            self._displaced.append((source_pod, pod))

    def note_recorded_departure(self, node: str) -> None:
        self._departed[node] = True

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._departed[key] = False
        elif self._departed:
            self._departed.pop(key, None)
        if new is None or "taints" not in new.get("spec", ()) or not has_no_execute_taint(new):
            self.tainted.discard(key)
        elif key not in self.tainted or (old and taints_of(old) != taints_of(new)):
            self.tainted.add(key)
            self._newly_tainted.add(key)

    def _on_nodes(self, nodes: Collection[str]) -> list[str]:
        """In order of arrival."""
        keys = [key for node in nodes for key in self._by_node.on(node) if key in self._in_cluster]
        return sorted(keys, key=lambda key: self._in_cluster[key].arrival)

    @cached_property
    def _by_node(self) -> PodsByNode:
        return PodsByNode(self._cluster)

    def _mark_strays(self) -> None:
        """Leave to the simulated eviction those pods of tainted nodes that production did not have there."""
        self._exposed |= dict.fromkeys(self._on_nodes(self._newly_tainted))
        self._newly_tainted.clear()
        for key in list(self._exposed):
            if (source_pod := self._in_cluster.get(key)) and source_pod.uid:
                pod = self._cluster.all("Pod")[key]
                astray = node_of(pod) in self.tainted and self._is_astray(source_pod, pod)
                if astray != (ASTRAY in annotations_of(pod)):
                    marked = annotated(pod, {ASTRAY: "true"}) if astray else without_annotations(pod, ASTRAY)
                    self._cluster.update(pod, marked)
        self._exposed.clear()

    def _clear_departed_nodes(self) -> None:
        """The pods that production lost with the node are left to go when recorded."""
        for key in self._on_nodes(self._departed):
            if self._outlives_its_node(self._in_cluster[key], self._cluster.all("Pod")[key]):
                self._cluster.delete("Pod", key, 0)
        self._departed.clear()

    def _is_astray(self, source_pod: SourcePod, pod: Obj) -> bool:
        """Whether production's pod is on another node or none, or has finished."""
        production_had_finished = (
            source_pod.completion is not None and source_pod.completion.finished <= self._clock.now
        )
        return node_of(pod) != source_pod.recorded_node or production_had_finished

    def _outlives_its_node(self, source_pod: SourcePod, pod: Obj) -> bool:
        """Whether the source will not show the pod going with its deleted node."""
        never_ends = source_pod.never_deleted and source_pod.completion is None
        return never_ends or not self._departed.get(node_of(pod)) or self._is_astray(source_pod, pod)

    def _is_displaced(self, source_pod: SourcePod, pod: Obj) -> bool:
        controller = controller_of(pod)
        if (
            controller is None
            or not source_pod.recorded
            or source_pod.deletion_begun
            or is_finished(pod)
            or not node_of(pod)
        ):
            return False
        if source_pod.run_ends is not None and source_pod.run_ends <= self._clock.now:
            return False
        can_move = controller.get("kind") != "Node" and scheduler_of(pod) in self._schedulers
        if self._cluster.get("Node", node_of(pod)) is not None:
            return is_preemption_victim(pod) or (can_move and is_evicted(pod))
        removed_here = self._outlives_its_node(source_pod, pod) or is_preemption_victim(pod) or is_evicted(pod)
        return can_move and controller.get("kind") != "DaemonSet" and removed_here

    def _queue_again(self, source_pod: SourcePod, pod: Obj) -> None:
        owner = workload_of(self._cluster, pod)
        if source_pod.uid and owner and not is_recorded(owner):
            return  # It has been taken over since, and replaces the pod itself.
        self.returns[source_pod.arrival] += 1
        if self.returns[source_pod.arrival] > REQUEUES.most:
            text = f"pods that were preempted {REQUEUES} times with no new input were not queued again"
            self._warnings.count(Unknown(f"{text}; to go on, {REQUEUES.way_out}"), "pod", source_pod.key)
            return
        again = unscheduled(without_annotations(pod, ASTRAY), keep_nomination=False)
        again = edited(again, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None)
        controller = controller_of(pod)
        if scheduler_of(pod) not in self._schedulers or (controller and controller.get("kind") == "Node"):
            # Nothing here would place it: its own scheduler, or the kubelet of a static pod, put it there.
            again = edited(again, "spec", nodeName=node_of(pod))
        if source_pod.run_ends is not None:
            again = annotated(again, {RUN_FOR: format_duration(source_pod.run_ends - self._clock.now)})
            source_pod.run_ends = source_pod.run_ends if node_of(again) else None
        self._arrivals.expect_back(source_pod.key, source_pod.arrival)
        self._cluster.create(again, stored=True)
        self._in_cluster[source_pod.key] = source_pod
