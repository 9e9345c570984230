"""Runs both sides over the seeds, and gives the result as `compare -o json` prints it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any

from seatrial.analysis import verdicts
from seatrial.analysis.compare import wording
from seatrial.analysis.compare.first_divergence import Pod, first_difference, view_of
from seatrial.analysis.compare.gates import AnyGate, Gate
from seatrial.analysis.compare.runs import FirstRun, first_run, further_runs
from seatrial.analysis.compare.significance import FEWEST_SEEDS, SLIGHT, are_apart, deficits, exceeds_noise
from seatrial.analysis.decisions import Entry
from seatrial.analysis.explain.one_cluster import ClusterExplainer
from seatrial.analysis.figures import Measurement, RunFigures, check_name
from seatrial.base.errors import InputError
from seatrial.base.version import __version__
from seatrial.base.warnings import Warnings, note_in
from seatrial.kube.times import Moment, format_time_exact, parse_time
from seatrial.results.units import seconds
from seatrial.run.engine import Engine, Progress
from seatrial.run.plan import Plan
from seatrial.scheduler.config.types import idle_warnings

_OF_THE_LOAD = ("pods.short", "pods.lost")
_LOWER_IS_BETTER = (
    *("wait_seconds.", "pods.pending", "pods.preempted", "pods.displaced", *_OF_THE_LOAD),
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
    measurements: tuple[Measurement, Measurement]
    """Of the first seed."""


def compare(
    sides: tuple[Side, Side],
    seeds: Sequence[int],
    *,
    until: Moment | None = None,
    gates: Sequence[AnyGate] = (),
    progress: Progress | None = None,
) -> Comparison:
    """The sources are read once for each run, so none may be a pipe."""

    def progress_of(run: int) -> Progress | None:
        return progress and (lambda fraction, time: progress((run + fraction) / (2 * len(seeds)), time))

    _check_early(sides[1].plan)
    a, b = (first_run(replace(side.plan, seed=seeds[0]), until, progress_of(run)) for run, side in enumerate(sides))
    names = list(dict.fromkeys([*a.measured.figures, *b.measured.figures]))
    for gate in gates:
        if isinstance(gate, Gate):
            check_name(gate.figure, names)
    plans = [replace(side.plan, seed=seed) for seed in seeds[1:] for side in sides]
    runs = [a.measured.score, b.measured.score]
    runs += further_runs(plans, until, (a.seconds + b.seconds) / 2, lambda run: progress_of(run + 2))
    figures = {name: _figure(name, runs) for name in names}
    about_a = _about(sides[0], a.measured, runs[::2], runs[1::2], open_ended=until is None)
    about_b = _about(sides[1], b.measured, runs[1::2], runs[::2], open_ended=until is None)
    no_gain = _discount(figures, about_a, "worse") + _discount(figures, about_b, "better")
    summary: dict[str, Any] = {
        "sources": [name for name in a.measured.summary["sources"] if name in b.measured.summary["sources"]],
        "a": about_a,
        "b": about_b,
        "seeds": list(seeds),
        "repack": sides[1].plan.repack,
        "different": any(row["verdict"] not in ("same", "noise", "unclear") for row in figures.values()),
        **{verdict: [name for name in names if figures[name]["verdict"] == verdict] for verdict in ("better", "worse")},
        "no_gain": no_gain,
        "figures": figures,
        "first_difference": _divergence(a, b),
    }
    checked = [gate.check(summary) for gate in gates]
    summary |= {
        "fail_if": checked,
        "failed": any(gate["failed"] for gate in checked),
        "warnings": _warnings(sides, a, b) + _if_idle(figures, repacked=sides[1].plan.repack),
    }
    heading = {"seatrial": __version__, "verdict": wording.verdict(summary)}
    return Comparison(heading | summary, (a.measured, b.measured))


def _check_early(plan: Plan) -> None:
    """A mistake in B's configuration or binary should not wait for A's run."""
    backend = plan.backend
    if backend and backend.scheduler_binary:
        from seatrial.real.scheduler.launch import find_binary

        find_binary(backend.scheduler_binary)
    plan.load_config(plan.scheduler_config, Warnings())


def _about(
    side: Side, measured: Measurement, own: list[RunFigures], other: list[RunFigures], *, open_ended: bool
) -> dict[str, Any]:
    facts = {name: measured.summary[name] for name in ("mode", "scheduler", "scheduler_config", "nodes")}
    return {
        "name": side.name,
        **facts,
        "came_bound": measured.came_bound,
        **verdicts.worst([run.verdict for run in own]),
        "verdicts": [run.verdict["verdict"] for run in own],
        "less_load": [each._asdict() for each in deficits(own, other, open_ended=open_ended)],
    }


def _discount(figures: dict[str, Any], side: dict[str, Any], in_its_favour: str) -> list[str]:
    """Take back the verdicts that favour a side which runs less of the load, and give their figures."""
    favoured = (name for name, row in figures.items() if row["verdict"] == in_its_favour)
    names = [name for name in favoured if side["less_load"] and name not in _OF_THE_LOAD]
    for name in names:
        figures[name]["verdict"] = "lower" if in_its_favour == "better" else "higher"
    return names


def _figure(name: str, runs: list[RunFigures]) -> dict[str, Any]:
    """A resource that one side's nodes lack counts as 0 there."""
    first, second = ([run.figures.get(name, 0) for run in runs[side::2]] for side in (0, 1))
    a, b = _spread(first), _spread(second)
    if sorted(first) == sorted(second):
        verdict = "same"
    elif not exceeds_noise(first, second):
        verdict = "unclear" if are_apart(first, second) or len(first) < FEWEST_SEEDS else "noise"
    elif name.startswith(_LOWER_IS_BETTER) and not _is_slight(name, a["mean"], b["mean"]):
        verdict = "better" if b["mean"] < a["mean"] else "worse"
    else:
        verdict = "lower" if b["mean"] < a["mean"] else "higher"
    ratio = b["mean"] / a["mean"] if a["mean"] else None
    return {"a": a, "b": b, "difference": round(b["mean"] - a["mean"], 12), "ratio": ratio, "verdict": verdict}


