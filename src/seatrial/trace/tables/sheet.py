"""A table whose columns have meanings. Each distinct cell is read once, and a fault is reported at its first line."""

import shlex
import unicodedata
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from seatrial.errors import InputError
from seatrial.notices import Notices, counted
from seatrial.trace.readings import NOTE
from seatrial.trace.tables.grid import Column, Grid
from seatrial.trace.tables.layout import UNITS, Layout
from seatrial.trace.tables.numbers import STYLES, Ambiguous, Numbers, decimal_marks, is_missing
from seatrial.trace.tables.units import Unit

T = TypeVar("T")
Ints = NDArray[np.int64]
ABSENT = -1


class Sheet:
    def __init__(self, grid: Grid, layout: Layout, notices: Notices) -> None:
        self.grid = grid
        self.uses = layout.uses
        self.rows = len(grid.lines)
        self.notices = notices
        self.numbers = Numbers(self._decimal_mark(), grid.delimiter)
        self._readings: dict[int, str] = {}
        self._rules: list[str] = []

    def column(self, field: str) -> Column:
        return self.grid.column(self.uses[field].place)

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

    def parsed(self, field: str, column: Column, parse: Callable[[str], T], absent: T) -> list[T]:
        """A result for each of the column's values. `parse` raises an InputError that goes on from the cell's text."""
        results: list[T] = []
        try:
            results.extend(absent if is_missing(text) else parse(_plain(text)) for text in column.values)
        except InputError as error:
            raise self.fault(field, int(np.argmax(column.codes == len(results))), error) from None
        return results

    def integers(self, field: str, column: Column, parse: Callable[[str], int], absent: int = ABSENT) -> Ints:
        """A result for each row."""
        return np.array(self.parsed(field, column, parse, absent), np.int64)[column.codes]

    def fault(self, field: str, row: int, problem: InputError | str) -> InputError:
        column = self.column(field)
        fix = f"; say which with {self.option(field, *problem.choices)}" if isinstance(problem, Ambiguous) else ""
        cell = column.values[column.codes[row]][:60]
        return InputError(f"{self.grid.where(row)}: {cell!r} in the column {self.header(field)!r} {problem}{fix}")

    def option(self, field: str, first: str, *others: str) -> str:
        """What to type to give the column a unit."""
        option = shlex.quote(f"{field}={self.header(field)}:{first}")
        return f"--column {option}" + (f" (or {', '.join(':' + each for each in others)})" if others else "")

    def warn(self, text: str) -> None:
        self.notices.say(f"{self.grid.name}: {text}")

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
        lines = [f"{headers[place][:60]}: {reading}" for place, reading in sorted(self._readings.items())]
        rows = f" in {counted(self.rows, 'row')}" if count != self.rows else ""
        title = f"{NOTE}{self.grid.name} is read as {counted(count, unit)}{rows}"
        self.notices.say("\n".join([title, *lines, *self._rules]))

    def _decimal_mark(self) -> str | None:
        marks = {STYLES[word] for use in self.uses.values() for word in use.words if word in STYLES}
        if not marks and not self.grid.delimiter:
            return "."
        for field in () if marks else UNITS.keys() & self.uses.keys():
            marks |= decimal_marks(self.grid.cells_with(self.uses[field].place, ".,"))
        return marks.pop() if len(marks) == 1 else None


def _plain(text: str) -> str:
    """Full-width digits and no-break spaces become the usual ones."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-")
