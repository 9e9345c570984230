"""The symptoms that are about where one pod goes."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from seatrial.analysis.decisions import describe
from seatrial.analysis.shrink.causes import Cause, Refusals, as_logged, nodes_of_affinity_peers, refusals_of
from seatrial.analysis.shrink.symptom import Simulated, State, SymptomResult, Watch, state_of
from seatrial.base.warnings import counted
from seatrial.real.scheduler.attempts import Attempt
from seatrial.record.anonymize.names import Names
from seatrial.run.engine import Engine
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.scheduler.plugins.registry import IN_TREE

Way = Literal["chosen", "preempted", "nominated"]
_RUNNERS_UP = 8


@dataclass(kw_only=True)
class PendingReason(SymptomResult):
    refusals: Refusals = field(default_factory=Refusals)

    def is_repeated_by(self, other: SymptomResult) -> bool:
        return isinstance(other, PendingReason) and self.refusals.are_repeated_by(other.refusals)

    def gist(self) -> object:
        return self.refusals.gist()


@dataclass(frozen=True)
class PendingSymptom(Simulated):
    """`--pending`: the pod has no node when the run ends, or when it is deleted."""

    pod: str
    arrival: int | None = None
    name = "pending"
    is_about_placement = True

    def renamed(self, names: Names, seen: SymptomResult) -> Self:
        return replace(self, pod=names.pod_key(self.pod), arrival=seen.arrival)

    def answered(self, model: Engine, attempt: Attempt) -> SymptomResult:
        if not attempt.message or attempt.nominated or attempt.victims:
            return SymptomResult(missing=f"{attempt.key} is not left pending")
        return PendingReason(refusals=_refusals(model, model.cluster.scheduler.pods[attempt.key], attempt.message))

    def _look(self, engine: Engine, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        watch = Watch(engine, self.pod, self.arrival)
        engine.advance(until)
        watch.require_pod(until)
        present = filter(None, map(engine.cluster.scheduler.pods.get, watch.arrivals))
        pod = next((each for each in present if each.row == NOWHERE and not each.signature.terminating), None)
        if pod is None:
            return _absent(watch)
        logged = engine.cluster.external.journal.entries(pod.arrival) if engine.cluster.external else []
        refusals = _refusals(engine, pod, logged[-1].attempt.message if logged else None)
        nodes = refusals.example_nodes(watch.pods_on_nodes())
        node_count = len(engine.cluster.store.all("Node"))
        if refusals.has_affinity_peers:
            nodes.add(nodes_of_affinity_peers(pod, engine.cluster.store)[0])
        return PendingReason(
            time=engine.clock.now,
            pod=watch.pod,
            key=pod.key,
            arrival=pod.arrival,
            reasons=refusals.described(),
            state=state_of(engine, kinds),
            likely_nodes=[nodes],
            may_be_outdated=engine.cluster.external is not None
            and (bool(refusals.overall) or len(refusals.by_node) < node_count),
            refusals=refusals,
        )


def _absent(watch: Watch) -> SymptomResult:
    missing = f"{watch.pod} is not left pending: {watch.fate()}"
    if watch.bindings and watch.bindings[-1][0] > watch.created:
        since = watch.moment(watch.created)
        missing += f". It had waited since {since}; to shrink that wait, give --until a moment in it"
    left = watch.left_unplaced
    return SymptomResult(missing=missing, earlier=left - 1 if left is not None and left > watch.created else None)


def _refusals(engine: Engine, pod: PodInfo, logged: str | None) -> Refusals:
    scheduler = engine.cluster.scheduler
    answer = describe(scheduler.ask(pod, everywhere=True), scheduler.cache.nodes)
    refusals = refusals_of(answer["filters"], pod, engine.cluster.store)
    if logged:
        return as_logged(logged, refusals, answer["filters"])
    if answer["filters"] and not answer["feasible"]:
        return refusals
    # It was never tried, or it fits and waits all the same, as for a permit.
    message = answer["message"] or scheduler.waiting_messages().get(pod.key) or "some node would take it"
    return Refusals(overall=[Cause("", message)])


@dataclass(kw_only=True)
class NodeChoiceReason(SymptomResult):
    way: Way = "chosen"
    best: frozenset[str] = frozenset()
    beaten: dict[str, str] = field(default_factory=dict)
    """The rivals with a lower score, the closest first, each with the plugin at which it lost most."""
    scores: dict[str, dict[str, int]] = field(default_factory=dict)
    """By node and plugin."""
    keeps_scores: bool = True
    refusals: Refusals = field(default_factory=Refusals)

    @property
    def decider(self) -> str | None:
        return next(iter(self.beaten.values()), None)

    def is_repeated_by(self, other: SymptomResult) -> bool:
        """A tie counts only if it was one before, and then whichever way the draw falls."""
        if not (isinstance(other, NodeChoiceReason) and other.way == self.way and self.node in other.best <= self.best):
            return False
        if self.beaten:
            return any(
                plugin == self.decider == self.beaten.get(rival) and self._scores_hold(other, rival)
                for rival, plugin in other.beaten.items()
            )
        return len(other.best) > 1 if len(self.best) > 1 else self.refusals.are_repeated_by(other.refusals)

    @property
    def pins_scores(self) -> bool:
        """A user's plugin may be wrong about these nodes, and right to prefer the same one once they are emptier."""
        return self.keeps_scores and self.decider is not None and self.decider not in IN_TREE

    def points(self, plugin: str | None, rival: str) -> list[int]:
        return [self.scores[node].get(plugin or "", 0) for node in (self.node or "", rival)]

    def _scores_hold(self, other: "NodeChoiceReason", rival: str) -> bool:
        return not self.pins_scores or self.points(self.decider, rival) == other.points(self.decider, rival)

    def loosened(self) -> Self:
        return replace(self, keeps_scores=False) if self.pins_scores else self

    def gist(self) -> object:
        return self.way, len(self.best), sorted(self.beaten.values()), self.refusals.gist()


