"""Virtual time, which jumps from one instant to the next."""

from collections.abc import Iterable
from heapq import heappop, heappush

from seatrial.sim.ports import Actor


class VirtualClock:
    def __init__(self, now: int) -> None:
        self.now = now
        self._heap: list[tuple[int, int, Actor, str]] = []
        self._sequence = self._repeats = 0
        # The sequence number of each timer in force. Heap entries with another number were replaced or cancelled.
        self._current: dict[tuple[Actor, str], int] = {}
        self._periodic: set[tuple[Actor, str]] = set()

    def move_to(self, time: int) -> None:
        """No timer runs out by this alone; `wake_due` sees to that."""
        self.now = time

    def set_timer(self, actor: Actor, key: str, time: int, *, periodic: bool = False) -> None:
        self._sequence += 1
        self._current[actor, key] = self._sequence
        if periodic:
            self._repeats += 1
            self._periodic.add((actor, key))
        else:
            self._periodic.discard((actor, key))
        heappush(self._heap, (max(time, self.now), self._sequence, actor, key))

    def cancel_timer(self, actor: Actor, key: str) -> None:
        if self._current.pop((actor, key), None):
            self._periodic.discard((actor, key))

    def discard(self) -> None:
        """Let go of every actor."""
        self._heap, self._current, self._periodic = [], {}, set()

    def timers(self) -> list[tuple[Actor, str]]:
        """In the order in which those of one instant run out, which is that in which they were set."""
        return sorted(self._current, key=self._current.__getitem__)

    def put_last(self, timers: Iterable[tuple[Actor, str]]) -> None:
        """As if these had just been set, in this order."""
        times = {sequence: time for time, sequence, _, _ in self._heap}
        for timer in timers:
            self.set_timer(*timer, times[self._current[timer]], periodic=timer in self._periodic)

    @property
    def has_work(self) -> bool:
        """Whether any timer that extends a run is set."""
        return len(self._current) > len(self._periodic)

    @property
    def steps(self) -> int:
        """A measure of the work so far: the timers that were set. One that only repeats counts for a tenth."""
        return self._sequence - self._repeats + self._repeats // 10

    def next_time(self) -> int | None:
        while self._heap:
            time, sequence, actor, key = self._heap[0]
            if self._current.get((actor, key)) == sequence:
                return time
            heappop(self._heap)
        return None

    def wake_due(self) -> bool:
        """Wake every actor whose timer has run out. True if there was one."""
        woke = False
        while self._heap and self._heap[0][0] <= self.now:
            _, sequence, actor, key = heappop(self._heap)
            if self._current.get((actor, key)) == sequence:
                self.cancel_timer(actor, key)
                actor.wake(key)
                woke = True
        return woke
