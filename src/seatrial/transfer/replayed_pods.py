"""The pods of a replay: the source says when each comes and how long it lasts, and the simulation where it goes."""

from collections import Counter
from collections.abc import Collection

from seatrial.cluster.arrivals import Arrivals
from seatrial.cluster.ports import Clock, Cluster
from seatrial.kube.node_health import ASTRAY, has_no_execute_taint, is_evicted
from seatrial.kube.objects import Obj, annotated, annotations_of, controller_of, edited, is_terminating
from seatrial.kube.pods import (
    EXIT_CODE,
    RECORDED_DELETION,
    RUN_FOR,
    SOURCE_NAME,
    is_finished,
    is_preemption_victim,
    node_of,
    phase_of,
    scheduler_of,
)
from seatrial.kube.taints import taints_of
from seatrial.kube.times import format_duration, parse_duration
from seatrial.kube.volumes import RECORDED, without_annotations
from seatrial.limits import MAX_RETURNS_IN_A_ROW
from seatrial.notices import Notices
from seatrial.trace.event import Event
from seatrial.transfer.foresight import Completion, LifeId, life_id
from seatrial.transfer.pod_edits import unscheduled, with_recorded_edits
from seatrial.transfer.source_pods import Life, SourcePods, Witness, without_finalizers


