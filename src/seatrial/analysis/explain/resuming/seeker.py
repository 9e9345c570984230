"""Takes a run to a moment by the quickest way, and leaves waypoints along what is new."""

import gc
import time

from seatrial.analysis.explain.resuming.activity_index import PodActivityIndex
from seatrial.analysis.explain.resuming.checkpoints import CachedCheckpoint, CachedCheckpoints, RunExtent
from seatrial.base.warnings import IfOpenEnded
from seatrial.kube.times import Moment, resolve_moment
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan

LEAST_WORK_BETWEEN = 3.0
_WORK_PER_COST = 8
"""A waypoint is left once the work since the last is this many times what that one cost."""


class Seeker:
    def __init__(self, plan: Plan, pod: str = "", progress: Progress | None = None) -> None:
        """With no `pod`, no story is followed."""
        self.remarks: list[str] = []
        self._plan, self._pod, self._progress = plan, pod, progress
        self._waypoints = CachedCheckpoints(plan)
        self._known = self._waypoints.found(pod)
        self._state: tuple[Engine, PodActivityIndex] | None = None
        self._reach = RunExtent.LAST_INPUT
        self._began = time.perf_counter()
        """As if the run had been made from its start in one go."""
        self._saved_at = self._cost = 0.0
        self._may_save = True

    @property
    def state(self) -> tuple[Engine, PodActivityIndex]:
        """The sources are opened only if no waypoint will do, since that reads them through."""
        if self._state is None:
            engine = Engine(self._plan)
            self._state = engine, PodActivityIndex(engine, self._pod)
        return self._state

    @property
    def warnings(self) -> list[str]:
        return [*(self._state[0].warnings.texts() if self._state else ()), *self.remarks]

    def go(self, at: Moment | None) -> None:
        """Without `at`: to the run's end if a pod is followed, or else to the last input event."""
        self._reach = (
            RunExtent.ANY_MOMENT if at is not None else RunExtent.OWN_END if self._pod else RunExtent.LAST_INPUT
        )
        ahead = [
            each
            for each in self._known
            if each.reach <= self._reach and (at is None or each.time <= resolve_moment(at, each.start))
        ]
        while ahead:
            ahead = self._go_towards(ahead)
        engine = self.state[0]
        if self._reach == RunExtent.LAST_INPUT:
            engine.warnings.mute(IfOpenEnded, False)  # The waypoint may be of a run that was given an end.
            engine.advance_through_input(self._after_instant)
        else:
            engine.advance(None if at is None else engine.resolve(at), self._progress, self._after_instant)
        if self._work - self._saved_at > max(LEAST_WORK_BETWEEN, self._cost):
            self._save()

    def _go_towards(self, ahead: list[CachedCheckpoint]) -> list[CachedCheckpoint]:
        """Jump to the furthest that misses nothing of the story, or run until one does. Gives those still ahead."""
        now = self._state[0].clock.now if self._state else None
        usable = [each for each in ahead if each.told == self._pod or _misses_nothing(each, now)]
        if usable:
            self._jump(usable[-1])
            now = self._state[0].clock.now if self._state else None
            return [each for each in ahead if each is not usable[-1] and (now is None or each.time > now)]
        quiet_from = [each.active for each in ahead if each.active is not None and each.active < each.time]
        if not quiet_from:
            return []
        self.state[0].advance(min(quiet_from), self._progress, self._after_instant)
        return [each for each in ahead if each.time > min(quiet_from)]

    def _jump(self, waypoint: CachedCheckpoint) -> None:
        if self._state and waypoint.work - self._work < waypoint.cost:
            return
        stories = self._state[1].stories if self._state else {}
        if state := self._waypoints.load(waypoint):
            self._state, is_second = state, self._state is not None
            if is_second:
                gc.collect()  # A run is full of cycles, and the collector is paused.
            if waypoint.told != self._pod:
                state[1].turn_to(self._pod, stories)
            self._began = time.perf_counter() - waypoint.work
            self._saved_at, self._cost = waypoint.work, waypoint.cost

    @property
    def _work(self) -> float:
        return time.perf_counter() - self._began

    def _after_instant(self) -> None:
        engine, scout = self.state
        scout.after_instant()
        is_new_ground = not self._known or engine.clock.now > self._known[-1].time
        if is_new_ground and self._work - self._saved_at > max(LEAST_WORK_BETWEEN, _WORK_PER_COST * self._cost):
            self._save()

    def _save(self) -> None:
        engine, scout = self.state
        # Plugins that were installed, and the files that Loads name, are not among the stamps.
        if not self._may_save or engine.config.registry is not None or engine.site.demand.series():
            self._saved_at = self._work
            return
        work = self._work
        try:
            reach = RunExtent.LAST_INPUT if engine.has_input_left() else self._reach
            self._cost = self._waypoints.save(engine, scout, reach, work)
        except OSError as error:
            self._may_save = False
            self.remarks.append(f"this run's state could not be kept, so the next explain starts over: {error}")
        self._began, self._saved_at = time.perf_counter() - work, work


def _misses_nothing(waypoint: CachedCheckpoint, now: int | None) -> bool:
    if waypoint.active is None:
        return True
    return now is not None and waypoint.active <= now < waypoint.time
