"""What the search needs to know of any symptom."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Self

from seatrial.kube.kinds import KINDS, apply_rank
from seatrial.kube.objects import Obj
from seatrial.real.scheduler.attempts import Attempt
from seatrial.record.anonymize.names import Names
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan

State = list[Obj]


@dataclass(kw_only=True)
class SymptomResult:
    """What one run showed."""

    missing: str = ""
    """What happened instead, if the symptom was not there."""
    time: int | None = None
    pod: str | None = None
    key: str | None = None
    """The pod's in the cluster, where an earlier pod may still have its name."""
    node: str | None = None
    suspect: str | None = None
    """The only pod that was waiting, where the symptom itself names none."""
    arrival: int | None = None
    reasons: list[str] = field(default_factory=list)
    state: State | None = None
    """The simulated cluster just before the symptom."""
    likely_nodes: Sequence[Collection[str]] = ()
    """Sets of nodes that may be enough to show it, the smallest first."""
    earlier: int | None = None
    """A moment at which a run that stops there may show it."""
    may_be_outdated: bool = False
    """The reasons are those of an attempt, and the cluster may have changed since."""
    warnings: list[str] = field(default_factory=list)

    def is_repeated_by(self, other: "SymptomResult") -> bool:
        """Whether the other run shows this symptom for the same reason."""
        return not other.missing

    def loosened(self) -> Self:
        """Without what a plugin that reads the clock or draws at random would not repeat."""
        return self

    def gist(self) -> object:
        """The reason, in a form that does not depend on any object's name."""
        return None


class Symptom(ABC):
    name: str
    is_about_placement = False

    @abstractmethod
    def look(self, plan: Plan, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        """Run once. Given the `kinds` that the sources hold, the result has the cluster's state too."""

    def answered(self, model: Engine, attempt: Attempt) -> SymptomResult:
        """What a real scheduler's first attempt at the pod shows. `model` holds the same cluster in memory."""
        return SymptomResult(missing="it takes a whole run to show this")

    def renamed(self, names: Names, seen: SymptomResult) -> Self:
        return self


class Simulated(Symptom):
    def look(self, plan: Plan, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        with closing(Engine(plan)) as engine:
            result = self._look(engine, until, kinds)
            result.warnings = engine.warnings.texts()
            return result

    @abstractmethod
    def _look(self, engine: Engine, until: int | None, kinds: Collection[str] | None) -> SymptomResult: ...


def state_of(engine: Engine, kinds: Collection[str] | None) -> State | None:
    if kinds is None:
        return None
    in_order = sorted(sorted({*KINDS, *kinds}), key=apply_rank)
    return [obj for kind in in_order for obj in engine.cluster.store.all(kind).values()]
