"""Follows the snapshots that a recording's notes announce."""

from seatrial.notices import Notices, Unknown
from seatrial.trace.event import Event
from seatrial.trace.notes import Snapshot


class OpenSnapshot:
    """One whose Adds are still being read. Only a whole one may say that what it lacks has been deleted."""

    def __init__(self, snapshot: Snapshot, first: Event) -> None:
        self._snapshot = snapshot
        self._time, self._origin, self._line = first.time, first.origin, first.line
        self._seen = 0

    def takes(self, event: Event) -> bool:
        if event.action != "Add" or event.time != self._time:
            return False
        self._seen += 1
        return True

    def closing_event(self) -> Event | None:
        if self._seen < self._snapshot.objects:
            return None
        return Event(self._time, "Snapshot", {"kinds": self._snapshot.kinds}, self._origin, self._line)

    def abandon(self, notices: Notices) -> None:
        text = "A snapshot lacks some of its objects; those that it has are used, and none is taken as deleted"
        where = f"{self._origin.name}, line {self._line}: {self._seen:,} of {self._snapshot.objects:,}"
        notices.count(Unknown(text), "snapshot", where)
