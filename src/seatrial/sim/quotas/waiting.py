"""Those that a quota has refused, kept so that freed quota finds the longest waiter that fits without trying each."""

from collections.abc import Callable, Iterator
from operator import le

from seatrial.kube.resources import Amounts
from seatrial.sim.ports import Actor

Waiter = tuple[Actor, str]
_Sizes = tuple[int, ...]
_Resources = tuple[str, ...]


class _WaitQueue:
    """What each ticket needs. Every level holds the least of each resource for each pair in the level below."""

    def __init__(self) -> None:
        self._levels: list[dict[int, _Sizes]] = [{}]

    def put(self, ticket: int, needs: _Sizes | None) -> None:
        while ticket >> (len(self._levels) - 1):
            self._levels.append(dict(self._levels[-1]))
        for level in self._levels:
            if level.get(ticket) == needs:
                return
            if needs is None:
                del level[ticket]
            else:
                level[ticket] = needs
            if other := level.get(ticket ^ 1):
                needs = tuple(map(min, needs, other)) if needs else other
            ticket >>= 1

    def needs(self, ticket: int) -> _Sizes:
        return self._levels[0].get(ticket, ())

    def first_within(self, free: _Sizes) -> int | None:
        ahead = [(len(self._levels) - 1, 0)]
        while ahead:
            height, at = ahead.pop()
            if (least := self._levels[height].get(at)) and all(map(le, least, free)):
                if not height:
                    return at
                ahead += (height - 1, 2 * at + 1), (height - 1, 2 * at)
        return None


class QuotaWaiters:
    """Waiters share a line if they need the same resources, and the same one most. That keeps a search short."""

    def __init__(self, hard: Amounts) -> None:
        self._hard = hard
        self._issued = 0
        self._places: dict[Waiter, tuple[int, _WaitQueue]] = {}
        self._waiters: dict[int, Waiter] = {}
        self._lines: dict[_Resources, _WaitQueue] = {}

    def __bool__(self) -> bool:
        return bool(self._places)

    def __iter__(self) -> Iterator[tuple[Waiter, Amounts]]:
        """Each with its needs, the longest waiter first."""
        resources = {line: name[1:] for name, line in self._lines.items()}
        for waiter, (ticket, line) in self._places.items():
            yield waiter, dict(zip(resources[line], line.needs(ticket), strict=True))

    def add(self, waiter: Waiter, needs: Amounts) -> None:
        """One that waits already keeps its turn. With no needs, it waits for `take_all`."""
        resources = tuple(sorted(needs))
        largest = max(resources, key=lambda each: needs[each] / (self._hard[each] or 1), default="")
        line = self._lines.get((largest, *resources)) or self._lines.setdefault((largest, *resources), _WaitQueue())
        ticket, former = self._places.get(waiter, (self._issued, line))
        self._issued += ticket == self._issued
        if former is not line:
            former.put(ticket, None)
        self._places[waiter], self._waiters[ticket] = (ticket, line), waiter
        line.put(ticket, tuple(needs[each] for each in resources) or None)

    def take(self, free: Callable[[str], int]) -> Waiter | None:
        """Remove the longest waiter for which there is room."""
        firsts = (line.first_within(tuple(map(free, name[1:]))) for name, line in self._lines.items())
        ticket = min((each for each in firsts if each is not None), default=None)
        if ticket is None:
            return None
        waiter = self._waiters.pop(ticket)
        self._places.pop(waiter)[1].put(ticket, None)
        return waiter

    def take_all(self) -> list[Waiter]:
        waiters = list(self._places)
        self._places, self._waiters, self._lines = {}, {}, {}
        return waiters
