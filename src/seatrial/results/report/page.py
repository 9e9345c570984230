"""A replay's report.html: which sections it has, and the values that their templates in assets/replay show."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from seatrial.base.warnings import counted, note_in
from seatrial.kube.times import SECOND
from seatrial.results import wording
from seatrial.results.allocation import Allocation
from seatrial.results.ledger import NEVER, PodColumns, Preemption
from seatrial.results.pod_figures import PodFigures
from seatrial.results.pod_states import STATES, PodStates
from seatrial.results.report import ASSETS
from seatrial.results.report.charts import LIVES_SHOWN, chart_data, pod_timeline
from seatrial.results.report.markup import offline_page, render, without_notes
from seatrial.results.units import moment, percent, span

LISTED = 250
_PREEMPTIONS_TOLD = 5

_Phrase = tuple[str, str]
"""A text, and the anchor that it links to, if any."""
Summary = dict[str, Any]
_CHARTED = 12
_SCALED = 8
_NAMES = 12
_TONES = {"fits": "good", "short": "bad", "unknown": "unsure"}
_WAIT_EDGES = (0, 1, 10, 30, 60, 300, 1800, 7200, 86400)


class PodList(NamedTuple):
    rows: list[tuple[str, str, str, list[_Phrase]]]
    """Each listed pod's anchor, name and states, and what happened to it."""
    totals: dict[str, int]
    """By state, the number of pods, listed or not."""
    cut: str
    """Says of which states only some pods are listed."""


