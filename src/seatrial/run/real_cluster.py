"""A simulated cluster on a real API server, whose pods an external scheduler places."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seatrial.base.errors import InputError, PluginError, SeatrialError
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.times import SECOND, format_duration
from seatrial.real.backend import Backend
from seatrial.real.scheduler.actor import ExternalScheduler
from seatrial.real.scheduler.attempts import Attempt
from seatrial.real.scheduler.journal import AttemptJournal
from seatrial.real.scheduler.lockstep import LockStep
from seatrial.real.scheduler.process import SchedulerError
from seatrial.real.scheduler.retries import Retries
from seatrial.real.store.api_server import ApiServerStore
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock, UnavailableError
from seatrial.sources.event import Event
from seatrial.sources.hooks import Hook
from seatrial.sources.joining import JoiningSources
from seatrial.sources.timeline import Timeline


class RealCluster(SimulatedCluster):
    cluster: ApiServerStore
    store: ApiServerStore
    _built_in_places = False

    def __init__(
        self,
        backend: Backend,
        timeline: Timeline,
        clock: Clock,
        config: SchedulerConfig,
        warnings: Warnings,
        *,
        seed: int,
        as_recorded: bool,
        hooks: Sequence[Hook],
        repack: bool,
    ) -> None:
        self.backend = backend
        self.journal = AttemptJournal(clock)
        self.external: ExternalScheduler | None = None
        """None until the run begins, and with `as_recorded`."""
        self._as_recorded = as_recorded
        self._last_event: Event | None = None
        self._stopped_by = ""
        self._anchor: tuple[float, int] | None = None
        """With a speed, a real and a virtual time that belong together. None while the clock stands."""
        super().__init__(
            timeline, clock, config, warnings, seed=seed, as_recorded=as_recorded, hooks=hooks, repack=repack
        )
        self.pods.subscribe(self.journal.note_recorded)
        if backend.target is None:
            self.cluster.open()

    def close(self) -> None:
        self._stopped_by = self._stopped_by or "this simulation has been closed; make a new one"
        self.backend.close()

    def act(self) -> bool:
        with self._reporting():
            if self._as_recorded:
                self.cluster.listen()
                self.cluster.mirror.writer.outside.clear()
            return super().act()

    def ask(self, pod: Obj) -> Attempt | None:
        """The scheduler's attempt at a pod that is created alone and then removed."""
        if not isinstance(self.external, LockStep):
            raise InputError("the log of the target's own scheduler cannot be read, so it cannot be asked about a pod")
        with self._reporting():
            return self.external.ask(pod)

    def next_instant(self, due: int | None, until: int | None) -> int | None:
        """With a speed, wait until `due` in scaled time, or for a change before it. None ends the run."""
        speed, goal = self.backend.options.speed, until if due is None else due
        if speed is None:
            return due
        if due is None and goal in (None, self._clock.now):
            # The scheduler gets to finish what it has begun.
            return self._clock.now if self._keep_time(running=False) else None
        assert goal is not None
        self._keep_time(running=True)
        with self._reporting():
            return self._wait_until(goal, speed)

    def _keep_time(self, *, running: bool) -> bool:
        """True if that is a change."""
        if running == (self._anchor is not None):
            return False
        self._anchor = (time.monotonic(), self._clock.now) if running else None
        if self.external:
            self.external.in_step = not running
        return True

    def _wait_until(self, goal: int, speed: float) -> int:
        assert self._anchor is not None
        real, virtual = self._anchor
        while (left := real + (goal - virtual) / SECOND / speed - time.monotonic()) > 0:
            if self.external:
                self.external.check()
            if self.cluster.listen(min(left, 0.1)):
                return max(self._clock.now, min(goal, virtual + int((time.monotonic() - real) * speed * SECOND)))
        return goal

    def _new_cluster(self) -> MemoryStore:
        return ApiServerStore(self.backend.client, self._clock, self._warnings, self.backend.target)

    def _begin(self, events: Sequence[Event] | None) -> None:
        with self._reporting():
            if target := self.backend.target:
                target.refuse_if_source(_uids(events or ()))
                target.prepare()
            if not self._as_recorded:
                self.external = self.backend.scheduler(self.cluster, self._clock, self.arrivals, self.journal)
                self.actors.start("scheduler", self.external)
                if isinstance(self.external, LockStep):
                    retries = Retries(self.cluster, self._clock, self.external, self.scheduler)
                    self.actors.start("scheduler", retries)
            if target:
                self.cluster.open()
        with self._applying(events or ()):
            super()._begin(events)

    def join(self, sources: JoiningSources, opening: Sequence[Event]) -> None:
        with self._applying(opening):
            super().join(sources, opening)

    def apply(self, events: Sequence[Event]) -> None:
        with self._applying(events):
            super().apply(events)

    @contextmanager
    def _applying(self, events: Sequence[Event]) -> Iterator[None]:
        with self._reporting():
            if target := self.backend.target:
                target.refuse_if_source(_uids(events))
            self._last_event = next((each for each in reversed(events) if each.action != "Snapshot"), self._last_event)
            yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """A failure ends the run for good, and says how far it got."""
        if self._stopped_by:
            raise SeatrialError(self._stopped_by)
        try:
            try:
                yield
            except UnavailableError:
                self.backend.check_plane()
                raise
        except InputError as error:
            self._stopped_by = str(error)
            raise
        except SeatrialError as error:
            moment = format_duration(self._clock.now - self.timeline.start)
            cause = str(error).partition("\n")[0].removesuffix(" The end of its log:")
            self._warnings.add(Unknown(f"The run stopped at {moment}, and these are the results until then: {cause}"))
            self._stopped_by = f"{error}\n{self._last_applied(moment)}"
            if isinstance(error, PluginError | SchedulerError):  # Callers read their attributes.
                error.args = (self._stopped_by,)
                raise
            raise SeatrialError(self._stopped_by) from None

    def _last_applied(self, moment: str) -> str:
        if (event := self._last_event) is None:
            return "No event had been applied."
        what = f"{event.action} {kind_of(event.obj)} {key_of(event.obj)}"
        return f"The run had reached {moment}. The last event applied: {what} ({event.where})"


def _uids(events: Sequence[Event]) -> set[str]:
    return {uid for event in events if (uid := event.obj.get("metadata", {}).get("uid"))}
