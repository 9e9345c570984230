"""Takes a run to a moment by the quickest way, and leaves checkpoints on disk for the next `explain`."""

import gc
import time
import zlib
from collections.abc import Sequence
from enum import IntEnum

import msgspec

from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.one_cluster import ClusterExplainer, pod_key, read_new_pods
from seatrial.analysis.explain.pod_history import PodHistory, PodHistoryListener, source_key
from seatrial.analysis.explain.resuming.cache_key import cache_key
from seatrial.base.warnings import IfOpenEnded, Warnings
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import node_of
from seatrial.kube.times import Moment, resolve_moment
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.sim.checkpoints import CheckpointFolder, CheckpointStore, StoredCheckpoint

LEAST_WORK_BETWEEN = 3.0
WORK_PER_COST = 8


class PodActivityIndex(PodHistoryListener):
    """Follows one pod's history, and notes when each other pod last had a part in one.

    A stretch of the run in which a pod neither came, waited nor was bound adds nothing to its history.
    """

    def __init__(self, cluster: SimulatedCluster, wanted: str) -> None:
        self._last_active: dict[str, int] = {}
        self._source_keys: dict[str, str] = {}
        """Of the pods that have another key in the cluster."""
        self._unbound_in_source: set[int] = set()
        super().__init__(cluster, wanted)

    def turn_to(self, wanted: str, histories: dict[int, PodHistory]) -> None:
        self.wanted, self.histories = wanted, histories

    def last_active(self) -> dict[str, int]:
        """By each name that a pod can be asked for."""
        waiting = (source_key(key, pod.obj) for key, pod in self._scheduler.pods.items() if pod.row == NOWHERE)
        active = self._last_active | dict.fromkeys(waiting, self._clock.now)
        return active | {key: max(active[name], active.get(key, 0)) for key, name in self._source_keys.items()}

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or not node_of(old):
            name = source_key(key, new or old or {})
            self._last_active[name] = self._clock.now
            if name != key:
                self._source_keys[key] = name
        super()._on_pod(key, old, new)

    def _on_recorded(self, arrival: int, recorded: Obj) -> None:
        if not node_of(recorded) or arrival in self._unbound_in_source:
            self._last_active[source_key(key_of(recorded), recorded)] = self._clock.now
            (self._unbound_in_source.discard if node_of(recorded) else self._unbound_in_source.add)(arrival)
        super()._on_recorded(arrival, recorded)


class RunExtent(IntEnum):
    """How far a run may go. Beyond its own end, timers that only repeat go on."""

    LAST_INPUT = 0
    OWN_END = 1
    ANY_MOMENT = 2


class _CheckpointFacts(msgspec.Struct):
    start: int
    time: int
    extent: RunExtent
    """The least at which a run passes through this state."""
    pod: str
    """The pod whose history it holds."""
    last_active: dict[str, int]


_Cached = StoredCheckpoint[_CheckpointFacts]


