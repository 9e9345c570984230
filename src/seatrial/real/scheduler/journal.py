"""An external scheduler's answers, which cannot be asked for again."""

import zlib
from collections import defaultdict, deque
from typing import NamedTuple

import msgspec

from seatrial.kube.objects import Obj
from seatrial.kube.pods import node_of, unschedulable_message
from seatrial.real.scheduler.attempts import Attempt
from seatrial.sim.ports import Clock

_UNPACKED = 1000
"""The log adds to an attempt after its end, so the latest are kept as they are."""


class JournalEntry(NamedTuple):
    time: int
    nodes: tuple[str, ...]
    """All that the cluster had. Entries share this while no node comes or goes."""
    packed: bytes

    @property
    def attempt(self) -> Attempt:
        return msgspec.msgpack.decode(zlib.decompress(self.packed), type=Attempt)


class AttemptJournal:
    def __init__(self, clock: Clock) -> None:
        self.recorded_messages: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        self._clock = clock
        self._entries: defaultdict[int, list[JournalEntry]] = defaultdict(list)
        self._latest: deque[tuple[int, int, Attempt, tuple[str, ...]]] = deque()
        self._last_messages: dict[int, str | None] = {}

    def add(self, arrival: int, attempt: Attempt, nodes: tuple[str, ...]) -> None:
        self._latest.append((arrival, self._clock.now, attempt, nodes))
        if len(self._latest) > _UNPACKED:
            self._pack(*self._latest.popleft())

    def entries(self, arrival: int) -> list[JournalEntry]:
        """The pod's attempts whose outcome differs from that of the one before."""
        while self._latest:
            self._pack(*self._latest.popleft())
        return self._entries.get(arrival, [])

    def _pack(self, arrival: int, time: int, attempt: Attempt, nodes: tuple[str, ...]) -> None:
        if attempt.node or attempt.victims or self._last_messages.get(arrival) != attempt.message:
            self._last_messages[arrival] = attempt.message
            packed = zlib.compress(msgspec.msgpack.encode(attempt), 1)
            self._entries[arrival].append(JournalEntry(time, nodes, packed))

    def note_recorded(self, arrival: int, recorded: Obj) -> None:
        message = "" if node_of(recorded) else unschedulable_message(recorded)
        earlier = self.recorded_messages.get(arrival)
        if message != (earlier[-1][1] if earlier else ""):
            self.recorded_messages[arrival].append((self._clock.now, message))