def _is_slight(name: str, a: float, b: float) -> bool:
    """One more pending pod is never slight."""
    return not name.startswith("pods.") and abs(a - b) < SLIGHT * max(a, b)


def _spread(values: list[float]) -> dict[str, Any]:
    low, high = min(values), max(values)
    mean, deviation = (low, 0) if low == high else (fmean(values), stdev(values))
    return {"mean": mean, "min": low, "max": high, "stdev": deviation, "values": values}


def _divergence(a: FirstRun, b: FirstRun) -> dict[str, Any] | None:
    found = first_difference(a.decisions, b.decisions, timed=a.is_simulated)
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
        "time": seconds(time - parse_time(a.measured.summary["start"])),
        "seed": a.plan.seed,
        "tie": len(nodes) == 2 and all(each["best"] for view in views for each in view["nodes"].values()),
        "a": views[0],
        "b": views[1],
    }


def _explained(run: FirstRun, pod: Pod, time: int) -> Entry | None:
    engine = run.ended or Engine(run.plan)
    at = format_time_exact(min(time, engine.clock.now) if run.ended else time)
    try:
        entries = ClusterExplainer(engine, engine.cluster).explain_pod(pod[0], at)
    except InputError:  # The run has been made once already, so this only says that the pod is not there.
        return None
    return entries[pod[1]] if pod[1] < len(entries) else None


def _warnings(sides: tuple[Side, Side], a: FirstRun, b: FirstRun) -> list[str]:
    """A plugin that runs on one side only may be the very thing that is compared."""
    first, second = [*sides[0].notes, *a.warnings], [*sides[1].notes, *b.warnings]
    return [
        *idle_warnings(*(run.config for run in (a, b) if run.is_simulated)),
        *(text for text in first if text in second),
        *(_of_side("A", text) for text in first if text not in second),
        *(_of_side("B", text) for text in second if text not in first),
    ]


def _if_idle(figures: dict[str, Any], *, repacked: bool) -> list[str]:
    if any(figures["pods.scheduled"][side]["max"] for side in "ab"):
        return []
    return [
        "neither side placed a pod, so this says nothing about scheduling. The sources need nodes, and pods that are "
        "not yet bound" + ("" if repacked else "; for a dump, give --repack")
    ]


def _of_side(side: str, warning: str) -> str:
    """A note names its file."""
    return warning if note_in(warning) else f"{side}: {warning}"
