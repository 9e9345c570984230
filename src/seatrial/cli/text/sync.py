"""What `seatrial sync` prints, as text or as JSON lines."""

import json
from pathlib import Path
from typing import Any

import click

from seatrial.analysis.sync import Difference
from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page
from seatrial.kube.times import format_time, format_time_exact
from seatrial.results import wording
from seatrial.results.units import span

_VERDICTS = {
    "same": "on the same node",
    "tie": "on another node of equal score",
    "lower_score": "on another node, as the source's scores lower here",
    "filtered": "on another node, as the source's is refused here",
    "unchecked": "on another node, as the source's was not looked at",
    "pending_here": "placed only in the source",
    "pending_in_source": "placed only here",
}


def print_difference(difference: Difference, output: str) -> None:
    if output == "json":
        fields = {"type": "difference", **difference._asdict(), "time": format_time_exact(difference.time)}
        click.echo(json.dumps(fields))
        return
    page = Page()
    nodes = f"here {difference.node or 'pending'}, source {difference.source_node or 'pending'}"
    page.line(f"{format_time(difference.time)}  {difference.pod}  {nodes}: {difference.detail}")
    page.print()


def print_summary(summary: dict[str, Any], verdicts: dict[str, int], out: str | None, output: str) -> None:
    if output == "json":
        click.echo(json.dumps({"type": "summary", "verdicts": verdicts, **summary}))
        return
    page = Page()
    compared = counted(sum(verdicts.values()), "placement")
    page.heading(f"Followed for {span(summary['simulated_seconds'])} and compared {compared}")
    if summary["mode"] == "as-recorded":
        page.note(wording.mode(summary["mode"]))
    page.note(wording.set_up(summary))
    for verdict, count in verdicts.items():
        if count:
            page.text(_VERDICTS[verdict], f"{count:>7,}  ")
    if sum(verdicts.values()) - verdicts["same"] > 1:
        page.note("Pods stay where they were placed here, so one difference can cause later ones.")
    if out is not None:
        page.line(f"Wrote the tables and {Path(out) / 'report.html'}")
    page.print()