class ReplayedPods(SourcePods):
    """Also an actor, since what it owes a pod can fall due when the simulation ends or removes that pod."""

    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        arrivals: Arrivals,
        witness: Witness,
        notices: Notices,
        *,
        schedulers: Collection[str],
        completions: dict[LifeId, Completion],
    ) -> None:
        super().__init__(cluster, arrivals, witness, notices)
        self._clock = clock
        self._schedulers = schedulers
        self._completions = completions
        self._in_cluster: dict[str, Life] = {}
        self._finished: list[Life] = []
        self._displaced: list[tuple[Life, Obj]] = []
        self._returns: Counter[int] = Counter()
        """By arrival number, since the last new pod. A preemptor and its victims can chase each other for ever."""
        self._tainted: set[str] = set()
        """The nodes that have a NoExecute taint."""
        self._newly_tainted: set[str] = set()
        self._exposed: dict[str, None] = {}
        """Pods on those nodes, which may be astray."""
        cluster.watch("Pod", self._on_pod)
        cluster.watch("Node", self._on_node)

    def settle(self) -> bool:
        if not (self._finished or self._displaced or self._newly_tainted or self._exposed):
            return False
        self._mark_strays()
        while self._finished:
            self._remove(self._finished.pop(0))
        while self._displaced:
            self._queue_again(*self._displaced.pop(0))
        return True

    def wake(self, key: str) -> None:
        """No timers are set."""

    def release(self, keys: Collection[str]) -> list[str]:
        for key in keys:
            self._in_cluster.pop(key, None)
        return super().release(keys)

    def _begin(self, life: Life, event: Event) -> None:
        self._returns.clear()
        pod = without_finalizers(event.obj)
        if life.uid:
            pod = annotated(pod, {RECORDED: "true"})
        if "status" in pod and not life.came_bound and not is_finished(pod):
            pod = unscheduled(pod, keep_nomination=True)
        if not is_finished(pod) and (completion := self._completions.pop(life_id(life.key, event), None)):
            life.completion = completion
            run_time = completion.finished - (self._clock.now if life.came_bound else completion.bound)
            pod = annotated(pod, {RUN_FOR: format_duration(run_time), EXIT_CODE: str(int(completion.failed))})
            life.run_ends = completion.finished if life.came_bound else None
        if is_terminating(pod):
            life.deleting = True
            pod = edited(pod, "metadata", finalizers=[RECORDED_DELETION])
        if not life.came_bound and scheduler_of(pod) not in self._schedulers:
            text = "pods whose schedulerName has no profile follow their recorded binding, if they have one"
            self._notices.count(text, "pod", f"{life.key} ({scheduler_of(pod)})")
        if self._cluster.get("Pod", life.key) is not None:
            name = pod["metadata"]["name"]
            pod = edited(annotated(pod, {SOURCE_NAME: name}), "metadata", name=f"{name}.{life.arrival}")
            life.key += f".{life.arrival}"
        self._cluster.create(
            pod if "status" in pod else {**pod, "status": {"phase": "Pending"}}, stored=life.uid is not None
        )
        self._in_cluster[life.key] = life

    def _update(self, life: Life, pod: Obj) -> None:
        current = self._current(life)
        if current is None or is_finished(current):
            return
        in_place = life.came_bound and node_of(current) == life.recorded_node
        if (changed := with_recorded_edits(current, pod, follow_resize_status=in_place)) is not current:
            current = self._cluster.update(current, changed)
        if node_of(current) in self._tainted:
            self._exposed[life.key] = None
        if node_of(pod) and not life.recorded_node and not node_of(current) and self._follows_recording(current):
            self._cluster.bind(current, node_of(pod))
            current = self._cluster.all("Pod")[life.key]
        if life.completion or life.deleting:
            return
        if is_terminating(pod):
            self._begin_deletion(life, current, pod["metadata"].get("deletionGracePeriodSeconds", 0))
        elif is_finished(pod):
            # With no run time to go by, the pod ends when the source's does.
            self._cluster.update(current, edited(current, "status", phase=phase_of(pod)))

    def _end(self, life: Life) -> None:
        current = self._current(life)
        if current is not None and (life.completion is None or is_finished(current)):
            self._remove(life)

    def _follows_recording(self, pod: Obj) -> bool:
        return scheduler_of(pod) not in self._schedulers and not is_terminating(pod)

    def _begin_deletion(self, life: Life, current: Obj, grace_seconds: int) -> None:
        life.deleting = True
        if not is_terminating(current):
            self._cluster.update(current, edited(current, "metadata", finalizers=[RECORDED_DELETION]))
            self._cluster.delete("Pod", life.key, grace_seconds)

    def _remove(self, life: Life) -> None:
        current = self._current(life)
        if current is not None:
            del self._in_cluster[life.key]
            if "finalizers" in current["metadata"]:
                self._cluster.update(current, without_finalizers(current))
            self._cluster.delete("Pod", life.key, 0)

    def _current(self, life: Life) -> Obj | None:
        return self._cluster.get("Pod", life.key) if self._in_cluster.get(life.key) is life else None

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        life = self._in_cluster.get(key)
        if life is None or old is None:
            return
        if self._tainted and new and node_of(new) in self._tainted:
            self._exposed[key] = None
        if new is None:
            del self._in_cluster[key]
            if self._is_displaced(life, old):
                self._displaced.append((life, old))
        elif life.completion:
            if life.deleted and is_finished(new):
                self._finished.append(life)
            elif life.run_ends is None and node_of(new):
                life.run_ends = self._clock.now + parse_duration(annotations_of(new)[RUN_FOR])

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or "taints" not in new.get("spec", ()) or not has_no_execute_taint(new):
            self._tainted.discard(key)
        elif key not in self._tainted or (old and taints_of(old) != taints_of(new)):
            self._tainted.add(key)
            self._newly_tainted.add(key)

    def _mark_strays(self) -> None:
        """Leave to the simulated eviction those pods of tainted nodes that production did not have there."""
        pods = self._cluster.all("Pod")
        if self._newly_tainted:
            self._exposed |= dict.fromkeys(key for key in self._in_cluster if node_of(pods[key]) in self._newly_tainted)
            self._newly_tainted.clear()
        for key in list(self._exposed):
            if (life := self._in_cluster.get(key)) and life.uid:
                pod = pods[key]
                astray = node_of(pod) in self._tainted and self._is_astray(life, pod)
                if astray != (ASTRAY in annotations_of(pod)):
                    marked = annotated(pod, {ASTRAY: "true"}) if astray else without_annotations(pod, ASTRAY)
                    self._cluster.update(pod, marked)
        self._exposed.clear()

    def _is_astray(self, life: Life, pod: Obj) -> bool:
        """Whether production's pod is on another node or none, or has finished."""
        production_had_finished = life.completion is not None and life.completion.finished <= self._clock.now
        return node_of(pod) != life.recorded_node or production_had_finished

    def _is_displaced(self, life: Life, pod: Obj) -> bool:
        """Whether a controller's pod has been removed by the simulation alone, while production's lived on."""
        controller = controller_of(pod)
        if controller is None or not life.recorded or life.deleting or is_finished(pod) or not node_of(pod):
            return False
        if life.run_ends is not None and life.run_ends <= self._clock.now:
            return False
        if self._cluster.get("Node", node_of(pod)) is not None:
            can_move = controller.get("kind") != "Node" and scheduler_of(pod) in self._schedulers
            return is_preemption_victim(pod) or (can_move and is_evicted(pod))
        if controller.get("kind") in ("DaemonSet", "Node"):
            return False
        return self._is_astray(life, pod) or is_preemption_victim(pod) or is_evicted(pod)

    def _queue_again(self, life: Life, pod: Obj) -> None:
        self._returns[life.arrival] += 1
        if self._returns[life.arrival] > MAX_RETURNS_IN_A_ROW:
            text = f"pods that were preempted {MAX_RETURNS_IN_A_ROW} times with no new input were not queued again"
            self._notices.count(text, "pod", life.key)
            return
        again = unscheduled(without_annotations(pod, ASTRAY), keep_nomination=False)
        again = edited(again, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None)
        controller = controller_of(pod)
        if scheduler_of(pod) not in self._schedulers or (controller and controller.get("kind") == "Node"):
            # Nothing here would place it: its own scheduler, or the kubelet of a static pod, put it there.
            again = edited(again, "spec", nodeName=node_of(pod))
        if life.run_ends is not None:
            again = annotated(again, {RUN_FOR: format_duration(life.run_ends - self._clock.now)})
            life.run_ends = life.run_ends if node_of(again) else None
        self._arrivals.expect_back(life.key, life.arrival)
        self._cluster.create(again, stored=True)
        self._in_cluster[life.key] = life
