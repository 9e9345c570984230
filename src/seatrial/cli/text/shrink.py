"""What `seatrial shrink` prints."""

import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any, cast

import click

from seatrial.analysis.shrink.case import Case
from seatrial.analysis.shrink.check import CommandCheck
from seatrial.analysis.shrink.job import ShrinkRequest, Shrunk
from seatrial.base.warnings import counted
from seatrial.cli.options.setup import Setup, command_line
from seatrial.cli.terminal import Page
from seatrial.kube.times import format_duration
from seatrial.record.redaction.kept_keys import sentences_on

_LISTED = 25
_IN_THE_FILE = {"scheduler_config": None, "start_from": None, "hook_paths": (), "namespace": None}
_STOPPED = {
    "max-runs": "The search ran out of runs, so this may not be the smallest. Shrink it again, or raise --max-runs.",
    "interrupt": "The search was interrupted, so this may not be the smallest. Shrink the file again to go on.",
}


@dataclass
class Progress:
    """A line on stderr for each new stage and each gain; on a terminal, one line that is redrawn."""

    last: tuple[str, int, int] | None = None
    drawn: int = 0

    def __call__(self, stage: str, runs: int, best: Case) -> None:
        state = stage, len(best.firsts), len(best.lines)
        line = f"run {runs}, {stage}: {counted(state[1], 'object')}, {counted(state[2], 'event')}"
        if sys.stderr and sys.stderr.isatty():
            click.echo(f"\r{line:{self.drawn}}", nl=False, err=True)
            self.drawn = len(line)
        elif state != self.last:
            click.echo(line, err=True)
        self.last = state

    def clear(self) -> None:
        if self.drawn:
            click.echo(f"\r{'':{self.drawn}}\r", nl=False, err=True)


def report_of(request: ShrinkRequest, shrunk: Shrunk, options: dict[str, Any], mapping: str | None) -> dict[str, Any]:
    case, seen, first = shrunk.case, shrunk.seen, shrunk.first
    pod = seen.pod or seen.suspect
    return {
        "path": str(request.out),
        "symptom": request.symptom.name,
        "pod": pod,
        "node": seen.node,
        "reasons": seen.reasons,
        "objects": len(case.firsts),
        "events": len(case.lines),
        "kept": [
            {
                "kind": life.kind,
                "name": life.key,
                "stands_for": shrunk.merged.get(life, 1),
                "pod_limit_was": shrunk.pod_limits.get(life),
            }
            for life in case.firsts
        ],
        "original": {
            "objects": shrunk.before[0],
            "events": shrunk.before[1],
            "pod": first.pod or first.suspect,
            "node": first.node,
            "reasons": first.reasons,
        },
        "runs": shrunk.runs,
        "stopped_by": shrunk.stopped_by,
        "verified": shrunk.verified,
        "anonymized": request.anonymize,
        "mapping": mapping,
        "removed_keys": case.removed_keys,
        "reproduce": _reproduction(request, case, pod, options),
        "warnings": shrunk.warnings,
    }


def _reproduction(request: ShrinkRequest, case: Case, pod: str | None, options: dict[str, Any]) -> str:
    if isinstance(request.symptom, CommandCheck):
        return request.symptom.command_for(str(request.out))
    setup = cast(Setup, options | _IN_THE_FILE | {"sources": (str(request.out),), "seed": case.seed})
    until = None if case.until is None else format_duration(case.until - case.start)
    if request.symptom.is_about_placement and pod:
        return command_line("explain", setup, "--pod", pod, *(("--at", until) if until else ()))
    return command_line("replay", setup, *(("--until", until) if until else ()))


def print_report(report: dict[str, Any]) -> None:
    page, original = Page(), report["original"]
    before = f"{counted(original['objects'], 'object')} and {counted(original['events'], 'event')}"
    after = f"{counted(report['objects'], 'object')} and {counted(report['events'], 'event')}"
    page.text(f"Wrote {report['path']}: {after}, from {before}, in {counted(report['runs'], 'run')}.", bold=True)
    if report["stopped_by"]:
        page.text(_STOPPED[report["stopped_by"]])
    if report["reasons"]:
        page.heading(_symptom(report))
        for reason in report["reasons"][:_LISTED]:
            page.text(reason, "  ")
    _list_kept(page, report["kept"])
    for text in sentences_on(report["removed_keys"]):
        page.text(text)
    if report["anonymized"]:
        page.heading("Anonymized")
        for role in ("pod", "node"):
            if original[role] and report[role]:
                page.text(f"The {role} {original[role]} is now {report[role]}.", "  ")
        if where := report["mapping"]:
            page.text(f"The old names are in {where}; keep it to yourself.", "  ")
        else:
            page.text("--mapping FILE saves the old names.", "  ")
    page.heading("A fresh run of the file shows it. To see it:" if report["verified"] else "Not verified. To try it:")
    page.line(f"  {report['reproduce']}")
    page.print()


def _symptom(report: dict[str, Any]) -> str:
    pod = report["pod"]
    return {
        "pending": f"{pod} stays pending",
        "on-node": f"{pod} is placed on {report['node']}",
        "crash": f"The scheduler crashes on {pod}" if pod else "The scheduler crashes",
        "check": "The check still finds it",
    }[report["symptom"]]


def _list_kept(page: Page, kept: list[dict[str, Any]]) -> None:
    page.heading("What is left")
    if len(kept) > _LISTED:
        kinds = Counter(each["kind"] for each in kept)
        page.text(", ".join(f"{count:,} {kind}" for kind, count in kinds.items()), "  ")
        return
    for each in kept:
        merged = f", with the resources of {each['stands_for']} pods of its node" if each["stands_for"] > 1 else ""
        lowered = f", with a lower limit of pods than its {each['pod_limit_was']}" if each["pod_limit_was"] else ""
        page.text(f"{each['kind']} {each['name']}{merged}{lowered}", "  ")
