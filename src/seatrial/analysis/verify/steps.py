"""A recording as verify sees it: bindings to be checked, and the changes around them."""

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
