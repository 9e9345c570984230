"""A run that follows a live cluster in wall time, and the differences between their placements."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient
from seatrial.client.connection import Connection
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import node_of, unschedulable_message
from seatrial.kube.times import SECOND
from seatrial.record.live import LiveTimeline
from seatrial.results.result import Result
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore

_UNCHECKED, _TIE, _LOWER, _FIRST_REFUSAL = range(4)
PATIENCE = 15 * SECOND
"""How long a pod may have a node on one side only before that counts. A scheduler's longest usual backoff is 10 s."""
VERDICTS = ("same", "tie", "lower_score", "filtered", "unchecked", "pending_here", "pending_in_source")


class NodeRanking:
    """What a decision thought of each node, kept small until the source's choice is known."""

    def __init__(self, decision: ScheduleResult, node_names: Sequence[str], size: int) -> None:
        """`node_names` is by row, and must not change afterwards."""
        assert decision.filtering is not None
        refusals = decision.filtering.rejections
        self._node_names = node_names
        self._refusals = [f"{refusal.plugin}: {refusal.reason.text}" for refusal in refusals]
        self._codes = np.zeros(size, np.min_scalar_type(_FIRST_REFUSAL + len(refusals)))
        for position in reversed(range(len(refusals))):
            self._codes[refusals[position].nodes] = _FIRST_REFUSAL + position
        self._codes[decision.feasible] = _LOWER
        self._codes[decision.best] = _TIE

    def of(self, node: str) -> tuple[str, str]:
        """Why that node was not chosen, as a word and as a sentence."""
        code = self._codes.item(self._node_names.index(node)) if node in self._node_names else None
        if code is None:
            return "unchecked", "the source's node was not there when the pod was placed here"
        if code == _UNCHECKED:
            return "unchecked", "the search here ended before it came to the source's node"
        if code == _TIE:
            return "tie", "both nodes have the top score here"
        if code == _LOWER:
            return "lower_score", "the source's node scores lower here"
        return "filtered", f"the source's node is refused here by {self._refusals[code - _FIRST_REFUSAL]}"


class Difference(NamedTuple):
    time: int
    pod: str
    node: str | None
    source_node: str | None
    verdict: str
    detail: str


@dataclass(slots=True)
class _UnmatchedPod:
    """A pod that is not yet placed on both sides."""

    pod: str
    node: str = ""
    source_node: str = ""
    refusal: str = ""
    source_refusal: str = ""
    ranking: NodeRanking | None = None
    verdict: str = ""


