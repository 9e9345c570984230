"""One simulated cluster: its store, the replay of its sources, its actors and its ledger."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from seatrial.base.warnings import Warnings
from seatrial.controllers.annotation_checks import Reporter
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.workloads import Workloads
from seatrial.controllers.workloads.pod_limit import refuse_too_many_ahead
from seatrial.kube.objects import Obj
from seatrial.replay.replay import RecordedReplay, Replay, SimulatedReplay
from seatrial.results.ledger import Ledger
from seatrial.results.observer import Observer
from seatrial.results.survey import ShortfallSurvey, SurveyContext
from seatrial.run.phases import PHASES, ActorParts, start_actors
from seatrial.run.plan import Plan
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.clock import VirtualClock
from seatrial.sim.loop import Actors
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import ExportInfo
from seatrial.sources.timeline import Timeline

if TYPE_CHECKING:
    from seatrial.real.backend import ExternalScheduling
    from seatrial.run.exported_state import ExportedParts, ExportedState
    from seatrial.sources.joining import JoiningSources


class SimulatedCluster:
    def __init__(
        self,
        plan: Plan,
        store: MemoryStore,
        timeline: Timeline,
        clock: VirtualClock,
        config: SchedulerConfig,
        warnings: Warnings,
        *,
        name: str = "",
        demand: LoadDemand | None = None,
        external: "ExternalScheduling | None" = None,
        guard: Callable[[Sequence[Event]], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        """The clusters of one run share a `demand`, and each has its own `name`. Events are applied inside `guard`."""
        self.name = name
        self.store = store
        self.timeline = timeline
        self.clock = clock
        self.config = config
        self.warnings = warnings
        self.external = external
        """The scheduler process that places its pods. The built-in scheduler then only answers questions."""
        self.is_simulated = is_simulated = not plan.as_recorded
        """Whether it has actors. Without them its objects only change as the sources say."""
        self._guard = guard
        self._began = clock.now
        self._built_in_places = is_simulated and external is None
        self._makes_pods_as_written = is_simulated and not plan.hooks
        self.arrivals = arrivals = Arrivals(store)
        self.observer = Observer(
            store, clock, arrivals, timeline.start, is_simulated=is_simulated, is_source_writing=self._is_source_writing
        )
        self.scheduler = BuiltinScheduler(
            store, clock, arrivals, config, warnings, seed=plan.seed, passive=not self._built_in_places
        )
        self.demand = demand or LoadDemand(clock, warnings)
        self.demand.count_from(timeline.start)
        self.actors = Actors(PHASES)
        self.act = self.actors.act
        self.replay = self._new_replay(plan)
        self.pods, self.applier = self.replay.pods, self.replay.applier
        if external:
            self.pods.subscribe(external.journal.note_recorded)
        if self._built_in_places:
            self.actors.start("scheduler", self.scheduler)

    def _new_replay(self, plan: Plan) -> Replay:
        """A replay that is simulated also gets the actors of `PHASES`."""
        store, clock, config, warnings = self.store, self.clock, self.config, self.warnings
        read = config.registry.annotations_read(config.profiles) if config.registry else frozenset()
        parts = self.timeline, store, clock, self.arrivals, self.observer, warnings
        if plan.as_recorded:
            return RecordedReplay(*parts, hooks=plan.hooks, read_by_plugins=read)
        schedulers = frozenset(self.scheduler.profiles)
        replay = SimulatedReplay(
            *parts, self.actors, schedulers=schedulers, repack=plan.repack, hooks=plan.hooks, read_by_plugins=read
        )
        others = plan.seed, self.name, self.arrivals, Reporter(warnings), self.demand, replay
        start_actors(self.actors, ActorParts(store, clock, warnings, *others))
        self.demand.attach(self.name, store)
        return replay

    def refuse_too_many_pods(self, until: int | None) -> None:
        """Before the run begins, from what its manifests ask for up to that moment."""
        if self._makes_pods_as_written:
            refuse_too_many_ahead(self.timeline.written_ahead(), self._began, until)

    def open(self) -> None:
        """Apply the state that the sources have at the present moment."""
        self.open_with(self.replay.first_events())

    def open_with(self, events: Sequence[Event] | None) -> None:
        """These are the replay's first events, or None if they come after the start."""
        with self._guard(events or ()):
            self.replay.open(events, self._restore)

    def apply_due(self) -> None:
        """Without the guard, which would cost each instant in memory a few calls for nothing."""
        if self.timeline.next_time() == self.clock.now:
            self.replay.apply(self.timeline.take())

    def apply(self, events: Sequence[Event]) -> None:
        with self._guard(events):
            self.replay.apply(events)

    def join(self, sources: "JoiningSources", opening: Sequence[Event]) -> None:
        """Take in more sources at the present moment. `opening` has their events of this moment."""
        assert isinstance(self.replay, SimulatedReplay)
        with self._guard(opening):
            self.replay.join(sources, opening, self._restore)

    def reconfigure(self, config: SchedulerConfig) -> None:
        """Restart its scheduler. The caller has decided which services the configuration may call."""
        if self.external:
            self.external.restart(config)
        self.scheduler.reconfigure(config)
        self.config = config

    def discard(self) -> None:
        """Break the cycles among its parts, so that their memory is freed as soon as the cluster is dropped."""
        self.store.discard()
        self.actors.discard()
        self.scheduler.discard()
        vars(self).clear()

    def saved(self) -> "ExportedState":
        return self._exported_parts().saved()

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
            is_simulated=self.is_simulated,
            is_down=is_down,
            is_thinned=self.timeline.is_thinned,
            schedulers=self.scheduler.profiles if self._built_in_places else None,
            omissions=self.scheduler.omissions,
            refusals=self.applier.quota_gate.refusals,
            cut_short=self.actors.find(Workloads).cut_short if self.is_simulated else {},
            first_job_doubt=self._first_job_doubt if self._built_in_places else None,
        )
        return ShortfallSurvey(self.store, self.arrivals, ledger, setting)

    def _is_source_writing(self) -> bool:
        return self.replay.is_applying

    def _first_job_doubt(self, cron_job: Obj) -> str:
        from seatrial.results.first_jobs import doubt_about

        return doubt_about(cron_job, self.store, self.scheduler)

    def _restore(self, export: ExportInfo, events: Sequence[Event]) -> None:
        self._exported_parts().restore(export, events)

    def _exported_parts(self) -> "ExportedParts":
        from seatrial.run.exported_state import ExportedParts

        assert isinstance(self.replay, SimulatedReplay)
        parts = self.store, self.clock, self.arrivals, self.observer, self.scheduler, self.replay
        return ExportedParts(*parts, self.actors, self.warnings)
