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
from seatrial.replay.prescan import Completion, Prescan, life_id
from seatrial.replay.saved_pods import SavedSourcePod
from seatrial.replay.source_pods import RecordedOutcomeSink, SourcePod, SourcePods, without_finalizers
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
        witness: RecordedOutcomeSink,
        warnings: Warnings,
        *,
        schedulers: Collection[str],
        foresight: Prescan,
        repack: bool = False,
    ) -> None:
        super().__init__(cluster, arrivals, witness, warnings)
        self._foresight = foresight
        self._repacker = repacking.Repacker(cluster, warnings, schedulers, every_pod=repack)
        self.shows_recorded_pods = foresight.shows_recorded_pods
        self.follows_production = foresight.follows_production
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
        if (life := self._in_cluster.get(key)) and life.deletion_begun:
            name = node_of(self._cluster.all("Pod")[key])
            if (node := self._cluster.get("Node", name)) and is_down(node):
                self._without_kubelet.setdefault(name, []).append(life)
            else:
                self._due_to_go.append(life)

    def add_prescan(self, more: Prescan) -> None:
        """For sources that join the run."""
        self._foresight.completions.extend(more.completions)
        self._foresight.never_deleted.update(more.never_deleted)

    def saved(self) -> list[SavedSourcePod]:
        source_keys = {life: key for key, life in self._lives.items()}
        return [
            SavedSourcePod.of(life, source_keys.get(life), self._clock.now, is_in_cluster=bool(self._current(life)))
            for life in dict.fromkeys((*source_keys, *self._in_cluster.values()))
        ]

    def restore(self, lives: list[SavedSourcePod]) -> None:
        for saved in lives:
            life = saved.life(self._clock.now)
            if saved.source_key:
                self._lives[saved.source_key] = life
            if saved.is_in_cluster and (pod := self._cluster.get("Pod", life.key)):
                life.arrival = self._arrivals.number(life.key)
                self._in_cluster[life.key] = life
                if life.recorded_node:
                    self._witness.recorded_binding(life.arrival, life.recorded_node, seen_unbound=False)
                if life.deletion_begun and is_terminating(pod):
                    self._await_deletion(life, pod, at_least=1)

    def note_opening(self, events: Sequence[Event]) -> None:
        self._repacker.note_opening(events)

    def put(self, key: str, event: Event) -> None:
        pod = event.obj
        is_marked = "annotations" in pod["metadata"] and repacking.is_without_its_node(pod)
        if (is_marked or self._repacker.every_pod) and key not in self._lives and self._repacker.leaves_out(key, event):
            return
        if is_marked:
            life = self._lives.get(key)
            is_known = life is not None and not is_another(life.uid, pod["metadata"].get("uid"))
            if (life and is_known and not life.came_bound) or not repacking.is_over(pod):
                event = replace(event, obj=edited(pod, "spec", nodeName=None))
        super().put(key, event)

    def delete(self, key: str) -> None:
        if key in self._lives:  # Or it was left out.
            super().delete(key)

    def note_recorded_departure(self, node: str) -> None:
        self._displacement.note_recorded_departure(node)

    def release(self, keys: Collection[str]) -> list[str]:
        for key in keys:
            self._in_cluster.pop(key, None)
        return super().release(keys)

    def _begin(self, life: SourcePod, event: Event) -> None:
        self._displacement.returns.clear()
        identity = life_id(life.key, event)
        life.never_deleted = identity in self._foresight.never_deleted
        life.is_said = event.origin.is_last_word
        pod = without_finalizers(event.obj)
        if self._repacker.every_pod and self._repacker.can_place(pod):
            life.came_bound, pod = False, edited(pod, "spec", nodeName=None)
        if life.uid:
            pod = annotated(pod, {RECORDED: "true"})
        if "status" not in pod:
            pod = {**pod, "status": {"phase": "Pending"}} if life.uid else pod  # Or admission gives it one.
        elif not life.came_bound and not is_finished(pod):
            pod = unscheduled(pod, keep_nomination=True)
        if (completion := self._foresight.completions.of(identity)) and not is_finished(pod):
            pod = self._with_run_time(life, pod, completion)
        if not life.came_bound and scheduler_of(pod) not in self._schedulers:
            text = "pods whose schedulerName has no profile follow their recorded binding, if they have one"
            self._warnings.count(text, "pod", f"{life.key} ({scheduler_of(pod)})")
        if self._cluster.get("Pod", life.key) is not None:
            pod = self._renamed(life, pod)
        if is_terminating(pod):
            pod = edited(pod, "metadata", finalizers=[RECORDED_DELETION])
            self._await_deletion(life, pod)
        if self._repacker.holds_back:
            pod = self._repacker.held_back(life.key, pod)
        self._cluster.create(pod, stored=life.uid is not None)
        self._in_cluster[life.key] = life
        if event.past and event.past.presumed_start is not None:
            self._presumed_running.append(life)

    def _check_presumed_starts(self) -> None:
        """A pod that found no node as the run began has been waiting, and has all of its run time before it."""
        for life in self._presumed_running:
            past, current = self.pasts[life.arrival], self._current(life)
            if current and node_of(current) and past.presumed_start is not None:
                self._witness.presumed_start(life.arrival, past.presumed_start)
                continue
            past.presumed_start = None
            if current and past.run_for:
                self._cluster.update(current, annotated(current, {RUN_FOR: past.run_for}))
        self._presumed_running.clear()

    def _with_run_time(self, life: SourcePod, pod: Obj, completion: Completion) -> Obj:
        life.completion = completion
        life.run_ends = completion.finished if life.came_bound else None
        # What it ran before --from is behind it, even if it is placed afresh.
        run_time = completion.finished - (self._clock.now if life.came_bound else max(completion.bound, self._begun))
        return annotated(pod, {RUN_FOR: format_duration(run_time), EXIT_CODE: str(int(completion.failed))})

    def _renamed(self, life: SourcePod, pod: Obj) -> Obj:
        """For a pod whose name an earlier one still has."""
        name = pod["metadata"]["name"]
        while self._cluster.get("Pod", life.key) is not None:
            life.key += f".{life.arrival}"
        return edited(annotated(pod, {SOURCE_NAME: name}), "metadata", name=life.key.partition("/")[2])

    def _await_deletion(self, life: SourcePod, pod: Obj, at_least: int = SECOND) -> None:
        life.deletion_begun = True
        if life.never_deleted:
            text = "the sources do not show the end of some deletions; if the run lasts, each ends at its deadline"
            self._warnings.count(text, "pod", life.key)
            # Even an overdue pod is there at the moment of its dump.
            deadline = max(parse_time(pod["metadata"]["deletionTimestamp"]), self._clock.now + at_least)
            self._clock.set_timer(self, life.key, deadline, periodic=True)

    def _update(self, life: SourcePod, pod: Obj) -> None:
        current = self._current(life)
        if current is None or is_finished(current):
            if not life.recorded:
                text = "a pod seen again is an update, so one that has ended does not run again; use another name"
                self._warnings.count(Unknown(text), "pod", life.key)
            return
        if life.uid is None:
            if fields := changed_fixed_fields(life.written, pod):
                text = "a pod seen again keeps the fields that cannot change; for a new pod, use another name"
                self._warnings.count(Unknown(text), "pod", f"{life.key} ({', '.join(fields)})")
            pod = as_admitted(pod, life.written, current)
        in_place = life.came_bound and node_of(current) == life.recorded_node
        if (changed := with_recorded_edits(current, pod, follow_resize_status=in_place)) is not current:
            if "uid" not in pod["metadata"]:
                self._cluster.check_quota(changed, current)
            current = self._cluster.update(current, changed)
        self._displacement.note_pod(life.key, current)
        if node_of(pod) and not life.recorded_node and not node_of(current) and self._follows_recording(current):
            self._cluster.bind(current, node_of(pod))
            current = self._cluster.all("Pod")[life.key]
        if life.completion or life.deletion_begun:
            return
        if is_terminating(pod):
            self._begin_deletion(life, current, pod)
        elif is_finished(pod):
            # With no run time to go by, the pod ends when the source's does.
            self._cluster.update(current, edited(current, "status", phase=phase_of(pod)))

    def _end(self, life: SourcePod) -> None:
        current = self._current(life)
        if current is not None and (life.completion is None or is_finished(current)):
            self._remove(life)

    def _follows_recording(self, pod: Obj) -> bool:
        return scheduler_of(pod) not in self._schedulers and not is_terminating(pod)

    def _begin_deletion(self, life: SourcePod, current: Obj, recorded: Obj) -> None:
        self._await_deletion(life, recorded)
        if not is_terminating(current):
            self._cluster.update(current, edited(current, "metadata", finalizers=[RECORDED_DELETION]))
            self._cluster.delete("Pod", life.key, recorded["metadata"].get("deletionGracePeriodSeconds", 0))

    def _remove(self, life: SourcePod) -> None:
        current = self._current(life)
        if current is not None:
            del self._in_cluster[life.key]
            if "finalizers" in current["metadata"]:
                self._cluster.update(current, without_finalizers(current))
            self._cluster.delete("Pod", life.key, 0)
        if life.is_said and self._lives.get(life.key) is life:
            self._let_go(life.key)

    def _current(self, life: SourcePod) -> Obj | None:
        return self._cluster.get("Pod", life.key) if self._in_cluster.get(life.key) is life else None

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if key in self._without_kubelet and (new is None or not is_down(new)):
            self._due_to_go += self._without_kubelet.pop(key)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        life = self._in_cluster.get(key)
        if life is None or old is None:
            return
        if new is None:
            del self._in_cluster[key]
            self._displacement.note_removal(life, old)
            return
        if self._displacement.tainted:
            self._displacement.note_pod(key, new)
        if (life.gone_from_source or life.is_said) and is_finished(new):
            self._due_to_go.append(life)
        elif life.completion and life.run_ends is None and node_of(new):
            life.run_ends = self._clock.now + parse_written_duration(annotations_of(new)[RUN_FOR])
