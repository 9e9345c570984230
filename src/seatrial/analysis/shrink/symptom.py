"""What the search needs to know of any symptom."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Self

from seatrial.analysis.explain.one_cluster import not_found
from seatrial.base.errors import InputError
from seatrial.kube.kinds import KINDS, apply_rank
from seatrial.kube.objects import Obj, annotations_of
from seatrial.kube.pods import SOURCE_NAME, is_waiting, node_of
from seatrial.kube.times import format_duration, format_time_exact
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


class Watch:
    """Follows the pods of one name through a run."""

    def __init__(self, engine: Engine, pod: str, arrival: int | None) -> None:
        """An `arrival` number takes the place of the name."""
        self.engine = engine
        self.pod = pod
        self.arrivals: dict[str, int] = {}
        """By the keys that such pods have had in the cluster."""
        self.bindings: list[tuple[int, str]] = []
        self.came_bound = ""
        self.created = 0
        self.left_unplaced: int | None = None
        self._arrival = arrival
        engine.cluster.store.watch("Pod", self._on_pod)

    def require_pod(self, until: int | None) -> None:
        if not self.arrivals:
            pods = self.engine.cluster.observer.ledger.pods
            text = not_found(self.pod, pods, None if until is None else format_time_exact(until))
            raise InputError(text.replace("--at", "--until"))

    def moment(self, time: int) -> str:
        return format_duration(time - self.engine.start)

    def fate(self) -> str:
        if self.bindings:
            time, node = self.bindings[-1]
            return f"it was placed on {node} at {self.moment(time)}"
        if self.came_bound:
            return f"it was already on {self.came_bound} when first seen, so no scheduler placed it"
        if self.left_unplaced == self.created:
            return f"it ended or was deleted in the instant it came, {self.moment(self.created)}, so it never waited"
        if self.left_unplaced is not None:
            return f"it ended or was deleted at {self.moment(self.left_unplaced)}, with no node"
        waiting = self.engine.cluster.scheduler.waiting_messages()
        message = next(filter(None, map(waiting.get, self.arrivals)), "")
        return f"it stays pending: {message}" if message else "it stays pending"

    def pods_on_nodes(self) -> Counter[str]:
        return Counter(map(node_of, self.engine.cluster.store.all("Pod").values()))

    def _on_binding(self, key: str, node: str) -> None:
        self.bindings.append((self.engine.clock.now, node))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None and new is not None and self._is_meant(key, new):
            self.arrivals[key] = self.engine.cluster.arrivals.number(key)
            self.came_bound, self.created = node_of(new), self.engine.clock.now
        elif key not in self.arrivals:
            return
        if (old is None or is_waiting(old)) and not (new and (is_waiting(new) or node_of(new))):
            self.left_unplaced = self.engine.clock.now
        elif old and new and node_of(new) and not node_of(old):
            self._on_binding(key, node_of(new))

    def _is_meant(self, key: str, pod: Obj) -> bool:
        if self._arrival is None:
            name = annotations_of(pod).get(SOURCE_NAME)
            return self.pod in (key, name and f"{pod['metadata']['namespace']}/{name}")
        if self.engine.cluster.arrivals.number(key) == self._arrival:
            self.pod = key
        return key == self.pod
