"""From a file or a DataFrame to a feed."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.sources.event import NotASource
from seatrial.sources.formats.tables.delimited import TableText, count_rows, find_header, read_grid
from seatrial.sources.formats.tables.feed import TableFeed, UndatedTableFeed
from seatrial.sources.formats.tables.frames import frame_grid, parquet_grid
from seatrial.sources.formats.tables.grid import CellGrid
from seatrial.sources.formats.tables.jobs import JobRows
from seatrial.sources.formats.tables.layout import chosen, fields_of, known_field, layout_of, recognised
from seatrial.sources.formats.tables.nodes import NodeRows
from seatrial.sources.formats.tables.sheet import Sheet
from seatrial.sources.formats.tables.totals import total_rows
from seatrial.sources.table import Pairs
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.files import File

_TABLE_NAME = re.compile(r"\.(csv|tsv)(\.(gz|zst|zstd))?$", re.IGNORECASE)
_REQUIRED_FIELDS = ("cpu", "memory", "gpu", "duration")
_HEADERS_SHOWN = 12


class Tables:
    """Opens the tables among a run's sources."""

    def __init__(self, warnings: Warnings, namespace: str) -> None:
        self._namespace = namespace
        self._feeds: list[TableFeed] = []
        self._warnings = warnings
        self._headers: list[list[str]] = []

    def delimited(self, file: File, pairs: Pairs) -> TableFeed | None:
        """None if the file is no table, going by its content and name."""
        table = TableText(file.name, whole_text(file))
        header = find_header(table, lambda cells: recognised(cells, pairs))
        if header is None or (header.recognised < 2 and not _TABLE_NAME.search(file.name)):
            return None
        _require_substance(file.name, header.cells, pairs)
        _refuse_many_rows(file.name, pairs, header.cells, count_rows(table, header, limits.TABLE_PODS.most))
        grid = read_grid(table, header, self._warnings, has_names=True)
        del table  # The columns need its memory.
        return self._feed(grid, pairs)

    def parquet(self, file: File, pairs: Pairs) -> TableFeed:
        return self._feed(parquet_grid(file, partial(_refuse_many_rows, file.name, pairs)), pairs)

    def frame(self, frame: Any, pairs: Pairs) -> TableFeed:
        return self._feed(frame_grid(frame), pairs)

    def settle(self, pairs: Pairs, start: int, other_kinds: Collection[str]) -> None:
        """Once all sources are open. `start` is that of the dated ones, and `other_kinds` are those outside tables."""
        self._check_used(pairs)
        for feed in self._feeds:
            feed.begin_at(start)
        # Two pods of one name, from two sources, would be taken for two versions of one pod.
        for number, jobs in enumerate(feed.rows for feed in self._feeds if isinstance(feed.rows, JobRows)):
            jobs.suffix = f"t{number + 1}" if number or "Pod" in other_kinds else ""
            if jobs.priorities and "PriorityClass" not in other_kinds:
                jobs.priorities.do_without_classes(self._warnings)

    def _check_used(self, pairs: Pairs) -> None:
        """One mapping serves several tables, so a header need only be in one of them."""
        for field, text in pairs:
            known_field(field)
            if text and not any(chosen(headers, field, text) for headers in self._headers):
                known = list(dict.fromkeys(header for headers in self._headers for header in headers))
                there = f"the headers are {_listed(known)}" if known else "no source is a table"
                raise InputError(f"--column {field}={text}: no table has such a column; {there}")

    def _feed(self, grid: CellGrid, pairs: Pairs) -> TableFeed:
        _require_substance(grid.name, grid.headers, pairs)
        if not grid.lines:
            raise InputError(f"{grid.name} has a header but no rows; if a program wrote it, check that it succeeded")
        _refuse_many_rows(grid.name, pairs, grid.headers, len(grid.lines))
        self._headers.append(grid.headers)
        layout = layout_of(grid.name, grid.headers, pairs)
        sheet = Sheet(grid, layout, self._warnings)
        if totals := total_rows(sheet, of_jobs=layout.holds_jobs):
            grid.remove(totals)
            if not grid.lines:
                raise InputError(f"{grid.name} has no rows but totals; give it a row for each job or node")
            sheet = Sheet(grid, layout, self._warnings)
        rows = JobRows(sheet, self._namespace) if layout.holds_jobs else NodeRows(sheet)
        self._feeds.append((TableFeed if rows.row_times.dated else UndatedTableFeed)(grid, rows))
        return self._feeds[-1]


def _require_substance(name: str, headers: Sequence[str], pairs: Pairs) -> None:
    if not any(field in _REQUIRED_FIELDS or field.startswith("resource:") for field in fields_of(headers, pairs)):
        raise NotASource(
            f"{name} has no column for cpu, memory, gpu or duration among {_listed(headers)}; "
            "a table needs a header row, and --column cpu=HEADER names a column that is called otherwise"
        )


def _refuse_many_rows(name: str, pairs: Pairs, headers: Sequence[str], rows: int) -> None:
    if rows > min(limits.TABLE_PODS.most, limits.TABLE_NODES.most):
        limit = limits.TABLE_PODS if layout_of(name, headers, pairs).holds_jobs else limits.TABLE_NODES
        if rows > limit.most:
            raise limit.refusal(f"{name} has over {limit} rows", "split it")


def _listed(headers: Sequence[str]) -> str:
    return ", ".join(repr(header[:40]) for header in headers[:_HEADERS_SHOWN]) + ", ..." * (
        len(headers) > _HEADERS_SHOWN
    )
