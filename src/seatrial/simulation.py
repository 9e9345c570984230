"""A simulation that can be run, stepped, checkpointed and restored."""

import copy
import gc
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from seatrial.cluster.clock import VirtualClock
from seatrial.errors import InputError
from seatrial.kube.times import SECOND, Moment, format_duration, format_time_exact, resolve_moment
from seatrial.notices import Notices
from seatrial.results.result import Result
from seatrial.results.run_facts import RunFacts
from seatrial.scheduler.config_loader import load_config
from seatrial.site import Site
from seatrial.trace.timeline import Source, Timeline

Progress = Callable[[float, float], None]
_INSTANTS_PER_REPORT = 256


@dataclass(frozen=True)
class Checkpoint:
    """A simulation's whole state at one moment. It is for this process, and not a file format."""

    _state: bytes = field(repr=False)


class Simulation:
    """A fake cluster that replays some sources in virtual time.

    A source is a path, `-`, or a dict: a Kubernetes object, a List, or an event of a recording. A moment is
    seconds or a duration from the start (`90`, `"2h"`), an RFC 3339 time, or a datetime.
    """

    def __init__(
        self,
        sources: Source | Iterable[Source],
        *,
        scheduler_config: Source | None = None,
        seed: int = 0,
        as_recorded: bool = False,
        start_from: Moment | None = None,
        skip_unknown_plugins: bool = False,
    ) -> None:
        self._wall_seconds = 0.0
        self._sources = as_sources(sources)
        self._seed = seed
        self._as_recorded = as_recorded
        self._start_from = start_from
        self._notices = Notices()
        with self._working():
            timeline = Timeline(self._sources, self._notices)
            chosen = timeline.scheduler_config if scheduler_config is None else scheduler_config
            self._config = load_config(chosen, self._notices, skip_unknown_plugins=skip_unknown_plugins)
            self._build(timeline)

    @property
    def now(self) -> float:
        """Seconds from the start."""
        return (self._clock.now - self._start) / SECOND

    @property
    def warnings(self) -> list[str]:
        return self._notices.texts()

    def run(self, until: Moment | None = None, progress: Progress | None = None) -> Result:
        """Run to that moment, or until the sources are used up and nothing more is due.

        `progress` is called now and then with the fraction done and the simulated seconds.
        """
        self._advance(None if until is None else self._resolve(until), progress)
        return self.result()

    def advance(self, until: Moment) -> None:
        """Run to that moment, which then has settled."""
        self._advance(self._resolve(until))

    def step(self) -> bool:
        """Settle the next instant at which anything happens. False if the run is over."""
        with self._working():
            return self._step(None)

    def result(self) -> Result:
        """The tables and figures so far."""
        with self._working():
            if not self._opened:
                self._step(None)
            ledger = self._site.ledger()
        facts = RunFacts(
            sources=self._site.timeline.names,
            start=self._start,
            begin=self._begin - self._start,
            end=self._clock.now - self._start,
            as_recorded=self._as_recorded,
            scheduler_config=self._config.name,
            seed=self._seed,
            wall_seconds=self._wall_seconds,
            warnings=tuple(self.warnings),
        )
        return Result(ledger, facts)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(pickle.dumps(self, pickle.HIGHEST_PROTOCOL))

    @staticmethod
    def restore(checkpoint: Checkpoint) -> "Simulation":
        """A new simulation that goes on from the checkpoint, independent of any other."""
        simulation: Simulation = pickle.loads(checkpoint._state)
        return simulation

    def _build(self, timeline: Timeline) -> None:
        self._start = self._begin = timeline.start
        if self._start_from is not None:
            self._begin = resolve_moment(self._start_from, self._start)
            if self._begin < self._start:
                raise InputError(f"--from is before the sources' start, {format_time_exact(self._start)}")
        self._clock = VirtualClock(self._begin)
        self._site = Site(
            timeline, self._clock, self._config, self._notices, seed=self._seed, as_recorded=self._as_recorded
        )
        self._opened = False

    def _resolve(self, moment: Moment) -> int:
        resolved = resolve_moment(moment, self._start)
        if resolved < self._clock.now:
            reached = f"{format_duration(self._clock.now - self._start)} ({format_time_exact(self._clock.now)})"
            raise InputError(f"the moment {moment} is before {reached}, where the simulation is; give a later one")
        return resolved

    def _restarted(self) -> "Simulation":
        twin = copy.copy(self)
        twin._notices = Notices()
        twin._build(Timeline(self._sources, twin._notices))
        return twin

    def _advance(
        self, until: int | None, progress: Progress | None = None, after_instant: Callable[[], None] | None = None
    ) -> None:
        with self._working():
            instants = 0
            while self._step(until):
                instants += 1
                if after_instant:
                    after_instant()
                if progress and not instants % _INSTANTS_PER_REPORT:
                    progress(self._fraction_done(until), self.now)
        if until is not None:
            self._clock.now = until

    def _fraction_done(self, until: int | None) -> float:
        if until is None:
            return self._site.timeline.progress()
        return (self._clock.now - self._begin) / (until - self._begin)

    def _step(self, until: int | None) -> bool:
        clock, site = self._clock, self._site
        if not self._opened:
            self._opened = True
            site.open()
        else:
            due, timer = site.timeline.next_time(), clock.next_time()
            if timer is not None and (timer < due if due is not None else clock.has_work or until is not None):
                due = timer
            if due is None or (until is not None and due > until):
                return False
            clock.now = due
            site.apply_due()
        while clock.wake_due() | site.act():
            pass
        return True

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Count the time, and pause the garbage collector, which would scan every object and find next to nothing."""
        began, collecting = time.perf_counter(), gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            self._wall_seconds += time.perf_counter() - began
            if collecting:
                gc.enable()


def as_sources(sources: Source | Iterable[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | Mapping) else list(sources)  # type: ignore[list-item]
