"""A comparison as one page that needs no network: the values that assets/compare.html shows."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from seatrial.analysis.compare import wording
from seatrial.analysis.compare.comparison import Comparison
from seatrial.analysis.node_states import StepSeries
from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND
from seatrial.results.folder import check_writable, opens_with, write_files
from seatrial.results.report.markup import offline_page, without_notes

Summary = dict[str, Any]
_OPENING = "<!doctype html>\n<!-- seatrial comparison -->\n"
_POINTS = 400
_CHARTED = 12
_USUAL_TILES = (
    *("pods.pending", "wait_seconds.p95", "pods.preempted"),
    *("nodes_in_use.mean", "stranded.cpu", "zone_imbalance.mean"),
)


def report_path(out: str) -> Path:
    """Where `--out` puts the page, once it is known that it may go there."""
    path = Path(os.path.expanduser(out))  # noqa: PTH111 (never raises)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        path /= "report.html"
    check_writable(path.parent)
    if os.path.lexists(path) and not opens_with(path, _OPENING):
        raise InputError(f"{path} exists and is not an earlier comparison, so it is kept; choose another name")
    return path


def write_report(out: str, comparison: Comparison) -> Path:
    path = report_path(out)
    write_files(path.parent, {path.name: [report_page(comparison)]})
    return path


def report_page(comparison: Comparison) -> str:
    summary = comparison.summary
    begin = comparison.measurements[0].summary["from_seconds"]
    end = max(each.nodes_in_use.end for each in comparison.measurements) / SECOND
    return offline_page(
        Path(__file__).parent / "assets" / "compare.html",
        ["compare.css", "compare.js"],
        summary,
        kind="comparison",
        mode="Comparison",
        data={"begin": begin, "end": end, "pairs": _charts(comparison)},
        tone=_tone(summary),
        tiles=_tiles(summary),
        dots=_dots,
        wording=wording,
        warnings=without_notes(summary["warnings"]),
    )


def _tone(summary: Summary) -> str:
    b = summary["b"]
    if summary["failed"] or b["less_load"]:
        return "bad"
    if summary["worse"] or b["verdict"] != "fits":
        return "mixed" if summary["better"] else "bad"
    return "good"


def _tiles(summary: Summary) -> list[tuple[str, wording.Row]]:
    """Every figure that the headline calls worse has a tile, and those come first."""
    rows = {row.name: row for row in wording.rows(summary, every=True)}
    leading = [name for verdict in ("worse", "better") for name in wording.leading(summary, verdict)]
    usual = [name for name in _USUAL_TILES if wording.topic_of(name) not in map(wording.topic_of, leading)]
    names = [*leading, *usual][: max(len(leading), len(_USUAL_TILES))]
    return [(_label(name), rows[name]) for name in names if name in rows]


def _label(name: str) -> str:
    stem, _, detail = name.partition(".")
    if stem == "pods":
        return detail.capitalize()
    words = stem.removesuffix("_seconds").replace("_", " ").capitalize()
    return f"{words}, {detail}" if detail and (detail != "mean" or stem == "wait_seconds") else words


def _dots(figure: dict[str, Any]) -> list[tuple[str, str]]:
    """The side of each value, and how far along the range of all values it lies."""
    low, high = min(figure["a"]["min"], figure["b"]["min"]), max(figure["a"]["max"], figure["b"]["max"])
    return [
        (side, f"{(value - low) / (high - low) if high > low else 0.5:.1%}")
        for side in "ab"
        for value in sorted(set(figure[side]["values"]))
    ]


def _charts(comparison: Comparison) -> list[dict[str, Any]]:
    a, b = comparison.measurements
    charts = [
        _chart(name, a.allocation.get(name), b.allocation.get(name), is_share=True)
        for name in list(dict.fromkeys([*a.allocation, *b.allocation]))[:_CHARTED]
    ]
    charts.append(_chart("nodes in use", a.nodes_in_use, b.nodes_in_use, is_share=False))
    if wording.came_bound(comparison.summary):
        charts.append(_chart("nodes occupied", a.nodes_occupied, b.nodes_occupied, is_share=False))
    return charts


def _chart(name: str, *sides: StepSeries | None, is_share: bool) -> dict[str, Any]:
    return {"name": name, "share": is_share, "sides": [[] if each is None else _points(each) for each in sides]}


def _points(series: StepSeries) -> list[list[float]]:
    """[seconds, value], each holding until the next, and last the end. A long series keeps each stretch's peak."""
    times, values = series.time, np.nan_to_num(series.value)
    if not len(times):
        return []
    if len(times) > _POINTS:
        edges = np.linspace(times[0], series.end, _POINTS, endpoint=False).astype(np.int64)
        firsts = np.searchsorted(times, edges, "right") - 1
        lasts = np.append(firsts[1:], len(times) - 1)
        times, values = edges, np.maximum(np.maximum.reduceat(values, firsts), values[lasts])
    points = zip([*times.tolist(), series.end], [*values.tolist(), values.item(-1)], strict=True)
    return [[time / SECOND, round(value, 5)] for time, value in points]
