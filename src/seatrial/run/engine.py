"""The loop that moves a run from one instant to the next. `Simulation` is its public face."""

import copy
import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutConfig, IfBuiltIn, IfOpenEnded, Warnings
from seatrial.controllers.workloads.pod_limit import refuse_too_many_ahead
from seatrial.kube.times import SECOND, Moment, format_duration, format_time_exact, resolve_moment
from seatrial.multicluster.outages import Outages
from seatrial.real.options import RealBackend
from seatrial.results.ledger import Ledger
from seatrial.results.result import Result
from seatrial.results.run_facts import Downtime, RunFacts
from seatrial.results.verdict import Verdict, judge
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.alone import Alone
from seatrial.run.plan import Plan
from seatrial.run.stall_detector import StallDetector
from seatrial.scheduler.config.loader import written_at
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.clock import VirtualClock
from seatrial.sources.timeline import Timeline

if TYPE_CHECKING:
    from seatrial.run.fleet.clusters import Fleet
    from seatrial.run.real_cluster import RealCluster
    from seatrial.sim.packed_state import PackedState

Progress = Callable[[float, float], None]
_INSTANTS_PER_REPORT = 256


class Engine:
    """Times are nanoseconds since the Unix epoch."""

    cluster: SimulatedCluster
    """With members, the first of them, or the one chosen with `looking_at`."""
    config: SchedulerConfig
    """That of `cluster`."""
    clock: VirtualClock
    opened: bool
    outages: Outages
    _world: "SimulatedCluster | Fleet"

    def __init__(self, plan: Plan) -> None:
        limits.load()
        self.plan = plan
        self.real: RealCluster | None = None
        self.fleet: Fleet | None = None
        self.warnings = Warnings()
        self.member_configs: dict[str, SchedulerConfig] = {}
        self._wall_seconds = 0.0
        with self.working():
            if plan.members:
                self._build_fleet(next(iter(plan.members)))
                return
            timeline = self.open_timeline()
            self.config = self._load_config(timeline, self.warnings)
            if plan.backend:
                self._build_real(timeline, plan.backend)
            else:
                self._build(timeline)

    def open_timeline(self) -> Timeline:
        """The events of a run without members. A subclass may give others, such as those of a live cluster."""
        return self.plan.timeline(self.warnings)

    def reconfigure(self, config: SchedulerConfig, warnings: list[str]) -> None:
        """Restart the built-in scheduler of every cluster. `warnings` are those that loading the configuration gave."""
        for cluster in self.clusters.values():
            cluster.scheduler.reconfigure(config)
        self.config, self.member_configs = config, dict.fromkeys(self.member_configs, config)
        self.warnings.outdate(AboutConfig)
        for text in warnings:
            self.warnings.add(AboutConfig(text))

    @property
    def clusters(self) -> dict[str, SimulatedCluster]:
        """The clusters that run pods, by name. A single cluster's name is empty."""
        return self.fleet.clusters if self.fleet else {"": self.cluster}

    @contextmanager
    def looking_at(self, member: str) -> Iterator[None]:
        """Make `cluster` that member for a while, for code that knows of one cluster. All members still run."""
        before = self.cluster, self.config
        self.cluster, self.config = self.clusters[member], self.member_configs[member]
        try:
            yield
        finally:
            self.cluster, self.config = before

    def has_input_left(self) -> bool:
        return self._world.timeline.next_time() is not None

    def close(self) -> None:
        if self.real:
            self.real.close()

    def seconds(self, time: int) -> float:
        return (time - self.start) / SECOND

    def resolve(self, moment: Moment) -> int:
        """A moment that the run has not yet passed."""
        resolved = resolve_moment(moment, self.start)
        if resolved < self.clock.now:
            reached = f"{format_duration(self.clock.now - self.start)} ({format_time_exact(self.clock.now)})"
            raise InputError(f"the moment {moment} is before {reached}, where the simulation is; give a later one")
        return resolved

    def advance(
        self, until: int | None, progress: Progress | None = None, after_instant: Callable[[], None] | None = None
    ) -> None:
        self.warnings.mute(IfOpenEnded, until is not None)
        with self.working():
            if not (self.opened or self.plan.as_recorded or self.plan.hooks):
                for cluster in self.clusters.values():
                    refuse_too_many_ahead(cluster.timeline.written_ahead(), self.begin, until)
            instants = 0
            while self.step(until):
                instants += 1
                if after_instant:
                    after_instant()
                if progress and (self.real or not instants % _INSTANTS_PER_REPORT):
                    progress(self._fraction_done(until), self.seconds(self.clock.now))
        if until is not None:
            self.clock.now = until

    def advance_through_input(self, after_instant: Callable[[], None] | None = None) -> None:
        """Run to the last input event, and no further."""
        with self.working():
            while (self.has_input_left() or not self.opened) and self.step(None):
                if after_instant:
                    after_instant()

    def step(self, until: int | None) -> bool:
        """Settle the next instant at which anything happens, up to `until`. False if there is none."""
        if not self.opened:
            self.opened = True
            self._world.open()
        else:
            due = self.next_due(until)
            if until is not None:
                self._horizon.withdraw()
            elif due and not self.has_input_left() and self._horizon.stops(due, self.clusters.values(), self.start):
                return False
            if self.real:
                due = self.real.next_instant(due, until)
            if due is None:
                if until is None:
                    self._horizon.note_end(self.clusters.values())
                return False
            self.clock.now = due
            self._world.apply_due()
        self.settle()
        return True

    def settle(self) -> None:
        """Let the actors do all that is due at the present moment."""
        clock, world = self.clock, self._world
        while clock.wake_due() | world.act():
            pass

    def next_due(self, until: int | None) -> int | None:
        """The next event or timer, up to `until`. A timer that only repeats does not keep an open-ended run going."""
        due, timer = self._world.timeline.next_time(), self.clock.next_time()
        if due is None:
            due = timer if until is not None or (self.clock.has_work and not self._horizon.reached) else None
        elif timer is not None and timer < due:
            due = timer
        return None if due is not None and until is not None and due > until else due

    def result(self) -> Result:
        with self.working():
            if not self.opened:
                self.step(None)
            ledgers = {name: cluster.ledger() for name, cluster in self.clusters.items()}
            verdict = self._verdict(ledgers)
        start, member_configs = self.start, {name: config.name for name, config in self.member_configs.items()}
        facts = RunFacts(
            sources=self._world.timeline.names,
            start=start,
            begin=self.begin - self.start,
            end=self.clock.now - self.start,
            as_recorded=self.plan.as_recorded,
            scheduler_config=_in_one(member_configs) if self.fleet else self.config.name,
            seed=self.plan.seed,
            wall_seconds=self._wall_seconds,
            warnings=tuple(self.warnings.texts()),
            verdict=verdict,
            member_configs=member_configs,
            outages=[
                Downtime(str(part), begin - start, None if end is None else end - start)
                for part, begin, end in self.outages.so_far()
            ],
            loads=self.cluster.demand.series(),
            **self.provenance(),
        )
        return Result(ledgers if self.fleet else ledgers[""], facts)

    def verdict(self) -> Verdict:
        """As it would be if the run ended at the present moment."""
        return self._verdict({name: cluster.ledger() for name, cluster in self.clusters.items()})

    def _verdict(self, ledgers: dict[str, Ledger]) -> Verdict:
        return (
            self.fleet.verdict(ledgers) if self.fleet else judge({"": self.cluster.survey(ledgers[""])}, self.warnings)
        )

    def provenance(self) -> dict[str, Any]:
        return {
            "backend": "real" if self.real else "memory",
            "scheduler": (self.real and self.real.backend.scheduler_name) or "built-in",
            "scheduler_config_given": self.plan.scheduler_config is not None,
        }

    def checkpoint(self) -> "PackedState":
        from seatrial.scheduler.python.saving import PluginPickler
        from seatrial.sim.packed_state import PackedState

        if self.real:
            raise InputError("a simulation on the real backend has no checkpoints: its state is in other programs")
        return PackedState.of(self, PluginPickler) if self.plan.plugins else PackedState.of(self)

    def restarted(self) -> "Engine":
        """A run of the same plan, in memory, that has not begun."""
        twin = copy.copy(self)
        twin.warnings, twin.real = Warnings(), None
        if self.fleet:
            twin._build_fleet(self.cluster.name)
        else:
            twin._build(twin.open_timeline())
        return twin

    @contextmanager
    def working(self) -> Iterator[None]:
        """Count the time, and pause the garbage collector, which would scan every object and find next to nothing."""
        began, collecting = time.perf_counter(), gc.isenabled()
        if self.plan.backend is None:  # Requests to an API server do leave garbage.
            gc.disable()
        try:
            yield
        finally:
            self._wall_seconds += time.perf_counter() - began
            if collecting:
                gc.enable()

    def _load_config(self, timeline: Timeline, warnings: Warnings) -> SchedulerConfig:
        plan = self.plan
        with warnings.marking(AboutConfig):
            if plan.scheduler_config is not None:
                return plan.load_config(plan.scheduler_config, warnings)
            with written_at(timeline.config_place):
                return plan.load_config(timeline.scheduler_config, warnings)

    def _build(self, timeline: Timeline) -> None:
        self._set_clock(timeline.start)
        self._run_alone(SimulatedCluster(timeline, self.clock, self.config, self.warnings, **self._site_options()))

    def _run_alone(self, cluster: SimulatedCluster) -> None:
        self.cluster = self._world = cluster
        self.outages = Alone(cluster, self.clock, self.warnings, as_recorded=self.plan.as_recorded).outages

    def _build_fleet(self, looked_at: str) -> None:
        from seatrial.multicluster.warnings import FleetWarnings
        from seatrial.run.fleet.clusters import Fleet
        from seatrial.run.fleet.timelines import Timelines

        self.warnings = warnings = FleetWarnings()
        timelines = Timelines(self.plan, warnings)
        self._set_clock(timelines.start)
        if not self.member_configs:
            common = self._load_config(timelines.hub, warnings)
            for name, timeline in timelines.members.items():
                own = timeline.scheduler_config if self.plan.scheduler_config is None else None
                self.member_configs[name] = common if own is None else self._load_config(timeline, warnings.of(name))
        self.fleet = self._world = fleet = Fleet(self.plan, timelines, self.clock, self.member_configs, warnings)
        self.cluster, self.config, self.outages = (
            fleet.clusters[looked_at],
            self.member_configs[looked_at],
            fleet.outages,
        )

    def _build_real(self, timeline: Timeline, options: RealBackend) -> None:
        from seatrial.real.backend import Backend
        from seatrial.run.real_cluster import RealCluster

        plan = self.plan
        self._set_clock(timeline.start)
        self.warnings.mute(IfBuiltIn, not plan.as_recorded)
        was_given = plan.scheduler_config is not None
        backend = Backend(options, self.config, self.warnings, as_recorded=plan.as_recorded, config_was_given=was_given)
        try:
            cluster = RealCluster(backend, timeline, self.clock, self.config, self.warnings, **self._site_options())
        except BaseException:
            backend.close()
            raise
        self.real = cluster
        self._run_alone(cluster)

    def _site_options(self) -> dict[str, Any]:
        return {name: getattr(self.plan, name) for name in ("seed", "as_recorded", "hooks", "repack")}

    def _set_clock(self, start: int) -> None:
        self.start = self.begin = start
        if self.plan.start_from is not None:
            self.begin = resolve_moment(self.plan.start_from, self.start)
            if self.begin < self.start:
                raise InputError(f"--from is before the sources' start, {format_time_exact(self.start)}")
        self.clock = VirtualClock(self.begin)
        self._horizon = StallDetector(self.clock, self.warnings)
        self.opened = False

    def _fraction_done(self, until: int | None) -> float:
        if until is None:
            return self._world.timeline.progress()
        return (self.clock.now - self.begin) / (until - self.begin)


def _in_one(configs: dict[str, str | None]) -> str | None:
    """The name of the members' scheduler configuration, or of each where they differ."""
    if len(set(configs.values())) == 1:
        return next(iter(configs.values()))
    return ", ".join(f"{member}: {name or 'default'}" for member, name in configs.items())
