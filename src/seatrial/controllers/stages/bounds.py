"""Stops an expression that takes too much time or memory. CEL and templates run in Python, in any thread."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from seatrial.base import system
from seatrial.base.errors import LimitError, SeatrialError
from seatrial.base.limits import EXPRESSION_ITEMS, EXPRESSION_MEMORY, EXPRESSION_TIME, Limit

T = TypeVar("T")

_TICK_SECONDS = 0.02
_REPEAT_SECONDS = 0.5
_EXCESS = {
    EXPRESSION_TIME: "runs for over {}",
    EXPRESSION_MEMORY: "takes over {}",
    EXPRESSION_ITEMS: "makes over {} items",
}


class Runaway(SeatrialError):
    """Not an InputError, which is a warning about one object. `refusing` turns it into one past those handlers."""


class Overrun(BaseException):
    """Raised inside an expression. Being no Exception, it gets past the libraries' handlers."""

    limit = EXPRESSION_ITEMS


class OutOfTime(Overrun):
    limit = EXPRESSION_TIME


class OutOfMemory(Overrun):
    limit = EXPRESSION_MEMORY


def runaway(what: str, limit: Limit) -> Runaway:
    return Runaway(str(limit.refusal(f"{what} {_EXCESS[limit].format(limit)}", "give it an end")))


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except Runaway as error:
        raise LimitError(str(error)) from None


def bounded(what: str, work: Callable[[], T]) -> T:
    watchdog, ticket = _watchdog, object()
    try:
        try:
            watchdog.running[ticket] = threading.get_ident()
            if not watchdog.wanted.is_set():
                watchdog.wake()
            return work()
        finally:
            if watchdog.running.pop(ticket, None) is None:
                watchdog.stopping.pop(ticket, None)
                time.sleep(5 * _TICK_SECONDS)  # The watchdog has taken the ticket, so its exception is on the way.
    except Overrun as overrun:
        limit = overrun.limit
    except MemoryError:
        limit = EXPRESSION_MEMORY
    finally:
        watchdog.stopping.pop(ticket, None)
    raise runaway(what, limit)


@dataclass
class _Allowance:
    thread: int
    overrun: type[Overrun]
    given: float = 0

    def give(self) -> None:
        self.given = time.monotonic()
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.thread), ctypes.py_object(self.overrun))


class _Watchdog:
    def __init__(self) -> None:
        self.running: dict[object, int] = {}
        """The thread of each evaluation. Whichever side removes an entry decides how it ends."""
        self.stopping: dict[object, _Allowance] = {}
        """An exception is lost if it lands in a finalizer, so an order to stop is repeated until it is heeded."""
        self.wanted = threading.Event()
        self._started = threading.Lock()

    def wake(self) -> None:
        self.wanted.set()
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._watch, name="expression watchdog", daemon=True).start()

    def _watch(self) -> None:
        first_seen: dict[object, tuple[float, int]] = {}
        while self.running or self.stopping or self.wanted.wait():
            self.wanted.clear()
            time.sleep(_TICK_SECONDS)
            used = seconds, size = time.process_time(), system.peak_memory()
            first_seen = {ticket: first_seen.get(ticket, used) for ticket in list(self.running)}
            for ticket, (seconds_before, size_before) in first_seen.items():
                if size - size_before > EXPRESSION_MEMORY.most:
                    self._stop(ticket, OutOfMemory)
                elif seconds - seconds_before > EXPRESSION_TIME.most:
                    self._stop(ticket, OutOfTime)
            self._repeat()

    def _stop(self, ticket: object, overrun: type[Overrun]) -> None:
        if thread := self.running.pop(ticket, None):
            order = self.stopping[ticket] = _Allowance(thread, overrun)
            order.give()

    def _repeat(self) -> None:
        for ticket, order in list(self.stopping.items()):
            if time.monotonic() - order.given > _REPEAT_SECONDS and ticket in self.stopping:
                order.give()


_watchdog = _Watchdog()
system.after_fork(_watchdog.__init__)  # type: ignore[misc]
