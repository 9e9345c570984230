"""A table's columns of times."""

import re
from typing import NamedTuple

import numpy as np

from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND, parse_time
from seatrial.sources.formats.tables import units
from seatrial.sources.formats.tables.dates import DAY, LONGEST, Dates, date_orders, is_date, read_duration
from seatrial.sources.formats.tables.grid import CellColumn
from seatrial.sources.formats.tables.layout import MOMENTS
from seatrial.sources.formats.tables.numbers import Ambiguous, Number, is_missing, is_number
from seatrial.sources.formats.tables.sheet import ABSENT, Ints, Sheet
from seatrial.sources.formats.tables.units import Unit

_FIRST_UNIX, _LAST = parse_time("1990-01-01T00:00:00Z"), parse_time("2199-01-01T00:00:00Z")
_UNKNOWN = ("-1", "-1.0", "inf", "Inf", "Infinity")
_SPREADSHEET_EPOCH = 25569
_SPREADSHEET_YEARS = range(36526, 55153)  # 2000 to 2050
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(\d{6})?")
_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+\d+")


class TimeColumns(NamedTuple):
    values: Ints
    """Nanoseconds for each row, or ABSENT."""
    dated: bool
    """They count from the Unix epoch, and not from the start."""
    reading: str


def read_moments(sheet: Sheet) -> dict[str, TimeColumns]:
    fields = [field for field in MOMENTS if field in sheet.uses]
    order = _date_order(sheet, fields)
    times = {field: _column(sheet, field, order) for field in fields}
    kinds = {each.dated: field for field, each in times.items() if (each.values != ABSENT).any()}
    if len(kinds) > 1:
        raise InputError(
            f"{sheet.grid.name}: {sheet.header(kinds[True])!r} holds dates, but {sheet.header(kinds[False])!r} counts "
            f"from the start; write both alike, or leave one out with --column {kinds[False]}="
        )
    return times


def read_durations(sheet: Sheet) -> TimeColumns:
    column, unit = sheet.column("duration"), sheet.unit("duration")
    return TimeColumns(_lengths(sheet, "duration", column, unit), False, _counted_in(column, unit))


def _date_order(sheet: Sheet, fields: list[str]) -> str | None:
    given = [word for field in fields for word in sheet.uses[field].words if word in units.DATE_ORDERS]
    cells = (cell for field in fields for cell in sheet.grid.cells_with(sheet.uses[field].place, "-/."))
    orders = given[:1] or sorted(date_orders(cells))
    return orders[0] if len(orders) == 1 else None


def _column(sheet: Sheet, field: str, order: str | None) -> TimeColumns:
    column, unit = sheet.column(field), sheet.unit(field)
    if units.SPREADSHEET_DAYS not in sheet.uses[field].words and (plain := _plain_offsets(column, unit)) is not None:
        return TimeColumns(plain, False, f"{_counted_in(column, unit)} from the start")
    filled = [text for text in column.values if not is_missing(text) and text not in _UNKNOWN]
    if filled and unit is None and all(map(_COMPACT.fullmatch, filled)):
        spelt = [_COMPACT.sub(lambda match: f"{match[1]}T{match[2] or '00'}", text) for text in column.values]
        return _dates(sheet, field, column._replace(values=spelt), order)
    others = [text for text in filled if not is_number(text)]
    if any(map(is_date, others)):
        return _dates(sheet, field, column, order)
    if not others and (dated := _dated_numbers(sheet, field, column, unit)):
        return dated
    return TimeColumns(_lengths(sheet, field, column, unit), False, f"{_counted_in(column, unit)} from the start")


def _plain_offsets(column: CellColumn, unit: Unit | None) -> Ints | None:
    """A quick way for the usual large table: whole numbers, some too small for any kind of date."""
    digits = "".join(column.values)
    if not (digits.isascii() and digits.isdigit()) or max(map(len, column.values)) > 18:
        return None
    numbers = np.array([int(text) if text else ABSENT for text in column.values], np.int64)
    size = unit.size if unit else SECOND
    if not ((numbers > 0) & (numbers < _SPREADSHEET_EPOCH)).any() or int(numbers.max()) * size > LONGEST:
        return None
    return np.where(numbers == ABSENT, ABSENT, numbers * size)[column.codes]


def _dates(sheet: Sheet, field: str, column: CellColumn, order: str | None) -> TimeColumns:
    dates = Dates(order)
    values = sheet.integers(
        field, column, lambda text: ABSENT if text in ("0", *_UNKNOWN) else _checked(dates.read(text))
    )
    first = {"dmy": ", day first", "mdy": ", month first"}.get(order or "", "")
    return TimeColumns(values, True, f"as dates{first}" + ", in UTC where they name no zone" * dates.zoneless)


def _dated_numbers(sheet: Sheet, field: str, column: CellColumn, unit: Unit | None) -> TimeColumns | None:
    """Unix times or a spreadsheet's day numbers, among which 0 stands for none."""
    numbers: list[Number] = sheet.parsed(
        field, column, lambda text: 0 if text in _UNKNOWN else sheet.numbers.read(text), 0
    )
    positive = [number for number in numbers if number > 0]
    if not positive:
        return None
    least, most = min(positive), max(positive)
    if units.SPREADSHEET_DAYS in sheet.uses[field].words:
        return TimeColumns(
            _scaled(sheet, field, column, DAY, _SPREADSHEET_EPOCH), True, "as a spreadsheet's dates, in UTC"
        )
    in_years = unit is None and int(least) in _SPREADSHEET_YEARS and int(most) in _SPREADSHEET_YEARS
    if in_years and ("date" in sheet.header(field).lower() or any(each.denominator > 1 for each in positive)):
        problem = Ambiguous("may be a spreadsheet's date or seconds", units.SPREADSHEET_DAYS, "s")
        raise sheet.fault(field, column.first_row(numbers.index(least)), problem)
    for each in [unit] if unit else [units.TIME[word] for word in ("s", "ms", "us", "ns")]:
        if _FIRST_UNIX <= least * each.size <= most * each.size < _LAST:
            return TimeColumns(_scaled(sheet, field, column, each.size, 0), True, f"as Unix times in {each.name}")
    return None


def _scaled(sheet: Sheet, field: str, column: CellColumn, size: int, epoch: int) -> Ints:
    grain = SECOND if epoch else 1  # A fraction of a day is rarely exact.

    def parse(text: str) -> int:
        if _ROUNDED.fullmatch(text):
            raise InputError("has lost its last digits in a spreadsheet; format the column as a number, and save again")
        if text in _UNKNOWN or (number := sheet.numbers.read(text)) in (0, -1):
            return ABSENT
        nanoseconds = round((number - epoch) * size)
        return _checked((nanoseconds + grain // 2) // grain * grain)

    return sheet.integers(field, column, parse)


def _lengths(sheet: Sheet, field: str, column: CellColumn, unit: Unit | None) -> Ints:
    numbers = sheet.numbers
    return sheet.integers(
        field, column, lambda text: ABSENT if text in _UNKNOWN else read_duration(text, unit, numbers)
    )


def _counted_in(column: CellColumn, unit: Unit | None) -> str:
    filled = [text for text in column.values if text != "0" and not is_missing(text)]
    if filled and not any(map(is_number, filled)):
        return "as durations"
    return f"in {unit.name}" if unit else "in seconds (no unit is given)"


def _checked(moment: int) -> int:
    if not 0 <= moment < _LAST:
        raise InputError("is outside the years 1970 to 2198; leave it empty if it is not known")
    return moment
