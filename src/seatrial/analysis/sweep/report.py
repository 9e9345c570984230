"""Which set-ups of a sweep fit, in sentences, and the page that assets/sweep.html makes of them."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from seatrial.analysis import verdicts
from seatrial.analysis.compare.wording import number
from seatrial.analysis.figures import is_share
from seatrial.analysis.sweep import table
from seatrial.analysis.sweep.grid import spelt
from seatrial.analysis.sweep.table import Cell, Summary
from seatrial.base.warnings import counted
from seatrial.results.report.markup import offline_page, without_notes
from seatrial.results.short_names import short_forms

_USUAL = (
    *("wait_seconds.mean", "wait_seconds.p95", "pods.short", "pods.preempted"),
    *("nodes_in_use.mean", "zone_imbalance.mean", "allocation.cpu.mean", "stranded.cpu"),
)
_CAUSES = 3
_MOST_LINES = 12


def headline(summary: Summary) -> str:
    sizes = [f"{axis} ({len(values):,})" for axis, values in summary["axes"].items() if len(values) > 1]
    failed = f"; {summary['failed']:,} failed" if summary["failed"] else ""
    return counted(summary["total"], "run") + (f" over {', '.join(sizes)}" if sizes else "") + failed


def report_page(summary: Summary, chosen: tuple[str, ...]) -> str:
    figures = list(chosen) or [name for name in _USUAL if name in table.figure_names(summary)]
    cells, axes = table.cells_of(summary), table.varied_axes(summary)
    data = {
        "axes": [_axis(name, summary["axes"][name]) for name in axes],
        "figures": [{"name": name, "share": is_share(name), "time": "seconds" in name} for name in figures],
        "cells": [
            {"place": list(cell.place.values()), "values": [cell.values(name) for name in figures]} for cell in cells
        ],
    }
    fit = sum(cell.verdict == "fits" for cell in cells)
    return offline_page(
        Path(__file__).parent / "assets" / "sweep.html",
        ["sweep.css", "sweep.js"],
        summary,
        kind="sweep",
        mode="Sweep",
        data=data,
        tone="bad" if summary["failed"] or not fit else "good" if fit == len(cells) else "mixed",
        headline=headline(summary),
        tally=tally(cells),
        fixed=table.fixed_values(summary),
        failures=table.failures(summary),
        miss=closest_miss(cells),
        fewest=fewest_nodes(cells),
        axes=axes,
        figures=figures,
        cells=cells,
        warnings=without_notes(summary["warnings"]),
    )


def _axis(name: str, values: list[Any]) -> dict[str, Any]:
    """Values that are numbers of one kind are drawn to scale."""
    numbers = None
    if all(type(value) in (int, float) for value in values):
        numbers = values
    elif name == "nodes" and len({value.endswith("x") for value in values}) == 1:
        numbers = [float(value.removesuffix("x")) for value in values]
    texts = list(map(spelt, values))
    labels = [[text] for text in texts] if numbers else short_forms(texts)
    return {"name": name, "values": texts, "labels": labels, "numbers": numbers}


def tally(cells: list[Cell]) -> str:
    """Empty if every run failed."""
    counts = Counter(cell.verdict for cell in cells if cell.verdict)
    if not counts:
        return ""
    if len(cells) == 1:
        return f"Verdict: {cells[0].verdict}."
    parts = [f"{counts[name]:,} {name}" for name in reversed(verdicts.VERDICTS) if counts[name]]
    return f"Verdicts of {counted(len(cells), 'set-up')}: {', '.join(parts)}."


def closest_miss(cells: list[Cell]) -> list[str]:
    """Of the set-ups that do not fit, the one that lacks least, and then its causes."""
    misses = [(cell, verdicts.worst(cell.finished)) for cell in cells if cell.verdict in ("short", "unknown")]
    if not misses:
        return []
    cell, run = min(misses, key=lambda miss: miss[1]["pods_short"])
    place = _named(cell.place)
    lead = f"Closest miss, with {place}: " if len(misses) > 1 else f"With {place}: " if len(cells) > 1 else ""
    return [lead + run["headline"], *verdicts.causes(run, _CAUSES)]


def fewest_nodes(cells: list[Cell]) -> list[str]:
    """For each choice on the other axes, the fewest nodes that fit with every seed. Empty if they do not vary."""
    if "nodes" not in cells[0].place:
        return []
    rivals: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        rivals[_named({axis: value for axis, value in cell.place.items() if axis != "nodes"})].append(cell)
    lines = [f"{rest}: {_fewest(own)}" if rest else _fewest(own) for rest, own in rivals.items()]
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], *[f"and {more:,} more"] * (more > 0)]


def _fewest(cells: list[Cell]) -> str:
    """Jobs that queue fit on few nodes, and so does a load that preempts part of itself, so both are told."""
    fitting = [cell for cell in cells if cell.verdict == "fits"]
    if not fitting:
        return "none of those tried"
    cell = min(fitting, key=lambda each: fmean(each.values("node_count")))
    wait, lost = max(cell.values("wait_seconds.max")), int(max(cell.values("pods.lost")))
    costs = [f"waits of up to {number('wait_seconds.max', wait)}"] if wait else []
    costs += [f"{counted(lost, 'pod')} removed and not replaced"] if lost else []
    return cell.place["nodes"] + (f", with {' and '.join(costs)}" if costs else "")


def _named(place: dict[str, str]) -> str:
    return ", ".join(f"{axis} {value}" for axis, value in place.items())
