"""Frozen states of a run, from which any moment can be reached without starting over."""

import gc
import gzip
import io
import pickle
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from seatrial.server.run import Journalled, Run

MAX_CHECKPOINT_BYTES = 512 << 20
_LEAST_WORK_BETWEEN = 0.2
_WORK_PER_COST = 6
"""A checkpoint is taken once the work since the last is this many times what that one cost."""


class Checkpoint(NamedTuple):
    opened: bool
    time: int
    applied: int
    work: float
    arrivals: dict[str, int]
    cost: float
    state: bytes

    def thawed(self, journal: tuple[Journalled, ...]) -> Run:
        collecting = gc.isenabled()
        gc.disable()  # It would scan the growing heap again and again.
        try:
            run: Run = pickle.load(gzip.GzipFile(fileobj=io.BytesIO(self.state)))
        finally:
            if collecting:
                gc.enable()
        run.journal = journal
        return run

    @property
    def position(self) -> tuple[bool, int, int]:
        return self.opened, self.time, self.applied


class Checkpoints:
    """The first two, from before and after the opening instant, are always kept."""

    def __init__(self, budget: int = MAX_CHECKPOINT_BYTES) -> None:
        self._budget = budget
        self._kept: list[Checkpoint] = []
        self._journal: tuple[Journalled, ...] = ()
        self._lock = threading.Lock()

    def take(self, run: Run) -> None:
        began = time.thread_time()
        state = _frozen(run)
        arrivals = {name: tap.site.arrivals.count for name, tap in run.taps.items()}
        taken = Checkpoint(run.opened, run.now, run.applied, run.work, arrivals, time.thread_time() - began, state)
        with self._lock:
            if run.journal is self._journal and all(each.position != taken.position for each in self._kept):
                self._kept = sorted([*self._kept, taken], key=lambda each: each.position)
                self._thin_out()

    def offer(self, run: Run) -> None:
        """Take one if that is worth its cost."""
        if run.is_repeatable:
            last = self.latest(lambda each: each.position <= (True, run.now, run.applied))
            if run.work - last.work > max(_LEAST_WORK_BETWEEN, _WORK_PER_COST * last.cost):
                self.take(run)

    def latest(self, is_usable: Callable[[Checkpoint], bool]) -> Checkpoint:
        kept = self._kept
        return next(filter(is_usable, reversed(kept)), kept[0])

    def shortcut(self, run: Run, until: int | None) -> Checkpoint | None:
        """One between the run and that moment, if thawing it is quicker than running there."""
        found = self.latest(lambda each: until is None or each.time <= until)
        is_ahead = found.position > (True, run.now, run.applied)
        return found if is_ahead and found.work - run.work > 2 * found.cost else None

    def follow(self, journal: tuple[Journalled, ...], moment: int, applied: int) -> None:
        """The journal has changed from this point on, so what lies beyond it no longer holds."""
        with self._lock:
            self._journal = journal
            self._kept = [each for each in self._kept if each.time <= moment and each.applied <= applied]

    def _thin_out(self) -> None:
        kept = list(self._kept)
        while len(kept) > 2 and sum(len(each.state) for each in kept) > self._budget:
            inner = range(2, len(kept) - 1)
            del kept[min(inner, key=lambda at: kept[at + 1].work - kept[at - 1].work, default=2)]
        self._kept = kept


def _frozen(run: Run) -> bytes:
    """As a stream, since `pickle.dumps` would keep all other threads waiting until it is done."""
    packed = io.BytesIO()
    with run.working(), gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as stream:
        pickle.dump(run, stream, pickle.HIGHEST_PROTOCOL)
    return packed.getvalue()