def pod_list(clusters: Mapping[str, PodStates]) -> PodList:
    totals: Counter[str] = Counter()
    listed: Counter[str] = Counter()
    rows = []
    for cluster, states in clusters.items():
        members = {state: states.rows(state) for state in STATES}
        members["preemptor"] = sorted(states.by_preemptor.keys() - {NEVER})
        shown = {row for state in STATES for row in members[state][: max(LISTED // len(clusters), 1)]}
        shown |= {each.preemptor for row in shown for each in states.by_victim.get(row, ())[-_PREEMPTIONS_TOLD:]}
        anchors = {row: f"pod-{cluster}-{row}" for row in sorted(shown - {NEVER})}
        states_of: dict[int, list[str]] = {row: [] for row in anchors}
        for state, in_state in members.items():
            totals[state] += len(in_state)
            for row in shown.intersection(in_state):
                listed[state] += 1
                states_of[row].append(state)
        for row, own in states_of.items():
            name = f"{cluster}: {states.pods.key(row)}" if cluster else states.pods.key(row)
            rows.append((anchors[row], name, ", ".join(own), list(_history(states, row, own, anchors))))
    cut = (f"{listed[state]:,} of {total:,} {state}" for state, total in totals.items() if listed[state] < total)
    return PodList(rows, +totals, ", ".join(cut))


def _history(states: PodStates, row: int, own: list[str], anchors: dict[int, str]) -> Iterator[_Phrase]:
    pods, suffered, caused = states.pods, states.by_victim.get(row, []), states.by_preemptor.get(row, [])
    if earlier := suffered[:-_PREEMPTIONS_TOLD]:
        yield f"Preempted {counted(len(earlier), 'time')} before these. ", ""
    for each in suffered[-_PREEMPTIONS_TOLD:]:
        if each.preemptor == NEVER:
            yield f"Preempted {_when_and_where(each)}. ", ""
        else:
            yield f"Preempted {_when_and_where(each)} by ", ""
            yield pods.key(each.preemptor), anchors.get(each.preemptor, "")
            yield ". ", ""
    told = [each for each in caused if each.victim in anchors]
    for each in told:
        yield "It preempted ", ""
        yield pods.key(each.victim), anchors[each.victim]
        yield f" {_when_and_where(each)}. ", ""
    if len(caused) > len(told):
        yield f"It preempted {counted(len(caused) - len(told), 'more pod')}. ", ""
    if "displaced" in own and pods.node[row]:
        yield f"Placed again on {pods.node[row]}. ", ""
    if reason := states.reason(row, "short" if "short" in own else "pending"):
        yield f"{'Short' if pods.node[row] else 'Without a node'}: {reason.rstrip('.')}.", ""


def _when_and_where(preemption: Preemption) -> str:
    when = "before the run" if preemption.time == NEVER else f"at {moment(preemption.time)}"
    return f"{when} on {preemption.node}" if preemption.node else when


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
    timeline, listed = pod_timeline(pods, allocation.begin, allocation.end), pod_list(states)
    warnings = without_notes(text for text in summary["warnings"] if text not in summary["unknowns"])
    notes = [note.split("\n") for note in map(note_in, summary["warnings"]) if note]
    total, anyone_waited = summary["pods"]["total"], figures.waits.any()
    sections = {
        "replay/shortfalls.html": summary["shortfalls"],
        "replay/unknowns.html": summary["unknowns"],
        "warnings.html": warnings,
        "replay/pending.html": figures.pending,
        "replay/pod_list.html": listed.rows,
        "replay/autoscaling.html": scaled,
        "replay/clusters.html": "clusters" in summary,
        "replay/allocation.html": True,
        "replay/pod_timeline.html": timeline,
        "replay/waits.html": anyone_waited,
        "replay/no_waits.html": not (anyone_waited or figures.pending),
        "replay/moved.html": figures.moved,
        "replay/sources.html": notes,
    }
    return offline_page(
        ASSETS / "replay.html",
        ["replay.js", *["scaling.js"] * bool(scaled), *["pod_list.js"] * bool(listed.rows)],
        summary,
        kind="report",
        mode=wording.mode(summary["mode"]),
        data=chart_data(allocation, resources) | {"pods": timeline, "scaling": [chart for _, chart in scaled]},
        sections=[name for name, content in sections.items() if content],
        tone=_TONES[summary["verdict"]],
        facts=" · ".join((wording.extent(summary), wording.set_up(summary), f"time 0 is {summary['start']}")),
        tiles=_tiles(summary),
        sums=_sums(summary, pods),
        timed=summary["simulated_seconds"] > 0,
        wording=wording,
        warnings=warnings,
        notes=notes,
        pods=pods,
        figures=figures,
        listed=listed,
        workloads=[workload for workload, _ in scaled],
        resources=[(name, _shares(summary, name)) for name in resources],
        not_drawn=_not_drawn(summary, resources),
        sample=f"{LIVES_SHOWN} of the {total:,} pods, evenly spaced" if total > LIVES_SHOWN else "Every pod,",
        histogram=_histogram(figures),
    )


def notebook_frame(page: str) -> str:
    return render(ASSETS / "notebook.html", page=page)


def _tiles(summary: Summary) -> list[tuple[str, str, str]]:
    """The label, value and note of each figure at the top of the page."""
    pods, waits, recorded = summary["pods"], summary["wait_seconds"], summary["preempted_in_recording"]
    displaced = f"{pods['displaced']:,} displaced" + (f"; {recorded:,} in production" if recorded else "")
    return [
        ("Scheduled", f"{pods['scheduled']:,}", "bindings in this run"),
        ("Pending", f"{pods['pending']:,}", "left without a node"),
        ("Preempted", f"{recorded:,}", "in production")
        if summary["mode"] == "as-recorded"
        else ("Preempted", f"{pods['preempted']:,}", displaced),
        ("Wait, p95", span(waits["p95"]), f"longest {span(waits['max'])}"),
        *(
            (f"Peak {label}", percent(share["peak"]), f"mean {percent(share['mean'])}")
            for name, label in (("cpu", "CPU"), ("memory", "memory"))
            if (share := summary["allocation"].get(name))
        ),
    ]


def _sums(summary: Summary, pods: PodColumns) -> str:
    """How the tiles' counts add up to the number of pods."""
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
    return text.strip()


def _shares(summary: Summary, resource: str) -> str:
    share = summary["allocation"][resource]
    if not summary["simulated_seconds"]:
        return percent(share["peak"])
    return f"mean {percent(share['mean'])} · peak {percent(share['peak'])}"


def _not_drawn(summary: Summary, drawn: list[str]) -> str:
    shares = summary["allocation"]
    others = [f"{name} (peak {percent(shares[name]['peak'])})" for name in shares if name not in drawn]
    return ", ".join(others[:_NAMES]) + ", ..." * (len(others) > _NAMES)


def _histogram(figures: PodFigures) -> list[tuple[str, int, float, str]]:
    """The label, count, share of all pods and width of each bar. A bar with any pod in it can be seen."""
    counts = np.bincount(np.searchsorted(np.array(_WAIT_EDGES) * SECOND, figures.waits)).tolist()
    labels = ["no wait", *(f"up to {span(edge)}" for edge in _WAIT_EDGES[1:]), f"over {span(_WAIT_EDGES[-1])}"]
    return [
        (label, count, count / sum(counts), f"{max(count / max(counts), 0.01) if count else 0:.1%}")
        for label, count in zip(labels, counts, strict=False)
    ]
