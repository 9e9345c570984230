"""The retry of pods that have waited for five minutes. Mirrors flushUnschedulablePodsLeftover in scheduling_queue.go.

kube-scheduler makes it for every pod. Here only those get a timer that its queueing hints have kept waiting through a
change that may help them, since any other would fail again.
"""

from seatrial.scheduler.cache.plugin_requests import LONGEST_UNTRIED
from seatrial.sim.ports import Clock


def next_periodic_retry(since: int, now: int) -> int:
    """For a pod that last failed at `since`. The retries in between would have been in vain."""
    return now + LONGEST_UNTRIED - (now - since) % LONGEST_UNTRIED


class PeriodicRetry:
    def __init__(self, clock: Clock) -> None:
        self.planned: set[str] = set()
        self.due: dict[str, None] = {}
        """They wait for the end of their instant, as kube-scheduler's retry comes a little late."""
        self._clock = clock

    def plan(self, key: str, since: int) -> None:
        self.planned.add(key)
        self._clock.set_timer(self, key, next_periodic_retry(since, self._clock.now))

    def cancel(self, key: str) -> None:
        self.planned.discard(key)
        self.due.pop(key, None)
        self._clock.cancel_timer(self, key)

    def cancel_all(self) -> None:
        for key in list(self.planned):
            self.cancel(key)

    def wake(self, key: str) -> None:
        self.due[key] = None

    def settle(self) -> bool:
        """The queue takes the pods that are due."""
        return False
