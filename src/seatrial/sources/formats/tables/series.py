"""A table of times and values, as the points of a Load."""

import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import Note, Warnings, counted
from seatrial.kube.objects import Obj
from seatrial.kube.quantity import LARGEST, NANO, nanos
from seatrial.kube.times import format_duration, format_time_exact, parse_duration, resolve_moment
from seatrial.sources.formats.tables import units
from seatrial.sources.formats.tables.dates import is_date
from seatrial.sources.formats.tables.delimited import Header, TableText, find_header, read_grid
from seatrial.sources.formats.tables.grid import CellGrid
from seatrial.sources.formats.tables.layout import ColumnLayout, Use, chosen
from seatrial.sources.formats.tables.moments import read_moments
from seatrial.sources.formats.tables.numbers import is_number
from seatrial.sources.formats.tables.sheet import ABSENT, Sheet
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.files import File

# The fields of a table of jobs that are read in the same way.
_TIME, _VALUE = "submit", "cpu"
_TIME_HEADER = re.compile(r"(?:time(?:stamp)?|date(?:time)?|ts|t|at|ds|offset|elapsed)(?![a-z])", re.IGNORECASE)
_AMOUNT = re.compile(r"\W*\d")
_SHOWN = 8


class _SeriesSheet(Sheet):
    def option(self, field: str, first: str, *others: str) -> str:
        setting = "timeColumn" if field == _TIME else "column"
        return f'`{setting}: "{self.header(field)}:{first}"`' + "".join(f" or :{each}" for each in others)


def read_series(file: File, source: Obj, warnings: Warnings) -> list[Obj]:
    """`source` is the Load's mention of the file, with its settings."""
    table = TableText(file.name, whole_text(file))
    grid = read_grid(table, _header(table, source), warnings, limits.LOAD_POINTS.most)
    if len(grid.lines) > limits.LOAD_POINTS.most:
        raise limits.LOAD_POINTS.refusal(f"{file.name} has over {limits.LOAD_POINTS} rows", "keep fewer")
    if not grid.lines:
        raise InputError(f"{file.name} has 0 rows; a series needs at least one")
    sheet = _SeriesSheet(grid, ColumnLayout(True, _uses(grid, source), False), warnings)
    times = read_moments(sheet)[_TIME]
    rows = _rows(sheet, times.values.tolist(), nanos(source.get("scale", 1)))
    first = min(time for time, _ in rows) if times.dated else 0
    rows = [(time - first, value) for time, value in rows]
    values = _summed(file.name, rows, parse_duration(source["per"])) if "per" in source else _distinct(sheet, rows)
    what = repr(sheet.header(_VALUE)) if _VALUE in sheet.uses else "a count of rows"
    begins = ", the first being the start" if times.dated and "start" not in source else ""
    read_as = f"{file.name} is read as {counted(len(values), 'point')} of {what}"
    warnings.add(Note(f"{read_as}, with {sheet.header(_TIME)!r} {times.reading}{begins}"))
    if sheet.numbers.assumed:
        fix = sheet.option(_VALUE, "decimal-comma")
        sheet.warn(f"the comma in {sheet.numbers.assumed} was taken to separate thousands; if it does not, add {fix}")
    start = source.get("start", "0s")
    shift = resolve_moment(start, 0)
    spell = format_duration if resolve_moment(start, 1) != shift else format_time_exact
    return [{"at": spell(shift + time), "value": _quantity(values[time])} for time in sorted(values)]


def _header(file: TableText, source: Obj) -> Header:
    header = find_header(file, lambda cells: _recognised(cells, source))
    if header is None or _figures(header.cells):
        raise InputError(f"{file.name} has no header; begin it with a line like `time,value`")
    if not header.recognised and (row := find_header(file, _figures)) and row.recognised:
        is_title = header.delimiter != row.delimiter or header.position < row.position - 2
        return row._replace(position=row.position - 1) if is_title and row.position else header
    return header


def _figures(cells: Sequence[str]) -> int:
    return min(sum(is_number(cell.strip()) or is_date(cell.strip()) for cell in cells), 2)


