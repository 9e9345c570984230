"""The one simulation of a server: its clock, its journal of changes, and the lock that guards them."""

import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from seatrial import __version__
from seatrial.errors import InputError, SeatrialError
from seatrial.kube.objects import annotations_of
from seatrial.kube.pods import RUN_FOR
from seatrial.kube.times import SECOND, format_time_exact
from seatrial.results.result import Result
from seatrial.server.attempts import ALLOWANCE_PER_SECOND
from seatrial.server.checkpoints import Checkpoints
from seatrial.server.lookahead import Lookahead
from seatrial.server.opening import Opener
from seatrial.server.refusals import Refusal
from seatrial.server.run import Change, Journalled, Run
from seatrial.server.versions import Versions

MAX_SPAN = 20 * 365 * 86_400 * SECOND
"""How far from its start the clock may go."""
_TICK_SECONDS = 0.1
_SLICE_SECONDS = 0.05
_MOST_QUIET_INSTANTS = 10_000


class Session:
    """Times are nanoseconds since the Unix epoch."""

    def __init__(self, opener: Opener) -> None:
        self.revision = 0
        """Grows at each change of anything but the time on a running clock."""
        self.closing = threading.Event()
        self.streams = 0
        self._opener = opener
        self._revisions = count(1)
        self._lock = threading.RLock()
        self._idle = threading.Event()
        self._idle.set()
        self._seeks = count(1)
        self._latest_seek = 0
        self._versions: defaultdict[str, Versions] = defaultdict(Versions)
        self._lookahead: Lookahead | None = None
        self._result: tuple[tuple[int, int], Result] | None = None
        self._begin(opener.open())
        threading.Thread(target=self._keep_time, name="seatrial-clock", daemon=True).start()

    def close(self) -> None:
        self.closing.set()
        self._stop_lookahead()
        locked = self._lock.acquire(timeout=1)
        self._run.close()
        if locked:
            self._lock.release()

    @property
    def start(self) -> int:
        return self._run.start

    @contextmanager
    def reading(self) -> Iterator[Run]:
        with self._lock:
            yield self._run

    def state(self) -> dict[str, Any]:
        """Never waits for the lock."""
        run, ahead = self._run, self._lookahead
        now = run.now
        end_known = self.mode == "replay" and (self._ended or bool(ahead and ahead.done))
        return {
            "version": __version__,
            "revision": self.revision,
            "mode": self.mode,
            "backend": "real" if run.real else "memory",
            "as_recorded": run.plan.as_recorded,
            "sources": self._opener.names(run),
            "scheduler_config": run.config.name,
            "start": format_time_exact(run.start),
            "time": run.seconds(now),
            "begin": run.seconds(run.begin),
            "end": run.seconds(max(now, self._furthest, ahead.reached if ahead else 0)),
            "end_known": end_known,
            "playing": self._playing,
            "speed": self._speed,
            "can_seek": not run.is_live,
            "can_rewind": run.is_repeatable,
            "busy": not self._idle.is_set() or bool(ahead and not ahead.done),
            "kubeconfig": self._opener.kubeconfig,
            "clusters": [name for name in run.sites if name],
            "warnings": self._warnings,
            "error": self._error or (ahead.error if ahead else None),
        }

    def whole_result(self) -> Result:
        """As far as the run has been worked out, which may be beyond the present moment."""
        ahead = self._lookahead
        if ahead and ahead.result and ahead.reached >= self._run.now:
            return ahead.result
        with self._lock:
            key = self.revision, self._run.now // SECOND
            if self._result is None or self._result[0] != key:
                self._result = key, self._run.result()
            return self._result[1]

    def versions(self, cluster: str | None) -> Versions:
        """Up to date for as long as the caller holds `reading`."""
        with self._lock:
            tap = self._run.tap(cluster)
            versions = self._versions[next(name for name, each in self._run.taps.items() if each is tap)]
            versions.catch_up(tap)
            return versions

    def stand_in(self, cluster: str, arrival: int) -> Callable[[], Run]:
        """Call within `reading`. The answer makes a copy from before that pod came, and needs no lock."""
        run = self._run
        position, journal = (True, run.now, run.applied), tuple(run.journal[: run.applied])
        checkpoint = self._checkpoints.latest(
            lambda each: each.position <= position and each.arrivals[cluster] <= arrival
        )

        def thaw() -> Run:
            copy = checkpoint.thawed(journal)
            copy.stands_in = True
            return copy

        return thaw

    def change(self, prepare: Callable[[Run], Change]) -> None:
        """Make a change at the present moment. `prepare` checks it against the run, and changes nothing."""
        with self._lock:
            change = prepare(self._run)
            with self._working():
                run = self._run
                now, applied, was_repeatable = run.now, run.applied, run.is_repeatable
                try:
                    with run.working():
                        run.make(change)
                except Exception:
                    if was_repeatable:
                        self._go_back(now)
                        self._advance(now, lambda: False)
                    raise
                self._journal(Journalled(now, change), applied)

    def reset(self) -> None:
        self._latest_seek = next(self._seeks)
        with self._working():
            self._stop_lookahead()
            run = self._run
            if run.real or run.is_live:
                fresh = self._opener.open()
                try:
                    self._begin(fresh)
                finally:
                    (run if self._run is fresh else fresh).close()
            else:
                self._checkpoints.follow((), run.begin, 0)
                self._go_back(run.begin, ())
                self._set_out()

    def set_pace(self, playing: bool | None, speed: float | None) -> None:
        if self._run.is_live and (playing is False or speed not in (None, 1)):
            raise Refusal(409, "the clock follows the live cluster's, so it cannot be paused or hurried")
        if playing and not self._playing:
            self._last_tick = time.monotonic()
        self._playing = self._playing if playing is None else playing
        self._speed = speed or self._speed
        self._touch()

    def seek(self, moment: int) -> None:
        """A later seek takes over from one that is still under way."""
        ticket = self._latest_seek = next(self._seeks)
        with self._moving() as run:
            if moment - run.start > MAX_SPAN:
                raise InputError("that moment is more than 20 years from the start")
            if ticket == self._latest_seek:
                self._move(max(moment, run.begin), lambda: ticket != self._latest_seek)

    def step(self, direction: int) -> None:
        """To the next or the last moment at which an object changes."""
        with self._moving() as run:
            if direction < 0:
                earlier = next((each for each in reversed(run.instants) if each < run.now), run.begin)
                self._check_rewind()
                self._move(earlier, lambda: False)
                return
            writes = run.writes
            with self._failing(), run.working():
                for _ in range(_MOST_QUIET_INSTANTS):
                    if not run.step(None if self._stops_at_end else run.start + MAX_SPAN) or writes != run.writes:
                        break
                while run.step(run.now):
                    pass

    def _begin(self, run: Run) -> None:
        checkpoints = Checkpoints()
        in_memory = not (run.real or run.is_live)
        if in_memory:
            checkpoints.take(run)
        with run.working():
            run.step(None)
        if in_memory:
            checkpoints.take(run)
        self._run, self._checkpoints = run, checkpoints
        self._opener.announce(run)
        self.mode = _mode_of(run)
        self._set_out()

    def _set_out(self) -> None:
        run, settings = self._run, self._opener.settings
        self._error: str | None = None
        self._furthest, self._ended = run.now, False
        self._stops_at_end = self.mode == "replay" and not settings.replay_enabled
        if settings.replay_enabled:
            with run.working():
                while run.step(None):
                    self._checkpoints.offer(run)
            self._ended = True
        self._playing = run.is_live or (not self._stops_at_end if settings.playing is None else settings.playing)
        self._speed = 1.0 if run.is_live else settings.speed
        self._last_tick = time.monotonic()
        self._look_ahead()
        self._publish()

    def _journal(self, entry: Journalled, position: int) -> None:
        run = self._run
        if run.is_repeatable:
            run.journal = (*run.journal[:position], entry, *run.journal[position:])
            run.applied += 1
            self._checkpoints.follow(tuple(run.journal), entry.time, position)
            self._checkpoints.offer(run)
        self._ended = False
        self._look_ahead()

    def _look_ahead(self) -> None:
        self._stop_lookahead()
        run = self._run
        if run.is_repeatable and (self.mode == "replay" or run.now < self._furthest):
            self._lookahead = Lookahead(
                self._checkpoints,
                tuple(run.journal),
                at_least_until=max(self._furthest, run.now),
                may_work=self._idle,
                on_news=self._touch,
            )

    def _stop_lookahead(self) -> None:
        if self._lookahead:
            self._lookahead.stop()
        self._lookahead = None

    def _move(self, moment: int, is_called_off: Callable[[], bool]) -> None:
        goes_back = moment < self._run.now
        if goes_back:
            self._check_rewind()
            self._go_back(moment)
            self._error = None
        elif self._run.is_repeatable and (shortcut := self._checkpoints.shortcut(self._run, moment)):
            self._run = shortcut.thawed(tuple(self._run.journal))
        with self._failing():
            self._advance(moment, is_called_off)
        ahead = self._lookahead
        if goes_back and (ahead is None or (ahead.done and ahead.reached < self._furthest)):
            self._look_ahead()

    def _check_rewind(self) -> None:
        if not self._run.is_repeatable:
            who = "a real control plane" if self._run.real else "an extender"
            raise Refusal(409, f"the clock cannot go back, since {who} would have to go back too; reset instead")

    def _go_back(self, moment: int, journal: tuple[Journalled, ...] | None = None) -> None:
        checkpoint = self._checkpoints.latest(lambda each: each.time <= moment)
        self._run = checkpoint.thawed(tuple(self._run.journal) if journal is None else journal)

    def _advance(self, moment: int, is_called_off: Callable[[], bool]) -> None:
        while not (self._slice(moment) or is_called_off() or self.closing.is_set()):
            self._checkpoints.offer(self._run)

    def _slice(self, until: int | None) -> bool:
        """True once it is there. It never stops within a moment."""
        run, deadline = self._run, time.monotonic() + _SLICE_SECONDS
        with run.working():
            while run.step(until):
                if time.monotonic() > deadline and not run.step(run.now):
                    return False
        run.clock.now = run.now if until is None else until
        return True

    def _keep_time(self) -> None:
        while not self.closing.wait(_TICK_SECONDS):
            with self._lock:
                if self._error or self.closing.is_set():
                    continue
                run = self._run
                before = run.writes, run.work, len(run.notices.texts())
                try:
                    with self._failing():
                        self._tick(run)
                except Exception as error:
                    if not isinstance(error, SeatrialError):
                        traceback.print_exc()
                self._furthest = max(self._furthest, run.now)
                if self._error or before != (run.writes, run.work, len(run.notices.texts())):
                    self._publish()

    def _tick(self, run: Run) -> None:
        elapsed, self._last_tick = time.monotonic() - self._last_tick, time.monotonic()
        for tap in run.taps.values():
            tap.attempts.allow(elapsed * ALLOWANCE_PER_SECOND)
        if self._playing:
            goal = min(run.moment_after(elapsed * self._speed), run.start + MAX_SPAN)
            if self._stops_at_end:
                self._play_to_end(run, goal)
            else:
                self._slice(goal)
            self._checkpoints.offer(run)
        if run.real:
            run.settle()  # For what kubectl has done meanwhile.

    def _play_to_end(self, run: Run, goal: int) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        with run.working():
            while run.applied < len(run.journal) or run.next_due(None) is not None:
                if not run.step(goal):
                    run.clock.now = goal
                    return
                if time.monotonic() > deadline and not run.step(run.now):
                    return
        if run.now < self._furthest and (not self._slice(min(goal, self._furthest)) or goal < self._furthest):
            return
        self._playing, self._ended = False, True
        self._touch()

    @contextmanager
    def _moving(self) -> Iterator[Run]:
        if self._run.is_live:
            raise Refusal(409, "the clock follows the live cluster's, so it cannot be moved")
        with self._working():
            yield self._run

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._lock:
            self._idle.clear()
            try:
                yield
            finally:
                self._last_tick = time.monotonic()
                self._publish()
                self._idle.set()

    @contextmanager
    def _failing(self) -> Iterator[None]:
        """A run that has failed stands still, until it is reset or taken back."""
        if self._error:
            raise Refusal(409, f"the simulation has stopped; go back or reset it. The cause: {self._error}")
        try:
            yield
        except Exception as error:
            self._playing, self._error = False, str(error) or repr(error)
            raise

    def _publish(self) -> None:
        self._furthest = max(self._furthest, self._run.now)
        self._warnings = [*self._opener.warnings, *self._run.notices.texts()]
        for cluster in list(self._versions) if self.streams else ():
            self.versions(cluster)
        self._touch()

    def _touch(self) -> None:
        self.revision = next(self._revisions)


def _mode_of(run: Run) -> str:
    if run.is_live:
        return "sync"
    pods = (pod for site in run.sites.values() for pod in site.cluster.all("Pod").values())
    return "replay" if run.has_input_left() or any(RUN_FOR in annotations_of(pod) for pod in pods) else "sandbox"
