"""The report's sections on autoscaling and on member clusters. page/scaling.js draws their charts."""

from html import escape
from typing import Any

from seatrial.base.warnings import counted
from seatrial.results import wording
from seatrial.results.report.markup import section, table
from seatrial.results.units import percent, span

Summary = dict[str, Any]
_MEMBER_COLUMNS = ("Cluster", "Nodes", "Pods", "Pending", "Wait, p95", "Peak CPU", "Peak memory")
_OUTAGES = 12


def autoscaling_section(summary: Summary, workloads: list[Summary]) -> str:
    if not workloads:
        return ""
    marks = {"desired": "desired", "ready": "ready", "short": "desired but not ready"}
    marks |= {"outage": "outage"} if "outages" in summary else {}
    legend = "".join(f'<i class="state {mark}"></i>{words}' for mark, words in marks.items())
    canvas = '<canvas class="scaling" role="img" aria-label="Load and replicas"></canvas>'
    is_timed = summary["simulated_seconds"] > 0
    figures = "".join(
        f'<figure class="scaled"><h3>{escape("{namespace}/{name}".format_map(each))}</h3><p class="lead">'
        + escape(
            "; ".join(filter(None, (wording.scaling(each), wording.load_per_pod(each), wording.scaling_troubles(each))))
        )
        + f"</p>{canvas * is_timed}</figure>"
        for each in workloads
    )
    others = len(summary["autoscaling"]) - len(workloads)
    return section(
        "Autoscaling",
        "Each workload's load, and the replicas that were wanted and ready.",
        f'<div class="legend">{legend}</div>' * is_timed
        + figures
        + (f'<p class="note">The replicas table has {counted(others, "more workload")}.</p>' if others else ""),
    )


def clusters_section(summary: Summary) -> str:
    if "clusters" not in summary:
        return ""
    rows = [
        (
            name,
            *(f"{count:,}" for count in (each["nodes"], each["pods"]["total"], each["pods"]["pending"])),
            span(each["wait_seconds"]["p95"]),
            *(percent(share["peak"]) if (share := each["allocation"].get(key)) else "" for key in ("cpu", "memory")),
        )
        for name, each in summary["clusters"].items()
    ]
    outages = ", ".join(map(wording.outage, summary.get("outages", [])[:_OUTAGES]))
    return section(
        "Clusters",
        f"Outages: {outages}{', ...' if len(summary['outages']) > _OUTAGES else '.'}"
        if outages
        else "Each member alone.",
        f'<div class="members">{table(_MEMBER_COLUMNS, rows)}</div>',
    )
