"""report.html: one page that needs no network. Text is written here; page/report.js draws the charts."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from seatrial.base.warnings import counted
from seatrial.kube.times import SECOND
from seatrial.results import wording
from seatrial.results.allocation import Allocation
from seatrial.results.ledger_columns import NEVER, PodColumns
from seatrial.results.pod_figures import PodFigures
from seatrial.results.pod_states import PodStates
from seatrial.results.report.charts import chart_data
from seatrial.results.report.markup import page_file, section, table, warnings_box, whole_page
from seatrial.results.report.pod_states import states_section
from seatrial.results.report.pod_timeline import LIVES_SHOWN, pod_timeline
from seatrial.results.report.scaling import autoscaling_section, clusters_section
from seatrial.results.units import percent, span
from seatrial.sources.readings import NOTE

Summary = dict[str, Any]
_CHARTED = 12
_SCALED = 8
_GROUPS = 25
_SHORTFALLS = 50
_TONES = {"fits": "good", "short": "bad", "unknown": "unsure"}
_NAMES = 12
_LONGEST = 10
_MOVED = 200
_WAIT_EDGES = (0, 1, 10, 30, 60, 300, 1800, 7200, 86400)


def report_page(
    summary: Summary,
    pods: PodColumns,
    figures: PodFigures,
    allocation: Allocation,
    charts: list[dict[str, Any]],
    states: Mapping[str, PodStates],
) -> str:
    """`charts` are those of the summary's autoscaled workloads."""
    workloads = summary.get("autoscaling", [])
    scaled = sorted(zip(workloads, charts, strict=True), key=lambda each: wording.least_eventful(each[0]))[:_SCALED]
    resources = wording.resources_in_use(summary)[:_CHARTED]
    data = chart_data(allocation, resources) | {"pods": pod_timeline(pods, allocation.begin, allocation.end)}
    data["scaling"] = [chart for _, chart in scaled]
    by_state = states_section(states)
    sections = (
        _sums(summary, pods),
        _shortfalls(summary),
        _unknowns(summary["unknowns"]),
        warnings_box(text for text in summary["warnings"] if text not in summary["unknowns"]),
        _pending(figures),
        by_state,
        autoscaling_section(summary, [workload for workload, _ in scaled]),
        clusters_section(summary),
        _allocation(summary, resources),
        _heat_map(summary, resources),
        _pod_timeline(summary) if data["pods"] else "",
        _waits(summary, figures),
        _moved(pods, figures),
        _notes([text.removeprefix(NOTE) for text in summary["warnings"] if text.startswith(NOTE)]),
    )
    sources = summary["sources"]
    facts = " · ".join((wording.extent(summary), wording.set_up(summary), f"time 0 is {summary['start']}"))
    return whole_page(
        data,
        sections,
        kind="report",
        title="seatrial",
        style="",
        script=page_file("scaling.js") * bool(scaled)
        + page_file("states.js") * bool(by_state)
        + page_file("replay.js"),
        sources=escape(", ".join(sources[:3]) + (f" and {len(sources) - 3:,} more" if len(sources) > 3 else "")),
        mode=wording.mode(summary["mode"]),
        tone=_TONES[summary["verdict"]],
        headline=f'<span class="verdict">{summary["verdict"]}</span> {escape(summary["headline"])}',
        lead=f'<p class="lead">{escape(facts)}</p>',
        figures=_headline(summary),
        footer="The tables have every row.",
        version=summary["seatrial"],
    )


def _headline(summary: Summary) -> str:
    pods, waits = summary["pods"], summary["wait_seconds"]
    tiles = [
        ("Scheduled", f"{pods['scheduled']:,}", "bindings in this run"),
        ("Pending", f"{pods['pending']:,}", "left without a node"),
        ("Preempted", *_preempted(summary)),
        ("Wait, p95", span(waits["p95"]), f"longest {span(waits['max'])}"),
    ]
    tiles += [
        (f"Peak {label}", percent(share["peak"]), f"mean {percent(share['mean'])}")
        for name, label in (("cpu", "CPU"), ("memory", "memory"))
        if (share := summary["allocation"].get(name))
    ]
    return "".join(
        f"<div><span>{label}</span><b>{escape(value)}</b><small>{escape(note)}</small></div>"
        for label, value, note in tiles
    )


