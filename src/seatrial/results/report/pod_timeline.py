"""The numbers behind the report's pod timeline: counts over all pods, and the lives of an even sample."""

from itertools import pairwise
from typing import Any

import numpy as np

from seatrial.kube.times import SECOND
from seatrial.results.allocation import Ints, distinct
from seatrial.results.ledger_columns import NEVER, PodColumns

LIVES_SHOWN = 120
_BINS = 400


def pod_timeline(pods: PodColumns, begin: int, end: int) -> dict[str, Any] | None:
    """None if there is nothing to draw."""
    if not pods.name or end == begin:
        return None
    edges = np.maximum(_edges(pods, end), begin)
    bins = np.linspace(begin, end, _BINS, endpoint=False).astype(np.int64)
    sample = np.linspace(0, len(pods.name) - 1, min(len(pods.name), LIVES_SHOWN)).round().astype(np.int64)
    return {
        "counts": [_peaks(start, stop, bins) for start, stop in pairwise(edges)],
        "lives": [
            [_name(pods, row), pods.node[row], pods.outcome[row], times]
            for row, times in zip(sample.tolist(), (edges[:, sample].T / SECOND).tolist(), strict=True)
        ],
    }


def _name(pods: PodColumns, row: int) -> str:
    return f"{f'{pods.cluster[row]}: ' if pods.cluster else ''}{pods.namespace[row]}/{pods.name[row]}"


def _edges(pods: PodColumns, end: int) -> Ints:
    """For each pod, when it began to wait, to start and to run, and when it stopped. A missed state is empty."""
    created, scheduled, started, finished = (
        np.array(times, np.int64) for times in (pods.created, pods.scheduled, pods.started, pods.finished)
    )
    stop = np.where(finished == NEVER, end + 1, finished)
    bound = np.where(scheduled != NEVER, scheduled, np.where(np.array(pods.ever_placed, bool), created, stop))
    return np.stack((created, bound, np.where(started == NEVER, stop, started), stop))


def _peaks(start: Ints, stop: Ints, bins: Ints) -> list[int]:
    """The most stretches that overlap at any moment of each bin."""
    times = distinct(np.concatenate((start, stop, bins)))
    counts = np.searchsorted(np.sort(start), times, "right") - np.searchsorted(np.sort(stop), times, "right")
    peaks: list[int] = np.maximum.reduceat(counts, np.searchsorted(times, bins)).tolist()
    return peaks
