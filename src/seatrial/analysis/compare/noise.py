"""Whether two sets of runs differ by more than their own tie-breaks do."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

import numpy as np

_LEVEL = 0.002
"""The chance that one figure is called different although only the seeds differ. A comparison has about 25."""
FEWEST_SEEDS = 3
SLIGHT = 0.005
"""A gap below this share is too small to matter, however sure it is."""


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
