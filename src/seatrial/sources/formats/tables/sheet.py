"""A table whose columns have meanings. Each distinct cell is read once, and a fault is reported at its first line."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.base.warnings import Note, Warnings, counted
from seatrial.sources.formats.tables.grid import CellColumn, CellGrid
from seatrial.sources.formats.tables.layout import UNITS, ColumnLayout
from seatrial.sources.formats.tables.numbers import STYLES, Ambiguous, Numbers, decimal_marks, is_missing, is_number
from seatrial.sources.formats.tables.units import Unit

T = TypeVar("T")
Ints = NDArray[np.int64]
ABSENT = -1
_UNREAD = ("taints", "tolerations", "affinity", "antiaffinity", "nodeaffinity")
_PERHAPS = {
    "gpu": re.compile("gpu|accelerator"),
    "count": re.compile("^(?:num|n)?(?:nodes|tasks|workers|completions)$"),
}
_RAISED_OR_LOWERED = re.compile("[\u00b2\u00b3\u00b9\u2070-\u2089]")
_GUESSED = "Nothing says whether the rows are nodes or jobs. If they are jobs, give their names the header `job`."


class Sheet:
    def __init__(self, grid: CellGrid, layout: ColumnLayout, warnings: Warnings) -> None:
        self.grid = grid
        self.uses = layout.uses
        self.rows = len(grid.lines)
        self.warnings = warnings
        self.numbers = Numbers(self._decimal_mark(), grid.delimiter)
        self._readings: dict[int, str] = {}
        self._rules = [_GUESSED] if layout.is_guess else []

    def column(self, field: str) -> CellColumn:
        """Amounts and times come in plain characters, since what they are is judged from all the cells."""
        column = self.grid.column(self.uses[field].place)
        return column._replace(values=list(map(_plain, column.values))) if field in UNITS else column

    def header(self, field: str) -> str:
        return self.grid.headers[self.uses[field].place]

    def unit(self, field: str) -> Unit | None:
        return next((UNITS[field][word] for word in self.uses[field].words if word in UNITS[field]), None)

    def keyed(self, prefix: str) -> Iterator[tuple[str, str]]:
        """Each field like `label:KEY`, with its key."""
        return ((field, field.partition(":")[2]) for field in self.uses if field.startswith(prefix + ":"))

    def other_places(self) -> list[int]:
        taken = {use.place for use in self.uses.values()}
        return [place for place, header in enumerate(self.grid.headers) if place not in taken and header]

    def parsed(self, field: str, column: CellColumn, parse: Callable[[str], T], absent: T) -> list[T]:
        """A result for each of the column's values. `parse` raises an InputError that goes on from the cell's text."""
        results: list[T] = []
        try:
            results.extend(absent if is_missing(text) else parse(_plain(text)) for text in column.values)
        except InputError as error:
            raise self.fault(field, column.first_row(len(results)), error) from None
        return results

    def integers(self, field: str, column: CellColumn, parse: Callable[[str], int], absent: int = ABSENT) -> Ints:
        """A result for each row."""
        return np.array(self.parsed(field, column, parse, absent), np.int64)[column.codes]

    def fault(self, field: str, row: int, problem: InputError | str) -> InputError:
        column = self.column(field)
        fix = f"; say which with {self.option(field, *problem.choices)}" if isinstance(problem, Ambiguous) else ""
        cell = column.values[column.codes[row]][:60]
        return InputError(f"{self.grid.where(row)}: {cell!r} in the column {self.header(field)!r} {problem}{fix}")

    def option(self, field: str, first: str, *others: str) -> str:
        """What to type to give the column a unit."""
        option = system.quoted(f"{field}={self.header(field)}:{first}")
        return f"--column {option}" + (f" (or {', '.join(':' + each for each in others)})" if others else "")

    def warn(self, text: str) -> None:
        self.warnings.add(f"{self.grid.name}: {text}")

    def understood(self, column: str | int, reading: str) -> None:
        self._readings[self.uses[column].place if isinstance(column, str) else column] = reading

    def rule(self, text: str) -> None:
        self._rules.append(text)

    def explain(self, count: int, unit: str) -> None:
        if self.numbers.assumed:
            self.warn(
                f"the comma in numbers like {self.numbers.assumed} was taken to separate thousands; "
                "if it marks decimals, add :decimal-comma to a --column"
            )
        headers = self.grid.headers
        for place in self.other_places():
            self._warn_if_relevant(place)
        lines = [f"{headers[place][:60]}: {reading}" for place, reading in sorted(self._readings.items())]
        rows = f" in {counted(self.rows, 'row')}" if count != self.rows else ""
        title = f"{self.grid.name} is read as {counted(count, unit)}{rows}"
        self.warnings.add(Note("\n".join([title, *lines, *self._rules])))

    def _warn_if_relevant(self, place: int) -> None:
        """Of a column that is not read, though its header suggests that it would change the result."""
        header = self.grid.headers[place]
        flat = re.sub(r"[\W_]", "", header.lower())
        if flat in _UNREAD:
            self.warn(f"{header!r} has no effect on scheduling; for {flat}, write the objects in YAML")
        for field, pattern in _PERHAPS.items():
            if field in self.uses or not pattern.search(flat):
                continue
            if any(
                is_number(text) and text not in ("0", "1" * (field == "count"))
                for text in self.grid.column(place).values
            ):
                option = system.quoted(f"{field}={header}")
                self.warn(f"{header!r} has no effect on scheduling; if it is the {field} column, add --column {option}")

    def _decimal_mark(self) -> str | None:
        marks = {STYLES[word] for use in self.uses.values() for word in use.words if word in STYLES}
        if not marks and not self.grid.delimiter:
            return "."
        for field in () if marks else UNITS.keys() & self.uses.keys():
            marks |= decimal_marks(self.grid.cells_with(self.uses[field].place, ".,"))
        return marks.pop() if len(marks) == 1 else None


def _plain(text: str) -> str:
    """Full-width digits and no-break spaces become the usual ones. A power must not become one more digit."""
    if text.isascii() or _RAISED_OR_LOWERED.search(text):
        return text
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")
