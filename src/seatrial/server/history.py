"""A run with its past and future: the journal of changes, the checkpoints, and the look ahead."""

import threading
import time
from collections.abc import Callable
from functools import partial

from seatrial.base.errors import SeatrialError
from seatrial.kube.kinds import LOAD, OUTAGE
from seatrial.kube.objects import annotations_of
from seatrial.kube.pods import RUN_FOR
from seatrial.results.result import Result
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun, Journalled, UserChange
from seatrial.sim.checkpoints import CheckpointStore, Position, StoredCheckpoint

Journal = tuple[Journalled, ...]
RunCheckpoint = StoredCheckpoint[dict[str, int]]
"""Its facts are how many pods each cluster has had."""
_SECONDS_BETWEEN_RESULTS = 1.0
_SLICE_SECONDS = 0.05
_MOST_QUIET_INSTANTS = 10_000


def position_of(run: EditedRun) -> Position:
    return run.now, run.applied, run.engine.loop.opened


def restore(checkpoint: RunCheckpoint, journal: Journal) -> EditedRun:
    run: EditedRun = checkpoint.restore()
    run.follow(journal)
    return run


class Checkpoints:
    """They hold only as far as the user's changes before them stay the same.

    The first two are from before and after the opening instant.
    """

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


class Lookahead:
    """Works out the rest of a run in the background, for the whole plot and for checkpoints along the way.

    It serves one journal. A change of the journal stops it, and starts another.
    """

    def __init__(
        self,
        checkpoints: Checkpoints,
        journal: Journal,
        at_least_until: int,
        may_work: threading.Event,
        on_news: Callable[[], None],
    ) -> None:
        self.result: Result | None = None
        self.reached = 0
        """The moment of `result`."""
        self.done = False
        self.error: str | None = None
        self._checkpoints = checkpoints
        self._journal = journal
        self._at_least_until = at_least_until
        self._may_work = may_work
        self._on_news = on_news
        self._stopped = threading.Event()
        threading.Thread(target=self._work, name="seatrial-lookahead", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _work(self) -> None:
        # Edits come in bursts, and only the last one's future is wanted.
        if self._stopped.wait(_SLICE_SECONDS):
            return
        try:
            self._run_to_end(restore(self._checkpoints.up_to(None), self._journal))
        except SeatrialError as error:
            self.error = str(error)
        except Exception as error:
            self.error = repr(error)
            raise
        finally:
            self.done = True
            self._on_news()

    def _run_to_end(self, run: EditedRun) -> None:
        next_result = time.monotonic() + _SECONDS_BETWEEN_RESULTS
        while self._may_work.wait() and not self._stopped.is_set():
            if shortcut := self._checkpoints.shortcut(run, None):
                if self._stopped.is_set():  # Then it may be one of the next journal's.
                    return
                run = restore(shortcut, self._journal)
            if not self._slice(run):
                run.clock.move_to(max(run.now, self._at_least_until))
                self._publish(run)
                return
            self._checkpoints.offer(run)
            if (began := time.monotonic()) > next_result:
                self._publish(run)
                self._on_news()
                next_result = time.monotonic() + max(_SECONDS_BETWEEN_RESULTS, 10 * (time.monotonic() - began))

    def _slice(self, run: EditedRun) -> bool:
        """False at the end."""
        deadline = time.monotonic() + _SLICE_SECONDS
        with run.engine.working():
            while run.step(None) or run.step(self._at_least_until):
                if time.monotonic() > deadline:
                    return True
        return False

    def _publish(self, run: EditedRun) -> None:
        self.result, self.reached = run.engine.result(), run.now


class RunHistory:
    """For one thread at a time. Going back, or far ahead, puts another object in the place of `run`."""

    def __init__(self, run: EditedRun, may_look_ahead: threading.Event, on_news: Callable[[], None]) -> None:
        self.run = run
        self.ahead: Lookahead | None = None
        self._may_look_ahead = may_look_ahead
        self._on_news = on_news
        self._checkpoints = Checkpoints()
        self.can_start_over = run.can_start_over
        if self.can_start_over:
            self._checkpoints.take(run)
        with run.engine.working():
            run.step(None)
        if self.can_start_over:
            self._checkpoints.take(run)
        self._furthest = run.now
        self.is_replay = _has_a_future(run)
        """Whether the run has a future of its own, which is then always worked out."""

    @property
    def furthest(self) -> int:
        """The latest moment that the clock has been at."""
        return max(self._furthest, self.run.now)

    def start_over(self) -> None:
        # What has been worked out still holds, unless there were changes or the clock was taken past the run's end.
        still_holds = not self.run.journal and self.ahead is not None and self.furthest < self.ahead.reached
        self.stop_looking_ahead()
        if not still_holds:
            self._checkpoints.follow((), self.run.begin, 0)
        self._go_back(self.run.begin, ())
        self._furthest = self.run.now

    def make(self, change: UserChange) -> None:
        """If it fails, a repeatable run is put back as it was."""
        run = self.run
        now, position, was_repeatable = run.now, run.applied, run.is_repeatable
        try:
            with run.engine.working():
                run.make(change)
        except Exception:
            if was_repeatable:
                self._go_back(now, run.journal)
                self.advance(now)
            raise
        if run.is_repeatable:
            run.keep(change)
            self._checkpoints.follow(run.journal, now, position)
            self._checkpoints.offer(run)
        self.look_ahead()

    def move(self, moment: int, is_called_off: Callable[[], bool] = bool) -> None:
        if moment < self.run.now:
            self.rewind(moment)
        elif self.run.is_repeatable and (shortcut := self._checkpoints.shortcut(self.run, moment)):
            self.run = restore(shortcut, self.run.journal)
        self.advance(moment, is_called_off)

    def rewind(self, moment: int) -> None:
        """To the last checkpoint up to that moment."""
        if not self.run.is_repeatable:
            who = "an extender" if self.run.plan.is_in_memory else "a real control plane"
            raise HttpError(409, f"the clock cannot go back, since {who} would have to go back too; reset instead")
        self._go_back(moment, self.run.journal)
        if self.ahead is None or (self.ahead.done and self.ahead.reached < self._furthest):
            self.look_ahead()

    def advance(self, until: int | None, is_called_off: Callable[[], bool] = bool) -> None:
        while not (self.play(until) or is_called_off()):
            pass

    def play(self, until: int | None, *, only_to_the_end: bool = False) -> bool:
        """Work for a short while, but never stop within a moment. True once it is there, or at the end."""
        run, deadline, arrived = self.run, time.monotonic() + _SLICE_SECONDS, True
        with run.engine.working():
            while not (only_to_the_end and self.is_at_end()):
                goal = until
                if only_to_the_end and until is not None and not run.has_more():
                    goal = min(until, self._furthest)
                if not run.step(goal):
                    run.clock.move_to(run.now if goal is None else goal)
                    break
                if time.monotonic() > deadline and not run.step(run.now):
                    arrived = False
                    break
        self._checkpoints.offer(run)
        return arrived

    def is_at_end(self) -> bool:
        return self.run.now >= self._furthest and not self.run.has_more()

    def step_forward(self, until: int | None) -> None:
        """To the next moment at which an object changes."""
        run, writes = self.run, self.run.writes
        with run.engine.working():
            for _ in range(_MOST_QUIET_INSTANTS):
                if not run.step(until) or writes != run.writes:
                    break
        self.advance(run.now)

    def last_change(self) -> int:
        """Before the present moment."""
        return next((each for each in reversed(self.run.instants) if each < self.run.now), self.run.begin)

    def copy_from_before(self, cluster: str, arrival: int) -> Callable[[], EditedRun]:
        """Makes, in any thread, a copy from before that pod came."""
        run = self.run
        position, journal = position_of(run), run.journal[: run.applied]
        found = self._checkpoints.latest(lambda each: each.position <= position and each.facts[cluster] <= arrival)
        return partial(restore, found, journal)

    def look_ahead(self) -> None:
        self.stop_looking_ahead()
        run = self.run
        if run.is_repeatable and (self.is_replay or run.now < self._furthest or run.engine.has_input_left()):
            self.ahead = Lookahead(self._checkpoints, run.journal, self.furthest, self._may_look_ahead, self._on_news)

    def stop_looking_ahead(self) -> None:
        if ahead := self.ahead:
            ahead.stop()
        self.ahead = None

    def _go_back(self, moment: int, journal: Journal) -> None:
        self._furthest = self.furthest
        self.run = restore(self._checkpoints.up_to(moment), journal)


def _has_a_future(run: EditedRun) -> bool:
    clusters = [each.store for each in run.places.values()]
    is_timed = any(
        cluster.all(LOAD)
        or cluster.all(OUTAGE)
        or any(RUN_FOR in annotations_of(pod) for pod in cluster.all("Pod").values())
        for cluster in clusters
    )
    was_a_sandbox = any(each.is_sandbox for each in run.engine.cluster.timeline.saved)
    return not run.is_live and (run.engine.has_input_left() or (is_timed and not was_a_sandbox))