@dataclass(frozen=True)
class OnNode(Simulated):
    """`--on-node`: the scheduler places the pod on that node."""

    pod: str
    node: str
    arrival: int | None = None
    name = "on-node"
    is_about_placement = True

    def renamed(self, names: Names, seen: SymptomResult) -> Self:
        return replace(self, pod=names.pod_key(self.pod), node=names.node(self.node), arrival=seen.arrival)

    def answered(self, model: Engine, attempt: Attempt) -> SymptomResult:
        attempt = replace(attempt, node=attempt.node or attempt.chosen)
        if not attempt.node:
            return SymptomResult(missing=f"{attempt.key} gets no node")
        return _logged(attempt, self.node, model.cluster.store.all("Node"))

    def _look(self, engine: Engine, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        watch = _Choices(engine, self, kinds)
        with engine.working():
            while not any(node == self.node for _, node in watch.bindings) and engine.loop.step(until):
                pass
        watch.require_pod(until)
        choice = watch.outcome()
        if not any(node == self.node for _, node in watch.bindings):
            choice.missing = f"{watch.pod} is not placed on {self.node}: {watch.fate()}"
            if engine.cluster.store.get("Node", self.node) is None:
                choice.missing += f". There is no node {self.node} when the run ends"
            elif isinstance(choice, NodeChoiceReason):
                another = "run" if engine.cluster.external else "--seed"
                choice.missing += f". The two nodes were tied, so another {another} may differ"
        elif not isinstance(choice, NodeChoiceReason):
            choice.missing = f"{watch.pod} follows its recorded binding, since no profile has its schedulerName"
        return choice


class _Choices(Watch):
    def __init__(self, engine: Engine, symptom: OnNode, kinds: Collection[str] | None) -> None:
        super().__init__(engine, symptom.pod, symptom.arrival)
        self._node = symptom.node
        self._kinds = kinds
        self._choice: NodeChoiceReason | None = None
        self._placed: str | None = None
        """The first pod to get the node. Another of its name may be tried in the same instant."""
        self._bound: tuple[int, str, State | None] | None = None
        """An external scheduler's latest binding: its time, the pod's key, and the state then."""
        engine.cluster.scheduler.subscribe(self._on_attempt)

    def outcome(self) -> SymptomResult:
        choice = self._as_logged(*self._bound) if self._bound else self._choice
        # Only a tie may fall otherwise. A pod that is chosen a node and never gets one shows nothing.
        if choice is None or self._node not in choice.best or not self.bindings:
            return SymptomResult()
        choice.pod, choice.reasons = self.pod, _described(choice, self._node)
        choice.likely_nodes = [{self._node, *rivals} for rivals in self._likely_rivals(choice)]
        return choice

    def _likely_rivals(self, choice: NodeChoiceReason) -> list[Collection[str]]:
        if choice.beaten:
            alike = [rival for rival, plugin in choice.beaten.items() if plugin == choice.decider]
            return [alike[:1], list(choice.beaten)[:_RUNNERS_UP], choice.beaten]
        tied = sorted(choice.best - {self._node})
        return [tied[:1] or choice.refusals.example_nodes(self.pods_on_nodes())]

    def _on_attempt(self, pod: PodInfo, decision: ScheduleResult, trigger: str) -> None:
        if pod.key not in self.arrivals or not (len(decision.feasible) or decision.post_filter.victims):
            return
        if self._placed not in (None, pod.key):
            return
        nodes = self.engine.cluster.scheduler.cache.nodes
        answer = describe(decision, nodes)
        way: Way = "preempted" if decision.post_filter.victims else "chosen"
        if way == "chosen" and pod.nominated_row != NOWHERE and answer["feasible"] == [nodes.names[pod.nominated_row]]:
            if self._choice and self._choice.way == "preempted" and self._choice.best == set(answer["best"]):
                return
            way = "nominated"
        best = frozenset(answer["best"] or [answer["nominated"]])
        others = {node: refusal for node, refusal in answer["filters"].items() if node != self._node}
        self._choice = NodeChoiceReason(
            time=self.engine.clock.now,
            key=pod.key,
            node=self._node,
            arrival=pod.arrival,
            state=state_of(self.engine, self._kinds) if self._node in best else None,
            way=way,
            best=best,
            beaten=_beaten(answer["scores"], self._node),
            scores=answer["scores"],
            refusals=refusals_of(others, pod, self.engine.cluster.store),
        )

    def _on_binding(self, key: str, node: str) -> None:
        super()._on_binding(key, node)
        if self._placed:
            return
        self._placed = key if node == self._node else None
        if self.engine.cluster.external:
            self._bound = self.engine.clock.now, key, state_of(self.engine, self._kinds)

    def _as_logged(self, time: int, key: str, state: State | None) -> NodeChoiceReason | None:
        assert self.engine.cluster.external is not None
        entries = self.engine.cluster.external.journal.entries(self.arrivals[key])
        if not entries:
            return None
        attempt = entries[-1].attempt
        preempted = any(entry.attempt.nominated == attempt.node for entry in entries if entry.attempt.nominated)
        choice = _logged(attempt, self._node, entries[-1].nodes)
        way: Way = "preempted" if preempted else "chosen"
        return replace(choice, time=time, key=key, arrival=self.arrivals[key], state=state, way=way)


def _logged(attempt: Attempt, node: str, nodes: Collection[str]) -> NodeChoiceReason:
    top = max(attempt.totals.values(), default=0)
    others = () if attempt.totals else (other for other in nodes if other != node)
    return NodeChoiceReason(
        node=node,
        best=frozenset([other for other, total in attempt.totals.items() if total == top] or [attempt.node or ""]),
        beaten=_beaten(attempt.scores, node),
        scores=attempt.scores,
        refusals=Refusals({other: [Cause("", "not scored; the log gives no reason")] for other in others}),
    )


def _beaten(scores: dict[str, dict[str, int]], node: str) -> dict[str, str]:
    own, totals = scores.get(node, {}), {rival: sum(points.values()) for rival, points in scores.items()}
    lower = [rival for rival in totals if own and totals[rival] < totals[node]]
    lower.sort(key=lambda rival: -totals[rival])
    return {rival: max((own[plugin] - scores[rival].get(plugin, 0), plugin) for plugin in own)[1] for rival in lower}


def _described(choice: NodeChoiceReason, node: str) -> list[str]:
    told = {"chosen": [], "preempted": [f"it preempts pods on {node}"], "nominated": [f"it is nominated for {node}"]}
    reasons = told[choice.way]
    if len(choice.best) > 1:
        reasons.append(f"{node} ties with {counted(len(choice.best) - 1, 'other node')}, and a random draw decides")
    if choice.beaten:
        rival = next(iter(choice.beaten))
        own, theirs = choice.points(choice.decider, rival)
        points = f", which gives them {own} and {theirs}" if choice.pins_scores else ""
        reasons.append(f"{node} scores higher than {rival}, mostly through {choice.decider}{points}")
    elif len(choice.best) == 1:
        reasons += choice.refusals.described()
    return reasons or [f"{node} is the only node"]
