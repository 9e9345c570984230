"""DataFrames and Parquet files. Their values are turned into text, and then read as a CSV's are."""

import json
import pickle
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from datetime import date, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from seatrial.base import limits, system
from seatrial.base.errors import InputError
from seatrial.base.scripts import start_worker
from seatrial.sources.formats.parquet import MAGIC, PANIC, arro3
from seatrial.sources.formats.tables.grid import ROWS_AT_ONCE, CellGrid
from seatrial.sources.text.content import most_unpacked, refuse_expansion, whole_binary
from seatrial.sources.text.files import File

_NOTHING = ("NaT", "<NA>", "nan")


def frame_grid(frame: Any) -> CellGrid:
    if hasattr(frame, "reset_index") and any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    grid = CellGrid("DataFrame", [str(header) for header in frame.columns], row_word="row")
    if len(set(frame.columns)) < len(grid.headers):
        raise InputError("the DataFrame has two columns of one name; rename or drop one")
    for low in range(0, frame.shape[0], ROWS_AT_ONCE):
        part = frame.iloc[low : low + ROWS_AT_ONCE] if hasattr(frame, "iloc") else frame[low : low + ROWS_AT_ONCE]
        _extend(grid, part.shape[0], [_values(part[header]) for header in frame.columns])
    return grid


def parquet_grid(file: File, check_size: Callable[[Sequence[str], int], None]) -> CellGrid:
    """`check_size` is given the headers and the number of rows before any row is read."""
    arro3()  # For its message if the extra is missing.
    with closing(_decoded(file)) as parts:
        grid = CellGrid(file.name, next(parts), row_word="row")
        rows, size = next(parts)
        if rows > limits.TABLE_PODS.most:
            raise limits.TABLE_PODS.refusal(f"{file.name} has over {limits.TABLE_PODS} rows", "split it")
        refuse_expansion(file.name, size, file.size)
        check_size(grid.headers, rows)
        for count, columns in parts:
            before, most = grid.characters, limits.TABLE_CELL_SIZE.most
            _extend(grid, count, columns)
            if grid.characters - before > most * count and max(len(_text(each)) for each in chain(*columns)) > most:
                excess = f"{file.name} has cells that are longer than {limits.TABLE_CELL_SIZE}"
                raise limits.TABLE_CELL_SIZE.refusal(excess, "leave their column out")
            refuse_expansion(file.name, grid.characters, file.size)
    return grid


def _decoded(file: File) -> Generator[Any]:
    """What `parquet_worker` writes. Close it to end the program."""
    name, data = file.name, whole_binary(file)
    if not data.endswith(MAGIC):
        raise _unreadable(name, "it is cut off")
    with start_worker(Path(__file__).with_name("parquet_worker.py")) as worker:
        assert worker.stdin
        assert worker.stdout
        try:
            with suppress(OSError), worker.stdin:
                pickle.dump((data, limits.TABLE_PODS.most, most_unpacked(file.size)), worker.stdin)
            while (part := pickle.load(worker.stdout)) is not None:
                if isinstance(part, str):
                    raise _unreadable(name, part.removeprefix(PANIC))
                yield part
        except (EOFError, pickle.UnpicklingError):
            raise _unreadable(name, "it is damaged, or takes more memory than there is") from None
        finally:
            system.end_group(worker)


def _unreadable(name: str, why: str) -> InputError:
    return InputError(f"{name} cannot be read as Parquet ({why}); write it again")


def _values(series: Any) -> list[Any]:
    # Widened to a Python float, a 32-bit 0.1 would be a little more than 0.1, and round up to 101 millicores.
    values: list[Any] = list(series.to_numpy()) if str(series.dtype).lower() == "float32" else series.to_list()
    return values


def _extend(grid: CellGrid, count: int, columns: list[list[Any]]) -> None:
    first = len(grid.lines) + 1
    if count:
        grid.extend(range(first, first + count), map(_texts, columns))


def _texts(column: list[Any]) -> list[str]:
    """Whole numbers need no closer look, and repeated ones are spelt once."""
    if set(map(type, column)) != {int}:
        return list(map(_text, column))
    return list(map({value: str(value) for value in set(column)}.__getitem__, column))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or str(value) in _NOTHING:
        return ""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.6f}s"
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    return str(value).removesuffix(".0")
