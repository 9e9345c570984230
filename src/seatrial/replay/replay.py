"""The two ways in which a cluster takes in its sources: as they were recorded, or leaving the rest to the actors."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from seatrial.base.warnings import IfReplayed, Warnings
from seatrial.controllers.workloads import Workloads
from seatrial.replay.applier import Applier
from seatrial.replay.editing_store import EditingStore
from seatrial.replay.prescan import prescan_events, prescan_timeline
from seatrial.replay.replayed_pods import ReplayedPods
from seatrial.replay.source_pods import MirroredPods, RecordedOutcomeSink, SourcePods
from seatrial.replay.volumes import RecordedVolumes
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.loop import Actors
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import ExportInfo
from seatrial.sources.hooks import Hook
from seatrial.sources.state import state_at
from seatrial.sources.timeline import Timeline

if TYPE_CHECKING:
    from seatrial.replay.dumps.takeovers import Takeovers
    from seatrial.sources.joining import JoiningSources

Restore = Callable[[ExportInfo, Sequence[Event]], None]
"""Lets an export go on from where it was taken. The events hold its objects."""

_AS_A_DUMP = (
    "an export is read as a dump, without its timers, beside another export, where a sweep scales it, "
    "or with --from, --repack or --hook"
)


class Replay:
    """Brings a timeline's events into a cluster. The assembly of a run chooses one of the two subclasses."""

    pods: SourcePods
    applier: Applier
    editing_store: ClusterStore
    """The cluster as those must see it that edit its workloads."""

    def __init__(self, timeline: Timeline, clock: Clock, warnings: Warnings) -> None:
        self.timeline = timeline
        self.is_applying = False
        """Whether the present changes are the sources' own, and not the simulation's."""
        self._clock = clock
        self._warnings = warnings

    def first_events(self) -> Sequence[Event] | None:
        """Take from the timeline the state that it has now, or None if its first event comes later."""
        if self._clock.now <= self.timeline.start:
            return self.timeline.take() if self.timeline.next_time() == self._clock.now else None
        events = state_at(self.timeline, self._clock.now, self._warnings)
        if self.timeline.next_time() is None:
            text = "the sources have no event after --from, so the run begins with their final state"
            self._warnings.add(IfReplayed(text))
        return events

    def open(self, events: Sequence[Event] | None, restore: Restore) -> None:
        """Apply what `first_events` gave."""
        if events is not None or self.timeline.saved:
            self.apply(events or ())

    def apply(self, events: Sequence[Event]) -> None:
        """Apply the events of the present instant."""
        self.is_applying = True
        try:
            self.applier.apply(events)
        finally:
            self.is_applying = False


class RecordedReplay(Replay):
    """Every object is applied as the sources have it, and nothing is simulated."""

    def __init__(
        self,
        timeline: Timeline,
        cluster: MemoryStore,
        clock: Clock,
        arrivals: Arrivals,
        outcomes: RecordedOutcomeSink,
        warnings: Warnings,
        *,
        hooks: Sequence[Hook] = (),
        read_by_plugins: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(timeline, clock, warnings)
        self.editing_store = cluster
        self.pods = MirroredPods(cluster, arrivals, outcomes, warnings)
        self.applier = Applier(cluster, self.pods, None, warnings, hooks, read_by_plugins=read_by_plugins)


class SimulatedReplay(Replay):
    """The sources say what comes and how long it lasts, and the scheduler and the controllers decide the rest."""

    pods: ReplayedPods

    def __init__(
        self,
        timeline: Timeline,
        cluster: MemoryStore,
        clock: Clock,
        arrivals: Arrivals,
        outcomes: RecordedOutcomeSink,
        warnings: Warnings,
        actors: Actors,
        *,
        schedulers: Collection[str],
        repack: bool = False,
        hooks: Sequence[Hook] = (),
        read_by_plugins: frozenset[str] = frozenset(),
    ) -> None:
        """`schedulers` are the names of the profiles, and `read_by_plugins` the annotations that plugins mention."""
        super().__init__(timeline, clock, warnings)
        self._cluster = cluster
        self._actors = actors
        self._has_hooks = bool(hooks)
        self._keeps_objects = not (hooks or repack or timeline.is_scaled)
        """Whether objects come as their source has them."""
        self._restores_first = self._can_restore(timeline.saved) and clock.now <= timeline.start
        prescan = prescan_timeline(timeline, restores=self._restores_first)
        self.pods = ReplayedPods(
            cluster, clock, arrivals, outcomes, warnings, schedulers=schedulers, prescan=prescan, repack=repack
        )
        self.volumes = RecordedVolumes(cluster)
        self.applier = applier = Applier(
            cluster, self.pods, self.volumes, warnings, hooks, read_by_plugins=read_by_plugins
        )
        assert applier.workloads and applier.nodes and applier.autoscalers
        self.workloads, self.nodes, self.autoscalers = applier.workloads, applier.nodes, applier.autoscalers
        self.editing_store = EditingStore(cluster, self.workloads)
        self._takeovers: Takeovers | None = None
        actors.start("source pods", self.pods)
        actors.start("quota gate", applier)

    def open(self, events: Sequence[Event] | None, restore: Restore) -> None:
        self.expect_takeovers()
        if self.workloads.is_dump and self.timeline.is_recording_left():
            self.workloads.note_recording()
        if events is not None or self.timeline.saved:
            self._apply_first(self.timeline.saved, events or (), restore if self._restores_first else None)

    def join(self, sources: "JoiningSources", events: Sequence[Event], restore: Restore) -> None:
        """Take in more sources at the present moment. `events` are theirs of this moment."""
        restores = self._can_restore(sources.saved)
        prescan = prescan_events(sources.skim(), self._clock.now, restores=restores)
        self.pods.add_prescan(prescan)
        if prescan.follows_production or sources.is_recording_left():
            self.workloads.note_recording()
        with self.workloads.joining(holds_pods=prescan.shows_recorded_pods):
            self.expect_takeovers()
            self.applier.reopen(events)
            self._apply_first(sources.saved, events, restore if restores else None)
        self.timeline.join(sources)

    def expect_takeovers(self) -> None:
        """Call it before the sources' objects are applied. It has work only if some pods are from a cluster."""
        if self._takeovers:
            self._takeovers.reopen()
        elif self.workloads.holds_pods:
            from seatrial.replay.dumps.takeovers import Takeovers

            parts = self._cluster, self.workloads, self.nodes, self._actors.find(Workloads), self._warnings
            self._takeovers = Takeovers(*parts, has_hooks=self._has_hooks)
            self._actors.start("takeovers", self._takeovers)

    def _can_restore(self, exports: Sequence[ExportInfo]) -> bool:
        return len(exports) == 1 and bool(exports[0].state) and self._keeps_objects

    def _apply_first(self, exports: Sequence[ExportInfo], events: Sequence[Event], restore: Restore | None) -> None:
        if restore:
            exported: list[Event] = []
            others: list[Event] = []
            for event in events:
                (exported if event.origin.is_saved and "uid" in event.obj["metadata"] else others).append(event)
            restore(exports[0], exported)
            events = others
        else:
            for export in (each for each in exports if each.state):
                self._warnings.count(_AS_A_DUMP, "export", export.name)
        self.apply(events)
