"""The loop that moves a run from one instant to the next, and the order in which actors have their turns.

At each instant the input that is due is applied, and then timers and actors take turns until none has work left.
Times are nanoseconds since the Unix epoch.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from seatrial.sim.clock import VirtualClock
from seatrial.sim.ports import Actor

_A = TypeVar("_A")


class Actors:
    """The actors that have been started, in the order of their phases. A phase without an actor costs nothing."""

    def __init__(self, phases: Iterable[str]) -> None:
        self._by_phase: dict[str, list[Actor]] = {phase: [] for phase in phases}
        self._in_order: list[Actor] = []

    def __iter__(self) -> Iterator[Actor]:
        return iter(self._in_order)

    def start(self, phase: str, actor: Actor) -> None:
        self._by_phase[phase].append(actor)
        self._sort()

    def stop(self, phase: str, actor: Actor) -> None:
        self._by_phase[phase].remove(actor)
        self._sort()

    def discard(self) -> None:
        self._by_phase, self._in_order = {}, []

    def has(self, phase: str) -> bool:
        return bool(self._by_phase[phase])

    def find(self, kind: type[_A]) -> _A:
        return next(each for each in self._in_order if isinstance(each, kind))

    def act(self) -> bool:
        """Let the first actor that has work do it, so each runs only once those before it rest. False if all do."""
        for actor in self._in_order:  # noqa: SIM110 (a generator costs more than the calls)
            if actor.settle():
                return True
        return False

    def _sort(self) -> None:
        self._in_order = [actor for actors in self._by_phase.values() for actor in actors]


class Input(Protocol):
    def next_time(self) -> int | None:
        """When the next event is due, or None if none is left."""


class World(Protocol):
    """What the loop runs."""

    def open(self) -> None:
        """Apply the state that the input has at the present moment."""

    def apply_due(self) -> None:
        """Apply the events of the present moment, if there are any."""

    def act(self) -> bool:
        """Let an actor do its work. False if all are at rest."""


class Horizon(Protocol):
    """Decides where a run ends that was given no end and has used up its input."""

    reached: bool

    def stops(self, due: int) -> bool:
        """Whether the run ends rather than go on to this instant."""

    def withdraw(self) -> None:
        """The run has been given an end."""

    def note_end(self) -> None:
        """The run has ended because nothing more is due."""


Pace = Callable[[int | None, int | None], int | None]
"""Given what is due next and the run's end, it waits and gives the next instant, which may be earlier, or None."""


class Loop:
    def __init__(
        self, clock: VirtualClock, events: Input, world: World, horizon: Horizon, pace: Pace | None = None
    ) -> None:
        """Without a `pace`, the clock jumps to whatever is due next."""
        self.opened = False
        self._clock = clock
        self._events = events
        self._world = world
        self._horizon = horizon
        self._pace = pace

    def advance(self, until: int | None, after_instant: Callable[[], None] | None = None) -> None:
        """Run to that moment, or until nothing more is due."""
        while self.step(until):
            if after_instant:
                after_instant()
        if until is not None:
            self._clock.move_to(until)

    def step(self, until: int | None) -> bool:
        """Settle the next instant at which anything happens, up to `until`. False if there is none."""
        if not self.opened:
            self.opened = True
            self._world.open()
        else:
            due = self.next_due(until)
            if until is not None:
                self._horizon.withdraw()
            elif due and self._events.next_time() is None and self._horizon.stops(due):
                return False
            if self._pace:
                due = self._pace(due, until)
            if due is None:
                if until is None:
                    self._horizon.note_end()
                return False
            self._clock.move_to(due)
            self._world.apply_due()
        self.settle()
        return True

    def settle(self) -> None:
        """Let the actors do all that is due at the present moment."""
        clock, world = self._clock, self._world
        while clock.wake_due() | world.act():
            pass

    def next_due(self, until: int | None) -> int | None:
        """The next event or timer, up to `until`. A timer that only repeats does not keep an open-ended run going."""
        due, timer = self._events.next_time(), self._clock.next_time()
        if due is None:
            due = timer if until is not None or (self._clock.has_work and not self._horizon.reached) else None
        elif timer is not None and timer < due:
            due = timer
        return None if due is not None and until is not None and due > until else due
