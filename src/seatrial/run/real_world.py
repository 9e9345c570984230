"""What the loop runs on the real backend: a cluster on an API server, at a pace that may follow real time."""

import time

from seatrial.kube.times import SECOND
from seatrial.real.backend import Backend, FailureGuard
from seatrial.real.store.api_server import ApiServerStore
from seatrial.run.cluster import SimulatedCluster


class RealWorld:
    def __init__(self, cluster: SimulatedCluster, store: ApiServerStore, backend: Backend, guard: FailureGuard) -> None:
        self._cluster = cluster
        self._store = store
        self._clock = cluster.clock
        self._external = cluster.external
        self._target = backend.target
        self._speed = backend.options.speed
        self._guard = guard
        self._anchor: tuple[float, int] | None = None
        """With a speed, a real and a virtual time that belong together. None while the clock stands."""
        if self._target is None:
            store.open()

    def open(self) -> None:
        """A target is not touched until the first events have shown that it is not their source."""
        cluster = self._cluster
        events = cluster.replay.first_events()
        with self._guard.working():
            self._guard.refuse_if_source(events or ())
            if self._target:
                self._target.prepare()
            if self._external:
                self._external.start(cluster.actors, cluster.arrivals, cluster.scheduler)
            if self._target:
                self._store.open()
        cluster.open_with(events)

    def apply_due(self) -> None:
        if self._cluster.timeline.next_time() == self._clock.now:
            self._cluster.apply(self._cluster.timeline.take())

    def act(self) -> bool:
        with self._guard.working():
            if not self._external:  # Else its actor takes in what other programs have done.
                self._store.listen()
                self._store.mirror.writer.outside.clear()
            return self._cluster.act()

    def next_instant(self, due: int | None, until: int | None) -> int | None:
        """With a speed, wait until `due` in scaled time, or for a change before it. None ends the run."""
        goal = until if due is None else due
        if self._speed is None:
            return due
        if due is None and goal in (None, self._clock.now):
            # The scheduler gets to finish what it has begun.
            return self._clock.now if self._keep_time(running=False) else None
        assert goal is not None
        self._keep_time(running=True)
        with self._guard.working():
            return self._wait_until(goal, self._speed)

    def _keep_time(self, *, running: bool) -> bool:
        """True if that is a change."""
        if running == (self._anchor is not None):
            return False
        self._anchor = (time.monotonic(), self._clock.now) if running else None
        if self._external and self._external.actor:
            self._external.actor.note_clock(running=running)
        return True

    def _wait_until(self, goal: int, speed: float) -> int:
        assert self._anchor is not None
        real, virtual = self._anchor
        while (left := real + (goal - virtual) / SECOND / speed - time.monotonic()) > 0:
            if self._external and self._external.actor:
                self._external.actor.check()
            if self._store.listen(min(left, 0.1)):
                return max(self._clock.now, min(goal, virtual + int((time.monotonic() - real) * speed * SECOND)))
        return goal
