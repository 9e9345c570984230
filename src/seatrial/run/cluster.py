"""One simulated cluster, with its sources, its actors and its ledger."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from seatrial.base.warnings import IfReplayed, Warnings
from seatrial.controllers.controller_manager import controllers
from seatrial.controllers.disruption import DisruptionBudgets
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.node_agents import node_agents
from seatrial.controllers.workloads import Workloads
from seatrial.kube.kinds import HPA, kind_of
from seatrial.kube.objects import Obj
from seatrial.replay.applier import Applier
from seatrial.replay.prescan import prescan_events, prescan_timeline
from seatrial.replay.replayed_pods import ReplayedPods
from seatrial.replay.source_pods import MirroredPods, SourcePods
from seatrial.replay.volumes import RecordedVolumes
from seatrial.results.ledger import Ledger
from seatrial.results.observer import Observer
from seatrial.results.survey import ShortfallSurvey, SurveyContext
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Actor, Clock
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import ExportInfo
from seatrial.sources.hooks import Hook
from seatrial.sources.state import state_at
from seatrial.sources.timeline import Timeline

if TYPE_CHECKING:
    from seatrial.controllers.hpa.controller import HorizontalController
    from seatrial.replay.dumps.takeovers import Takeovers
    from seatrial.run.exported_state import ExportedState
    from seatrial.sources.joining import JoiningSources

_A = TypeVar("_A")
_AS_A_DUMP = (
    "an export is read as a dump, without its timers, beside another export, where a sweep scales it, "
    "or with --from, --repack or --hook"
)


class SimulatedCluster:
    @property
    def store(self) -> MemoryStore:
        return self.cluster

    _built_in_places = True

    def __init__(
        self,
        timeline: Timeline,
        clock: Clock,
        config: SchedulerConfig,
        warnings: Warnings,
        *,
        seed: int,
        as_recorded: bool,
        hooks: Sequence[Hook] = (),
        repack: bool = False,
        name: str = "",
        demand: LoadDemand | None = None,
    ) -> None:
        """The clusters of one simulation share a `demand`, and each has its own `name`."""
        self.name = name
        self.timeline = timeline
        self._clock = clock
        self._warnings = warnings
        self._as_recorded = as_recorded
        self._began = clock.now
        self._has_hooks = bool(hooks)
        self._keeps_objects = not (as_recorded or hooks or repack or timeline.is_scaled)
        """Whether objects come as their source has them."""
        self._takeovers: Takeovers | None = None
        self.cluster = cluster = self._new_cluster()
        self.arrivals = arrivals = Arrivals(cluster)
        self.observer = Observer(cluster, clock, arrivals, timeline.start, as_recorded=as_recorded)
        passive = as_recorded or not self._built_in_places
        self.scheduler = BuiltinScheduler(cluster, clock, arrivals, config, warnings, seed=seed, passive=passive)
        self.pods: SourcePods
        self.actors: list[Actor] = []
        if as_recorded:
            self.pods = MirroredPods(cluster, arrivals, self.observer, warnings)
        else:
            self.pods = ReplayedPods(
                cluster,
                clock,
                arrivals,
                self.observer,
                warnings,
                schedulers=frozenset(self.scheduler.profiles),
                foresight=prescan_timeline(timeline, restores=self._restores(timeline.saved)),
                repack=repack,
            )
            # An actor runs only once those before it are at rest, so the scheduler sees all that has been freed,
            # and a preemptor has its turn before its victim comes back.
            self.actors = [
                DisruptionBudgets(cluster, clock),
                *node_agents(cluster, clock, arrivals, warnings, seed),
                *controllers(cluster, clock, warnings, seed),
                *([] if passive else [self.scheduler]),
                self.pods,
            ]
        self.applier = Applier(cluster, self.pods, None if as_recorded else RecordedVolumes(cluster), warnings, hooks)
        if config.registry:
            self.applier.lost_annotations.read_by_plugins = config.registry.annotations_read(config.profiles)
        self.demand = demand or LoadDemand(clock, warnings)
        self.demand.start = min(self.demand.start, timeline.start)
        self.autoscalers: HorizontalController | None = None
        if not as_recorded:
            self.expect_takeovers()
            self.actors.append(self.applier.quota_gate)
            self.demand.attach(name, cluster)
            cluster.watch(HPA, self._on_autoscaler)

    def open(self) -> None:
        """Apply the state that the sources have at the present moment."""
        if self._clock.now > self.timeline.start:
            self._begin(state_at(self.timeline, self._clock.now, self._warnings))
            if self.timeline.next_time() is None:
                text = "the sources have no event after --from, so the run begins with their final state"
                self._warnings.add(IfReplayed(text))
        elif self.timeline.next_time() == self._clock.now:
            self._begin(self.timeline.take())
        else:
            self._begin(None)

    def join(self, sources: "JoiningSources", opening: Sequence[Event]) -> None:
        """Take in more sources at the present moment. `opening` has their events of this moment."""
        assert isinstance(self.pods, ReplayedPods) and self.applier.workloads
        workloads = self.applier.workloads
        foresight = prescan_events(sources.skim(), self._clock.now, restores=self._restores(sources.saved))
        self.pods.foresee_too(foresight)
        workloads.is_dump &= not (foresight.follows_production or sources.is_recording_left())
        held_pods, workloads.holds_pods = workloads.holds_pods, foresight.shows_recorded_pods
        self.expect_takeovers()
        self.applier.reopen(opening)
        try:
            self.apply(self._restored(sources.saved, opening))
        finally:
            workloads.holds_pods |= held_pods
        self.timeline.join(sources)

    def expect_takeovers(self) -> None:
        """Before the sources' objects are applied, if any of their pods are from a cluster."""
        workloads, nodes = self.applier.workloads, self.applier.nodes
        if self._takeovers:
            self._takeovers.reopen()
        elif workloads and nodes and workloads.holds_pods:
            from seatrial.replay.dumps.takeovers import Takeovers

            parts = self.cluster, workloads, nodes, self.actor(Workloads), self._warnings
            self._takeovers = Takeovers(*parts, has_hooks=self._has_hooks)
            self.actors.insert(1, self._takeovers)

    def actor(self, kind: type[_A]) -> _A:
        return next(each for each in self.actors if isinstance(each, kind))

    def saved(self) -> "ExportedState":
        from seatrial.run.exported_state import state_of

        return state_of(self, self._warnings)

    def apply_due(self) -> None:
        if self.timeline.next_time() == self._clock.now:
            self.apply(self.timeline.take())

    def act(self) -> bool:
        """Let the first actor that has work do it. False if all are at rest."""
        for actor in self.actors:  # noqa: SIM110 (a generator costs more than the calls)
            if actor.settle():
                return True
        return False

    def ledger(self) -> Ledger:
        """A copy, with the present reason of each pod that waits."""
        ledger = self.observer.ledger.copy()
        for key, message in self.scheduler.waiting_messages().items():
            if message:
                ledger.pods.message[self.arrivals.number(key)] = message
        return ledger

    def survey(self, ledger: Ledger, *, is_down: bool = False) -> ShortfallSurvey:
        """What the cluster lacks at the present moment. `ledger` is its present one."""
        setting = SurveyContext(
            begin=self._began,
            as_recorded=self._as_recorded,
            is_down=is_down,
            is_thinned=self.timeline.is_thinned,
            schedulers=self.scheduler.profiles if self._built_in_places and not self._as_recorded else None,
            omissions=self.scheduler.omissions,
            refusals=self._warnings.refusals,
            cut_short=self._warnings.cut_short,
            first_job_doubt=self._first_job_doubt if self._built_in_places else None,
        )
        return ShortfallSurvey(self.cluster, self.arrivals, ledger, setting)

    def _first_job_doubt(self, cron_job: Obj) -> str:
        from seatrial.results.first_jobs import doubt_about

        return doubt_about(cron_job, self.cluster, self.scheduler)

    def _new_cluster(self) -> MemoryStore:
        return MemoryStore(self._clock)

    def _begin(self, events: Sequence[Event] | None) -> None:
        """None if the first event comes after the start."""
        if (workloads := self.applier.workloads) and workloads.is_dump and self.timeline.is_recording_left():
            workloads.note_recording()
        if events is not None or self.timeline.saved:
            self.apply(self._restored(self.timeline.saved, events or ()))

    def _restores(self, exports: Sequence[ExportInfo]) -> bool:
        is_late = exports is self.timeline.saved and self._began > self.timeline.start
        return len(exports) == 1 and bool(exports[0].state) and self._keeps_objects and not is_late

    def _restored(self, exports: Sequence[ExportInfo], opening: Sequence[Event]) -> Sequence[Event]:
        """Let an export go on from where it was taken. Gives the other events."""
        if not self._restores(exports):
            for each in (each for each in exports if each.state and not self._as_recorded):
                self._warnings.count(_AS_A_DUMP, "export", each.name)
            return opening
        from seatrial.run.exported_state import restore

        own: list[Event] = []
        others: list[Event] = []
        for event in opening:
            (own if event.origin.is_saved and "uid" in event.obj["metadata"] else others).append(event)
        restore(self, exports[0], own, self._warnings)
        return others

    def apply(self, events: Sequence[Event]) -> None:
        autoscalers = self.autoscalers
        self.observer.is_source_writing = True
        try:
            self.applier.apply(_adapted(events, autoscalers) if autoscalers else events)
        finally:
            self.observer.is_source_writing = False
        if self.autoscalers and not autoscalers:
            _adapted(events, self.autoscalers)  # So that it learns which of its first HPAs are recorded.

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        """The controller is started by the first HPA. It runs last, so that it sees each instant's pods."""
        if self.autoscalers is None:
            from seatrial.controllers.hpa.controller import HorizontalController

            ports = self.cluster, self._clock, self._warnings
            self.autoscalers = HorizontalController(*ports, self.demand, self.name, self.applier)
            self.actors.append(self.autoscalers)


def _adapted(events: Sequence[Event], autoscalers: "HorizontalController") -> list[Event]:
    return [
        autoscalers.adapted(each) if each.obj.get("kind") == HPA and kind_of(each.obj) == HPA else each
        for each in events
    ]
