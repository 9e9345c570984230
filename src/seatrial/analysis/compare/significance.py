"""Whether two sets of runs differ by more than their own tie-breaks do, and whether one runs less of the load."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np

from seatrial.analysis.figures import RunFigures

_LEVEL = 0.002
"""The chance that one figure is called different although only the seeds differ. A comparison has about 25."""
FEWEST_SEEDS = 3
SLIGHT = 0.005
"""A gap below this share is too small to matter, however sure it is."""
_COUNTS = {"pods.short": "{} short", "pods.lost": "{} removed and not replaced"}


def are_apart(first: Sequence[float], second: Sequence[float]) -> bool:
    return max(first) < min(second) or max(second) < min(first)


def exceeds_noise(first: Sequence[float], second: Sequence[float]) -> bool:
    """Student's t-test, two-sided, on equally many runs."""
    count, gap = len(first), abs(fmean(first) - fmean(second))
    if count < FEWEST_SEEDS or not gap:
        return False
    total = variance(first) + variance(second)
    return not total or _beyond(gap / math.sqrt(total / count), 2 * count - 2) < _LEVEL


def _beyond(t: float, freedom: int) -> float:
    """Both tails of Student's distribution. With t = sqrt(freedom) tan(angle), its density is a power of a cosine."""
    angles = (np.arange(20_000) + 0.5) * (math.pi / 40_000)
    density = np.cos(angles) ** (freedom - 1)
    return float(density[angles > math.atan(t / math.sqrt(freedom))].sum() / density.sum())


class Deficit(NamedTuple):
    reason: str
    certain: bool
    """False if the gap may be tie-break noise, or if it cannot be measured."""


def deficits(own: Sequence[RunFigures], other: Sequence[RunFigures], *, open_ended: bool) -> list[Deficit]:
    """How one side runs less of the load; what it saves by that is no gain. Each has one run for each seed."""
    found = list(_missing_pods(own, other))
    if not any(each.certain for each in found):
        found += _less_held(own, other, open_ended=open_ended)
    if _unknowns(own) - _unknowns(other):
        found.append(Deficit("a part of its load could not be simulated", certain=False))
    return found


def _missing_pods(own: Sequence[RunFigures], other: Sequence[RunFigures]) -> Iterator[Deficit]:
    for figure, words in _COUNTS.items():
        mine, theirs = ([run.figures[figure] for run in side] for side in (own, other))
        if (gap := fmean(mine) - fmean(theirs)) > 0:
            pods = "1 more pod is" if gap == 1 else f"{round(gap, 2):,.10g} more pods are"
            yield Deficit(words.format(pods), _is_clear(mine, theirs))


class _LoadGap(NamedTuple):
    certain: bool
    share: float


def _less_held(own: Sequence[RunFigures], other: Sequence[RunFigures], *, open_ended: bool) -> list[Deficit]:
    """Fewer replicas, skipped Jobs, or larger pods left waiting. The widest gap stands for all."""
    longest = max(run.figures["simulated_seconds"] for run in (*own, *other))
    found = []
    for resource in dict.fromkeys(name for run in other for name in run.served.work):
        work = [[_work(run, resource, longest) for run in side] for side in (own, other)]
        delayed = [[run.served.delayed.get(resource, 0) for run in side] for side in (own, other)]
        # Waits have their own figures, so a gap counts only if it is there both with them and without.
        gaps = {"over the run": min(_gap(*work), _gap(*np.add(work, delayed).tolist()))}
        # At --until, the side with more on its nodes may only be the slower one.
        if open_ended or not longest:
            gaps["at the end"] = _gap(*([run.served.at_end.get(resource, 0) for run in side] for side in (own, other)))
        found += [(gap, _less(resource, gap.share, when)) for when, gap in gaps.items() if gap.share]
    return [Deficit(reason, gap.certain) for gap, reason in sorted(found)[-1:]]


def _gap(mine: Sequence[float], theirs: Sequence[float]) -> _LoadGap:
    if fmean(theirs) <= 0 or fmean(mine) >= (1 - SLIGHT) * fmean(theirs):
        return _LoadGap(False, 0)
    return _LoadGap(_is_clear(mine, theirs), round(1 - fmean(mine) / fmean(theirs), 3))


def _less(resource: str, share: float, when: str) -> str:
    if resource == "pods":
        return f"it has {share:.1%} fewer pods on nodes {when}"
    return f"its pods hold {share:.1%} less {resource} {when}"


def _work(run: RunFigures, resource: str, length: float) -> float:
    """What is on nodes when a shorter run ends would stay there for the rest of the longer one."""
    rest = length - run.figures["simulated_seconds"]
    return run.served.work.get(resource, 0) + run.served.at_end.get(resource, 0) * rest


def _is_clear(mine: Sequence[float], theirs: Sequence[float]) -> bool:
    return are_apart(mine, theirs) or exceeds_noise(mine, theirs)


def _unknowns(runs: Sequence[RunFigures]) -> set[str]:
    return {text for run in runs for text in run.verdict["unknowns"]}
