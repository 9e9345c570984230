"""The numbers behind the report's charts. Long runs and large clusters are binned, keeping each bin's peak."""

from base64 import b64encode
from itertools import pairwise
from string import digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial.kube.times import SECOND
from seatrial.results.allocation import Allocation, AllocationRows, Ints, Totals, distinct, ends, fractions
from seatrial.results.ledger import NEVER, PodColumns
from seatrial.results.short_names import short_forms

LIVES_SHOWN = 120
_POINTS = 400
_COLUMNS = 240
_BANDS = 100
_HIGHEST_PERCENT = 254


def chart_data(allocation: Allocation, resources: list[str]) -> dict[str, Any]:
    names = allocation.node_names
    if allocation.clusters:
        names = [f"{cluster}: {name}" for cluster, name in zip(allocation.clusters, names, strict=True)]
    nodes = sorted(allocation.nodes.tolist(), key=lambda node: _natural(names[node]))
    size = max(-(-len(nodes) // _BANDS), 1)
    bands = [nodes[low : low + size] for low in range(0, len(nodes), size)]
    band_of = np.zeros(len(names), np.int64)
    band_of[nodes] = np.arange(len(nodes)) // size
    columns = _COLUMNS if allocation.end > allocation.begin else 1
    return {
        "begin": allocation.begin / SECOND,
        "end": allocation.end / SECOND,
        "columns": columns,
        "bands": [[names[band[0]], names[band[-1]], len(band)] for band in bands],
        "labels": short_forms([names[band[0]] for band in bands]),
        "resources": [
            {
                "name": name,
                "points": _points(allocation.totals(name), allocation.begin, allocation.end),
                "heat": b64encode(_heat(allocation, allocation.rows_of(name), band_of, (len(bands), columns))).decode(),
            }
            for name in resources
        ],
    }


def _natural(name: str) -> tuple[str, int, str]:
    return name.rstrip(digits), len(name), name


def _points(totals: Totals, begin: int, end: int) -> list[list[float]]:
    """[seconds, requested, allocatable], each holding until the next."""
    times, chosen = totals.time, np.arange(len(totals.time))
    if len(times) > _POINTS:
        shares = np.nan_to_num(fractions(totals.requested, totals.allocatable), nan=-1)
        times = np.linspace(max(begin, times[0]), end, _POINTS, endpoint=False).astype(np.int64)
        lows = np.maximum(np.searchsorted(totals.time, times, "right") - 1, 0)
        highs = np.maximum(np.append(np.searchsorted(totals.time, times[1:]), len(shares)), lows + 1)
        chosen = np.array([low + shares[low:high].argmax() for low, high in zip(lows, highs, strict=True)])
    columns = (times / SECOND, totals.requested[chosen], totals.allocatable[chosen])
    return [list(point) for point in zip(*(column.tolist() for column in columns), strict=True)]


def _heat(allocation: Allocation, rows: AllocationRows, band_of: Ints, shape: tuple[int, int]) -> bytes:
    """A byte per band of nodes and column of time: 0 if no node offers the resource, else 1 + the peak percentage."""
    length, columns = max(allocation.end - allocation.begin, 1), shape[1]
    start, stop = (
        (times - allocation.begin) * float(columns) / length for times in (rows.time, ends(rows, allocation.end))
    )
    first = np.clip(start.astype(np.int64), 0, columns - 1)
    last = np.clip(np.ceil(stop).astype(np.int64) - 1, first, columns - 1)
    percent = np.minimum(np.rint(fractions(rows.requested, rows.allocatable) * 100), _HIGHEST_PERCENT)
    percent = np.where(rows.requested > rows.allocatable, np.maximum(percent, 101), percent)
    values = np.nan_to_num(percent + 1).astype(np.uint8)
    return _paint(shape, band_of[rows.node], first, last, values).tobytes()


def _paint(shape: tuple[int, int], band: Ints, first: Ints, last: Ints, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The highest value over each cell, where a value covers the columns `first` to `last` of its band.

    Any stretch is two overlapping blocks whose width is a power of two, so a long one costs no more than a short one.
    """
    levels = shape[1].bit_length()
    blocks = np.zeros((levels, *shape), np.uint8)
    level = np.log2(last - first + 1).astype(np.int64)
    for column in (first, last + 1 - (1 << level)):
        np.maximum.at(blocks.reshape(-1), np.ravel_multi_index((level, band, column), blocks.shape), values)
    for upper in range(levels - 1, 0, -1):
        half = 1 << (upper - 1)
        wide, narrow = blocks[upper], blocks[upper - 1]
        np.maximum(narrow, wide, out=narrow)
        np.maximum(narrow[:, half:], wide[:, :-half], out=narrow[:, half:])
    cells: NDArray[np.uint8] = blocks[0]
    return cells


def pod_timeline(pods: PodColumns, begin: int, end: int) -> dict[str, Any] | None:
    """Counts over all pods, and the lives of an even sample. None if there is nothing to draw."""
    if not pods.name or end == begin:
        return None
    edges = np.maximum(_edges(pods, end), begin)
    bins = np.linspace(begin, end, _POINTS, endpoint=False).astype(np.int64)
    sample = np.linspace(0, len(pods.name) - 1, min(len(pods.name), LIVES_SHOWN)).round().astype(np.int64)
    return {
        "counts": [_peaks(start, stop, bins) for start, stop in pairwise(edges)],
        "lives": [
            [pods.label(row), pods.node[row], pods.outcome[row], times]
            for row, times in zip(sample.tolist(), (edges[:, sample].T / SECOND).tolist(), strict=True)
        ],
    }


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
