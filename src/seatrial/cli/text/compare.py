"""The result of `compare`, for reading in a terminal."""

from pathlib import Path
from typing import Any

from seatrial.analysis.compare import wording
from seatrial.cli.terminal import VERDICT_COLOURS, Page, plain

_STYLES: dict[str, dict[str, Any]] = {"better": {"fg": "green"}, "worse": {"fg": "red"}}


def print_comparison(summary: dict[str, Any], written: Path | None, *, every_figure: bool) -> None:
    page = Page()
    page.heading(summary["verdict"])
    for side in "ab":
        _side(page, summary, side)
    page.heading(wording.spread(summary))
    _table(page, wording.rows(summary, every=every_figure))
    page.note(wording.came_bound(summary), "  ")
    if first := summary["first_difference"]:
        page.heading(f"First difference: {wording.divergence(first)}")
        for side in "ab":
            page.text(first[side]["why"], f"  {side.upper()}  ")
    else:
        page.heading(f"With seed {summary['seeds'][0]}, every decision is the same.")
    if summary["fail_if"]:
        page.heading("Gates")
    for gate in summary["fail_if"]:
        lead, colour = ("  FAILED  ", "red") if gate["failed"] else ("  passed  ", "green")
        page.text(wording.gate(gate), lead, fg=colour)
    page.line()
    if written:
        page.line(f"Wrote {written}")
    else:
        page.note("Add --out FILE.html for a report, or --all for every figure.")
    page.print()


def _side(page: Page, summary: dict[str, Any], side: str) -> None:
    page.text(summary[side]["name"], f"  {side.upper()}  ")
    verdict, *causes = wording.verdict_lines(summary[side])
    page.text(verdict, " " * 5, fg=VERDICT_COLOURS[summary[side]["verdict"]])
    for cause in causes:
        page.text(cause, " " * 5 + "- ")
    page.text(wording.less_load(summary, side), " " * 5, fg="yellow")


def _table(page: Page, rows: list[wording.Row]) -> None:
    cells = [("", "A", "", "B", "", "B/A", ""), *((plain(row.name), *row[1:]) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        name, a, a_range, b, b_range, change, verdict = zip(row, widths, strict=True)
        parts = [str.ljust(*name), "", str.rjust(*a), str.ljust(*a_range), "", str.rjust(*b), str.ljust(*b_range)]
        line = "  " + " ".join([*parts, str.rjust(*change), "", verdict[0]])
        page.line(line, **(_STYLES.get(verdict[0], {}) if number else {"dim": True}))
