"""A comparison as one page that needs no network, in the style and with the chart script of a replay's report."""

import os
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from seatrial.analysis.compare import wording
from seatrial.analysis.compare.comparison import Comparison
from seatrial.analysis.node_states import StepSeries
from seatrial.analysis.report_page import page_of
from seatrial.base.errors import InputError
from seatrial.base.warnings import counted
from seatrial.kube.times import SECOND
from seatrial.results.folder import check_writable, opens_with, write_files
from seatrial.results.report.markup import section, table, warnings_box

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
    summary, charts = comparison.summary, _charts(comparison)
    begin = comparison.readings[0].summary["from_seconds"]
    end = max(each.nodes_in_use.end for each in comparison.readings) / SECOND
    sections = (
        _gates(summary),
        section("Figures", f"{wording.spread(summary)}. {wording.came_bound(summary)}", _figures(summary)),
        _plots(summary, charts),
        _parting(summary),
        warnings_box(summary["warnings"]),
    )
    return page_of(
        Path(__file__).parent / "page" / "compare",
        summary,
        {"begin": begin, "end": end, "pairs": charts},
        sections,
        kind="comparison",
        mode="Comparison",
        tone=_tone(summary),
        headline=escape(summary["verdict"]),
        lead=f'<div class="standings">{_standing(summary, "a")}{_standing(summary, "b")}</div>',
        figures=_tiles(summary),
        footer="<code>-o json</code> prints each seed's figures.",
    )


def _tone(summary: Summary) -> str:
    b = summary["b"]
    if summary["failed"] or b["less_load"]:
        return "bad"
    if summary["worse"] or b["verdict"] != "fits":
        return "mixed" if summary["better"] else "bad"
    return "good"


def _standing(summary: Summary, side: str) -> str:
    verdict, *causes = wording.standing(summary[side])
    word, _, headline = verdict.partition(": ")
    items = "".join(f"<li>{escape(cause)}</li>" for cause in causes)
    less = wording.less_load(summary, side)
    return (
        f'<section><p class="sides">{_marked(side, summary[side]["name"])}</p>'
        f'<p><b class="is-{summary[side]["verdict"]}">{word}</b> {escape(headline)}</p>'
        + (items and f"<ul>{items}</ul>")
        + (less and f'<p class="less">{escape(less)}</p>')
        + "</section>"
    )


def _legend(summary: Summary) -> str:
    return "".join(_marked(side, summary[side]["name"]) for side in "ab")


def _marked(side: str, text: str) -> str:
    return f'<span><i class="{side}"></i><b>{side.upper()}</b> {escape(text)}</span>'


def _tiles(summary: Summary) -> str:
    """Every figure that the headline calls worse has a tile, and those come first."""
    rows = {row.name: row for row in wording.rows(summary, every=True)}
    judged = [name for verdict in ("worse", "better") for name in wording.leading(summary, verdict)]
    usual = [name for name in _USUAL_TILES if wording.topic_of(name) not in map(wording.topic_of, judged)]
    return "".join(
        f"<div><span>{escape(_label(name))}</span><b>{escape(row.b)}</b><small>in B; {escape(row.a)} in A</small>"
        f'<small class="{row.verdict}">{row.verdict}</small></div>'
        for name in [*judged, *usual][: max(len(judged), len(_USUAL_TILES))]
        if (row := rows.get(name))
    )


def _label(name: str) -> str:
    stem, _, detail = name.partition(".")
    if stem == "pods":
        return detail.capitalize()
    words = stem.removesuffix("_seconds").replace("_", " ").capitalize()
    return f"{words}, {detail}" if detail and (detail != "mean" or stem == "wait_seconds") else words


def _gates(summary: Summary) -> str:
    if not summary["fail_if"]:
        return ""
    items = "".join(
        f'<p><b class="{"worse" if each["failed"] else "better"}">{"Failed" if each["failed"] else "Passed"}</b> '
        f"{escape(wording.gate(each))}</p>"
        for each in summary["fail_if"]
    )
    return section("Gates", "The comparison fails if any of these holds.", items)


def _figures(summary: Summary) -> str:
    usual = wording.rows(summary, every=False)
    others = [row for row in wording.rows(summary, every=True) if row not in usual]
    more = f"<details><summary>{counted(len(others), 'more figure')}</summary>{_rows(summary, others)}</details>"
    return _rows(summary, usual) + more


def _rows(summary: Summary, rows: list[wording.Row]) -> str:
    body = "".join(
        f"<tr><td>{escape(row.name).replace('.', '.<wbr>')}</td>"
        f"<td>{escape(row.a)} <small>{escape(row.a_range)}</small></td>"
        f"<td>{escape(row.b)} <small>{escape(row.b_range)}</small></td><td>{_dots(summary['figures'][row.name])}</td>"
        f'<td>{escape(row.change)}</td><td class="{row.verdict}">{row.verdict}</td></tr>'
        for row in rows
    )
    head = "".join(
        f"<th>{each}</th>" for each in ("Figure", "A", "B", "Each seed, lowest to highest", "B / A", "Verdict")
    )
    return f'<table class="versus"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _dots(figure: dict[str, Any]) -> str:
    low, high = min(figure["a"]["min"], figure["b"]["min"]), max(figure["a"]["max"], figure["b"]["max"])
    dots = "".join(
        f'<i class="{side}" style="left:{(value - low) / (high - low) if high > low else 0.5:.1%}"></i>'
        for side in "ab"
        for value in sorted(set(figure[side]["values"]))
    )
    return f'<div class="dots">{dots}</div>'


def _charts(comparison: Comparison) -> list[dict[str, Any]]:
    a, b = comparison.readings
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


def _plots(summary: Summary, charts: list[dict[str, Any]]) -> str:
    figures = "".join(
        f"<figure><figcaption><b>{escape(chart['name'])}</b></figcaption>"
        f'<canvas class="pair" role="img" aria-label="{escape(chart["name"])}, A and B"></canvas></figure>'
        for chart in charts
    )
    lead = (
        f"With seed {summary['seeds'][0]}. A resource is shown as the share requested of what the nodes can allocate."
    )
    return section(
        "Allocation over time", lead, f'<p class="sides">{_legend(summary)}</p><div class="charts">{figures}</div>'
    )


def _parting(summary: Summary) -> str:
    first = summary["first_difference"]
    if first is None:
        return section("First difference", f"With seed {summary['seeds'][0]}, every decision is the same.", "")
    body = "".join(
        f'<div><p class="sides">{_marked(side, first[side]["why"])}</p>{_scores(first[side]["nodes"])}</div>'
        for side in "ab"
    )
    return section("First difference", wording.parting(first), f'<div class="charts">{body}</div>')


def _scores(nodes: dict[str, Any]) -> str:
    plugins = sorted({plugin for each in nodes.values() for plugin in each["scores"]})
    if not plugins:
        return ""
    rows = [[plugin, *(str(each["scores"].get(plugin, "-")) for each in nodes.values())] for plugin in plugins]
    rows.append(["Total", *("-" if each["total"] is None else str(each["total"]) for each in nodes.values())])
    return table(["Plugin", *map(escape, nodes)], rows)
