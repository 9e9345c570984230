"""The result of `sweep`, for reading in a terminal."""

from pathlib import Path

from seatrial.analysis.sweep import table
from seatrial.analysis.sweep.report import closest_miss, fewest_nodes, headline, tally
from seatrial.analysis.sweep.runner import PAGE, TABLE
from seatrial.cli.terminal import VERDICT_COLOURS, Page, plain

_USUAL = ("pods.short", "wait_seconds.p95", "nodes_in_use.mean", "allocation.cpu.mean", "pods.preempted")
_FEWEST_FIGURES = 3


def print_sweep(summary: table.Summary, chosen: tuple[str, ...], out: Path | None) -> None:
    page, cells = Page(), table.cells_of(summary)
    page.heading(headline(summary))
    page.text(tally(cells))
    if fixed := table.fixed_values(summary):
        page.note(f"In all: {fixed}.")
    if len(summary["axes"]["seed"]) > 1:
        page.note("Means over the seeds, with their range.")
    page.line()
    axes = [_column(axis, [cell.place[axis] for cell in cells]) for axis in table.varied_axes(summary)]
    axes.append(_column("verdict", [cell.verdict_words for cell in cells]))
    figures = [_figure_column(name, cells) for name in chosen or _USUAL]
    failed = ["", "", *(f"{cell.failed} failed" if cell.failed else "" for cell in cells)]
    room = page.width - max(map(len, failed))
    while not chosen and len(figures) > _FEWEST_FIGURES and sum(len(each[0]) + 2 for each in (*axes, *figures)) > room:
        figures.pop()
    for number, row in enumerate(zip(*axes, *figures, failed, strict=True)):
        if number or "".join(row).strip():
            page.line("  ".join(row), **({"dim": True} if number < 2 else {"fg": _colour(cells[number - 2])}))
    if miss := closest_miss(cells):
        page.line()
        page.text(miss[0])
        for cause in miss[1:]:
            page.text(cause, "  - ")
    if fewest := fewest_nodes(cells):
        page.heading("Fewest nodes that fit")
        for line in fewest:
            page.text(line, "  ")
    page.line()
    if out:
        page.line(f"Wrote {out / TABLE} and {out / PAGE}")
    else:
        page.note("Add --out DIR for every figure and a plot, and to keep finished runs.")
    page.print()


def _colour(cell: table.Cell) -> str:
    return "red" if cell.failed else VERDICT_COLOURS[cell.verdict]


def _figure_column(name: str, cells: list[table.Cell]) -> list[str]:
    means = [cell.mean(name) for cell in cells]
    width = max(map(len, means))
    texts = [
        f"{mean:>{width}} ({spread})" if (spread := cell.spread(name)) else f"{mean:>{width}}"
        for mean, cell in zip(means, cells, strict=True)
    ]
    return _column(name, texts)


def _column(name: str, texts: list[str]) -> list[str]:
    """Its heading takes two lines, broken at a dot."""
    first, dot, rest = name.partition(".")
    lines = [plain(text) for text in (*((first + dot, rest) if dot else ("", name)), *texts)]
    width = max(map(len, lines))
    return [line.ljust(width) for line in lines]
