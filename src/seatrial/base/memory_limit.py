"""How much memory this process may take, so that a file that cannot fit is refused rather than found out."""

from collections.abc import Iterator
from contextlib import contextmanager

from seatrial.base import limits
from seatrial.base.errors import LimitError
from seatrial.base.system import memory_cap


def too_large_for_memory(name: str) -> LimitError:
    cap = memory_cap()
    memory = f"the limit of {limits.spelt_size(cap >> 20 << 20)} on this process's memory" if cap < 2**60 else "memory"
    return LimitError(
        f"{name} is too large for {memory}; split it, or allow more memory. Only JSON Lines recordings are streamed"
    )


@contextmanager
def in_memory(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold what filled the memory.
        raise too_large_for_memory(name) from None