def _preempted(summary: Summary) -> tuple[str, str]:
    pods, recorded = summary["pods"], summary["preempted_in_recording"]
    if summary["mode"] == "as-recorded":
        return f"{recorded:,}", "in production"
    return f"{pods['preempted']:,}", f"{pods['displaced']:,} displaced" + f"; {recorded:,} in production" * bool(
        recorded
    )


def _sums(summary: Summary, pods: PodColumns) -> str:
    """How the headline's counts add up to the number of pods."""
    counts, stranded = summary["pods"], summary["displaced_without_node"]
    bound = int(np.count_nonzero(np.array(pods.scheduled, np.int64) != NEVER))
    placed, never = sum(pods.ever_placed), counts["pending"] - stranded
    parts = {
        "got a node in this run": bound,
        "came with a node": placed - bound,
        "never got a node": never,
        "ended without needing a node": counts["total"] - placed - never,
    }
    told = [f"{count:,} {words}" for words, count in parts.items() if count]
    text = f"Of {counted(counts['total'], 'pod')}, {', '.join(told[:-1])} and {told[-1]}." if len(told) > 1 else ""
    if again := counts["scheduled"] - bound:
        text += f" Scheduled also counts {counted(again, 'binding')} of displaced pods."
    if stranded:
        text += f" Pending also counts {counted(stranded, 'displaced pod')} that found no other node."
    return text and f'<p class="note sums">{text.strip()}</p>'


def _notes(notes: list[str]) -> str:
    body = "".join(
        f"<h3>{escape(first)}</h3><ul>{''.join(f'<li>{escape(line)}</li>' for line in rest)}</ul>"
        for first, *rest in (note.split("\n") for note in notes)
    )
    return section("Sources", "How the input was understood.", body) if notes else ""


def _shortfalls(summary: Summary) -> str:
    shown = summary["shortfalls"][:_SHORTFALLS]
    rows = [
        (wording.in_cluster(each, each["object"]), f"{each['have']:,} of {each['wanted']:,}", each["reason"])
        for each in shown
    ]
    more = '<p class="note">summary.json has more.</p>' if len(summary["shortfalls"]) > len(shown) else ""
    body = f'<div class="scroll shortfalls">{table(("Object", "Has", "Why"), rows)}</div>{more}'
    return (
        section("What is short", "What the sources ask for and did not get, the largest first.", body) if rows else ""
    )


def _unknowns(texts: list[str]) -> str:
    body = f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>"
    return section("What is unknown", "Each of these could change whether the load runs.", body) if texts else ""


def _pending(figures: PodFigures) -> str:
    rows = figures.pending
    if not rows:
        return ""
    groups = figures.by_reason(rows, _GROUPS, _NAMES)
    others = len(rows) - sum(group["count"] for group in groups)
    body = "".join(map(_pending_group, groups)) + _rest(others, "with other reasons")
    return section("Pending pods", "Pods that were left without a node, grouped by the scheduler's last reason.", body)


def _pending_group(group: dict[str, Any]) -> str:
    names = "".join(f"<code>{escape(name)}</code>" for name in group["examples"])
    reason = wording.in_cluster(group, group["reason"])
    unnamed = group["count"] - len(group["examples"])
    more = f"<small>and {unnamed:,} more</small>" if unnamed else ""
    message = f"<p>{escape(group['message'])}</p>" if group["message"] != group["reason"] else ""
    return (
        f'<div class="group"><b>{group["count"]:,}</b><div><h3>{escape(reason)}</h3>'
        f'{message}<div class="names">{names}{more}</div></div></div>'
    )


def _allocation(summary: Summary, resources: list[str]) -> str:
    if not resources:
        return section("Allocation", "No node offered anything that pods request.", "")
    charts = "".join(
        f"<figure><figcaption><b>{escape(name)}</b><span>{escape(_shares(summary, name))}</span></figcaption>"
        '<canvas class="chart" role="img" aria-label="Share requested"></canvas></figure>'
        for name in resources
    )
    others = [name for name in summary["allocation"] if name not in resources]
    rest = ", ".join(f"{name} (peak {percent(summary['allocation'][name]['peak'])})" for name in others[:_NAMES])
    note = f'<p class="note">Not drawn: {escape(rest)}{", ..." * (len(others) > _NAMES)}.</p>' if others else ""
    return section(
        "Allocation over time" if summary["simulated_seconds"] else "Allocation",
        "What pods request, as a share of what the nodes present can allocate.",
        f'<div class="charts">{charts}</div>{note}',
    )


