"""Follows the snapshots that a recording's notes announce."""

from seatrial.base.warnings import Unknown, Warnings
from seatrial.sources.event import Event
from seatrial.sources.formats.recording.notes import SnapshotNote


class OpenSnapshot:
    """One whose Adds are still being read. Only a whole one may say that what it lacks has been deleted."""

    def __init__(self, snapshot: SnapshotNote, first: Event) -> None:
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

    def abandon(self, warnings: Warnings) -> None:
        text = "A snapshot lacks some of its objects; those that it has are used, and none is taken as deleted"
        where = f"{self._origin.name}, line {self._line}: {self._seen:,} of {self._snapshot.objects:,}"
        warnings.count(Unknown(text), "snapshot", where)
