"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.sources.formats.tables.grid import ROWS_AT_ONCE, CellGrid
from seatrial.sources.formats.tables.totals import PASSED_OVER, is_total_label

if TYPE_CHECKING:
    from _csv import Reader

_LINES_SNIFFED = 100
_LINES_PAST_HEADER = 10
"""How far below what looks like a header a better one is looked for: a title may use the same words."""
_DELIMITERS = ",;\t| "
_RULE = re.compile(r"[-=:+\s]*")


class TableText(NamedTuple):
    name: str
    text: bytes


class Header(NamedTuple):
    recognised: int
    position: int
    """How many lines come before it."""
    delimiter: str
    cells: list[str]


def find_header(file: TableText, recognised: Callable[[Sequence[str]], int]) -> Header | None:
    """The first line in which most cells are known names; failing that, the first of the widest."""
    csv.field_size_limit(limits.TABLE_CELL_SIZE.most)
    best: tuple[tuple[int, int], Header] | None = None
    for position, line in enumerate(islice(_lines(file), _LINES_SNIFFED)):
        if best and best[1].recognised > 1 and position > best[1].position + _LINES_PAST_HEADER:
            break
        for delimiter, cells in _splits(line):
            filled = sum(1 for cell in cells if cell.strip())
            known = recognised(cells[: limits.TABLE_COLUMNS.most]) if filled > 1 else 0
            weight = (known, 0 if known or delimiter == " " else filled)
            if filled and (best is None or weight > best[0]):
                best = weight, Header(known, position, delimiter, cells)
    return best[1] if best else None


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    line = line[: csv.field_size_limit() - 1]
    for delimiter in _DELIMITERS:
        if delimiter != " " or not (re.search(r"[,;\t|]", line) or line.startswith("#")):
            yield delimiter, next(_reader(iter([line]), delimiter), [])


def count_rows(file: TableText, header: Header, enough: int) -> int:
    """The lines below the header that are not empty, at a fraction of the cost of reading them."""
    filled = filter(bytes.strip, islice(io.BytesIO(file.text), header.position + 1, None))
    return sum(map(bool, islice(filled, enough + 1)))


def read_grid(
    file: TableText, header: Header, warnings: Warnings, most_rows: int = sys.maxsize, *, has_names: bool = False
) -> CellGrid:
    """Reading ends soon after `most_rows`. Where rows have names, one that is called `total` is kept."""
    reader = _reader(islice(_lines(file), header.position, None), header.delimiter, strict=True)
    line = header.position + 1
    try:
        written = next(reader)
        grid = CellGrid(file.name, _without_empty_end(written), delimiter=header.delimiter)
        width = len(grid.headers)
        lines: list[int] = []
        rows: list[list[str]] = []
        line = header.position + reader.line_num + 1
        for row in reader:
            # A full row that begins with a number, or a name that ends in one, needs no closer look.
            usual = len(row) == width and row[0][-1:].isdigit() and row[0][0] != "#" and row[-1]
            if usual or (row != written and _fits(grid, row, line, warnings, has_names)):
                lines.append(line)
                rows.append(row)
            if len(rows) == ROWS_AT_ONCE:
                grid.extend(lines, zip(*rows, strict=True))
                lines, rows = [], []
                if len(grid.lines) > most_rows:
                    return grid
            line = header.position + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            excess = f"{file.name}, line {line}: a cell is longer than {limits.TABLE_CELL_SIZE}"
            raise limits.TABLE_CELL_SIZE.refusal(excess, 'look for a " that is not closed') from None
        raise InputError(
            f'{file.name}, line {line}: {error}; look for a " that is not closed, and write one inside a cell as ""'
        ) from None
    grid.extend(lines, zip(*rows, strict=True))
    return grid


def _fits(grid: CellGrid, row: list[str], line: int, warnings: Warnings, has_names: bool) -> bool:
    """Whether the row holds data. If so, it is given the header's width."""
    width, where = len(grid.headers), f"{grid.name}, line {line}"
    filled = [cell.strip() for cell in row if cell.strip()]
    if _RULE.fullmatch("".join(filled)) or (filled[0].startswith("#") and (len(filled) == 1 or len(row) != width)):
        return False
    is_remark = len(filled) == 1 and width > 1 and filled[0] == row[0].strip() and (" " in filled[0] or len(row) == 1)
    if is_remark or (not has_names and is_total_label(filled[0])):
        warnings.count(PASSED_OVER, "row", f"{where}: {filled[0][:40]}")
        return False
    if len(_without_empty_end(row)) > width:
        raise InputError(
            f"{where} has {len(row)} cells, and the header has {width}; "
            f"put quotes around any cell that holds {grid.delimiter!r}, or name every column"
        )
    if len(row) < width:
        warnings.count("Rows are shorter than the header, and their last cells were taken as empty", "row", where)
    row[:] = (row + [""] * width)[:width]
    return True


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)]


def _reader(lines: Iterator[str], delimiter: str, *, strict: bool = False) -> "Reader":
    if strict:
        # Blanks after a closing quote are harmless, and the only slip that the strict reader need not stop at.
        padding = re.compile(f'(?<=[^"{delimiter}]") ++(?={re.escape(delimiter)}|\\s*$)')
        lines = (padding.sub("", line) if '" ' in line and delimiter != " " else line for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _lines(file: TableText) -> Iterator[str]:
    most = limits.TABLE_LINE_SIZE.most
    for line in io.TextIOWrapper(io.BytesIO(file.text), "utf-8", newline=""):
        if len(line) > most and len(line.rstrip("\r\n")) > most:
            raise limits.TABLE_LINE_SIZE.refusal(
                f"{file.name} has a line of over {limits.TABLE_LINE_SIZE}", "shorten it"
            )
        yield line.removeprefix("\ufeff")  # Files that were joined have one each.
