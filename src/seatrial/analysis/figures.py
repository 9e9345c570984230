"""The figures by which runs are compared, as `{dotted name: number}`. docs/reference/results.md has each."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seatrial.analysis import verdicts
from seatrial.analysis.node_states import NodeStates, StepSeries
from seatrial.base.errors import InputError, nearest
from seatrial.kube.node_health import is_evicted
from seatrial.kube.objects import EMPTY, Obj, annotations_of, controller_of
from seatrial.kube.pods import FINAL_PHASES, RUN_FOR, belongs_to_node, is_finished, is_preemption_victim, node_of
from seatrial.kube.resources import is_counted, requests_of
from seatrial.kube.times import SECOND, Moment
from seatrial.kube.workloads import is_recorded
from seatrial.results.allocation import Allocation, Floats, Ints, fractions
from seatrial.results.ledger import NEVER, Ledger, ResourceLog
from seatrial.results.wording import resources_in_use
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan

Figures = dict[str, float]
NAMES = (
    *(f"wait_seconds.{name}" for name in ("mean", "p50", "p95", "max")),
    *(f"pods.{name}" for name in ("total", "scheduled", "pending", "preempted", "moved", "displaced")),
    "pods.short",
    "pods.lost",
    *(f"nodes_{how}.{name}" for how in ("in_use", "occupied") for name in ("mean", "peak", "end")),
    "node_hours",
    *(f"zone_imbalance.{name}" for name in ("mean", "peak")),
    "nodes",
    "simulated_seconds",
)
"""Those of every run. Each resource adds `stranded.RESOURCE` and `allocation.RESOURCE.mean` and `.peak`."""
_OF_A_RESOURCE = re.compile(r"stranded\.(?!pods$)(.+)|allocation\.(.+)\.(?:mean|peak)")
USUAL_OF_RESOURCES = [
    name
    for resource in ("cpu", "memory")
    for name in (f"stranded.{resource}", f"allocation.{resource}.mean", f"allocation.{resource}.peak")
]
_SIZES_TRIED = 64


class Served(NamedTuple):
    """How much of the load a run had on nodes, by resource, of which `pods` is one."""

    work: dict[str, float]
    """What pods held, times the seconds for which they held it."""
    delayed: dict[str, float]
    """The work that pods without a run time missed through waits that ended."""
    at_end: dict[str, float]


class RunFigures(NamedTuple):
    """What is kept of every run of a comparison."""

    figures: Figures
    verdict: verdicts.Entries
    served: Served


@dataclass(frozen=True)
class Measurement:
    figures: Figures
    served: Served
    summary: dict[str, Any]
    allocation: dict[str, StepSeries]
    """The share requested of each resource that pods use."""
    nodes_in_use: StepSeries
    nodes_occupied: StepSeries
    came_bound: int
    """The pods that make those two differ."""

    @property
    def score(self) -> RunFigures:
        return RunFigures(self.figures, {key: self.summary[key] for key in verdicts.KEYS}, self.served)


def measure(engine: Engine, until: Moment | None, progress: Progress | None = None) -> Measurement:
    """Run an engine that has not begun."""
    meter = _Meter(engine)
    engine.advance(None if until is None else engine.resolve(until), progress)
    return meter.read()


def score_of(plan: Plan, until: Moment | None = None, progress: Progress | None = None) -> RunFigures:
    with closing(Engine(plan)) as engine:
        return measure(engine, until, progress).score


def check_name(name: str, known: Iterable[str] | None = None) -> None:
    """Refuse a name that no run has or, given `known`, that is not among those."""
    names = [*NAMES, *USUAL_OF_RESOURCES] if known is None else list(known)
    if name in names or (known is None and is_of_a_resource(name)):
        return
    within = [other for other in names if other.startswith(f"{name}.") or other.endswith(f".{name}")]
    similar = " or ".join(within) or nearest(name, names, cutoff=0.85)
    hint = f"did you mean {similar}?" if similar else f"the figures are {', '.join(names)}"
    raise InputError(f"there is no figure {name!r}; {hint}")


def is_of_a_resource(name: str) -> bool:
    match = _OF_A_RESOURCE.fullmatch(name)
    return match is not None and is_counted(match[1] or match[2])


def is_share(name: str) -> bool:
    """Whether the figure is a fraction of 1."""
    return name.startswith(("stranded.", "allocation.", "zone_imbalance."))


class _Meter:
    """Notes of each pod what the ledger does not keep, so it must be made before the run begins."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._seen = 0
        self._rows: dict[str, int] = {}
        self._of_nodes: list[int] = []
        self._came_bound: list[int] = []
        self._with_run_time = array("q")
        self._cut_short: dict[int, bool] = {}
        """The pods whose work the simulation threw away, and whether nothing makes another in their place."""
        self._sizes: Counter[tuple[tuple[str, int], ...]] = Counter()
        engine.cluster.store.watch("Pod", self._on_pod)

    def read(self) -> Measurement:
        engine = self._engine
        summary, ledger = engine.result().summary, engine.cluster.ledger()
        allocation = Allocation(ledger, engine.begin - engine.start, engine.clock.now - engine.start)
        states = NodeStates(ledger, allocation)
        in_use, occupied = states.holding_pods(self._of_nodes + self._came_bound), states.holding_pods(self._of_nodes)
        imbalance = states.zone_imbalance()
        figures = {
            **_flat("wait_seconds", summary["wait_seconds"]),
            **_flat("pods", summary["pods"]),
            "pods.short": summary["pods_short"],
            "pods.lost": sum(self._cut_short.values()),
            **_flat("nodes_in_use", {"mean": in_use.mean(), "peak": in_use.peak(), "end": in_use.last()}),
            **_flat("nodes_occupied", {"mean": occupied.mean(), "peak": occupied.peak(), "end": occupied.last()}),
            "node_hours": occupied.mean() * (allocation.end - allocation.begin) / (3600 * SECOND),
            **_flat("zone_imbalance", {"mean": imbalance.mean(), "peak": imbalance.peak()}),
            "nodes": summary["nodes"],
            "simulated_seconds": summary["simulated_seconds"],
        }
        for resource, share in summary["allocation"].items():
            if resource != "pods":
                figures[f"stranded.{resource}"] = states.stranded(resource, self._asking_for(resource)).mean()
            figures |= _flat(f"allocation.{resource}", share)
        shares = {}
        for resource in resources_in_use(summary):
            totals = allocation.totals(resource)
            shares[resource] = StepSeries(totals.time, fractions(totals.requested, totals.allocatable), allocation.end)
        load = served(ledger, allocation.end, [*self._of_nodes, *self._cut_short], self._with_run_time)
        return Measurement(figures, load, summary, shares, in_use, occupied, len(self._came_bound))

    def _asking_for(self, resource: str) -> list[tuple[dict[str, int], int]]:
        """Sizes of the pods that ask for the resource, with their weights: all, or some at even steps of rank."""
        ranked = sorted((dict(size).get(resource, 0), size) for size in self._sizes)
        sizes = [size for amount, size in ranked if amount]
        counts = [self._sizes[size] for size in sizes]
        if len(sizes) > _SIZES_TRIED:
            ranks = (np.arange(_SIZES_TRIED) + 0.5) * sum(counts) / _SIZES_TRIED
            return [(dict(sizes[index]), 1) for index in np.searchsorted(np.cumsum(counts), ranks).tolist()]
        return [(dict(size), count) for size, count in zip(sizes, counts, strict=True)]

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._on_gone(self._rows.pop(key), old or EMPTY)
        elif old is None:
            row = self._rows[key] = self._engine.cluster.arrivals.number(key)
            if row < self._seen:
                self._cut_short.pop(row, None)  # It was displaced, and goes on where it left off.
            else:
                self._on_new(row, new)

    def _on_new(self, row: int, pod: Obj) -> None:
        self._seen = row + 1
        if belongs_to_node(pod):
            self._of_nodes.append(row)
        elif not is_finished(pod):
            self._sizes[tuple(requests_of(pod).items())] += 1
            if RUN_FOR in annotations_of(pod):
                self._with_run_time.append(row)
            if node_of(pod):
                self._came_bound.append(row)

    def _on_gone(self, row: int, pod: Obj) -> None:
        """A service did serve until it was removed, but a simulated Job's pod starts again."""
        if (is_preemption_victim(pod) or is_evicted(pod)) and self._engine.cluster.is_simulated:
            owner = controller_of(pod)
            if owner is None or (owner["kind"] == "Job" and not is_recorded(pod)):
                self._cut_short[row] = owner is None


