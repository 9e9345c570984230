"""A table of allocation: at each change or at chosen moments, by node or by group."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatrial.base.errors import InputError, nearest
from seatrial.base.limits import Limit
from seatrial.kube.times import SECOND, Moment, format_duration, format_time_exact, parse_span, resolve_moment
from seatrial.results.allocation import AllocationRows, AllocationSeries, Moments
from seatrial.results.tables import ALLOCATION_COLUMNS, CHUNK, Row, number_cells, text_cells
from seatrial.results.units import exact_seconds, seconds

_THIRTY_YEARS = 30 * 365 * 86400 * SECOND


class AllocationTable(NamedTuple):
    series: AllocationSeries
    moments: Moments | None = None
    """None for a row at each change."""
    group_column: str = "node"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("time", *self.groups, *ALLOCATION_COLUMNS[2:])

    @property
    def groups(self) -> dict[str, list[str]]:
        """The columns that say whose a row is, each with its cell for every node or group."""
        clusters = {} if self.series.clusters is None else {"cluster": self.series.clusters}
        return clusters | {self.group_column: self.series.node_names}

    def refuse_over(self, limit: Limit) -> "AllocationTable":
        moments = self.moments
        rows = 0 if moments is None else self.series.count_rows(moments)
        if rows <= limit.most:
            return self
        excess = f"{rows:,} allocation rows, more than {limit}"
        if not isinstance(moments, range):
            raise limit.refusal(f"these moments make {excess}", "ask for fewer at a time")
        enough = -(-moments.step * rows // (limit.most * SECOND)) * SECOND
        fix = f"try a step of about {format_duration(enough)}"
        raise limit.refusal(f"a step of {format_duration(moments.step)} makes {excess}", fix)

    def rows(self) -> Iterator[Row]:
        names, resources, columns = list(zip(*self.groups.values(), strict=True)), self.series.resources, self.columns
        for chunk in self._chunks():
            for time, group, resource, *amounts in zip(*(each.tolist() for each in chunk), strict=True):
                yield dict(zip(columns, (seconds(time), *names[group], resources[resource], *amounts), strict=True))

    def csv(self) -> Iterator[str]:
        yield ",".join(text_cells(list(self.columns))) + "\n"
        groups = np.array(list(map(",".join, zip(*map(text_cells, self.groups.values()), strict=True))), object)
        resources = np.array(text_cells(self.series.resources), object)

        def lines(times: str | NDArray[np.object_], rows: AllocationRows) -> NDArray[np.object_]:
            """The pieces of each line. Joining them all at once is quicker than formatting line by line."""
            pieces = np.full((len(rows.time), 10), ",", object)
            cells = (
                times,
                groups[rows.node],
                resources[rows.resource],
                *(number_cells(sizes, str) for sizes in rows[3:]),
            )
            for place, column in enumerate(cells):
                pieces[:, 2 * place] = column
            pieces[:, -1] = "\n"
            return pieces

        if self.moments is None:
            for rows in self._chunks():
                yield "".join(lines(number_cells(rows.time, exact_seconds), rows).ravel().tolist())
            return
        for run, rows in self.series.states(self.moments):
            untimed = ["", *map("".join, lines("", rows).tolist())]
            yield from (exact_seconds(time).join(untimed) for time in run)

    def batches(self) -> Iterator[list[Any]]:
        """The columns, a stretch of rows at a time."""
        *groups, resources = (np.array(names, object) for names in (*self.groups.values(), self.series.resources))
        for rows in self._chunks():
            whose = [names[rows.node] for names in groups]
            yield [rows.time / SECOND, *whose, resources[rows.resource], rows.requested, rows.allocatable]

    def _chunks(self) -> Iterator[AllocationRows]:
        if self.moments is None:
            yield from self.series.changes(CHUNK)
            return
        for run, rows in self.series.states(self.moments):
            size = len(rows.time)
            at_once = max(CHUNK // size, 1)
            for low in range(0, len(run), at_once):
                times = np.array(run[low : low + at_once], np.int64)
                yield AllocationRows(np.repeat(times, size), *(np.tile(column, len(times)) for column in rows[1:]))


def parse_step(step: str | float) -> int:
    length = parse_span(step if isinstance(step, str) else f"{step:.9f}")
    if length <= 0:
        raise InputError(f"the step {step!r} is not longer than zero; give a duration like 30s or 5m")
    return length


def offset_of(moment: Moment, start: int) -> int:
    """Nanoseconds from the start."""
    offset = resolve_moment(moment, start) - start
    if offset >= max(start, _THIRTY_YEARS) and str(moment).replace(".", "").isdigit():
        raise InputError(
            f"the moment {moment} looks like a Unix time, but a number counts seconds from the start, "
            f"{format_time_exact(start)}; write {format_time_exact(offset)}"
        )
    return offset


def chosen_resources(wanted: Iterable[str], known: Sequence[str]) -> list[str]:
    """Full names, where `gpu` may stand for `nvidia.com/gpu`."""
    chosen = []
    for name in wanted:
        matches = [each for each in known if name.lower() in (each.lower(), each.lower().rpartition("/")[2])]
        if not matches:
            meant = nearest(name, known, cutoff=0.6)
            hint = f"did you mean {meant}?" if meant else f"there are {', '.join(known[:20]) or 'none'}"
            raise InputError(f"no node offers, and no pod on one requests, the resource {name[:100]}; {hint}")
        chosen += matches
    return chosen
