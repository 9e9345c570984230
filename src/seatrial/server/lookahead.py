"""Works out the rest of a run in the background, for the whole plot and for checkpoints along the way."""

import threading
import time
from collections.abc import Callable

from seatrial.base.errors import SeatrialError
from seatrial.results.result import Result
from seatrial.server.checkpoints import Checkpoints, restore
from seatrial.server.run import EditedRun, Journalled

_SLICE_SECONDS = 0.05
_SECONDS_BETWEEN_RESULTS = 1.0


class Lookahead:
    """It serves one journal. A change of the journal stops it, and starts another."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        journal: tuple[Journalled, ...],
        *,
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
