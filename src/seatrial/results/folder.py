"""Writing a result's files, with tables as CSV or Parquet.

All of them are written or none, and never over a file that is not an earlier result's.
"""

import os
import re
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from seatrial.base import system
from seatrial.base.errors import InputError, SeatrialError
from seatrial.results.tables import ALLOCATION_COLUMNS, POD_COLUMNS, POD_TIMES, REPLICA_COLUMNS, ResultTable
from seatrial.sources.formats.parquet import MAGIC, PANIC, arro3

Content = Iterable[str] | Callable[[Path], None]
"""A file's text, or what writes it."""

_OPENINGS = (
    ("pods.csv", ",".join(POD_COLUMNS) + "\n"),
    ("pods.csv", ",".join(("cluster", *POD_COLUMNS)) + "\n"),
    ("allocation.csv", ",".join(ALLOCATION_COLUMNS) + "\n"),
    ("allocation.csv", ",".join(("time", "cluster", *ALLOCATION_COLUMNS[1:])) + "\n"),
    ("replicas.csv", ",".join(REPLICA_COLUMNS) + "\n"),
    ("report.html", "<!doctype html>\n<!-- seatrial report -->\n"),
    ("summary.json", '{\n  "seatrial": "'),
)
_PARQUET = ("pods.parquet", "allocation.parquet", "replicas.parquet")
_ALLOCATION_HEADER = re.compile(rb"time,.*,resource,requested,allocatable\r?\n")
_MARK = "a result table of seatrial"
_FOOTER = 1 << 14
_TYPES = dict.fromkeys(("requested", "allocatable", "current", "desired"), "int64")
_TYPES |= dict.fromkeys(("time", *POD_TIMES), "float64")


def result_names(table_format: str) -> tuple[str, ...]:
    if table_format not in ("csv", "parquet"):
        raise InputError(f"there is no table format {table_format!r}; ask for 'csv' or 'parquet'")
    if table_format == "parquet":
        arro3()
    return f"pods.{table_format}", f"allocation.{table_format}", "report.html", "summary.json"


def table_content(table: ResultTable, table_format: str) -> Content:
    return table.csv() if table_format == "csv" else lambda path: write_parquet(path, table.columns, table.batches())


def check_folder(folder: Path, names: Iterable[str]) -> None:
    check_writable(folder)
    earlier = _earlier_result(folder)
    refuse_foreign(folder, (name for name in names if name not in earlier), "result")


def refuse_foreign(folder: Path, names: Iterable[str], earlier: str) -> None:
    """Refuse if any of these names, which are about to be written and are not known as ours, is taken."""
    if foreign := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} holds {' and '.join(foreign)}, which seatrial does not recognise as an earlier {earlier} "
            f"and will not overwrite; choose another folder, or move {'it' if len(foreign) == 1 else 'them'} away"
        )


def write_folder(folder: Path, files: Mapping[str, Content]) -> None:
    check_folder(folder, files)
    write_files(folder, files, stale=_earlier_result(folder) - files.keys())


def check_table_file(path: Path, table_format: str) -> None:
    result_names(table_format)
    check_writable(path.parent)
    if os.path.lexists(path) and not (is_plain_file(path) and _is_allocation_table(path)):
        raise InputError(f"{path} exists and is not an earlier allocation table, so it is kept; choose another name")


def write_table_file(path: Path, table: ResultTable, table_format: str) -> None:
    check_table_file(path, table_format)
    write_files(path.parent, {path.name: table_content(table, table_format)})


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write results to {folder}: {nearest} is not a folder; choose another folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write results to {folder}: {nearest} is not writable; choose another folder")


def write_files(folder: Path, files: Mapping[str, Content], stale: Collection[str] = ()) -> None:
    """All or none. The `stale` files are removed in the same step."""
    drafts = {name: folder / f".{name}.{os.urandom(4).hex()}.partial" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if callable(content):
                content(drafts[name])
                continue
            with drafts[name].open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines(content)
        with _uninterrupted():
            system.check_replaceable(folder / name for name in (*stale, *drafts))
            for name in stale:
                (folder / name).unlink()
            for name, draft in drafts.items():
                draft.replace(folder / name)
    except OSError as error:
        raise SeatrialError(f"cannot write results to {folder}: {error.strerror or error}") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _earlier_result(folder: Path) -> set[str]:
    """A table's header alone proves nothing: a user's own file may have the same columns."""
    names = {name for name, opening in _OPENINGS if opens_with(folder / name, opening)}
    names |= {name for name in _PARQUET if is_plain_file(folder / name) and is_result_table(folder / name)}
    return names if names & {"summary.json", "report.html"} else set()


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _is_allocation_table(path: Path) -> bool:
    with path.open("rb") as file:
        if _ALLOCATION_HEADER.fullmatch(file.readline(1024)):
            return True
    return is_result_table(path, with_column="allocatable")


def opens_with(path: Path, opening: str) -> bool:
    if not is_plain_file(path):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(opening)) == opening


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and its like back, so that they cannot leave the files of two runs side by side."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    numbers = [each for each in (signal.SIGINT, *system.ENDING_SIGNALS) if signal.getsignal(each) is not None]
    previous = {each: signal.signal(each, lambda number, _: held.append(number)) for each in numbers}
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
        for number in held:
            signal.raise_signal(number)


def write_parquet(path: Path, columns: Sequence[str], batches: Iterable[Sequence[Any]]) -> None:
    """A batch has a list or an array for each column. None is a null."""
    core, io = arro3()
    types = [getattr(core.DataType, _TYPES.get(name, "string"))() for name in columns]
    schema = core.Schema([core.Field(name, kind, nullable=True) for name, kind in zip(columns, types, strict=True)])
    try:
        arrays = (
            [core.Array(_listed(each), kind) for each, kind in zip(batch, types, strict=True)] for batch in batches
        )
        whole = [core.RecordBatch.from_arrays(each, schema=schema) for each in arrays]
    except OverflowError:
        raise InputError("an amount is too large for Parquet's 64-bit integers; write CSV instead") from None
    reader = core.RecordBatchReader.from_batches(schema, whole)
    with _failures_as_os_errors():
        io.write_parquet(reader, str(path), compression="snappy", key_value_metadata={"seatrial": _MARK})


def is_result_table(path: Path, with_column: str = "") -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _FOOTER, 0))
        footer = file.read()
    return footer.endswith(MAGIC) and _MARK.encode() in footer and with_column.encode() in footer


def _listed(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else values


@contextmanager
def _failures_as_os_errors() -> Iterator[None]:
    """The library has no exception class of its own, and some of its failures are panics, which are no Exception."""
    try:
        with _without_stderr():
            yield
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:
        raise OSError(str(error).removeprefix(PANIC)) from None


@contextmanager
def _without_stderr() -> Iterator[None]:
    """A panic prints its source line and a backtrace before Python hears of it."""
    with ExitStack() as undo:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            kept = os.dup(2)
            undo.callback(os.close, kept)
            undo.callback(os.dup2, kept, 2)
            os.dup2(nowhere.fileno(), 2)
        yield
