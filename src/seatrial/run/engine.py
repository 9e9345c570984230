"""A run: the assembled parts, the loop that moves them, and the results. `Simulation` is its public face."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import IfOpenEnded, Warnings
from seatrial.kube.times import SECOND, Moment, format_duration, format_time_exact, resolve_moment
from seatrial.results.result import Result
from seatrial.results.run_facts import Downtime, RunFacts
from seatrial.results.verdict import Verdict
from seatrial.run.assembly import Configs, OpenTimeline, assemble
from seatrial.run.plan import Plan
from seatrial.run.stall_detector import StallDetector
from seatrial.sim.loop import Loop

if TYPE_CHECKING:
    from seatrial.sim.packed_state import PackedState

Progress = Callable[[float, float], None]
_INSTANTS_PER_REPORT = 256


class Engine:
    """Times are nanoseconds since the Unix epoch."""

    def __init__(
        self,
        plan: Plan,
        *,
        open_timeline: OpenTimeline = Plan.timeline,
        configs: Configs | None = None,
        warnings: Warnings | None = None,
    ) -> None:
        """`configs` take the place of those that the plan or the sources name.

        A run without members can be given other events than its plan's, such as a live cluster's, and the `warnings`
        that its caller has begun to collect.
        """
        limits.load()
        self.plan = plan
        self._open_timeline = open_timeline
        self._wall_seconds = 0.0
        with self.working():
            self._parts = parts = assemble(plan, open_timeline, configs, warnings or Warnings())
        self.clock, self.timeline, self.outages = parts.clock, parts.timeline, parts.outages
        self.warnings, self.clusters, self.hub = parts.warnings, parts.clusters, parts.hub
        self.cluster = next(iter(parts.clusters.values()))
        """The only cluster, or the first member."""
        self.kubeconfig = parts.kubeconfig
        """The file by which other programs reach the cluster, if they can."""
        self.start, self.begin = parts.timeline.start, parts.clock.now
        horizon = StallDetector(self.clock, self.start, self.clusters.values(), self.warnings)
        self.loop = Loop(self.clock, self.timeline, parts.world, horizon, parts.pace)

    def __getstate__(self) -> dict[str, object]:
        """The plugins' files come first, so that another process has their classes before it meets an instance."""
        return {"_registries": [cluster.config.registry for cluster in self.clusters.values()], **vars(self)}

    def close(self) -> None:
        if self._parts.close:
            self._parts.close()

    def discard(self) -> None:
        """Free the run's objects now, and not at the next collection. Nothing of the run can be used afterwards."""
        self.clock.discard()
        for cluster in self.clusters.values():
            cluster.discard()

    def has_input_left(self) -> bool:
        return self.timeline.next_time() is not None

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
            for cluster in () if self.loop.opened else self.clusters.values():
                cluster.refuse_too_many_pods(until)
            self.loop.advance(until, self._reporting(progress, until, after_instant) if progress else after_instant)

    def advance_through_input(self, after_instant: Callable[[], None] | None = None) -> None:
        """Run to the last input event, and no further."""
        with self.working():
            while (self.has_input_left() or not self.loop.opened) and self.loop.step(None):
                if after_instant:
                    after_instant()

    def open(self) -> None:
        """Start the run's programs and apply its first events, for a client that then writes to the store itself."""
        self._parts.world.open()

    def result(self, wall_seconds: float | None = None) -> Result:
        """`wall_seconds` takes the place of the time that was spent in `working`."""
        with self.working():
            if not self.loop.opened:
                self.loop.step(None)
            ledgers = {name: cluster.ledger() for name, cluster in self.clusters.items()}
            verdict = self._parts.verdict(ledgers)
        start, configs = self.start, {name: cluster.config.name for name, cluster in self.clusters.items()}
        facts = RunFacts(
            sources=self.timeline.names,
            start=start,
            begin=self.begin - start,
            end=self.clock.now - start,
            as_recorded=self.plan.as_recorded,
            scheduler_config=_in_one(configs),
            seed=self.plan.seed,
            wall_seconds=wall_seconds or self._wall_seconds,
            warnings=tuple(self.warnings.texts()),
            verdict=verdict,
            member_configs={name: configs[name] for name in self.plan.members},
            outages=[
                Downtime(str(part), begin - start, None if end is None else end - start)
                for part, begin, end in self.outages.so_far()
            ],
            loads=self.cluster.demand.series(),
            **self.provenance(),
        )
        return Result(ledgers.get("", ledgers), facts)

    def verdict(self) -> Verdict:
        """As it would be if the run ended at the present moment."""
        return self._parts.verdict({name: cluster.ledger() for name, cluster in self.clusters.items()})

    def provenance(self) -> dict[str, Any]:
        external = self.cluster.external
        return {
            "backend": "memory" if self.plan.is_in_memory else "real",
            "scheduler": (external and external.name) or "built-in",
            "scheduler_config_given": self.plan.scheduler_config is not None,
        }

    def checkpoint(self) -> "PackedState":
        from seatrial.scheduler.python.saving import PluginPickler
        from seatrial.sim.packed_state import PackedState

        if not self.plan.is_in_memory:
            raise InputError("a simulation on the real backend has no checkpoints: its state is in other programs")
        return PackedState.of(self, PluginPickler) if self.plan.plugins else PackedState.of(self)

    def restarted(self) -> "Engine":
        """A run of the same plan, in memory, that has not begun."""
        configs = {name: cluster.config for name, cluster in self.clusters.items()}
        return Engine(replace(self.plan, backend=None), open_timeline=self._open_timeline, configs=configs)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Count the time, and pause the garbage collector, which would scan every object and find next to nothing."""
        began, collecting = time.perf_counter(), gc.isenabled()
        if self.plan.is_in_memory:  # Requests to an API server do leave garbage.
            gc.disable()
        try:
            yield
        finally:
            self._wall_seconds += time.perf_counter() - began
            if collecting:
                gc.enable()

    def _reporting(self, progress: Progress, until: int | None, first: Callable[[], None] | None) -> Callable[[], None]:
        # An instant takes microseconds in memory, and a noticeable time on an API server.
        every, instants = _INSTANTS_PER_REPORT if self.plan.is_in_memory else 1, count(1)

        def after_instant() -> None:
            if first:
                first()
            if not next(instants) % every:
                now = self.clock.now
                done = self.timeline.progress() if until is None else (now - self.begin) / (until - self.begin)
                progress(done, self.seconds(now))

        return after_instant


def _in_one(configs: dict[str, str | None]) -> str | None:
    """The name of the clusters' scheduler configuration, or of each where they differ."""
    if len(set(configs.values())) == 1:
        return next(iter(configs.values()))
    return ", ".join(f"{member}: {name or 'default'}" for member, name in configs.items())
