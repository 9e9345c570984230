"""Ends a run on the real backend for good at its first failure, and says how far it got."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seatrial.base.errors import InputError, PluginError, SeatrialError
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.times import format_duration
from seatrial.real.backend import Backend
from seatrial.real.scheduler.process import SchedulerError
from seatrial.sim.ports import Clock, UnavailableError
from seatrial.sources.event import Event


class FailureGuard:
    def __init__(self, backend: Backend, clock: Clock, start: int, warnings: Warnings) -> None:
        self._backend = backend
        self._clock = clock
        self._start = start
        self._warnings = warnings
        self._last_event: Event | None = None
        self._stopped_by = ""

    def close(self) -> None:
        self._stopped_by = self._stopped_by or "this simulation has been closed; make a new one"
        self._backend.close()

    def refuse_if_source(self, events: Sequence[Event]) -> None:
        """The cluster that the events come from is never written to."""
        if target := self._backend.target:
            target.refuse_if_source({uid for each in events if (uid := each.obj.get("metadata", {}).get("uid"))})

    @contextmanager
    def applying(self, events: Sequence[Event]) -> Iterator[None]:
        with self.working():
            self.refuse_if_source(events)
            self._last_event = next((each for each in reversed(events) if each.action != "Snapshot"), self._last_event)
            yield

    @contextmanager
    def working(self) -> Iterator[None]:
        if self._stopped_by:
            raise SeatrialError(self._stopped_by)
        try:
            try:
                yield
            except UnavailableError:
                self._backend.check_plane()
                raise
        except InputError as error:
            self._stopped_by = str(error)
            raise
        except SeatrialError as error:
            moment = format_duration(self._clock.now - self._start)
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
