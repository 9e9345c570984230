"""Tells a spreadsheet's rows of totals from jobs and nodes that have such a name. The figures decide."""

import re
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seatrial.base.errors import InputError
from seatrial.sources.formats.tables.dates import read_duration
from seatrial.sources.formats.tables.layout import MOMENTS, UNITS
from seatrial.sources.formats.tables.numbers import NUMBER, is_missing
from seatrial.sources.formats.tables.sheet import Sheet

PASSED_OVER = "Rows that hold a total or a remark were passed over"

_STEMS = ("total", "sum", "gesamt", "average", "mean")
_LABEL = re.compile(
    r"(?:.* )?(?:(?:sub-?)?total[se]?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|(average|mean))(?:[ :(].*)?",
    re.IGNORECASE,
)
_AMOUNT = re.compile(rf"({NUMBER})\s*([A-Za-z]*)")
_NODE_NAME = re.compile(r"[a-z0-9.-]+")
_FIGURES = ("cpu", "memory", "gpu", "count", "pods", "duration", *MOMENTS)
_BARE = {"cpu": 1000, "gpu": 1000}
_LABEL_PLACES = 3
_ROUNDING = 0.01


def is_total_label(text: str) -> bool:
    return len(text) < 100 and bool(_LABEL.fullmatch(text))


def total_rows(sheet: Sheet, *, of_jobs: bool) -> list[int]:
    """The rows to leave out. A row that could as well be a job or a node is an error."""
    rows = _LazyRows(sheet, of_jobs)
    found: list[int] = []
    noun = "job" if of_jobs else "node"
    for row, (place, label) in sorted(rows.labelled.items()):
        where = sheet.grid.where(row)
        is_possible = rows.is_possible(row, place)
        is_valid_name = of_jobs or bool(_NODE_NAME.fullmatch(label))
        if is_possible and not rows.sums_up(row, label, since=found[-1] + 1 if found else 0):
            if not is_valid_name:
                raise InputError(
                    f"{where}: the row {label[:40]!r} is named like a total, but does not add up to one; "
                    "remove it, or rename it if it is a node"
                )
            text = f"Rows named like a total do not add up to one, and were read as {noun}s"
            sheet.warnings.count(text, "row", f"{where}: {label[:40]}")
            continue
        if is_possible and is_valid_name and not rows.has_gap(row):
            raise InputError(
                f"{where}: the row {label[:40]!r} holds the total of other rows, but is also a valid {noun}; "
                f"remove it, or rename it if it is a {noun}"
            )
        sheet.warnings.count(PASSED_OVER, "row", f"{where}: {label[:40] or 'a total with no name'}")
        found.append(row)
        rows.leave_out(row)
    return found


class _LazyRows:
    """Nothing is unpacked unless a row is in doubt."""

    def __init__(self, sheet: Sheet, of_jobs: bool) -> None:
        self._sheet = sheet
        self._of_jobs = of_jobs
        self._fields = [field for field in sheet.uses if field in _FIGURES or field.startswith("resource:")]
        self._left_out = 0
        self._left_out_sums: NDArray[np.float64] | float = 0.0
        self.labelled = self._labelled()
        """For each row in doubt, its label and the column that holds that."""

    def is_possible(self, row: int, place: int) -> bool:
        """Whether it can be a job or a node at all."""
        uses = self._sheet.uses
        if any(uses[field].place == place for field in self._fields):
            return False
        arrivals = [uses[field].place for field in ("submit", "start") if field in uses and self._of_jobs]
        return not arrivals or bool(self._filled[arrivals, row].any())

    def has_gap(self, row: int) -> bool:
        """Whether it leaves a cell empty that all ordinary rows fill."""
        return bool((self._always_filled & ~self._filled[:, row]).any())

    def sums_up(self, row: int, label: str, since: int) -> bool:
        """Whether its figures are those of the rows since the last total, of all above, or of all others."""
        own, sums = self._figures[row], self._running_sums
        is_mean = bool((match := _LABEL.fullmatch(label)) and match[1])
        # Next to one row, or as the mean of equal rows, any job would pass for a total.
        is_plain = bool(_NODE_NAME.fullmatch(label) or not label) and not (label and self.has_gap(row))
        stretches = (
            (row - since, sums[row] - sums[since]),
            (row - self._left_out, sums[row] - self._left_out_sums),
            (self._sheet.rows - 1 - self._left_out, sums[-1] - own - self._left_out_sums),
        )
        given = self._filled[[self._sheet.uses[field].place for field in self._fields], row] & (own[0] != 0)
        for count, total in stretches:
            if count > is_plain and given.any() and not (is_mean and is_plain):
                wanted = total / count if is_mean else total
                if (abs(wanted - own[0]) <= _ROUNDING * own[0]).any(axis=0)[given].all():
                    return True
        return False

    def leave_out(self, row: int) -> None:
        self._left_out += 1
        self._left_out_sums = self._left_out_sums + self._figures[row]

    def _labelled(self) -> dict[int, tuple[int, str]]:
        grid, name = self._sheet.grid, self._sheet.uses.get("name")
        found = {}
        for place in sorted({*range(min(_LABEL_PLACES, len(grid.headers))), *([name.place] if name else ())}):
            if grid.mentions(place, _STEMS):
                column = grid.column(place)
                for row in np.flatnonzero(np.array(list(map(is_total_label, column.values)))[column.codes]).tolist():
                    if (name and place == name.place) or not self._filled[:place, row].any():
                        found[row] = place, column.values[column.codes[row]]
        last = self._sheet.rows - 1
        # With no label, only the figures can show a total.
        if name and not grid.last_cell(name.place) and last not in found and self.sums_up(last, "", 0):
            found[last] = name.place, ""
        return found

    @cached_property
    def _filled(self) -> NDArray[np.bool_]:
        """By column and row."""
        columns = map(self._sheet.grid.column, range(len(self._sheet.grid.headers)))
        return np.array([~np.array(list(map(is_missing, each.values)))[each.codes] for each in columns])

    @cached_property
    def _always_filled(self) -> NDArray[np.bool_]:
        return np.asarray(np.delete(self._filled, list(self.labelled), axis=1).all(axis=1))

    @cached_property
    def _figures(self) -> NDArray[np.float64]:
        """By row: each field's figure as it is written, and times the row's count."""
        figures = np.zeros((self._sheet.rows, len(self._fields)))
        for at, field in enumerate(self._fields):
            column = self._sheet.column(field)
            figures[:, at] = np.array([self._figure(field, text) for text in column.values])[column.codes]
        counts = figures[:, [self._fields.index("count")]] if "count" in self._fields else np.ones((1, 1))
        return np.stack((figures, figures * np.where(counts > 0, counts, 1)), axis=1)

    @cached_property
    def _running_sums(self) -> NDArray[np.float64]:
        return np.concatenate((np.zeros_like(self._figures[:1]), np.nancumsum(self._figures, axis=0)))

    def _figure(self, field: str, text: str) -> float:
        """NaN, which equals no sum, for a date or a mistake."""
        numbers, unit = self._sheet.numbers, self._sheet.unit(field) if field in UNITS else None
        if is_missing(text):
            return 0
        with suppress(InputError, KeyError):
            if field in ("duration", *MOMENTS):
                return read_duration(text, unit, numbers)
            if match := _AMOUNT.fullmatch(text):
                unit = UNITS.get(field, UNITS["memory"])[match[2].lower()] if match[2] else unit
                return float(numbers.read(match[1]) * (unit.size if unit else _BARE.get(field, 1)))
        return np.nan
