"""Which of a sweep's set-ups fit, in sentences for the terminal and the page."""

from collections import Counter, defaultdict
from statistics import fmean

from seatrial.analysis import verdicts
from seatrial.analysis.compare.wording import number
from seatrial.analysis.sweep.table import Cell
from seatrial.base.warnings import counted

_CAUSES = 3
_MOST_LINES = 12


def tally(cells: list[Cell]) -> str:
    """Empty if every run failed."""
    counts = Counter(cell.verdict for cell in cells if cell.verdict)
    if not counts:
        return ""
    if len(cells) == 1:
        return f"Verdict: {cells[0].verdict}."
    parts = [f"{counts[name]:,} {name}" for name in reversed(verdicts.VERDICTS) if counts[name]]
    return f"Verdicts of {counted(len(cells), 'set-up')}: {', '.join(parts)}."


def closest_miss(cells: list[Cell]) -> list[str]:
    """Of the set-ups that do not fit, the one that lacks least, and then its causes."""
    misses = [(cell, verdicts.worst(cell.finished)) for cell in cells if cell.verdict in ("short", "unknown")]
    if not misses:
        return []
    cell, run = min(misses, key=lambda miss: miss[1]["pods_short"])
    place = _named(cell.place)
    lead = f"Closest miss, with {place}: " if len(misses) > 1 else f"With {place}: " if len(cells) > 1 else ""
    return [lead + run["headline"], *verdicts.causes(run, _CAUSES)]


def fewest_nodes(cells: list[Cell]) -> list[str]:
    """For each choice on the other axes, the fewest nodes that fit with every seed. Empty if they do not vary."""
    if "nodes" not in cells[0].place:
        return []
    rivals: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        rivals[_named({axis: value for axis, value in cell.place.items() if axis != "nodes"})].append(cell)
    lines = [f"{rest}: {_fewest(own)}" if rest else _fewest(own) for rest, own in rivals.items()]
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], *[f"and {more:,} more"] * (more > 0)]


def _fewest(cells: list[Cell]) -> str:
    """Jobs that queue fit on few nodes, and so does a load that preempts part of itself, so both are told."""
    fitting = [cell for cell in cells if cell.verdict == "fits"]
    if not fitting:
        return "none of those tried"
    cell = min(fitting, key=lambda each: fmean(each.values("node_count")))
    wait, lost = max(cell.values("wait_seconds.max")), int(max(cell.values("pods.lost")))
    costs = [f"waits of up to {number('wait_seconds.max', wait)}"] if wait else []
    costs += [f"{counted(lost, 'pod')} removed and not replaced"] if lost else []
    return cell.place["nodes"] + (f", with {' and '.join(costs)}" if costs else "")


def _named(place: dict[str, str]) -> str:
    return ", ".join(f"{axis} {value}" for axis, value in place.items())
