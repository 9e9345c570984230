"""The pod and allocation tables, as dicts and as CSV text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial.errors import InputError
from seatrial.kube.times import SECOND, format_duration, parse_span
from seatrial.results.allocation import Allocation, Ints, Rows, distinct
from seatrial.results.ledger_columns import NEVER, PodColumns
from seatrial.results.units import exact_seconds, seconds

POD_TIMES = ("created", "scheduled", "recorded_scheduled", "started", "finished")
POD_COLUMNS = ("namespace", "name", "node", "recorded_node", *POD_TIMES, "outcome", "message")
ALLOCATION_COLUMNS = ("time", "node", "resource", "requested", "allocatable")

Row = dict[str, Any]
_CHUNK = 1 << 16
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
# A spreadsheet set to split at semicolons or tabs would begin a new cell there.
_FORMULA_AFTER_SEPARATOR = re.compile(r'([;\t])(?=[ "]*[=+\-@])')
_PLAIN_WORDS = re.compile(r"[A-Za-z0-9./,-]*")


def pod_rows(pods: PodColumns) -> list[Row]:
    columns = [
        [None if time == NEVER else seconds(time) for time in getattr(pods, name)]
        if name in POD_TIMES
        else [text or None for text in getattr(pods, name)]
        for name in POD_COLUMNS
    ]
    return [dict(zip(POD_COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]


def pods_csv(pods: PodColumns) -> Iterator[str]:
    yield ",".join(POD_COLUMNS) + "\n"
    for low in range(0, len(pods.name), _CHUNK):
        columns = [
            (_time_cells if name in POD_TIMES else _text_cells)(getattr(pods, name)[low : low + _CHUNK])
            for name in POD_COLUMNS
        ]
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def steps(allocation: Allocation, step: str | float, most_rows: int) -> range:
    """The moments from the run's beginning to its end, `step` apart."""
    length = parse_step(step)
    moments = range(allocation.begin, allocation.end + 1, length)
    rows = allocation.count_rows(moments)
    if rows > most_rows:
        enough = -(-length * rows // (most_rows * SECOND)) * SECOND
        raise InputError(
            f"a step of {format_duration(length)} makes {rows:,} allocation rows, and the limit is {most_rows:,}; "
            f"try a step of about {format_duration(enough)}, or none for a row at each change"
        )
    return moments


def parse_step(step: str | float) -> int:
    length = parse_span(step if isinstance(step, str) else f"{step:.9f}")
    if length <= 0:
        raise InputError(f"the step {step!r} is not longer than zero; give a duration like 30s or 5m")
    return length


def allocation_rows(allocation: Allocation, moments: range | None = None) -> list[Row]:
    """A row at each change or, given moments, for every node present at each of them."""
    if moments is None:
        changes = allocation.changes()
        timed: Iterable[tuple[int, Row]] = zip(changes.time.tolist(), _untimed_rows(allocation, changes), strict=True)
    else:
        states = ((run, _untimed_rows(allocation, rows)) for run, rows in allocation.states(moments))
        timed = ((time, row) for run, rows in states for time in run for row in rows)
    return [{"time": seconds(time), **row} for time, row in timed]


def allocation_csv(allocation: Allocation, moments: range | None = None) -> Iterator[str]:
    yield ",".join(ALLOCATION_COLUMNS) + "\n"
    nodes, resources = (np.array(_text_cells(names), object) for names in (allocation.node_names, allocation.resources))

    def lines(times: str | NDArray[np.object_], rows: Rows) -> NDArray[np.object_]:
        """The pieces of each line. Joining them all at once is quicker than formatting line by line."""
        pieces = np.full((len(rows.time), 10), ",", object)
        cells = (times, nodes[rows.node], resources[rows.resource], *(_cells(sizes, str) for sizes in rows[3:]))
        for place, column in enumerate(cells):
            pieces[:, 2 * place] = column
        pieces[:, -1] = "\n"
        return pieces

    if moments is None:
        changes = allocation.changes()
        for low in range(0, len(changes.time), _CHUNK):
            rows = changes.take(slice(low, low + _CHUNK))
            yield "".join(lines(_cells(rows.time, exact_seconds), rows).ravel().tolist())
        return
    for run, rows in allocation.states(moments):
        untimed = ["", *map("".join, lines("", rows).tolist())]
        yield from (exact_seconds(time).join(untimed) for time in run)


def _cells(numbers: Ints, text: Callable[[int], str]) -> NDArray[np.object_]:
    values = distinct(numbers)
    return np.array([text(value) for value in values.tolist()], object)[np.searchsorted(values, numbers)]


def _untimed_rows(allocation: Allocation, rows: Rows) -> list[Row]:
    nodes, resources = allocation.node_names, allocation.resources
    return [
        {"node": nodes[node], "resource": resources[resource], "requested": requested, "allocatable": allocatable}
        for node, resource, requested, allocatable in zip(*(each.tolist() for each in rows[1:]), strict=True)
    ]


def _time_cells(times: Sequence[int]) -> list[str]:
    cells = {time: exact_seconds(time) for time in set(times)} | {NEVER: ""}
    return [cells[time] for time in times]


def _text_cells(texts: list[str]) -> list[str]:
    joined = "," + ",".join(texts)
    if joined.count(",") == len(texts) and ",-" not in joined and _PLAIN_WORDS.fullmatch(joined):
        return texts
    cells = {text: _text_cell(text) for text in set(texts)}
    return [cells[text] for text in texts]


def _text_cell(text: str) -> str:
    text = _FORMULA_AFTER_SEPARATOR.sub(r"\1'", "'" + text if _FORMULA.match(text) else text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
