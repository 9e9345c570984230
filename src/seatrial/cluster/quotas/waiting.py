"""Those that a quota has refused, kept so that freed quota finds the longest waiter that fits without trying each."""

from collections import defaultdict
from collections.abc import Callable

from seatrial.cluster.ports import Actor
from seatrial.kube.resources import Amounts

Waiter = tuple[Actor, str]
_NOBODY = float("inf")


class _Line:
    """What each ticket needs of one resource. Every level holds the smaller of each pair in the level below."""

    def __init__(self) -> None:
        self._levels: list[dict[int, float]] = [{}]

    def put(self, ticket: int, need: float) -> None:
        while ticket >> (len(self._levels) - 1):
            self._levels.append(dict(self._levels[-1]))
        for level in self._levels:
            if need == _NOBODY:
                level.pop(ticket, None)
            else:
                level[ticket] = need
            need = min(need, level.get(ticket ^ 1, _NOBODY))
            ticket >>= 1

    def first_within(self, room: int) -> int | None:
        if self._levels[-1].get(0, _NOBODY) > room:
            return None
        ticket = 0
        for level in self._levels[-2::-1]:
            ticket = 2 * ticket + (level.get(2 * ticket, _NOBODY) > room)
        return ticket


class Waiting:
    """Each waiter stands in the line of one resource that it lacked."""

    def __init__(self) -> None:
        self._issued = 0
        self._tickets: dict[Waiter, int] = {}
        self._places: dict[int, tuple[Waiter, str, Amounts]] = {}
        self._lines: defaultdict[str, _Line] = defaultdict(_Line)

    def __bool__(self) -> bool:
        return bool(self._tickets)

    def add(self, waiter: Waiter, lacking: str, needs: Amounts) -> None:
        """One that waits already keeps its place. One that lacks nothing waits for `take_all`."""
        ticket = self._tickets.setdefault(waiter, self._issued)
        if ticket == self._issued:
            self._issued += 1
        elif self._places[ticket][1:] == (lacking, needs):
            return
        else:
            self._lines[self._places[ticket][1]].put(ticket, _NOBODY)
        self._places[ticket] = waiter, lacking, needs
        if lacking:
            self._lines[lacking].put(ticket, needs[lacking])

    def take(self, room: Callable[[str], int]) -> Waiter | None:
        """Remove the longest waiter for which there is room."""
        while True:
            firsts = (line.first_within(room(resource)) for resource, line in self._lines.items() if resource)
            ticket = min((each for each in firsts if each is not None), default=None)
            if ticket is None:
                return None
            waiter, lacked, needs = self._places[ticket]
            lacking = next((resource for resource, need in needs.items() if need > room(resource)), None)
            if lacking is None:
                self._lines[lacked].put(ticket, _NOBODY)
                del self._places[ticket], self._tickets[waiter]
                return waiter
            self.add(waiter, lacking, needs)

    def take_all(self) -> list[Waiter]:
        waiters = list(self._tickets)
        for each in (self._tickets, self._places, self._lines):
            each.clear()
        return waiters
