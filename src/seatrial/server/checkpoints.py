"""Frozen states of a run, from which any moment can be reached without starting over."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from seatrial.server.frozen import Frozen
from seatrial.server.run import EditedRun, Journalled

MAX_CHECKPOINTS = 200
MAX_BYTES_IN_MEMORY = 512 << 20
MAX_BYTES_ON_DISK = 8 << 30
_LEAST_WORK_BETWEEN = 0.2
_WORK_PER_COST = 3
"""A checkpoint is taken once the work since the last is this many times what that one cost."""


class StoredCheckpoint(NamedTuple):
    opened: bool
    time: int
    applied: int
    work: float
    arrivals: dict[str, int]
    cost: float
    state: Frozen

    def thawed(self, journal: tuple[Journalled, ...]) -> EditedRun:
        run: EditedRun = self.state.thawed()
        run.journal = journal
        return run

    @property
    def position(self) -> tuple[bool, int, int]:
        return self.opened, self.time, self.applied


class Checkpoints:
    """The first two, from before and after the opening instant, are always kept."""

    def __init__(self, in_memory: int = MAX_BYTES_IN_MEMORY, on_disk: int = MAX_BYTES_ON_DISK) -> None:
        self._budgets = {False: in_memory, True: on_disk}
        self._kept: list[StoredCheckpoint] = []
        self._journal: tuple[Journalled, ...] = ()
        self._lock = threading.Lock()

    def take(self, run: EditedRun) -> None:
        began = time.thread_time()
        with run.working():
            state = Frozen(run)
        arrivals = {name: site.arrivals.count for name, site in run.sites.items()}
        taken = StoredCheckpoint(
            run.opened, run.now, run.applied, run.work, arrivals, time.thread_time() - began, state
        )
        with self._lock:
            if run.journal is self._journal and all(each.position != taken.position for each in self._kept):
                self._kept = self._thinned(sorted([*self._kept, taken], key=lambda each: each.position), taken)

    def offer(self, run: EditedRun) -> None:
        """Take one if that is worth its cost."""
        if run.is_repeatable:
            last = self.latest(lambda each: each.position <= (True, run.now, run.applied))
            if run.work - last.work > max(_LEAST_WORK_BETWEEN, _WORK_PER_COST * last.cost):
                self.take(run)

    def latest(self, is_usable: Callable[[StoredCheckpoint], bool]) -> StoredCheckpoint:
        kept = self._kept
        return next(filter(is_usable, reversed(kept)), kept[0])

    def shortcut(self, run: EditedRun, until: int | None) -> StoredCheckpoint | None:
        """One between the run and that moment, if thawing it is quicker than running there."""
        found = self.latest(lambda each: until is None or each.time <= until)
        is_ahead = found.position > (True, run.now, run.applied)
        return found if is_ahead and found.work - run.work > found.cost else None

    def follow(self, journal: tuple[Journalled, ...], moment: int, applied: int) -> None:
        """The journal has changed from this point on, so what lies beyond it no longer holds."""
        with self._lock:
            self._journal = journal
            self._kept = [each for each in self._kept if each.time <= moment and each.applied <= applied]

    def _thinned(self, kept: list[StoredCheckpoint], newest: StoredCheckpoint) -> list[StoredCheckpoint]:
        """Drops those that leave the shortest gap. Never the newest, or the run would at once take it again."""
        while crowded := self._crowded(kept):
            spare = [at for at in crowded if 2 <= at < len(kept) - 1 and kept[at] is not newest]
            if not spare:
                break
            del kept[min(spare, key=lambda at: kept[at + 1].work - kept[at - 1].work)]
        return kept

    def _crowded(self, kept: list[StoredCheckpoint]) -> list[int]:
        for on_disk, budget in self._budgets.items():
            alike = [at for at, each in enumerate(kept) if each.state.is_on_disk == on_disk]
            if sum(kept[at].state.size for at in alike) > budget:
                return alike
        return list(range(len(kept))) if len(kept) > MAX_CHECKPOINTS else []
