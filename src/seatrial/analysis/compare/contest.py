"""Runs both sides over the seeds, and gives the result as `compare -o json` prints it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any

from seatrial import __version__
from seatrial.analysis.compare import wording
from seatrial.analysis.compare.gates import Gate
from seatrial.analysis.compare.noise import FEWEST_SEEDS, exceeds_noise
from seatrial.analysis.compare.parting import Pod, first_difference, view_of
from seatrial.analysis.compare.runs import FirstRun, first_run, further_runs
from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.one_cluster import explain_pod
from seatrial.analysis.figures import Figures, Reading, check_name
from seatrial.engine import Engine, Progress
from seatrial.errors import InputError
from seatrial.kube.times import Moment, format_time_exact, parse_time
from seatrial.notices import Notices
from seatrial.plan import Plan
from seatrial.results.units import seconds
from seatrial.scheduler.config import idle_warnings
from seatrial.trace.readings import NOTE

_SLIGHT = 0.005
_LOWER_IS_BETTER = (
    *("wait_seconds.", "pods.pending", "pods.preempted", "pods.displaced"),
    *("nodes_in_use.", "nodes_occupied.", "node_hours", "stranded.", "zone_imbalance."),
)


@dataclass(frozen=True)
class Side:
    name: str
    plan: Plan
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    summary: dict[str, Any]
    readings: tuple[Reading, Reading]
    """Of the first seed."""


def compare(
    sides: tuple[Side, Side],
    seeds: Sequence[int],
    *,
    until: Moment | None = None,
    gates: Sequence[Gate] = (),
    progress: Progress | None = None,
) -> Comparison:
    """The sources are read once for each run, so none may be a pipe."""

    def progress_of(run: int) -> Progress | None:
        return progress and (lambda fraction, time: progress((run + fraction) / (2 * len(seeds)), time))

    _check_early(sides[1].plan)
    a, b = (first_run(replace(side.plan, seed=seeds[0]), until, progress_of(run)) for run, side in enumerate(sides))
    names = list(dict.fromkeys([*a.reading.figures, *b.reading.figures]))
    for gate in gates:
        check_name(gate.figure, names)
    plans = [replace(side.plan, seed=seed) for seed in seeds[1:] for side in sides]
    runs = [a.reading.figures, b.reading.figures]
    runs += further_runs(plans, until, (a.seconds + b.seconds) / 2, lambda run: progress_of(run + 2))
    figures = {name: _figure(name, runs) for name in names}
    checked = [gate.check(figures) for gate in gates]
    summary = {
        "seatrial": __version__,
        "sources": [name for name in a.reading.summary["sources"] if name in b.reading.summary["sources"]],
        "a": _about(sides[0], a.reading),
        "b": _about(sides[1], b.reading),
        "seeds": list(seeds),
        "different": any(row["verdict"] not in ("same", "noise", "unclear") for row in figures.values()),
        **{verdict: [name for name in names if figures[name]["verdict"] == verdict] for verdict in ("better", "worse")},
        "figures": figures,
        "first_difference": _parting(a, b),
        "fail_if": checked,
        "failed": any(gate["failed"] for gate in checked),
        "warnings": _warnings(sides, a, b) + _if_idle(figures),
    }
    return Comparison({"seatrial": __version__, "verdict": wording.verdict(summary)} | summary, (a.reading, b.reading))


def _check_early(plan: Plan) -> None:
    """A mistake in B's configuration or binary should not wait for A's run."""
    backend = plan.backend
    if backend and backend.scheduler_binary:
        from seatrial.scheduler.external.launch import find_binary

        find_binary(backend.scheduler_binary)
    plan.load_config(plan.scheduler_config, Notices())


def _about(side: Side, reading: Reading) -> dict[str, Any]:
    facts = {name: reading.summary[name] for name in ("mode", "scheduler", "scheduler_config", "nodes")}
    return {"name": side.name, **facts, "came_bound": reading.came_bound}


def _figure(name: str, runs: list[Figures]) -> dict[str, Any]:
    """A resource that one side's nodes lack counts as 0 there."""
    first, second = ([run.get(name, 0) for run in runs[side::2]] for side in (0, 1))
    a, b = _spread(first), _spread(second)
    if sorted(first) == sorted(second):
        verdict = "same"
    elif not exceeds_noise(first, second):
        apart = a["max"] < b["min"] or b["max"] < a["min"]
        verdict = "unclear" if apart or len(first) < FEWEST_SEEDS else "noise"
    elif name.startswith(_LOWER_IS_BETTER) and not _is_slight(name, a["mean"], b["mean"]):
        verdict = "better" if b["mean"] < a["mean"] else "worse"
    else:
        verdict = "lower" if b["mean"] < a["mean"] else "higher"
    ratio = b["mean"] / a["mean"] if a["mean"] else None
    return {"a": a, "b": b, "difference": round(b["mean"] - a["mean"], 12), "ratio": ratio, "verdict": verdict}


