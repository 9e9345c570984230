"""A sweep as one page that needs no network: the values that assets/sweep.html shows."""

from pathlib import Path
from typing import Any

from seatrial.analysis.figures import is_share
from seatrial.analysis.sweep import fitting, table
from seatrial.analysis.sweep.grid import spelt
from seatrial.analysis.sweep.table import Summary
from seatrial.base.warnings import counted
from seatrial.results.report.markup import offline_page, without_notes
from seatrial.results.short_names import short_forms

_USUAL = (
    *("wait_seconds.mean", "wait_seconds.p95", "pods.short", "pods.preempted"),
    *("nodes_in_use.mean", "zone_imbalance.mean", "allocation.cpu.mean", "stranded.cpu"),
)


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
        tally=fitting.tally(cells),
        fixed=table.fixed_values(summary),
        failures=table.failures(summary),
        miss=fitting.closest_miss(cells),
        fewest=fitting.fewest_nodes(cells),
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
