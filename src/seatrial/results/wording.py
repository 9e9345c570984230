"""Sentences about a summary that the terminal and the report share."""

from typing import Any

from seatrial.base.warnings import counted
from seatrial.results.units import span
from seatrial.scheduler.config.loader import UNNAMED


def mode(name: str) -> str:
    return "As recorded: what happened" if name == "as-recorded" else "Replay: what would happen"


def configuration(facts: dict[str, Any]) -> str:
    name = facts["scheduler_config"]
    if name is None:
        return "default scheduler configuration" + ("" if facts.get("scheduler_config_given") else " assumed")
    return name if name == UNNAMED else f"scheduler configuration {name}"


def set_up(summary: dict[str, Any]) -> str:
    """The scheduler that ran, and how it was configured. An external one ignores the seed."""
    config = configuration(summary)
    if summary["scheduler"] == "built-in":
        return f"{config}, seed {summary['seed']}"
    return f"{summary['scheduler']} on a real control plane, {config}"


def extent(summary: dict[str, Any]) -> str:
    length, begin = summary["simulated_seconds"], summary["from_seconds"]
    return (
        f"{counted(summary['pods']['total'], 'pod')} on {counted(summary['nodes'], 'node')} "
        + (f"in {counted(len(summary['clusters']), 'cluster')} " if "clusters" in summary else "")
        + (f"over {span(length)}" if length else "at one instant")
        + (f", from {span(begin)}" if begin else "")
    )


def resources_in_use(summary: dict[str, Any]) -> list[str]:
    return [name for name, share in summary["allocation"].items() if share["peak"] or name in ("cpu", "memory")]


def in_cluster(entry: dict[str, Any], text: str) -> str:
    """The text, after the name of the entry's cluster if it has one."""
    return f"{entry['cluster']}: {text}" if "cluster" in entry else text


def outage(entry: dict[str, Any]) -> str:
    what, _, member = entry["of"].partition("/")
    state = {"member": f"{member} unreachable", "cluster": f"{member} down", "metrics": f"{member} metrics down"}
    until = " on" if entry["to"] is None else f" to {span(entry['to'])}"
    return f"{state.get(what, f'{what} down').strip()} from {span(entry['from'])}{until}"


def scaling(figures: dict[str, Any]) -> str:
    """How a workload's size moved, in all clusters or in one."""
    size = figures["replicas"]
    if not figures["rescales"] and size["min"] == size["max"]:
        return f"stayed at {counted(size['max'], 'replica')}"
    return (
        f"{size['min']:,} to {counted(size['max'], 'replica')}, mean {size['mean']:,.1f}, {size['last']:,} at the end; "
        + counted(figures["rescales"], "rescale")
    )


def scaling_troubles(figures: dict[str, Any]) -> str:
    troubles = {
        "seconds_at_maximum": "held back by maxReplicas",
        "seconds_short": "short of ready pods",
        "seconds_failing": "autoscaler failing",
    }
    return ", ".join(f"{words} for {span(figures[key])}" for key, words in troubles.items() if figures[key])


def least_eventful(workload: dict[str, Any]) -> tuple[bool, int]:
    """A sort key: workloads in trouble come first, then those that scaled most."""
    return not scaling_troubles(workload), -workload["rescales"]


def load_per_pod(workload: dict[str, Any]) -> str:
    return "; ".join(
        f"{metric} per ready pod: mean {quantity(metric, load['mean'])}, p95 {quantity(metric, load['p95'])}"
        for metric, load in workload["load_per_pod"].items()
    )


def quantity(metric: str, value: float) -> str:
    if metric == "cpu":
        return f"{value * 1000:.0f}m"
    if metric == "memory":
        return f"{value / 2**20:,.0f}Mi"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