def _shares(summary: Summary, resource: str) -> str:
    share = summary["allocation"][resource]
    if not summary["simulated_seconds"]:
        return percent(share["peak"])
    return f"mean {percent(share['mean'])} · peak {percent(share['peak'])}"


def _heat_map(summary: Summary, resources: list[str]) -> str:
    if not resources:
        return ""
    buttons = "".join(f'<button type="button">{escape(name)}</button>' for name in resources)
    return section(
        "Nodes over time" if summary["simulated_seconds"] else "Nodes",
        "How full each node is. Where a cell covers several nodes or moments, it shows the fullest.",
        f'<div class="controls"><div id="switch">{buttons}</div><div class="legend">0%<i id="ramp"></i>100%'
        '<i class="over"></i>over</div></div><canvas id="heat" role="img" aria-label="Allocation by node"></canvas>',
    )


def _pod_timeline(summary: Summary) -> str:
    total = summary["pods"]["total"]
    which = f"{LIVES_SHOWN} of the {total:,} pods, evenly spaced" if total > LIVES_SHOWN else "Every pod,"
    states = "".join(f'<i class="state {state}"></i>{state}' for state in ("waiting", "starting", "running"))
    displaced = " A displaced pod counts as running while it waits again." if summary["pods"]["displaced"] else ""
    return section(
        "Pods over time",
        f"A pod is waiting until it has a node, then starting until it runs.{displaced}",
        f'<div class="controls"><span class="note">All pods. Each point is the peak of its stretch of time.</span>'
        f'<div class="legend">{states}</div></div>'
        '<canvas id="counts" role="img" aria-label="Pods waiting, starting and running"></canvas>'
        f'<p class="note">{which} in order of arrival. A state too short to see is drawn one pixel wide.</p>'
        '<canvas id="lives" role="img" aria-label="The lives of single pods"></canvas>',
    )


def _waits(summary: Summary, figures: PodFigures) -> str:
    if not figures.waits.any():
        all_placed = not summary["pods"]["pending"]
        return section("Waits", "No pod spent any time waiting for a node.", "") if all_placed else ""
    rows = [
        (wording.in_cluster(wait, wait["pod"]), span(wait["seconds"]), wait["reason"] or "")
        for wait in figures.longest_waits(_LONGEST)
    ]
    longest = table(("Waited longest, then got a node", "Wait", "Last reason"), rows) if rows else ""
    spread = ", ".join(f"{name} {span(length)}" for name, length in summary["wait_seconds"].items())
    return section(
        "Waits",
        f"From creation or ungating to the first binding, or else to the pod's or the run's end: {spread}.",
        f'<div class="waits">{_histogram(figures)}{longest}</div>',
    )


def _histogram(figures: PodFigures) -> str:
    counts = np.bincount(np.searchsorted(np.array(_WAIT_EDGES) * SECOND, figures.waits)).tolist()
    labels = ["no wait", *(f"up to {span(edge)}" for edge in _WAIT_EDGES[1:]), f"over {span(_WAIT_EDGES[-1])}"]
    bars = "".join(
        f'<span>{label}</span><div title="{escape(percent(count / sum(counts)))} of pods">'
        f'<i style="width:{max(count / max(counts), 0.01) if count else 0:.1%}"></i></div><b>{count:,}</b>'
        for label, count in zip(labels, counts, strict=False)
    )
    return f'<div class="histogram">{bars}</div>'


def _moved(pods: PodColumns, figures: PodFigures) -> str:
    if not figures.moved:
        return ""
    rows = [
        (wording.in_cluster(figures.home(row), figures.name(row)), pods.recorded_node[row], pods.node[row])
        for row in figures.moved[:_MOVED]
    ]
    return section(
        "Moved pods",
        f"{counted(len(figures.moved), 'pod')} landed on another node than the recorded one. The scheduler breaks "
        "ties at random, and one different choice leads to others, so pods move even under the same configuration.",
        f'<div class="scroll">{table(("Pod", "Recorded node", "Node in this run"), rows)}</div>'
        + _rest(len(figures.moved) - len(rows), "that moved"),
    )


def _rest(count: int, which: str) -> str:
    return f'<p class="note">The pods table has {counted(count, "more pod")} {which}.</p>' if count else ""