def _flat(prefix: str, values: dict[str, float]) -> Figures:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def served(ledger: Ledger, end: int, passed_over: Sequence[int], with_run_time: Sequence[int]) -> Served:
    """Both lists are of rows of the ledger."""
    log, columns = ledger.requested, ledger.pods
    rows, bundles = np.array(log.pod, np.int64), np.array(log.bundle, np.int64)
    signs = np.array(log.sign, np.int64) * ~np.isin(rows, passed_over)
    seconds = signs * (end - np.array(log.time, np.int64)) / SECOND

    finished = np.array(columns.finished, np.int64)
    lifetimes = (np.where(finished == NEVER, end, finished) - np.array(columns.created, np.int64)) / SECOND
    waits = lifetimes - np.bincount(rows, seconds, len(lifetimes))
    waits[np.array([outcome in FINAL_PHASES for outcome in columns.outcome], bool)] = 0
    waits[np.array([*passed_over, *with_run_time], np.int64)] = 0
    placed, firsts = np.unique(rows, return_index=True)
    return Served(
        _by_resource(log, bundles, seconds),
        _by_resource(log, bundles[firsts], waits[placed]),
        _by_resource(log, bundles, signs.astype(float)),
    )


def _by_resource(log: ResourceLog, bundles: Ints, weights: Floats) -> dict[str, float]:
    """Rounded, since sums of floats leave dust."""
    totals = Counter[str]()
    sums = np.bincount(bundles, weights, len(log.bundles)).round(3).tolist()
    for amounts, weight in zip(log.bundles, sums, strict=True):
        for resource, amount in amounts.items():
            totals[resource] += amount * weight
    return dict(totals)
