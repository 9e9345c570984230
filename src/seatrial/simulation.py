"""A simulation that can be run, stepped, checkpointed and restored."""

import copy
import gc
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from seatrial.backend_options import RealBackend
from seatrial.cluster.clock import VirtualClock
from seatrial.errors import InputError
from seatrial.kube.times import SECOND, Moment, format_duration, format_time_exact, resolve_moment
from seatrial.notices import IfBuiltIn, IfOpenEnded, Notices
from seatrial.results.result import Result
from seatrial.results.run_facts import RunFacts
from seatrial.scheduler.config_loader import Runner, load_config
from seatrial.site import Site
from seatrial.trace.table import Table
from seatrial.trace.timeline import Source, Timeline
from seatrial.transfer.hooks import Hook

if TYPE_CHECKING:
    from seatrial.real_site import RealSite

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

    With a `RealBackend` it runs programs, which end with `close` or a `with` block.
    """

    def __init__(
        self,
        sources: Source | Iterable[Source],
        *,
        scheduler_config: str | os.PathLike[str] | dict[str, Any] | None = None,
        seed: int = 0,
        as_recorded: bool = False,
        start_from: Moment | None = None,
        skip_unknown_plugins: bool = False,
        hooks: Iterable[Hook] = (),
        backend: RealBackend | None = None,
    ) -> None:
        runner = _runner(backend)
        self._backend = backend
        self._real: RealSite | None = None
        self._hooks = tuple(hooks)
        self._wall_seconds = 0.0
        self._sources = as_sources(sources)
        self._seed = seed
        self._as_recorded = as_recorded
        self._start_from = start_from
        self._notices = Notices()
        with self._working():
            timeline = Timeline(self._sources, self._notices, start_from)
            chosen = timeline.scheduler_config if scheduler_config is None else scheduler_config
            self._config = load_config(chosen, self._notices, skip_unknown_plugins=skip_unknown_plugins, runner=runner)
            if backend:
                self._build_real(timeline, backend, config_was_given=scheduler_config is not None)
            else:
                self._build(timeline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the programs of a real backend. The results so far stay."""
        if self._real:
            self._real.close()

    @property
    def kubeconfig(self) -> str | None:
        """The file by which kubectl and other programs reach a real backend."""
        return str(self._real.backend.kubeconfig) if self._real else None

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
            **self._provenance(),
        )
        return Result(ledger, facts)

    def checkpoint(self) -> Checkpoint:
        if self._real:
            raise InputError("a simulation on the real backend has no checkpoints: its state is in other programs")
        return Checkpoint(pickle.dumps(self, pickle.HIGHEST_PROTOCOL))

    @staticmethod
    def restore(checkpoint: Checkpoint) -> "Simulation":
        """A new simulation that goes on from the checkpoint, independent of any other."""
        simulation: Simulation = pickle.loads(checkpoint._state)
        return simulation

    def _provenance(self) -> dict[str, str]:
        if self._real is None:
            return {"backend": "memory", "scheduler": "built-in"}
        return {"backend": "real", "scheduler": self._real.backend.scheduler_name or "built-in"}

    def _build(self, timeline: Timeline) -> None:
        self._set_clock(timeline)
        self._site = Site(timeline, self._clock, self._config, self._notices, **self._site_options())

    def _build_real(self, timeline: Timeline, options: RealBackend, *, config_was_given: bool) -> None:
        from seatrial.backend import Backend
        from seatrial.real_site import RealSite

        self._set_clock(timeline)
        self._notices.mute(IfBuiltIn, not self._as_recorded)
        backend = Backend(
            options, self._config, self._notices, as_recorded=self._as_recorded, config_was_given=config_was_given
        )
        try:
            site = RealSite(backend, timeline, self._clock, self._config, self._notices, **self._site_options())
        except BaseException:
            backend.close()
            raise
        self._site = self._real = site

    def _site_options(self) -> dict[str, Any]:
        return {"seed": self._seed, "as_recorded": self._as_recorded, "hooks": self._hooks}

    def _set_clock(self, timeline: Timeline) -> None:
        self._start = self._begin = timeline.start
        if self._start_from is not None:
            self._begin = resolve_moment(self._start_from, self._start)
            if self._begin < self._start:
                raise InputError(f"--from is before the sources' start, {format_time_exact(self._start)}")
        self._clock = VirtualClock(self._begin)
        self._opened = False

    def _resolve(self, moment: Moment) -> int:
        resolved = resolve_moment(moment, self._start)
        if resolved < self._clock.now:
            reached = f"{format_duration(self._clock.now - self._start)} ({format_time_exact(self._clock.now)})"
            raise InputError(f"the moment {moment} is before {reached}, where the simulation is; give a later one")
        return resolved

    def _restarted(self) -> "Simulation":
        twin = copy.copy(self)
        twin._notices, twin._real = Notices(), None
        twin._build(Timeline(self._sources, twin._notices, self._start_from))
        return twin

    def _advance(
        self, until: int | None, progress: Progress | None = None, after_instant: Callable[[], None] | None = None
    ) -> None:
        self._notices.mute(IfOpenEnded, until is not None)
        with self._working():
            instants = 0
            while self._step(until):
                instants += 1
                if after_instant:
                    after_instant()
                if progress and (self._real or not instants % _INSTANTS_PER_REPORT):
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
            due = self._next_due(until)
            if self._real:
                due = self._real.next_instant(due, until)
            if due is None:
                return False
            clock.now = due
            site.apply_due()
        while clock.wake_due() | site.act():
            pass
        return True

    def _next_due(self, until: int | None) -> int | None:
        """The next event or timer, up to `until`. A timer that only repeats does not keep an open-ended run going."""
        due, timer = self._site.timeline.next_time(), self._clock.next_time()
        if due is None:
            due = timer if until is not None or self._clock.has_work else None
        elif timer is not None and timer < due:
            due = timer
        return None if due is not None and until is not None and due > until else due

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Count the time, and pause the garbage collector, which would scan every object and find next to nothing."""
        began, collecting = time.perf_counter(), gc.isenabled()
        if self._backend is None:  # Requests to an API server do leave garbage.
            gc.disable()
        try:
            yield
        finally:
            self._wall_seconds += time.perf_counter() - began
            if collecting:
                gc.enable()


def _runner(backend: RealBackend | None) -> Runner:
    if backend is None:
        return "built-in"
    if not isinstance(backend, RealBackend):
        raise InputError(f"backend is seatrial.RealBackend(...), or None for the memory backend, not {backend!r}")
    return "own" if backend.scheduler_binary else "stock"


def as_sources(sources: Source | Iterable[Source]) -> list[Source]:
    # A DataFrame is one source, though it iterates over its headers.
    is_one = isinstance(sources, str | os.PathLike | Mapping | Table) or hasattr(sources, "columns")
    return [sources] if is_one else list(sources)  # type: ignore[list-item, arg-type]
