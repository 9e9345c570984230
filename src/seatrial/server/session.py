"""The one simulation of a server: its clock, and the lock that guards it."""

import shutil
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from seatrial.base import limits
from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.version import __version__
from seatrial.kube.times import SECOND, format_time_exact
from seatrial.results import units
from seatrial.results.result import Result
from seatrial.server.applying.read_versions import ReadVersions
from seatrial.server.cluster_changes import ALLOWANCE_PER_SECOND
from seatrial.server.history import RunHistory
from seatrial.server.http_error import HttpError
from seatrial.server.opening import Opener
from seatrial.server.run import EditedRun, UserChange
from seatrial.server.versions import Versions

MAX_SPAN = 20 * 365 * 86_400 * SECOND
"""How far from its start the clock may go."""
_TICK_SECONDS = 0.1


class Session:
    """Times are nanoseconds since the Unix epoch."""

    history: RunHistory
    """To be used only within `reading`."""
    _playing: bool
    _speed: float

    def __init__(self, opener: Opener) -> None:
        self.revision = 0
        """Grows at each change of anything but the time on a running clock."""
        self.closing = threading.Event()
        self._streams = 0
        self.read_versions = ReadVersions()
        self._opener = opener
        self._revisions = count(1)
        self._lock = threading.RLock()
        self._idle = threading.Event()
        self._idle.set()
        self._latest_seek = object()
        self._versions: defaultdict[str, Versions] = defaultdict(Versions)
        self._result: tuple[tuple[int, int], Result] | None = None
        self._verdict: tuple[int, dict[str, Any]] | None = None
        self._unused: RunHistory | None = None
        """That of start-up, while the run of an import has its place."""
        self._imported: list[Path] = []
        """The folders of the files that the run reads."""
        self._open()
        self._begin()
        threading.Thread(target=self._keep_time, name="seatrial-clock", daemon=True).start()

    def close(self) -> None:
        self.closing.set()
        self.history.stop_looking_ahead()
        locked = self._lock.acquire(timeout=1)
        self.history.run.close()
        if locked:
            self._lock.release()

    @property
    def start(self) -> int:
        return self.history.run.start

    @property
    def namespace(self) -> str:
        """That of objects that name none."""
        return self._opener.settings.namespace

    @property
    def mode(self) -> str:
        return "sync" if self.history.run.is_live else "replay" if self.history.is_replay else "sandbox"

    @property
    def is_future_known(self) -> bool:
        """Whether `whole_result` has all that the sources will bring."""
        history, ahead = self.history, self.history.ahead
        return ahead.done if ahead else not history.is_replay or self._ended

    @contextmanager
    def reading(self) -> Iterator[EditedRun]:
        with self._lock:
            yield self.history.run

    def state(self) -> dict[str, Any]:
        """Never waits for the lock."""
        revision, history = self.revision, self.history
        run, ahead = history.run, history.ahead
        now, end_known = run.now, history.is_replay and self.is_future_known
        later = run.journal[run.applied :]
        return {
            "version": __version__,
            "revision": revision,
            "mode": self.mode,
            "backend": run.engine.provenance()["backend"],
            "as_recorded": run.plan.as_recorded,
            "sources": self._opener.names(run),
            "scheduler_config": run.engine.cluster.config.name,
            "scheduler_config_given": run.plan.scheduler_config is not None,
            "start": format_time_exact(run.start),
            "time": run.seconds(now),
            "moment": units.moment(now - run.start),
            "clock": format_time_exact(now),
            "begin": run.seconds(run.begin),
            "end": run.seconds(self._end()),
            "end_known": end_known,
            "later_changes": len(later),
            "last_change": units.moment(later[-1].time - run.start) if later else None,
            "playing": self._playing,
            "speed": self._speed,
            "can_seek": not run.is_live,
            "can_rewind": run.is_repeatable,
            "busy": not self._idle.is_set() or bool(ahead and not ahead.done),
            "kubeconfig": self._opener.kubeconfig,
            "clusters": [name for name in run.clusters if name],
            "down": [str(part) for part in sorted(run.engine.outages.down.copy())],
            "warnings": self._warnings,
            "error": self._error or (ahead.error if ahead else None),
        }

    def whole_result(self) -> Result:
        """As far as the run has been worked out, which may be beyond the present moment."""
        ahead = self.history.ahead
        if ahead and ahead.result and ahead.reached >= self.history.run.now:
            return ahead.result
        with self.reading() as run:
            key = self.revision, run.now // SECOND
            if self._result is None or self._result[0] != key:
                self._result = key, run.engine.result()
            return self._result[1]

    def verdict(self) -> dict[str, Any]:
        """As in summary.json, if the run ended at the present moment."""
        with self.reading() as run:
            if self._verdict is None or self._verdict[0] != self.revision:
                self._verdict = self.revision, run.engine.verdict().entries()
            return self._verdict[1]

    def versions(self, cluster: str | None) -> Versions:
        """Up to date for as long as the caller holds `reading`."""
        with self.reading() as run:
            changes = run.changes_of(cluster)
            versions = self._versions[changes.cluster.name]
            versions.catch_up(changes)
            return versions

    def open_stream(self) -> None:
        if self._streams >= limits.STREAMS.most:
            raise HttpError(429, str(limits.STREAMS.refusal(f"{limits.STREAMS} streams are open", "close one")))
        self._streams += 1

    def close_stream(self) -> None:
        self._streams -= 1

    def change(self, prepare: Callable[[EditedRun], UserChange]) -> None:
        """Make a change at the present moment. `prepare` checks it against the run, and changes nothing."""
        with self.reading() as run:
            self._check_running()
            change = prepare(run)
            with self._working():
                try:
                    self.history.make(change)
                except Exception as error:
                    if self.history.run is run and not isinstance(error, InputError):
                        self._stop(error)
                    raise

    def reset(self) -> None:
        self._latest_seek = object()
        with self._working():
            if self._unused:
                self.history.stop_looking_ahead()
                self.history, self._unused = self._unused, None
            before = self.history
            if before.can_start_over:
                before.start_over()
            else:
                self._open()
                before.run.close()
            self._begin()
            while self._imported:
                shutil.rmtree(self._imported.pop(), ignore_errors=True)

    @contextmanager
    def keeping_files(self) -> Iterator[Path]:
        """A folder for the files of an import. It lasts until the next reset, unless the import fails."""
        folder = self._opener.folder_for_files()
        try:
            yield folder
        except InputError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._imported.append(folder)

    def start_from(self, open_run: Callable[[], EditedRun]) -> None:
        """Put another run in the place of one that is still unused, until the next reset."""
        with self._working():
            history = RunHistory(open_run(), self._idle, self._touch)
            self.history.stop_looking_ahead()
            playing, speed = self._playing, self._speed
            self._unused, self.history = self.history, history
            self._begin()
            self._playing, self._speed = playing and self._playing if history.is_replay else playing, speed

    def set_pace(self, playing: bool | None, speed: float | None) -> None:
        if self.history.run.is_live and (playing is False or speed not in (None, 1)):
            raise HttpError(409, "the clock follows the live cluster's, so it cannot be paused or hurried")
        if playing and not self._playing:
            self._check_running()
            self._last_tick = time.monotonic()
        self._playing = self._playing if playing is None else playing
        self._speed = speed or self._speed
        if playing is False and self._idle.is_set():
            with self._lock:  # So that the time which is answered is the one at which the clock stands.
                pass
        self._touch()

    def seek(self, moment: int, *, within_run: bool = False) -> None:
        """A later seek takes over from one that is still under way. `within_run` goes no further than `end`."""
        if moment - self.start > MAX_SPAN:
            raise InputError("that moment is more than 20 years from the start")
        ticket = self._latest_seek = object()
        if within_run and (self.history.ahead or not self.history.is_replay):
            while self.history.ahead and not self.is_future_known and self._end() < moment:
                if ticket is not self._latest_seek or self.closing.wait(_TICK_SECONDS):
                    return
            moment = min(moment, self._end())
        # Seconds as a float miss the nanosecond in a run of months, and with it the last event.
        if self.history.run.seconds(moment) == self.history.run.seconds(end := self._end()):
            moment = end
        with self._moving() as history:
            if ticket is self._latest_seek:
                self._move(max(moment, history.run.begin), lambda: ticket is not self._latest_seek)

    def step(self, direction: int) -> None:
        """To the next or the last moment at which an object changes."""
        with self._moving() as history:
            if direction < 0:
                self._move(history.last_change(), bool)
            else:
                with self._failing():
                    history.step_forward(self.start + MAX_SPAN)

    def _end(self) -> int:
        """As far as the run is known to go."""
        history, ahead = self.history, self.history.ahead
        return max(history.furthest, ahead.reached if ahead else 0)

    def _open(self) -> None:
        run = self._opener.open()
        try:
            self.history = RunHistory(run, self._idle, self._touch)
        except BaseException:
            run.close()
            raise
        self._opener.announce(run)

    def _begin(self) -> None:
        history, settings = self.history, self._opener.settings
        self._error: str | None = None
        self._stops_at_end = history.is_replay and not settings.replay_enabled
        if settings.replay_enabled:
            history.advance(None, self.closing.is_set)
        is_live = history.run.is_live
        self._playing = is_live or (not self._stops_at_end if settings.playing is None else settings.playing)
        self._speed = 1.0 if is_live else settings.speed
        self._last_tick = time.monotonic()
        history.look_ahead()
        self._publish()

    def _move(self, moment: int, is_called_off: Callable[[], bool]) -> None:
        if moment < self.history.run.now:
            self.history.rewind(moment)
            self._error = None
        with self._failing():
            self.history.move(moment, lambda: is_called_off() or self.closing.is_set())

    def _keep_time(self) -> None:
        while not self.closing.wait(_TICK_SECONDS):
            with self.reading() as run:
                if self._error or self.closing.is_set():
                    continue
                before = run.writes, run.work, run.warnings.texts(), self._playing
                try:
                    self._tick(run)
                except Exception as error:
                    self._stop(error)
                    if not (isinstance(error, SeatrialError) or self.closing.is_set()):
                        traceback.print_exc()
                if self._error or before != (run.writes, run.work, run.warnings.texts(), self._playing):
                    self._publish()

    def _tick(self, run: EditedRun) -> None:
        elapsed, self._last_tick = time.monotonic() - self._last_tick, time.monotonic()
        for changes in run.changes.values():
            changes.attempts.allow(elapsed * ALLOWANCE_PER_SECOND)
        if self._playing:
            goal = min(run.moment_after(elapsed * self._speed), run.start + MAX_SPAN)
            self.history.play(goal, only_to_the_end=self._stops_at_end)
            if self._stops_at_end and self.history.is_at_end():
                self._playing = False
        if run.engine.kubeconfig:
            run.settle()  # For what kubectl has done meanwhile.

    @contextmanager
    def _moving(self) -> Iterator[RunHistory]:
        if self.history.run.is_live:
            raise HttpError(409, "the clock follows the live cluster's, so it cannot be moved")
        with self._working():
            yield self.history

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._lock:
            self._idle.clear()
            began = time.monotonic()
            try:
                yield
            finally:
                # The clock stands meanwhile, and loses none of the time before.
                self._last_tick = min(time.monotonic(), self._last_tick + time.monotonic() - began)
                self._publish()
                self._idle.set()

    @contextmanager
    def _failing(self) -> Iterator[None]:
        self._check_running()
        try:
            yield
        except Exception as error:
            self._stop(error)
            raise

    def _stop(self, error: Exception) -> None:
        """A run that has failed stands still, until it is reset or taken back."""
        self._playing, self._error = False, str(error) or repr(error)

    def _check_running(self) -> None:
        if self._error:
            raise HttpError(409, f"the simulation has stopped; go back or reset it. The cause: {self._error}")

    def _publish(self) -> None:
        self._ended = self.history.is_at_end()
        self._warnings = [*self._opener.warnings, *self.history.run.standing_warnings()]
        for cluster in list(self._versions) if self._streams else ():
            self.versions(cluster)
        self._touch()

    def _touch(self) -> None:
        self.revision = next(self._revisions)
