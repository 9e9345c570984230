"""How much memory this process may take, so that a file that cannot fit is refused rather than found out."""

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seatrial import limits
from seatrial.errors import LimitError

_CONTAINER_CAPS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_cap() -> int:
    """Bytes, by `ulimit -v` or the container's limit."""
    caps = [sys.maxsize, resource.getrlimit(resource.RLIMIT_AS)[0]]
    for path in _CONTAINER_CAPS:
        with suppress(OSError, ValueError):
            caps.append(int(Path(path).read_bytes()))
    return min(cap for cap in caps if cap > 0)


def no_room(name: str) -> LimitError:
    cap = memory_cap()
    room = f"the limit of {limits.spelt_size(cap >> 20 << 20)} on this process's memory" if cap < 2**60 else "memory"
    return LimitError(
        f"{name} is too large for {room}; split it, or allow more memory. Only JSON Lines recordings are streamed"
    )


@contextmanager
def in_memory(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold what filled the memory.
        raise no_room(name) from None
