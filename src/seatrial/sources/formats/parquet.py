"""Parquet's library, which is an extra and has not reached version 1.0."""

from typing import Any

from seatrial.base.errors import SeatrialError

MAGIC = b"PAR1"
PANIC = "called `Result::unwrap()` on an `Err` value: "


def arro3() -> tuple[Any, Any]:
    """The modules `arro3.core` and `arro3.io`."""
    try:
        from arro3 import core, io
    except ImportError:
        raise SeatrialError("Parquet needs an extra; install it with: pip install 'seatrial[parquet]'") from None
    return core, io
