"""The result of `verify`, for reading in a terminal."""

from typing import Any, cast

from seatrial.base.warnings import counted
from seatrial.cli.options.setup import Setup, command_line
from seatrial.cli.options.tables import with_columns
from seatrial.cli.terminal import Page, some
from seatrial.results import wording
from seatrial.results.reasons import gist
from seatrial.results.units import span

Report = dict[str, Any]
_SHOWN = 5
_GRADES = {"best": "among the best nodes", "lower": "feasible, but lower", "infeasible": "infeasible"}
_ALLOWANCES = {
    "reordered": "landed out of order",
    "stale": "decided on a slightly different state",
    "sampled": "best of a sample of nodes",
    "nominated": "went to the nominated node",
}
_UNCHECKED = {
    "already_bound": "already bound when first seen",
    "other_scheduler": "bound under a schedulerName that has no profile",
    "during_gap": "bound during a gap in the recording",
}
_TONES = {"high": "green", "low": "red"}


def print_verification(report: Report, options: dict[str, Any], *, every_finding: bool) -> None:
    page, limit = Page(), None if every_finding else _SHOWN
    _counts(page, report)
    infeasible = [each for each in report["findings"] if each["verdict"] == "infeasible"]
    lower = [each for each in report["findings"] if each["verdict"] == "lower"]
    lower.sort(key=lambda each: -each["behind"])
    for title, findings in (("Infeasible", infeasible), ("Feasible, but lower", lower)):
        if findings:
            page.heading(title)
            for finding in findings[:limit]:
                _finding(page, finding, several_sources=len(report["sources"]) > 1)
            _rest(page, len(findings) - len(findings[:limit]))
    if waits := report["waited_while_fitting"]:
        page.heading("Waited while a node fitted")
        for wait in waits[:limit]:
            lead = f"{span(wait['seconds']):>7}  "
            page.text(f"{wait['pod']}, from {span(wait['time'])}, would have fitted {some(wait['nodes'], 5)}", lead)
            said = gist(wait["recorded_message"] or "")
            page.note(f"production said: {said}" if said else "production recorded no attempt", " " * 9)
        _rest(page, len(waits) - len(waits[:limit]))
    page.heading(f"Trust: {report['trust']['level']}", fg=_TONES.get(report["trust"]["level"], "yellow"))
    page.text(report["trust"]["text"], "  ")
    if (infeasible or lower) and report["backend"] == "memory" and "-" not in options["sources"]:
        setup = with_columns(cast(Setup, options | {"as_recorded": True}), options["columns"])
        page.line()
        page.line("To see every node's score:", dim=True)
        page.line("  " + command_line("explain", setup, "--pod", (infeasible or lower)[0]["pod"]))
    page.print()


def nothing_to_check(report: Report, *, from_later: bool) -> str:
    why = f" (pods: {unchecked})" if (unchecked := _listed(report["unchecked"], _UNCHECKED)) else ""
    fix = (
        f"Give --scheduler-config with a profile for {some(report['other_schedulers'], 3)}"
        if report["other_schedulers"]
        else "Give an earlier --from, or leave it out"
        if from_later
        else "verify needs a recording in which pods are created and then bound; make one with `seatrial record`"
    )
    return f"there is no recorded binding to check in {some(report['sources'], 3)}{why}. {fix}"


def _counts(page: Page, report: Report) -> None:
    checked, infeasible = report["checked"], report["infeasible"]
    if not checked:
        return
    if infeasible:
        page.heading(
            f"{infeasible:,} of {counted(checked, 'recorded binding')} went to a node that refuses the pod.", fg="red"
        )
    else:
        page.heading(f"{counted(checked, 'recorded binding')} checked; none is infeasible.")
    scheduler = "built-in scheduler" if report["scheduler"] == "built-in" else report["scheduler"]
    page.note(f"{scheduler}, {wording.configuration(report)}")
    for grade, words in _GRADES.items():
        page.text(f"{words} ({_share(report[grade], checked)})", f"{report[grade]:>7,}  ")
        if grade == "best" and (allowed := _listed(report["allowances"], _ALLOWANCES)):
            page.note(f"of which {allowed}", " " * 9)
    if unchecked := _listed(report["unchecked"], _UNCHECKED):
        page.note(f"Not checked: {unchecked}.", "  ")


def _finding(page: Page, finding: Report, *, several_sources: bool) -> None:
    place = f"{finding['source']}, " if several_sources else ""
    line = f" ({place}line {finding['line']})" if finding["line"] else ""
    page.text(f"{finding['pod']} on {finding['node']}{line}", f"{span(finding['time']):>7}  ")
    if finding["verdict"] == "infeasible":
        why = (f"{finding['plugin']}: " if finding["plugin"] else "") + "; ".join(finding["reasons"])
    else:
        plugins = ", ".join(f"{name} {-points:+}" for name, points in finding["behind_by_plugin"].items())
        why = f"{counted(finding['behind'], 'point')} behind {finding['best'][0]}: {plugins}"
    page.note(why, " " * 9)


def _rest(page: Page, count: int) -> None:
    if count:
        page.note(f"and {count:,} more; --all lists them", " " * 9)


def _listed(counts: dict[str, int], words: dict[str, str]) -> str:
    return ", ".join(f"{count:,} {words[name]}" for name, count in counts.items() if count)


def _share(count: int, total: int) -> str:
    """Never 0% or 100% unless it is exactly that."""
    return f"{count / total:.0%}" if count in (0, total) else f"{min(max(count / total, 0.001), 0.999):.1%}"