class PlacementComparison:
    """Compares each pod's first placement here with its placement in the source, as the two become known."""

    def __init__(self, cluster: ClusterStore, clock: Clock, arrivals: Arrivals, scheduler: BuiltinScheduler) -> None:
        self.counts = dict.fromkeys(VERDICTS, 0)
        """Pods by their latest verdict."""
        self._clock = clock
        self._arrivals = arrivals
        self._scheduler = scheduler
        self._node_names: list[str] = []
        self._cases: dict[int, _UnmatchedPod] = {}
        self._one_sided_since: dict[int, int] = {}
        self._numbers: dict[str, int] = {}
        self._gone: set[int] = set()
        self._seen = 0
        self._differences: list[Difference] = []
        cluster.watch("Pod", self._on_pod)

    def on_source_pod(self, arrival: int, pod: Obj) -> None:
        if arrival >= self._seen:
            self._seen = arrival + 1
            if not node_of(pod):
                self._cases[arrival] = _UnmatchedPod(key_of(pod))
        if (case := self._cases.get(arrival)) and not case.source_node:
            case.source_node, case.source_refusal = node_of(pod), unschedulable_message(pod)
            self._review(arrival, case)

    def on_decision(self, pod: PodInfo, decision: ScheduleResult, _: str) -> None:
        case = self._cases.get(pod.arrival)
        if case is None or case.node:
            return
        case.refusal = decision.message
        nodes = self._scheduler.cache.nodes
        if (decision.row != NOWHERE or decision.waits) and not decision.resumed:
            if nodes.names != self._node_names:
                self._node_names = list(nodes.names)
            case.ranking = NodeRanking(decision, self._node_names, nodes.size)
        if decision.row != NOWHERE:
            case.node = nodes.names[decision.row]
        self._review(pod.arrival, case)

    def take(self, *, final: bool = False) -> list[Difference]:
        """The differences that have become known. If `final`, no pod is waited for any longer."""
        for arrival, since in list(self._one_sided_since.items()):
            if not final and since + PATIENCE > self._clock.now:
                break
            self._settle_one_sided(arrival)
        for arrival in sorted(self._gone):
            if arrival in self._one_sided_since:
                self._settle_one_sided(arrival)
            self._cases.pop(arrival, None)
        self._gone.clear()
        differences, self._differences = self._differences, []
        return differences

    def _review(self, arrival: int, case: _UnmatchedPod) -> None:
        if case.node and case.ranking and case.source_node:
            del self._cases[arrival]
            self._one_sided_since.pop(arrival, None)
            verdict, detail = ("same", "") if case.node == case.source_node else case.ranking.of(case.source_node)
            self._set_verdict(case, verdict, detail)
        elif not case.verdict and ((case.node and case.source_refusal) or (case.source_node and case.refusal)):
            self._one_sided_since.setdefault(arrival, self._clock.now)

    def _settle_one_sided(self, arrival: int) -> None:
        del self._one_sided_since[arrival]
        case = self._cases[arrival]
        if case.node:
            self._set_verdict(case, "pending_in_source", case.source_refusal)
        else:
            self._set_verdict(case, "pending_here", case.refusal)

    def _set_verdict(self, case: _UnmatchedPod, verdict: str, detail: str) -> None:
        if case.verdict:
            self.counts[case.verdict] -= 1
        case.verdict = verdict
        self.counts[verdict] += 1
        if verdict != "same":
            nodes = case.node or None, case.source_node or None
            self._differences.append(Difference(self._clock.now, case.pod, *nodes, verdict, detail))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._gone.add(self._numbers.pop(key))
        elif old is None:
            self._numbers[key] = self._arrivals.number(key)
            self._gone.discard(self._numbers[key])  # A displaced pod comes back with its number.


class Follower:
    """A copy of a live cluster in which our scheduler places the new pods. The source is only read.

    The copy changes only inside `step`, so that between two steps `cluster` can be looked at from the same thread.
    """

    def __init__(
        self, connection: Connection, plan: Plan, *, namespaces: Sequence[str] = (), selector: str | None = None
    ) -> None:
        """The plan has no sources: the cluster takes their place."""
        self._began = time.perf_counter()
        warnings = Warnings()
        config = plan.load_config(plan.scheduler_config, warnings)  # A mistake is found before the cluster is read.
        self._client = ApiClient(connection, read_only=True)
        try:
            self._source = LiveTimeline(self._client, warnings, namespaces=namespaces, selector=selector)
            engine = Engine(plan, open_timeline=lambda *_: self._source, configs={"": config}, warnings=warnings)
            self._engine = engine
            self.cluster = cluster = engine.cluster
            self._comparison = PlacementComparison(cluster.store, engine.clock, cluster.arrivals, cluster.scheduler)
            cluster.pods.subscribe(self._comparison.on_source_pod)
            cluster.scheduler.subscribe(self._comparison.on_decision)
            engine.loop.step(None)
        except BaseException:
            self._client.close()
            raise

    def close(self) -> None:
        self._source.close()
        self._client.close()

    @property
    def warnings(self) -> list[str]:
        return self._engine.warnings.texts()

    @property
    def verdicts(self) -> dict[str, int]:
        """How many of the pods that were compared have each verdict."""
        return dict(self._comparison.counts)

    def step(self, timeout: float, *, final: bool = False) -> list[Difference]:
        """Wait up to `timeout` seconds for news, catch up with the present, and give the differences found.

        A `final` step also gives those that might yet have resolved themselves.
        """
        self._source.receive(timeout)
        self._engine.loop.advance(self._source.now)
        return self._comparison.take(final=final)

    def result(self) -> Result:
        """The tables and figures so far."""
        return self._engine.result(wall_seconds=time.perf_counter() - self._began)
