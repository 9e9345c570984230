"""Result tables as Parquet."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from seatrial.base.errors import InputError
from seatrial.results.tables import POD_TIMES
from seatrial.sources.formats.parquet import MAGIC, PANIC, arro3

_MARK = "a result table of seatrial"
_FOOTER = 1 << 14
_TYPES = dict.fromkeys(("requested", "allocatable", "current", "desired"), "int64")
_TYPES |= dict.fromkeys(("time", *POD_TIMES), "float64")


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
