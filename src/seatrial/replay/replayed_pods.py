"""The pods of a replay: the source says when each comes and how long it lasts, and the simulation where it goes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.node_health import is_down
from seatrial.kube.objects import RECORDED, Obj, annotated, annotations_of, edited, is_terminating
from seatrial.kube.pods import (
    EXIT_CODE,
    RECORDED_DELETION,
    RUN_FOR,
    SOURCE_NAME,
    is_finished,
    node_of,
    phase_of,
    scheduler_of,
)
from seatrial.kube.times import SECOND, format_duration, parse_time, parse_written_duration
from seatrial.replay import repacking
from seatrial.replay.displacement import Displacement
from seatrial.replay.pod_edits import as_admitted, changed_fixed_fields, unscheduled, with_recorded_edits
from seatrial.replay.prescan import Completion, Prescan, pod_identity
from seatrial.replay.source_pods import RecordedOutcomeSink, SavedSourcePod, SourcePod, SourcePods, without_finalizers
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sources.event import Event, is_another


class ReplayedPods(SourcePods):
    """Also an actor, since what it owes a pod can fall due when the simulation ends or removes that pod."""

    def __init__(
        self,
        cluster: MemoryStore,
        clock: Clock,
        arrivals: Arrivals,
        outcomes: RecordedOutcomeSink,
        warnings: Warnings,
        *,
        schedulers: Collection[str],
        prescan: Prescan,
        repack: bool = False,
    ) -> None:
        super().__init__(cluster, arrivals, outcomes, warnings)
        self._prescan = prescan
        self._repacker = repacking.Repacker(cluster, warnings, schedulers, every_pod=repack)
        self.shows_recorded_pods = prescan.shows_recorded_pods
        self.follows_production = prescan.follows_production
        self._clock = clock
        self._begun = clock.now
        self._schedulers = schedulers
        self._in_cluster: dict[str, SourcePod] = {}
        self._due_to_go: list[SourcePod] = []
        self._without_kubelet: dict[str, list[SourcePod]] = {}
        """Terminating pods that are overdue, by their node, which is down."""
        self._presumed_running: list[SourcePod] = []
        self._displacement = Displacement(cluster, clock, arrivals, warnings, schedulers, self._in_cluster)
        cluster.watch("Pod", self._on_pod)
        cluster.watch("Node", self._on_node)

    def settle(self) -> bool:
        if self._repacker.holds_back:
            self._repacker.settle()
            return True
        if self._presumed_running:
            self._check_presumed_starts()
            return True
        if not self._due_to_go:
            return self._displacement.settle()
        while self._due_to_go:
            self._remove(self._due_to_go.pop())
        return True

    def wake(self, key: str) -> None:
        """A pod that came terminating has reached its deletionTimestamp."""
        if (source_pod := self._in_cluster.get(key)) and source_pod.deletion_begun:
            name = node_of(self._cluster.all("Pod")[key])
            if (node := self._cluster.get("Node", name)) and is_down(node):
                self._without_kubelet.setdefault(name, []).append(source_pod)
            else:
                self._due_to_go.append(source_pod)

    def add_prescan(self, more: Prescan) -> None:
        """For sources that join the run."""
        self._prescan.completions.extend(more.completions)
        self._prescan.never_deleted.update(more.never_deleted)

    def saved(self) -> list[SavedSourcePod]:
        source_keys = {source_pod: key for key, source_pod in self._by_source_key.items()}
        return [
            SavedSourcePod.of(
                source_pod, source_keys.get(source_pod), self._clock.now, is_in_cluster=bool(self._current(source_pod))
            )
            for source_pod in dict.fromkeys((*source_keys, *self._in_cluster.values()))
        ]

    def restore(self, saved_pods: list[SavedSourcePod]) -> None:
        for saved in saved_pods:
            source_pod = saved.source_pod(self._clock.now)
            if saved.source_key:
                self._by_source_key[saved.source_key] = source_pod
            if saved.is_in_cluster and (pod := self._cluster.get("Pod", source_pod.key)):
                source_pod.arrival = self._arrivals.number(source_pod.key)
                self._in_cluster[source_pod.key] = source_pod
                if source_pod.recorded_node:
                    self._outcomes.recorded_binding(source_pod.arrival, source_pod.recorded_node, seen_unbound=False)
                if source_pod.deletion_begun and is_terminating(pod):
                    self._await_deletion(source_pod, pod, at_least=1)

    def note_opening(self, events: Sequence[Event]) -> None:
        self._repacker.note_opening(events)

    def put(self, key: str, event: Event) -> None:
        pod = event.obj
        is_marked = "annotations" in pod["metadata"] and repacking.is_without_its_node(pod)
        if (
            (is_marked or self._repacker.every_pod)
            and key not in self._by_source_key
            and self._repacker.leaves_out(key, event)
        ):
            return
        if is_marked:
            source_pod = self._by_source_key.get(key)
            is_known = source_pod is not None and not is_another(source_pod.uid, pod["metadata"].get("uid"))
            if (source_pod and is_known and not source_pod.came_bound) or not repacking.is_over(pod):
                event = replace(event, obj=edited(pod, "spec", nodeName=None))
        super().put(key, event)

    def delete(self, key: str) -> None:
        if key in self._by_source_key:  # Or it was left out.
            super().delete(key)

    def note_recorded_departure(self, node: str) -> None:
        self._displacement.note_recorded_departure(node)

    def release(self, keys: Collection[str]) -> list[str]:
        for key in keys:
            self._in_cluster.pop(key, None)
        return super().release(keys)

    def _begin(self, source_pod: SourcePod, event: Event) -> None:
        self._displacement.returns.clear()
        identity = pod_identity(source_pod.key, event)
        source_pod.never_deleted = identity in self._prescan.never_deleted
        source_pod.has_no_more_events = event.origin.is_last_word
        pod = without_finalizers(event.obj)
        if self._repacker.every_pod and self._repacker.can_place(pod):
            source_pod.came_bound, pod = False, edited(pod, "spec", nodeName=None)
        if source_pod.uid:
            pod = annotated(pod, {RECORDED: "true"})
        if "status" not in pod:
            pod = {**pod, "status": {"phase": "Pending"}} if source_pod.uid else pod  # Or admission gives it one.
        elif not source_pod.came_bound and not is_finished(pod):
            pod = unscheduled(pod, keep_nomination=True)
        if (completion := self._prescan.completions.of(identity)) and not is_finished(pod):
            pod = self._with_run_time(source_pod, pod, completion)
        if not source_pod.came_bound and scheduler_of(pod) not in self._schedulers:
            text = "pods whose schedulerName has no profile follow their recorded binding, if they have one"
            self._warnings.count(text, "pod", f"{source_pod.key} ({scheduler_of(pod)})")
        if self._cluster.get("Pod", source_pod.key) is not None:
            pod = self._renamed(source_pod, pod)
        if is_terminating(pod):
            pod = edited(pod, "metadata", finalizers=[RECORDED_DELETION])
            self._await_deletion(source_pod, pod)
        if self._repacker.holds_back:
            pod = self._repacker.held_back(source_pod.key, pod)
        self._cluster.create(pod, stored=source_pod.uid is not None)
        self._in_cluster[source_pod.key] = source_pod
        if event.past and event.past.presumed_start is not None:
            self._presumed_running.append(source_pod)

    def _check_presumed_starts(self) -> None:
        """A pod that found no node as the run began has been waiting, and has all of its run time before it."""
        for source_pod in self._presumed_running:
            past, current = self.pasts[source_pod.arrival], self._current(source_pod)
            if current and node_of(current) and past.presumed_start is not None:
                self._outcomes.presumed_start(source_pod.arrival, past.presumed_start)
                continue
            past.presumed_start = None
            if current and past.run_for:
                self._cluster.update(current, annotated(current, {RUN_FOR: past.run_for}))
        self._presumed_running.clear()

    def _with_run_time(self, source_pod: SourcePod, pod: Obj, completion: Completion) -> Obj:
        source_pod.completion = completion
        source_pod.run_ends = completion.finished if source_pod.came_bound else None
        # What it ran before --from is behind it, even if it is placed afresh.
        run_time = completion.finished - (
            self._clock.now if source_pod.came_bound else max(completion.bound, self._begun)
        )
        return annotated(pod, {RUN_FOR: format_duration(run_time), EXIT_CODE: str(int(completion.failed))})

    def _renamed(self, source_pod: SourcePod, pod: Obj) -> Obj:
        """For a pod whose name an earlier one still has."""
        name = pod["metadata"]["name"]
        while self._cluster.get("Pod", source_pod.key) is not None:
            source_pod.key += f".{source_pod.arrival}"
        return edited(annotated(pod, {SOURCE_NAME: name}), "metadata", name=source_pod.key.partition("/")[2])

    def _await_deletion(self, source_pod: SourcePod, pod: Obj, at_least: int = SECOND) -> None:
        source_pod.deletion_begun = True
        if source_pod.never_deleted:
            text = "the sources do not show the end of some deletions; if the run lasts, each ends at its deadline"
            self._warnings.count(text, "pod", source_pod.key)
            # Even an overdue pod is there at the moment of its dump.
            deadline = max(parse_time(pod["metadata"]["deletionTimestamp"]), self._clock.now + at_least)
            self._clock.set_timer(self, source_pod.key, deadline, periodic=True)

    def _update(self, source_pod: SourcePod, pod: Obj) -> None:
        current = self._current(source_pod)
        if current is None or is_finished(current):
            if not source_pod.recorded:
                text = "a pod seen again is an update, so one that has ended does not run again; use another name"
                self._warnings.count(Unknown(text), "pod", source_pod.key)
            return
        if source_pod.uid is None:
            if fields := changed_fixed_fields(source_pod.written, pod):
                text = "a pod seen again keeps the fields that cannot change; for a new pod, use another name"
                self._warnings.count(Unknown(text), "pod", f"{source_pod.key} ({', '.join(fields)})")
            pod = as_admitted(pod, source_pod.written, current)
        in_place = source_pod.came_bound and node_of(current) == source_pod.recorded_node
        if (changed := with_recorded_edits(current, pod, follow_resize_status=in_place)) is not current:
            if "uid" not in pod["metadata"]:
                self._cluster.check_quota(changed, current)
            current = self._cluster.update(current, changed)
        self._displacement.note_pod(source_pod.key, current)
        if node_of(pod) and not source_pod.recorded_node and not node_of(current) and self._follows_recording(current):
            self._cluster.bind(current, node_of(pod))
            current = self._cluster.all("Pod")[source_pod.key]
        if source_pod.completion or source_pod.deletion_begun:
            return
        if is_terminating(pod):
            self._begin_deletion(source_pod, current, pod)
        elif is_finished(pod):
            # With no run time to go by, the pod ends when the source's does.
            self._cluster.update(current, edited(current, "status", phase=phase_of(pod)))

    def _end(self, source_pod: SourcePod) -> None:
        current = self._current(source_pod)
        if current is not None and (source_pod.completion is None or is_finished(current)):
            self._remove(source_pod)

    def _follows_recording(self, pod: Obj) -> bool:
        return scheduler_of(pod) not in self._schedulers and not is_terminating(pod)

    def _begin_deletion(self, source_pod: SourcePod, current: Obj, recorded: Obj) -> None:
        self._await_deletion(source_pod, recorded)
        if not is_terminating(current):
            self._cluster.update(current, edited(current, "metadata", finalizers=[RECORDED_DELETION]))
            self._cluster.delete("Pod", source_pod.key, recorded["metadata"].get("deletionGracePeriodSeconds", 0))

    def _remove(self, source_pod: SourcePod) -> None:
        current = self._current(source_pod)
        if current is not None:
            del self._in_cluster[source_pod.key]
            if "finalizers" in current["metadata"]:
                self._cluster.update(current, without_finalizers(current))
            self._cluster.delete("Pod", source_pod.key, 0)
        if source_pod.has_no_more_events and self._by_source_key.get(source_pod.key) is source_pod:
            self._let_go(source_pod.key)

    def _current(self, source_pod: SourcePod) -> Obj | None:
        return self._cluster.get("Pod", source_pod.key) if self._in_cluster.get(source_pod.key) is source_pod else None

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if key in self._without_kubelet and (new is None or not is_down(new)):
            self._due_to_go += self._without_kubelet.pop(key)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        source_pod = self._in_cluster.get(key)
        if source_pod is None or old is None:
            return
        if new is None:
            del self._in_cluster[key]
            self._displacement.note_removal(source_pod, old)
            return
        if self._displacement.tainted:
            self._displacement.note_pod(key, new)
        if (source_pod.gone_from_source or source_pod.has_no_more_events) and is_finished(new):
            self._due_to_go.append(source_pod)
        elif source_pod.completion and source_pod.run_ends is None and node_of(new):
            source_pod.run_ends = self._clock.now + parse_written_duration(annotations_of(new)[RUN_FOR])
