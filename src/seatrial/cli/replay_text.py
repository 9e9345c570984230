"""The summary of a replay, for reading in a terminal."""

from pathlib import Path
from typing import Any

from seatrial.cli.options import Setup, command_line
from seatrial.cli.terminal import Page, can_draw, plain
from seatrial.notices import counted
from seatrial.results import wording
from seatrial.results.units import percent, span

Summary = dict[str, Any]
_BAR = 24
_RESOURCES = 12
_WAITERS = 3
_COUNTS = {"preempted": "preempted", "displaced": "displaced and queued again", "moved": "not on their recorded node"}


def print_summary(summary: Summary, setup: Setup, out: str | None, until: str | None) -> None:
    page = Page()
    page.heading(wording.mode(summary["mode"]))
    page.text(f"{wording.extent(summary)}, simulated in {span(summary['wall_seconds'])}")
    page.text(wording.set_up(summary), dim=True)
    _fit(page, summary)
    _waits(page, summary)
    _allocation(page, summary)
    page.line()
    if out is None:
        page.text("Add --out DIR for the tables and a report.", dim=True)
    else:
        page.line(f"Wrote the tables and {Path(out) / 'report.html'}")
    if pod := _worth_asking_about(summary):
        page.line("To see why:", dim=True)
        page.line("  " + command_line("explain", setup, "--pod", pod, *(("--at", until) if until else ())))
    page.print()


def _fit(page: Page, summary: Summary) -> None:
    pods = summary["pods"]
    page.heading(wording.verdict(summary), fg="green" if wording.everything_fit(summary) else "red")
    _reasons(page, summary["pending_reasons"], pods["pending"], "")
    _reasons(page, summary["displaced_reasons"], summary["displaced_without_node"], "displaced: ")
    counts = [f"{pods[key]:,} {words}" for key, words in _COUNTS.items() if pods[key]]
    page.text(", ".join([f"{pods['scheduled']:,} scheduled in this run", *counts]), "  ")


def _reasons(page: Page, groups: list[dict[str, Any]], total: int, lead: str) -> None:
    for group in groups:
        page.text(lead + group["reason"], f"{group['count']:>7,}  ")
        page.examples(group["examples"], group["count"], " " * 9)
    if others := total - sum(group["count"] for group in groups):
        page.text(lead + "for other reasons", f"{others:>7,}  ")


def _waits(page: Page, summary: Summary) -> None:
    if not summary["wait_seconds"]["max"]:
        if summary["pods"]["scheduled"] and wording.everything_fit(summary):
            page.text("No pod waited.", "  ")
        return
    page.heading("Waits")
    spread = ", ".join(f"{name} {span(length)}" for name, length in summary["wait_seconds"].items())
    page.text(spread + (" (pending pods included)" if summary["pods"]["pending"] else ""), "  ")
    for wait in summary["longest_waits"][:_WAITERS]:
        page.text(wait["pod"], f"{span(wait['seconds']):>7}  ")
        page.text(wait["reason"] or "", " " * 9, dim=True)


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
    if len(resources) > _RESOURCES:
        page.text(f"and {counted(len(resources) - _RESOURCES, 'more resource')}; -o json has them all", "  ", dim=True)


def _worth_asking_about(summary: Summary) -> str | None:
    pending = (group["examples"][0] for group in summary["pending_reasons"] + summary["displaced_reasons"])
    return next(pending, None) or next((wait["pod"] for wait in summary["longest_waits"]), None)
