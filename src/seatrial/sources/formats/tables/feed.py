"""A table as a feed. It holds columns and two positions, and makes a row's objects when they are due."""

from array import array
from collections.abc import Iterator

import numpy as np

from seatrial.sources.event import Event, Origin, Undated
from seatrial.sources.formats.tables.grid import CellGrid
from seatrial.sources.formats.tables.jobs import JobRows
from seatrial.sources.formats.tables.nodes import NodeRows
from seatrial.sources.formats.tables.sheet import ABSENT
from seatrial.sources.intake import identity_of

_BYTES_A_CELL = 8


class TableFeed:
    """That of a table with dates."""

    def __init__(self, grid: CellGrid, rows: JobRows | NodeRows) -> None:
        self.rows = rows
        self.holds_jobs = isinstance(rows, JobRows)
        self.size = len(grid.lines) * len(grid.headers) * _BYTES_A_CELL
        self._origin = Origin(grid.name, grid.name, False)
        self._only_mention = Origin(grid.name, grid.name, False, is_last_word=True)
        self._lines = grid.lines
        row_times = rows.row_times
        self._is_mentioned_once = ((row_times.departure == ABSENT) & self.holds_jobs).tobytes()
        # An event is a row's arrival or, numbered after all of those, its departure.
        times = np.concatenate((row_times.arrival, row_times.departure))
        events = np.flatnonzero((times != ABSENT) | (np.arange(len(times)) < len(grid.lines)))
        events = events[np.argsort(times[events], kind="stable")]
        self._events, self._times = array("q", events.tobytes()), array("q", times[events].tobytes())
        self._waits = array("q", row_times.waits.tobytes())
        self._position = self._time_zero = 0
        self.start = int(times[times != ABSENT].min()) if row_times.dated else 0

    def begin_at(self, start: int) -> None:
        """Rows with no time come at the start of all sources."""
        self.start = start

    def next_time(self) -> int | None:
        if self._position == len(self._times):
            return None
        return max(self._time_zero + self._times[self._position], self.start)

    def take(self) -> list[Event]:
        time, events = self.next_time(), []
        while time is not None and self.next_time() == time:
            leaves, row = divmod(self._events[self._position], len(self._lines))
            self._position += 1
            origin = self._only_mention if self._is_mentioned_once[row] else self._origin
            for obj in self.rows.objects(row):
                if leaves:
                    events.append(Event(time, "Delete", identity_of(obj), self._origin, self._lines[row]))
                else:
                    events.append(Event(time, "Add", obj, origin, self._lines[row], self._waits[row]))
        return events

    def skim(self) -> Iterator[Event]:
        """Nothing: a row's pod carries its run time, so no later event is needed to know it."""
        return iter(())

    def progress(self) -> float:
        return self._position / len(self._times)


class UndatedTableFeed(TableFeed, Undated):
    def begin_at(self, start: int) -> None:
        self.start = self._time_zero = start
