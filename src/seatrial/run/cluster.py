"""One simulated cluster, with its sources, its actors and its ledger."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from seatrial.base.warnings import Warnings
from seatrial.controllers.controller_manager import controllers
from seatrial.controllers.disruption import DisruptionBudgets
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.node_agents import node_agents
from seatrial.controllers.workloads import Workloads
from seatrial.kube.kinds import HPA
from seatrial.kube.objects import Obj
from seatrial.replay.replay import RecordedReplay, Replay, SimulatedReplay
from seatrial.results.ledger import Ledger
from seatrial.results.observer import Observer
from seatrial.results.survey import ShortfallSurvey, SurveyContext
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.loop import Actors
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sources.event import Event
from seatrial.sources.formats.exports import ExportInfo
from seatrial.sources.hooks import Hook
from seatrial.sources.timeline import Timeline

if TYPE_CHECKING:
    from seatrial.controllers.hpa.controller import HorizontalController
    from seatrial.run.exported_state import ExportedParts, ExportedState
    from seatrial.sources.joining import JoiningSources

_A = TypeVar("_A")
PHASES = "budgets", "takeovers", "controllers", "scheduler", "source pods", "quota gate", "autoscalers", "timer order"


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
        self.cluster = cluster = self._new_cluster()
        self.arrivals = arrivals = Arrivals(cluster)
        self.observer = Observer(cluster, clock, arrivals, timeline.start, as_recorded=as_recorded)
        passive = as_recorded or not self._built_in_places
        self.scheduler = BuiltinScheduler(cluster, clock, arrivals, config, warnings, seed=seed, passive=passive)
        read = config.registry.annotations_read(config.profiles) if config.registry else frozenset()
        parts = timeline, cluster, clock, arrivals, self.observer, warnings
        self.demand = demand or LoadDemand(clock, warnings)
        self.demand.count_from(timeline.start)
        self.autoscalers: HorizontalController | None = None
        self.replay: Replay
        self.actors = actors = Actors(PHASES)
        if as_recorded:
            self.replay = RecordedReplay(*parts, hooks=hooks, read_by_plugins=read)
        else:
            self.replay = SimulatedReplay(
                *parts,
                actors,
                schedulers=frozenset(self.scheduler.profiles),
                repack=repack,
                hooks=hooks,
                read_by_plugins=read,
            )
            # An actor runs only once those before it are at rest, so the scheduler sees all that has been freed,
            # and a preemptor has its turn before its victim comes back.
            for actor in (
                DisruptionBudgets(cluster, clock),
                *node_agents(cluster, clock, arrivals, warnings, seed),
                *controllers(cluster, clock, warnings, seed),
            ):
                actors.start("budgets" if isinstance(actor, DisruptionBudgets) else "controllers", actor)
            if not passive:
                actors.start("scheduler", self.scheduler)
            self.demand.attach(name, cluster)
            cluster.watch(HPA, self._on_autoscaler)
        self.pods, self.applier = self.replay.pods, self.replay.applier

    def open(self) -> None:
        """Apply the state that the sources have at the present moment."""
        self._begin(self.replay.first_events())

    def join(self, sources: "JoiningSources", opening: Sequence[Event]) -> None:
        """Take in more sources at the present moment. `opening` has their events of this moment."""
        assert isinstance(self.replay, SimulatedReplay)
        self.replay.join(sources, opening, self._restore)

    def actor(self, kind: type[_A]) -> _A:
        return next(each for each in self.actors if isinstance(each, kind))

    def saved(self) -> "ExportedState":
        return self._exported_parts().saved()

    def apply_due(self) -> None:
        if self.timeline.next_time() == self._clock.now:
            self.apply(self.timeline.take())

    def act(self) -> bool:
        """Let the first actor that has work do it. False if all are at rest."""
        return self.actors.act()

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
            refusals=self.applier.quota_gate.refusals,
            cut_short={} if self._as_recorded else self.actor(Workloads).cut_short,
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
        self.replay.open(events, self._restore)

    def _restore(self, export: ExportInfo, events: Sequence[Event]) -> None:
        self._exported_parts().restore(export, events)

    def _exported_parts(self) -> "ExportedParts":
        from seatrial.run.exported_state import ExportedParts

        assert isinstance(self.replay, SimulatedReplay)
        parts = self.cluster, self._clock, self.arrivals, self.observer, self.scheduler, self.replay
        return ExportedParts(*parts, self.actors, self._warnings)

    def apply(self, events: Sequence[Event]) -> None:
        self.replay.apply(events)

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        """The controller is started by the first HPA. It runs last, so that it sees each instant's pods."""
        if self.autoscalers is None:
            from seatrial.controllers.hpa.controller import HorizontalController

            assert isinstance(self.replay, SimulatedReplay)
            ports = self.replay.editing_store, self._clock, self._warnings
            self.autoscalers = HorizontalController(*ports, self.demand, self.name, self.replay.autoscalers)
            self.actors.start("autoscalers", self.autoscalers)
