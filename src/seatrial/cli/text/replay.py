"""The summary of a replay, for reading in a terminal."""

from pathlib import Path
from typing import Any

from seatrial.base.warnings import counted
from seatrial.cli.options.setup import Setup, command_line
from seatrial.cli.terminal import VERDICT_COLOURS, Page, can_draw, plain, some
from seatrial.results import wording
from seatrial.results.units import percent, span

Summary = dict[str, Any]
_BAR = 24
_RESOURCES = 12
_WAITERS = 3
_WORKLOADS = 5
_CLUSTERS = 12
_OUTAGES = 6
_REASONS = 5
_EXAMPLES = 3
_COUNTS = {"preempted": "preempted", "displaced": "displaced and queued again", "moved": "not on their recorded node"}


def print_summary(summary: Summary, setup: Setup, out: str | None, until: str | None) -> None:
    page = Page()
    page.heading(wording.mode(summary["mode"]))
    page.text(f"{wording.extent(summary)}, simulated in {span(summary['wall_seconds'])}")
    page.note(wording.set_up(summary))
    _verdict(page, summary)
    _waits(page, summary)
    _allocation(page, summary)
    _clusters(page, summary.get("clusters", {}))
    _autoscaling(page, summary.get("autoscaling", []))
    if outages := [wording.outage(each) for each in summary.get("outages", ())]:
        page.heading("Outages")
        page.text(some(outages, _OUTAGES), "  ")
    page.line()
    if out is None:
        page.note("Add --out DIR for the tables and a report.")
    else:
        page.line(f"Wrote the tables and {Path(out) / 'report.html'}")
    if pod := _worth_asking_about(summary):
        page.line("To see why:", dim=True)
        page.line("  " + command_line("explain", setup, "--pod", *pod, *(("--at", until) if until else ())))
    page.print()


def _verdict(page: Page, summary: Summary) -> None:
    pods, colour = summary["pods"], VERDICT_COLOURS[summary["verdict"]]
    page.heading(f"Verdict: {summary['verdict']}", fg=colour)
    page.text(summary["headline"], fg=colour)
    groups = summary["short_reasons"][:_REASONS]
    for group in groups:
        page.text(wording.in_cluster(group, group["reason"]), f"{group['count']:>7,}  ")
        page.examples(group["examples"][:_EXAMPLES], group["objects"], " " * 9)
    if others := summary["pods_short"] - sum(group["count"] for group in groups):
        page.text("for other reasons", f"{others:>7,}  ")
    for text in summary["unknowns"][:_REASONS]:
        page.text(text, "      ?  ")
    _more(page, len(summary["unknowns"]) - _REASONS, "more unknown")
    counts = [f"{pods[key]:,} {words}" for key, words in _COUNTS.items() if pods[key]]
    if summary["mode"] == "as-recorded" and (victims := summary["preempted_in_recording"]):
        counts.append(f"{victims:,} preempted in production")
    page.text(", ".join([f"{pods['scheduled']:,} scheduled in this run", *counts]), "  ")


def _waits(page: Page, summary: Summary) -> None:
    if not summary["wait_seconds"]["max"]:
        if summary["pods"]["scheduled"] and not summary["pods"]["pending"]:
            page.text("No pod waited.", "  ")
        return
    page.heading("Waits")
    spread = ", ".join(f"{name} {span(length)}" for name, length in summary["wait_seconds"].items())
    page.text(spread + (" (pending pods included)" if summary["pods"]["pending"] else ""), "  ")
    for wait in summary["longest_waits"][:_WAITERS]:
        page.text(wording.in_cluster(wait, wait["pod"]), f"{span(wait['seconds']):>7}  ")
        page.note(wait["reason"] or "", " " * 9)


def _allocation(page: Page, summary: Summary) -> None:
    resources = wording.resources_in_use(summary)
    if not resources:
        return
    timed = summary["simulated_seconds"] > 0
    solid, shaded, empty = "█▒·" if can_draw("█▒·") else "#+."
    page.heading("Requested, of what the nodes can allocate")
    indent = max(len(plain(name)) for name in resources[:_RESOURCES])
    for name in resources[:_RESOURCES]:
        share = summary["allocation"][name]
        mean, peak = (round(min(share[key], 1) * _BAR) for key in ("mean", "peak"))
        bar = (solid * mean).ljust(peak, shaded).ljust(_BAR, empty)
        figures = f"mean {percent(share['mean']):>4}  peak " if timed else ""
        page.line(f"  {plain(name):<{indent}}  {bar}  {figures}{percent(share['peak']):>4}")
    _more(page, len(resources) - _RESOURCES, "more resource")


def _clusters(page: Page, clusters: dict[str, Summary]) -> None:
    if not clusters:
        return
    page.heading("Clusters")
    indent = max(map(len, clusters))
    for name, figures in list(clusters.items())[:_CLUSTERS]:
        pods, cpu = figures["pods"], figures["allocation"].get("cpu")
        facts = [f"{counted(pods['total'], 'pod')} on {counted(figures['nodes'], 'node')}"]
        facts += [f"{pods['pending']:,} pending"] if pods["pending"] else []
        facts += [f"peak cpu {percent(cpu['peak'])}"] if cpu else []
        page.text(", ".join(facts), f"  {name:<{indent}}  ")
    _more(page, len(clusters) - _CLUSTERS, "more cluster")


def _autoscaling(page: Page, workloads: list[Summary]) -> None:
    if not workloads:
        return
    page.heading("Autoscaling")
    for workload in sorted(workloads, key=wording.least_eventful)[:_WORKLOADS]:
        page.text(f"{workload['namespace']}/{workload['name']}: {wording.scaling(workload)}", "  ")
        page.text(wording.load_per_pod(workload), "    ")
        clusters = workload.get("clusters", {})
        if not clusters:
            page.text(wording.scaling_troubles(workload), "    ", fg="yellow")
        indent = max(map(len, clusters), default=0)
        for name, figures in list(clusters.items())[:_CLUSTERS]:
            page.note(wording.scaling(figures), f"    {name:<{indent}}  ")
            page.text(wording.scaling_troubles(figures), " " * (indent + 6), fg="yellow")
    _more(page, len(workloads) - _WORKLOADS, "more workload")


def _more(page: Page, count: int, unit: str) -> None:
    if count > 0:
        page.note(f"and {counted(count, unit)}; -o json has them all", "  ")


def _worth_asking_about(summary: Summary) -> list[str]:
    """A pod, and the option that names its cluster."""
    for entry in summary["pending_reasons"] + summary["longest_waits"]:
        pod = entry["pod"] if "pod" in entry else entry["examples"][0]
        return [pod, "--cluster", entry["cluster"]] if "cluster" in entry else [pod]
    return []
