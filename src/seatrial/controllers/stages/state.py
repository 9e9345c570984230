"""The state of a run's Stages: what all controllers share, and what each keeps for an object."""

from dataclasses import dataclass, field

from seatrial.controllers.annotation_checks import Reporter
from seatrial.controllers.stages.eval_context import Addresses
from seatrial.controllers.stages.stage import Stage
from seatrial.controllers.stages.writes import Fields
from seatrial.kube.objects import Obj
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore


@dataclass(slots=True)
class StageCounts:
    """How much an object has played. One that a Stage applies starts from its maker's."""

    repeats: int = 0
    instant: int = -1
    steps_at_once: int = 0
    looping: bool = False
    paced: int = 0
    """When its steps so far would end at the quickest usual pace."""
    generation: int = 0
    """How many `apply` steps lie between the object and one of the sources'."""


@dataclass(slots=True)
class StageContext:
    """What the controllers of all kinds share."""

    cluster: ClusterStore
    clock: Clock
    arrivals: Arrivals
    reporter: Reporter
    seed: int
    started: int
    addresses: Addresses
    inherited_counts: dict[tuple[str, str], StageCounts] = field(default_factory=dict)
    applied: dict[tuple[str, str, str], Fields] = field(default_factory=dict)
    """What server-side apply owns, by kind, key and subresource."""
    descendants: int = 0


@dataclass(slots=True)
class PendingStage:
    stage: Stage
    seen: Obj
    """Templates read the object as it was when it matched."""
    due: int
    idle_period: int = 0
    """If set, this is a heartbeat that changes only timestamps, and no timer is set for it."""
    step: int = 0
    retries: int = 0


@dataclass(slots=True)
class ObjectStageState:
    number: int
    counts: StageCounts
    written: bool = True
    between: tuple[Obj, ...] = ()
    """The versions between the writes of the Stage that has just been played."""
    turns: int = 0
    pending: PendingStage | None = None
    failed_at: int | None = None
    """When something other than a Stage made this node fail, until the next Stage is played."""
    played: tuple[str, ...] = ()
    states: tuple[bytes, ...] = ()
    """The last few in which a Stage was the only choice and had been played before."""