def _is_slight(name: str, a: float, b: float) -> bool:
    """One more pending pod is never slight."""
    return not name.startswith("pods.") and abs(a - b) < _SLIGHT * max(a, b)


def _spread(values: list[float]) -> dict[str, Any]:
    low, high = min(values), max(values)
    mean, deviation = (low, 0) if low == high else (fmean(values), stdev(values))
    return {"mean": mean, "min": low, "max": high, "stdev": deviation, "values": values}


def _parting(a: FirstRun, b: FirstRun) -> dict[str, Any] | None:
    found = first_difference(a.decisions, b.decisions, timed=not a.plan.as_recorded)
    if found is None:
        return None
    pod, time, choices = found
    nodes = list(dict.fromkeys(choice.node for choice in choices if choice))
    views = [
        view_of(_explained(run, pod, choice.time if choice else time), choice, nodes)
        for run, choice in zip((a, b), choices, strict=True)
    ]
    return {
        "pod": pod[0],
        "time": seconds(time - parse_time(a.reading.summary["start"])),
        "seed": a.plan.seed,
        "tie": len(nodes) == 2 and all(each["best"] for view in views for each in view["nodes"].values()),
        "a": views[0],
        "b": views[1],
    }


def _explained(run: FirstRun, pod: Pod, time: int) -> Entry | None:
    engine = run.ended or Engine(run.plan)
    try:
        entries = explain_pod(engine, pod[0], format_time_exact(min(time, engine.clock.now) if run.ended else time))
    except InputError:  # The run has been made once already, so this only says that the pod is not there.
        return None
    return entries[pod[1]] if pod[1] < len(entries) else None


def _warnings(sides: tuple[Side, Side], a: FirstRun, b: FirstRun) -> list[str]:
    """A plugin that runs on one side only may be the very thing that is compared."""
    first, second = (
        [*side.notes, *(text for text in run.reading.summary["warnings"] if text not in idle)]
        for side, run, idle in zip(sides, (a, b), (idle_warnings(a.config), idle_warnings(b.config)), strict=True)
    )
    return [
        *idle_warnings(*(run.config for run in (a, b) if not run.plan.as_recorded)),
        *(text for text in first if text in second),
        *(_of_side("A", text) for text in first if text not in second),
        *(_of_side("B", text) for text in second if text not in first),
    ]


def _if_idle(figures: dict[str, Any]) -> list[str]:
    if any(figures["pods.scheduled"][side]["max"] for side in "ab"):
        return []
    return [
        "neither side placed a pod, so this says nothing about scheduling. The sources need nodes, and pods that are "
        "not yet bound; for a dump, give --repack"
    ]


def _of_side(side: str, warning: str) -> str:
    """A note names its file."""
    return warning if warning.startswith(NOTE) else f"{side}: {warning}"