def _recognised(cells: Sequence[str], source: Obj) -> int:
    """A time column counts for two, so that a line which has one is taken for the header."""
    if "timeColumn" in source:
        return 2 * bool(chosen(cells, _TIME, source["timeColumn"]))
    return 2 * any(_TIME_HEADER.match(cell.strip()) and len(cell.split()) < 4 for cell in cells)


def _uses(grid: CellGrid, source: Obj) -> dict[str, Use]:
    name, headers = grid.name, grid.headers
    listed = ", ".join(repr(each[:40]) for each in headers[:_SHOWN])
    uses = {}
    for field, setting in ((_TIME, "timeColumn"), (_VALUE, "column")):
        if setting in source:
            use = chosen(headers, field, source[setting])
            if use is None:
                raise InputError(f"{name} has no column {source[setting][:60]!r}; its headers are {listed}")
            uses[field] = use
    free = [place for place, each in enumerate(headers) if each and all(place != use.place for use in uses.values())]
    if _TIME not in uses and free:
        place = next((place for place in free if _TIME_HEADER.match(headers[place])), free[0])
        words = re.findall(r"[^\W_]+", headers[place].lower())
        uses[_TIME] = Use(place, tuple(word for word in words[-1:] if word in units.TIME))
        free.remove(place)
    if _VALUE not in uses:
        plain = [place for place in free if headers[place].lower() == "value"]
        if not plain and len(free) > 1 and "per" not in source:
            plain = [place for place in free if any(map(_AMOUNT.match, grid.column(place).values))]
        if len(plain or free) == 1:
            uses[_VALUE] = Use((plain or free)[0])
    if _TIME not in uses or (_VALUE not in uses and "per" not in source):
        fix = "say which holds the values with `column`" if free else "it needs one of times and one of values"
        raise InputError(f"{name} has the columns {listed}; {fix}")
    return uses


def _rows(sheet: Sheet, times: list[int], scale: int) -> list[tuple[int, int]]:
    """Times and values in billionths."""
    values: list[int | None] = [scale] * len(times)
    if _VALUE in sheet.uses:
        column = sheet.column(_VALUE)
        distinct = sheet.parsed(_VALUE, column, lambda text: _value(sheet, text, scale), None)
        values = [distinct[code] for code in column.codes.tolist()]
    rows = []
    for row, (time, value) in enumerate(zip(times, values, strict=True)):
        if time == ABSENT or value is None:
            sheet.warnings.count(
                "Rows of a Load with no time or no value were passed over", "row", sheet.grid.where(row)
            )
        else:
            rows.append((time, value))
    if not rows:
        raise InputError(f"{sheet.grid.name} has no row with both a time and a value")
    return rows


def _value(sheet: Sheet, text: str, scale: int) -> int | None:
    if is_number(text):
        number = sheet.numbers.read(text)
    else:
        try:
            number = Fraction(nanos(text.replace(" ", "")), NANO)
        except InputError:
            raise InputError("is not a number, or a quantity like 500m or 2Gi") from None
    if not 0 <= number * scale <= LARGEST * NANO:
        raise InputError("is negative; a load is 0 or more" if number < 0 else "is too large")
    return round(number * scale)


def _distinct(sheet: Sheet, rows: list[tuple[int, int]]) -> dict[int, int]:
    values = dict(rows)
    if len(set(rows)) > len(values):
        sheet.warn("where rows have the same time, only the last counts; `per: 1m` would add them up by the minute")
    return values


def _summed(name: str, rows: list[tuple[int, int]], period: int) -> dict[int, int]:
    if period <= 0 or (periods := max(time for time, _ in rows) // period + 1) > limits.LOAD_POINTS.most:
        raise limits.LOAD_POINTS.refusal(f"{name}: `per` gives over {limits.LOAD_POINTS} points", "make it longer")
    sums = Counter[int]()
    for time, value in rows:
        sums[time // period] += value
    return {index * period: sums[index] for index in range(periods)}


def _quantity(billionths: int) -> str:
    return f"{billionths // NANO}.{billionths % NANO:09}".rstrip("0").rstrip(".")
