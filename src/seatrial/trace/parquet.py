"""Parquet's library, which is an extra and has not reached version 1.0."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from seatrial.errors import LimitError, SeatrialError

MAGIC = b"PAR1"
PANIC = "called `Result::unwrap()` on an `Err` value: "


def arro3() -> tuple[Any, Any]:
    """The modules `arro3.core` and `arro3.io`."""
    try:
        from arro3 import core, io
    except ImportError:
        raise SeatrialError("Parquet needs an extra; install it with: pip install 'seatrial[parquet]'") from None
    return core, io


@contextmanager
def failures_as(failure: Callable[[str], Exception]) -> Iterator[None]:
    """The library has no exception class of its own, and some of its failures are panics, which are no Exception."""
    try:
        with _without_stderr():
            yield
    except (KeyboardInterrupt, SystemExit, MemoryError, LimitError):
        raise
    except BaseException as error:
        raise failure(str(error).removeprefix(PANIC)) from None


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
