"""The checkpoints of the run that is served. They hold only as far as the user's changes before them stay the same."""

from collections.abc import Callable

from seatrial.server.run import EditedRun, Journalled
from seatrial.sim.checkpoints import CheckpointStore, Position, StoredCheckpoint

Journal = tuple[Journalled, ...]
RunCheckpoint = StoredCheckpoint[dict[str, int]]
"""Its facts are how many pods each cluster has had."""


def position_of(run: EditedRun) -> Position:
    return run.now, run.applied, run.engine.loop.opened


def restore(checkpoint: RunCheckpoint, journal: Journal) -> EditedRun:
    run: EditedRun = checkpoint.restore()
    run.follow(journal)
    return run


class Checkpoints:
    """The first two are from before and after the opening instant."""

    def __init__(self) -> None:
        self._store = CheckpointStore[dict[str, int]](least_work=0.2, work_per_cost=3)
        self._journal: Journal = ()

    def take(self, run: EditedRun) -> None:
        arrivals = {name: cluster.arrivals.count for name, cluster in run.clusters.items()}
        with run.engine.working():
            self._store.take(run, position_of(run), run.work, arrivals, lambda: run.journal is self._journal)

    def offer(self, run: EditedRun) -> None:
        """Take one if that is worth its cost."""
        if run.is_repeatable and self._store.is_due(position_of(run), run.work):
            self.take(run)

    def latest(self, is_usable: Callable[[RunCheckpoint], bool]) -> RunCheckpoint:
        return self._store.latest(is_usable) or self._store.kept[0]

    def up_to(self, moment: int | None) -> RunCheckpoint:
        return self.latest(lambda each: moment is None or each.position[0] <= moment)

    def shortcut(self, run: EditedRun, until: int | None) -> RunCheckpoint | None:
        """One between the run and that moment, if restoring it is quicker than running there."""
        found = self.up_to(until)
        return found if found.position > position_of(run) and found.is_quicker_than_running(run.work) else None

    def follow(self, journal: Journal, moment: int, applied: int) -> None:
        """The journal has changed from this point on, so what lies beyond it no longer holds."""
        self._journal = journal
        self._store.keep_only(lambda each: each.position[0] <= moment and each.position[1] <= applied)
