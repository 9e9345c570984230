"""A sweep as one page that needs no network."""

from html import escape
from pathlib import Path
from typing import Any

from seatrial.analysis.figures import is_share
from seatrial.analysis.report_page import page_of
from seatrial.analysis.sweep import fitting, table
from seatrial.analysis.sweep.grid import spelt
from seatrial.analysis.sweep.table import Cell, Summary
from seatrial.base.warnings import counted
from seatrial.results.report.markup import section, warnings_box
from seatrial.results.short_names import short_forms

_USUAL = (
    *("wait_seconds.mean", "wait_seconds.p95", "pods.short", "pods.preempted"),
    *("nodes_in_use.mean", "zone_imbalance.mean", "allocation.cpu.mean", "stranded.cpu"),
)
_ERRORS_SHOWN = 50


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
    canvases = "".join(
        f"<figure><figcaption><b>{escape(name)}</b></figcaption>"
        f'<canvas class="swept" role="img" aria-label="{escape(name)}"></canvas></figure>'
        for name in figures
    )
    errors = "".join(f"<li>{escape(text)}</li>" for text in table.failures(summary)[:_ERRORS_SHOWN])
    sections = (
        errors and section("Failed runs", "The same command tries them again.", f"<ul>{errors}</ul>"),
        _fit(cells),
        section(
            "Figures",
            "A dot is one seed's run, a bar the range over the seeds, and a line joins the means.",
            f'<div id="choices"></div><p id="series"></p><div class="charts">{canvases}</div>',
        ),
        section("Table", "Means over the seeds, with their range.", _table(axes, figures, cells)),
        warnings_box(summary["warnings"]),
    )
    lead = fitting.tally(cells) + (f" In all: {fixed}." if (fixed := table.fixed_values(summary)) else "")
    fit = sum(cell.verdict == "fits" for cell in cells)
    return page_of(
        Path(__file__).parent / "page" / "sweep",
        summary,
        {"begin": 0, "end": 1, **data},
        sections,
        kind="sweep",
        mode="Sweep",
        tone="bad" if summary["failed"] or not fit else "good" if fit == len(cells) else "mixed",
        headline=escape(headline(summary)),
        lead=f'<p class="lead">{escape(lead)}</p>',
        footer="<code>sweep.csv</code> has every figure of every run.",
    )


def _fit(cells: list[Cell]) -> str:
    miss, fewest = fitting.closest_miss(cells), fitting.fewest_nodes(cells)
    parts = [(miss[0], miss[1:])] if miss else []
    parts += [("Fewest nodes that fit", fewest)] if fewest else []
    body = "".join(
        f"<h3>{escape(title)}</h3><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
        for title, lines in parts
    )
    return body and section("What fits", "A set-up fits if it does so with every seed.", body)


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


def _table(axes: list[str], figures: list[str], cells: list[Cell]) -> str:
    head = "".join(f"<th>{escape(name).replace('.', '.<br>', 1)}</th>" for name in (*axes, "verdict", *figures, ""))
    rows = "".join(
        "<tr>"
        + "".join(f"<td><b>{escape(value)}</b></td>" for value in cell.place.values())
        + f'<td><b class="is-{cell.verdict}">{cell.verdict_words}</b></td>'
        + "".join(f"<td>{escape(cell.mean(name))} <small>{escape(cell.spread(name))}</small></td>" for name in figures)
        + f'<td class="failed">{f"{cell.failed} failed" if cell.failed else ""}</td></tr>'
        for cell in cells
    )
    return f'<div class="grid"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>'
