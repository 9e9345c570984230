"""A recording as verify sees it: bindings to be checked, the changes around them, and their order in the queue."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from seatrial.kube.objects import Obj
from seatrial.kube.times import SECOND

LAG = SECOND // 2
"""How far apart a scheduler and the recorder may learn of one change. Bindings closer than this are one burst."""
STALL = 3 * SECOND
"""How long a busy API server may hold up a binding while later ones pass it."""
LONGEST_BACKLOG = 60 * SECOND
"""How long a binding may wait behind others, for the scheduler's request rate, after it was decided."""

Slot = tuple[str, str | int]
"""A kind and a key, or WAITING or BOUND and a pod's arrival number."""
WAITING, BOUND = "waiting pod", "bound pod"


class Grade(IntEnum):
    BEST = 0
    LOWER = 1
    INFEASIBLE = 2


class GradedBinding(NamedTuple):
    grade: Grade
    allowance: str
    """What had to be assumed for this grade, if anything."""
    was_a_choice: bool
    """Whether some node that fitted was not among the best, so that the scores were put to the test."""
    finding: dict[str, Any] | None = None


@dataclass(slots=True, eq=False)
class RecordedChange:
    time: int
    slot: Slot
    old: Obj | None
    new: Obj | None
    matters: bool
    """Whether a scheduler that had not seen it might decide otherwise."""


@dataclass(slots=True, eq=False)
class Binding:
    time: int
    number: int
    pod: Obj
    """Its last version without a node."""
    ready: int
    """The decision came after this: the pod's arrival, or the last refusal of it."""
    retried: bool
    bound: Obj | None = None
    """None while a binding that waits for volumes has not landed, and for good if it never does."""
    node: str = ""
    landed: int = 0
    where: str = ""
    line: int = 0
    earliest: int = 0
    """The oldest state that the scheduler may have decided on."""
    verdict: GradedBinding | None = None
    """Set for as long as the pod is on its node in the probe cluster."""

    @property
    def priority(self) -> int:
        return int(self.pod["spec"].get("priority", 0))

    def may_precede(self, other: "Binding") -> bool:
        """Whether it can have been decided before one that landed sooner, given how a scheduler's queue works."""
        late = self.time - other.time
        if self.ready > other.time or late > STALL:
            return False
        if self.priority > other.priority or (self.ready, self.number) < (other.ready, other.number):
            return late <= LAG or not self.retried
        return late <= LAG and (self.retried or other.retried or self.ready == other.ready or not late)


Step = RecordedChange | Binding


def blocks(steps: list[Step]) -> Iterator[tuple[list[Step], list[Step]]]:
    """The steps as recorded and as queued, cut wherever the two orders have had the same steps so far.

    A scheduler decides on one pod at a time, in its queue's order, but binds them in parallel.
    """
    places = _as_queued(steps)
    start = furthest = 0
    for position, place in enumerate(places):
        furthest = max(furthest, place)
        if furthest == position:
            landed = steps[start : position + 1]
            yield landed, landed if start == position else [steps[each] for each in places[start : position + 1]]
            start = position + 1


def _as_queued(steps: list[Step]) -> list[int]:
    """Which step belongs in each place. A pod was decided before any that was queued behind it had landed."""
    moved: dict[int, tuple[int, int]] = {}
    for burst in _bursts(steps):
        latest = len(steps)
        queued = sorted(burst, key=lambda each: (each[1].ready, each[1].number), reverse=True)
        for from_last, (position, _) in enumerate(queued):
            latest = min(latest, position)
            if latest < position:
                moved[position] = latest, -from_last
    places = range(len(steps))
    return sorted(places, key=lambda position: moved.get(position, (position, 0))) if moved else list(places)


def _bursts(steps: list[Step]) -> list[list[tuple[int, Binding]]]:
    """The bindings whose order in the queue is known, with their positions: of one priority, and close in time."""
    bursts: list[list[tuple[int, Binding]]] = []
    open_bursts: dict[tuple[int, bool], list[tuple[int, Binding]]] = {}
    changed_at = -1
    for position, step in enumerate(steps):
        if not isinstance(step, Binding):
            changed_at = position if step.matters and step.slot[0] not in (BOUND, WAITING) else changed_at
        elif step.bound is not None:
            burst = open_bursts.get((step.priority, step.retried))
            longest_pause = LAG if step.retried or (burst and changed_at > burst[-1][0]) else STALL
            if not burst or step.time - burst[-1][1].time > longest_pause:
                burst = open_bursts[step.priority, step.retried] = []
                bursts.append(burst)
            burst.append((position, step))
    return bursts
