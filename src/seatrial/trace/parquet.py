"""The one door to Parquet, whose library is an extra and has not reached version 1.0."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from seatrial.errors import LimitError, SeatrialError

MAGIC = b"PAR1"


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
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError, LimitError):
        raise
    except BaseException as error:
        raise failure(str(error)) from None
