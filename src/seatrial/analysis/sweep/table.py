"""What a sweep found: as JSON, as CSV, and summed up over seeds for the terminal and the page."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from seatrial.analysis import verdicts
from seatrial.analysis.compare.wording import number
from seatrial.analysis.figures import NAMES, USUAL_OF_RESOURCES, check_name, is_of_a_resource
from seatrial.analysis.sweep.grid import spelt
from seatrial.analysis.sweep.points import Point
from seatrial.analysis.sweep.run import Outcome
from seatrial.base.errors import InputError
from seatrial.base.version import __version__
from seatrial.base.warnings import note_in, without_cases
from seatrial.results.tables import text_cells

Summary = dict[str, Any]
FIGURES = tuple("node_count" if name == "nodes" else name for name in NAMES)


class Cell(NamedTuple):
    """The runs that differ only in their seeds."""

    place: dict[str, str]
    runs: list[dict[str, Any]]

    @property
    def failed(self) -> int:
        return sum(run["status"] == "failed" for run in self.runs)

    @property
    def finished(self) -> list[dict[str, Any]]:
        return [run for run in self.runs if run["status"] == "ok"]

    @property
    def verdict(self) -> str:
        """The worst of the seeds'. Empty where a run that failed could have changed that."""
        name: str = verdicts.worst(self.finished)["verdict"] if self.finished else ""
        return "" if self.failed and name != "short" else name

    @property
    def verdict_words(self) -> str:
        return verdicts.word([run["verdict"] for run in self.finished]) if self.verdict else "-"

    def values(self, figure: str) -> list[float]:
        return [run["figures"][figure] for run in self.runs if figure in run["figures"]]

    def mean(self, figure: str) -> str:
        return number(figure, fmean(values)) if (values := self.values(figure)) else "-"

    def spread(self, figure: str) -> str:
        low, high = (number(figure, end(self.values(figure), default=0)) for end in (min, max))
        return "" if low == high else f"{low.removesuffix('%')}-{high}"


def summary_of(sources: list[str], points: Sequence[Point], outcomes: Sequence[Outcome], said: list[str]) -> Summary:
    runs = [
        {
            **point.place,
            "status": "ok" if outcome.error is None else "failed",
            **(outcome.verdict or dict.fromkeys(verdicts.KEYS)),
            "figures": outcome.figures,
            "warnings": outcome.warnings,
            "error": outcome.error,
        }
        for point, outcome in zip(points, outcomes, strict=True)
    ]
    return {
        "seatrial": __version__,
        "sources": sources,
        "axes": {
            axis: list({spelt(point.place[axis]): point.place[axis] for point in points}.values())
            for axis in points[0].place
        },
        "total": len(runs),
        "failed": sum(outcome.error is not None for outcome in outcomes),
        "runs": runs,
        "warnings": [*said, *_gathered(outcomes)],
    }


def check_figure(name: str) -> None:
    if name == "nodes":
        raise InputError("in a sweep, nodes is the axis of --nodes; the figure is called node_count")
    if not is_of_a_resource(name):
        check_name(name, (*FIGURES, *USUAL_OF_RESOURCES))


def figure_names(summary: Summary) -> list[str]:
    return [*FIGURES, *sorted({name for run in summary["runs"] for name in run["figures"]}.difference(FIGURES))]


def varied_axes(summary: Summary) -> list[str]:
    """Apart from the seed; at least one."""
    varied = [axis for axis, values in summary["axes"].items() if len(values) > 1 and axis != "seed"]
    return varied or ["scheduler_config"]


def fixed_values(summary: Summary) -> str:
    varied = {*varied_axes(summary), "seed"}
    return ", ".join(f"{axis} {spelt(values[0])}" for axis, values in summary["axes"].items() if axis not in varied)


def cells_of(summary: Summary) -> list[Cell]:
    runs, seeds, axes = summary["runs"], len(summary["axes"]["seed"]), varied_axes(summary)
    return [
        Cell({axis: spelt(runs[first][axis]) for axis in axes}, runs[first : first + seeds])
        for first in range(0, len(runs), seeds)
    ]


def failures(summary: Summary) -> list[str]:
    """Each error once, with the first run that it ended."""
    axes, failed = [*varied_axes(summary), "seed"], [run for run in summary["runs"] if run["status"] == "failed"]
    counts, firsts = Counter(run["error"] for run in failed), {run["error"]: run for run in reversed(failed)}
    return [
        ", ".join(f"{axis} {spelt(firsts[error][axis])}" for axis in axes)
        + (f" and {count - 1:,} more" if count > 1 else "")
        + f": {error}"
        for error, count in counts.items()
    ]


def csv_lines(summary: Summary) -> list[str]:
    axes, figures = list(summary["axes"]), figure_names(summary)
    rows = [[*axes, "status", "verdict", *figures, "warnings", "error"]]
    for run in summary["runs"]:
        warnings = " | ".join(text for text in run["warnings"] if not note_in(text))
        measured = (run["figures"].get(name, "") for name in figures)
        place = (run[axis] for axis in axes)
        rows.append([*place, run["status"], run["verdict"] or "", *measured, warnings, run["error"] or ""])
    return [",".join(map(_cell, row)) + "\n" for row in rows]


def _cell(value: Any) -> str:
    if type(value) in (int, float):
        return f"{value:.9f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
    return text_cells([" ".join(spelt(value).splitlines())])[0]


def _gathered(outcomes: Sequence[Outcome]) -> list[str]:
    """Each warning once, with the count and cases of the first run that gave it."""
    firsts, counts = dict[str, str](), Counter[str]()
    for outcome in outcomes:
        stems = {without_cases(text): text for text in outcome.warnings}
        firsts |= {stem: text for stem, text in stems.items() if stem not in firsts}
        counts.update(stems.keys())
    total = sum(outcome.error is None for outcome in outcomes)
    return [
        text if counts[stem] == total else f"{text} [in {counts[stem]:,} of {total:,} runs]"
        for stem, text in firsts.items()
    ]
