"""What every format's reader gives the timeline."""

from collections.abc import Iterator
from typing import Protocol

from seatrial.sources.event import Event


class Feed(Protocol):
    """The events of one source, in order of time. It pickles at any point."""

    size: int
    """Its weight in the progress of a run, in bytes."""

    def next_time(self) -> int | None: ...

    def take(self) -> list[Event]:
        """All events at `next_time()`."""

    def skim(self) -> Iterator[Event]:
        """Its pod events from the very beginning, wherever `take` has got to. Says no warnings."""

    def progress(self) -> float: ...


class Undated:
    """A feed whose times count from a start that the other sources decide."""

    def latest_creation(self) -> int | None:
        """What stands for that start if no source has one."""
        return None
