"""Progress on stderr, for a person who has been waiting for a while."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seatrial.cli.terminal import width
from seatrial.results.units import span

_PATIENCE = 1.0
_REDRAW = 0.1
_BAR = 24


@contextmanager
def progress_bar(clock: Callable[[], float] = time.monotonic) -> Iterator[Callable[[float, float], None] | None]:
    """The callback for `Simulation.run`, or None if stderr is not a terminal."""
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield None
        return
    due, drawn = clock() + _PATIENCE, 0

    def show(fraction: float, simulated_seconds: float) -> None:
        nonlocal due, drawn
        if clock() < due:
            return
        fraction = min(max(fraction, 0), 1)
        line = f"[{'#' * int(fraction * _BAR):-<{_BAR}}] {fraction:4.0%}  {span(simulated_seconds)} simulated"
        line = line.ljust(drawn)[: width() - 1]
        due, drawn = clock() + _REDRAW, len(line)
        print("\r" + line, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if drawn:
            print("\r" + " " * drawn + "\r", end="", file=sys.stderr, flush=True)


@contextmanager
def run_counter() -> Iterator[Callable[[int, int], None]]:
    """The callback for a sweep, which shows how many runs are done if stderr is a terminal."""
    drawn = 0

    def show(done: int, total: int) -> None:
        nonlocal drawn
        if sys.stderr and sys.stderr.isatty():
            drawn = len(line := f"{done:,} of {total:,} runs done")
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if drawn:
            print(" " * drawn, end="\r", file=sys.stderr, flush=True)
