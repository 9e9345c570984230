"""A live cluster as a source: one whose events have not all happened yet."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.warnings import Lenient, Unknown, Warnings
from seatrial.client.client import ApiClient
from seatrial.client.reflector import WatchEvent
from seatrial.kube.schema import checked
from seatrial.kube.times import format_time
from seatrial.record.scoped_reflector import ScopedReflector
from seatrial.sources.event import Event, Origin
from seatrial.sources.intake import identity_of
from seatrial.sources.timeline import Timeline

_ESSENTIAL = ("Node", "Pod")


class LiveTimeline(Timeline):
    """Opens with a snapshot. Later instants exist once `receive` has fetched them, and nothing can be foreseen."""

    is_live = True

    def __init__(
        self,
        client: ApiClient,
        warnings: Warnings,
        *,
        namespaces: Sequence[str] = (),
        selector: str | None = None,
        redacted: tuple[str, ...] = (),
    ) -> None:
        super().__init__((), warnings)
        server = client.connection.server
        self.names = (server,)
        self._origin = Origin(server, server, recorded=True, redacted=redacted)
        self._warnings = warnings
        self._reflector = ScopedReflector(client, warnings.add, namespaces, selector)
        objects = self._reflector.snapshot()
        self.start = self.now = time.time_ns()
        """`now` is how far the source is known. It never goes back, and no later event is before it."""
        self._instants = deque([(self.start, self._events(WatchEvent(self.start, "Add", obj) for obj in objects))])
        self._note_trouble()
        if namespaces or selector:
            warnings.add(
                Lenient("only some of the source's pods are followed, so nodes look emptier here than they are")
            )

    def close(self) -> None:
        self._reflector.close()

    def receive(self, timeout: float) -> None:
        """Fetch what has happened, waiting up to `timeout` seconds for anything to."""
        for received, changes in groupby(self._reflector.changes(timeout), attrgetter("time")):
            self.now = max(self.now, received)
            self._instants.append((self.now, self._events(changes)))
        self.now = max(self.now, time.time_ns())
        self._note_trouble()

    def next_time(self) -> int | None:
        return self._instants[0][0] if self._instants else None

    def take(self) -> list[Event]:
        return self._instants.popleft()[1] if self._instants else []

    def _events(self, changes: Iterable[WatchEvent]) -> list[Event]:
        events = []
        for _, action, obj in changes:
            try:
                sound = identity_of(obj) if action == "Delete" else checked(obj, may_be_newer=True)
            except InputError as error:
                self._warnings.count(Unknown("skipped objects that cannot be read"), "event", str(error))
            else:
                events.append(Event(self.now, action, sound, self._origin))
        return events

    def _note_trouble(self) -> None:
        for kind, reason in self._reflector.unreadable.items():
            if kind in _ESSENTIAL:
                raise SeatrialError(f"cannot follow {self._origin.name} without its {kind}s: {reason}")
            self._warnings.add(
                f"{kind} objects could not be followed, so placements may differ for that reason: {reason}"
            )
        while self._reflector.interruptions:
            interruption = self._reflector.interruptions.pop(0)
            text = "the source was out of sight for a while; pods that it placed meanwhile keep its node here"
            self._warnings.count(text, "time", f"{format_time(interruption.start)}, {interruption.reason}")