class Seeker:
    def __init__(self, plan: Plan, pod: str = "", progress: Progress | None = None) -> None:
        """With no `pod`, no history is kept."""
        self.remarks: list[str] = []
        self._plan, self._pod, self._progress = plan, pod, progress
        self._store = CheckpointStore(
            LEAST_WORK_BETWEEN, WORK_PER_COST, CheckpointFolder(cache_key(plan), self._decode)
        )
        self._known_until = max((each.facts.time for each in self._store.kept), default=-1)
        self._state: tuple[Engine, PodActivityIndex] | None = None
        self._extent = RunExtent.LAST_INPUT
        self._began = time.perf_counter()
        """As if the run had been made from its start in one go."""
        self._saved_at = self._cost = 0.0
        self._may_save = True

    @property
    def state(self) -> tuple[Engine, PodActivityIndex]:
        """The sources are opened only if no checkpoint will do, since that reads them through."""
        if self._state is None:
            engine = Engine(self._plan)
            self._state = engine, PodActivityIndex(engine.cluster, self._pod)
        return self._state

    @property
    def warnings(self) -> list[str]:
        return [*(self._state[0].warnings.texts() if self._state else ()), *self.remarks]

    def go(self, at: Moment | None) -> None:
        """Without `at`: to the run's end if a pod is followed, or else to the last input event."""
        if at is not None or self._pod:
            self._extent = RunExtent.OWN_END if at is None else RunExtent.ANY_MOMENT
        ahead = [each for each in self._store.kept if each.facts.extent <= self._extent]
        if at is not None:
            ahead = [each for each in ahead if each.facts.time <= resolve_moment(at, each.facts.start)]
        while ahead:
            ahead = self._go_towards(ahead)
        engine = self.state[0]
        if self._extent == RunExtent.LAST_INPUT:
            engine.warnings.mute(IfOpenEnded, False)  # The checkpoint may be of a run that was given an end.
            engine.advance_through_input(self._after_instant)
        else:
            engine.advance(None if at is None else engine.resolve(at), self._progress, self._after_instant)
        if self._work - self._saved_at > max(LEAST_WORK_BETWEEN, self._cost):
            self._save()

    def _decode(self, raw: msgspec.Raw) -> _CheckpointFacts:
        facts = msgspec.msgpack.decode(raw, type=_CheckpointFacts)
        facts.last_active = {pod: moment for pod, moment in facts.last_active.items() if pod == self._pod}
        return facts

    def _go_towards(self, ahead: list[_Cached]) -> list[_Cached]:
        """Restore the furthest that misses nothing of the pod, or run until one does. Gives those still ahead."""
        if usable := [each for each in ahead if self._misses_nothing(each.facts)]:
            self._restore(usable[-1])
            return [each for each in ahead if each is not usable[-1] and each.facts.time > self._now]
        actives = [(each.facts.last_active[self._pod], each.facts.time) for each in ahead]
        quiet_from = min((active for active, moment in actives if active < moment), default=None)
        if quiet_from is None:
            return []
        self.state[0].advance(quiet_from, self._progress, self._after_instant)
        return [each for each in ahead if each.facts.time > quiet_from]

    def _misses_nothing(self, facts: _CheckpointFacts) -> bool:
        active = facts.last_active.get(self._pod)
        return facts.pod == self._pod or active is None or active <= self._now < facts.time

    def _restore(self, checkpoint: _Cached) -> None:
        if self._state and not checkpoint.is_quicker_than_running(self._work):
            return
        try:
            state = checkpoint.restore()
        except Exception:  # It has gone or is damaged, and unpickling damaged data can raise anything.
            self._store.keep_only(lambda each: each is not checkpoint)
            return
        if checkpoint.facts.pod != self._pod:
            state[1].turn_to(self._pod, self._state[1].histories if self._state else {})
        self._state, is_second = state, self._state is not None
        if is_second:
            gc.collect()  # A run is full of cycles, and the collector is paused.
        self._go_on_from(checkpoint)

    def _go_on_from(self, checkpoint: _Cached) -> None:
        self._began = time.perf_counter() - checkpoint.work
        self._saved_at, self._cost = checkpoint.work, checkpoint.cost

    @property
    def _now(self) -> float:
        return self._state[0].clock.now if self._state else float("-inf")

    @property
    def _work(self) -> float:
        return time.perf_counter() - self._began

    def _after_instant(self) -> None:
        engine, activity = self.state
        activity.after_instant()
        now = engine.clock.now
        if self._may_save and now > self._known_until and self._store.is_due((now,), self._work):
            self._save()

    def _save(self) -> None:
        engine, activity = state = self.state
        # Plugins that were installed, and the files that Loads name, are not in the cache's key.
        self._may_save &= engine.cluster.config.registry is None and not engine.cluster.demand.series()
        if not self._may_save:
            return
        now, extent = engine.clock.now, RunExtent.LAST_INPUT if engine.has_input_left() else self._extent
        position = now, extent.value, zlib.crc32(repr(self._pod).encode())
        facts = _CheckpointFacts(engine.start, now, extent, self._pod, activity.last_active())
        try:
            self._go_on_from(self._store.take(state, position, self._work, facts))
        except OSError as error:
            self._may_save = False
            self.remarks.append(f"this run's state could not be kept, so the next explain starts over: {error}")
        facts.last_active.clear()  # They are on disk now, and as many as the run's pods.


class Question:
    """About one `pod` of the sources, or else about the new pods in `files`."""

    def __init__(self, plan: Plan, pod: str | None, files: Sequence[str], progress: Progress | None) -> None:
        self._warnings = Warnings()
        self._new_pods = read_new_pods(files, self._warnings, plan.namespace) if pod is None else None
        self._seeker = Seeker(plan, "" if pod is None else pod_key(pod, plan.namespace), progress)

    @property
    def warnings(self) -> list[str]:
        return [*self._seeker.warnings, *self._warnings.texts()]

    def answer(self, at: Moment | None) -> list[Entry]:
        self._seeker.go(at)
        engine, activity = self._seeker.state
        explainer = ClusterExplainer(engine, engine.cluster)
        if self._new_pods is None:
            return explainer.entries_from(activity, at)
        return [explainer.asked(event, pod) for event, pod in self._new_pods]
