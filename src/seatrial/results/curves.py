"""What the web page plots of a result: allocation and pending pods over the whole run, and autoscaling."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from seatrial.kube.times import SECOND
from seatrial.results.allocation import Allocation, Floats, Ints, fractions
from seatrial.results.ledger import NEVER, Ledger, ScaledWorkload
from seatrial.results.result import Result
from seatrial.results.scaling_charts import load_lines, scaling_charts

BINS = 600
_MOST_RESOURCES = 4
_FIRST = ("cpu", "memory")


def ledger_of(result: Result, cluster: str | None) -> Ledger:
    """A single cluster's name is empty, and None stands for all."""
    return result._ledger if cluster is None else result._by_cluster[cluster]


def resource_rank(name: str) -> tuple[int, str]:
    """CPU and memory, then devices, then the rest."""
    return (_FIRST.index(name) if name in _FIRST else 2 if "/" in name else 3 if name == "pods" else 4), name


def workload_charts(result: Result) -> list[dict[str, Any]]:
    return scaling_charts(result._by_cluster, result._facts)


def loads_at(result: Result, workload: ScaledWorkload, time: int) -> list[float]:
    """The value of each of a chart's loads at that time from the start, which a thinned line may have lost."""
    loads = load_lines(workload, result._by_cluster, replace(result._facts, begin=time, end=time))
    return [load["points"][-1][1] if load["points"] else 0 for load in loads]


def curves(result: Result, cluster: str | None) -> dict[str, Any]:
    """Points are [seconds, value], each holding until the next. A resource's value is the share that is requested."""
    ledger, begin, end = ledger_of(result, cluster), result._facts.begin, result._facts.end
    allocation = Allocation(ledger, begin, end)
    resources: list[dict[str, Any]] = []
    for name in sorted(set(allocation.resources) - {"pods"}, key=resource_rank):
        totals = allocation.totals(name)
        shares = np.nan_to_num(fractions(totals.requested, totals.allocatable))
        if shares.any() and len(resources) < _MOST_RESOURCES:
            resources.append({"name": name, "points": _peaks(totals.time, shares.round(5), begin, end)})
    return {"resources": resources, "pending": _peaks(*_pending(ledger, begin), begin, end)}


def _pending(ledger: Ledger, begin: int) -> tuple[Ints, Floats]:
    """The pods that exist less those that are on a node, so that a displaced pod's second wait counts too."""
    created, finished = np.array(ledger.pods.created, np.int64), np.array(ledger.pods.finished, np.int64)
    finished = finished[finished != NEVER]
    times = np.maximum(np.concatenate((created, finished, np.array(ledger.requested.time, np.int64))), begin)
    steps = np.concatenate((np.ones(len(created)), -np.ones(len(finished)), -np.array(ledger.requested.sign, float)))
    moments, moment_of = np.unique(times, return_inverse=True)
    return moments, np.cumsum(np.bincount(moment_of, steps))


def _peaks(times: Ints, values: Floats, begin: int, end: int) -> list[list[float]]:
    """Of each bin, the highest value and the last, so that a spike shows and does not linger."""
    keep = np.diff(values, prepend=np.nan) != 0
    times, values = times[keep], values[keep]
    if len(times) > 2 * BINS:
        bins = np.minimum((times - begin) * (BINS / (end - begin)), BINS - 1).astype(np.int64)
        lasts = np.flatnonzero(np.diff(bins, append=BINS))
        chosen = np.unique(np.concatenate(([0], np.lexsort((values, bins))[lasts], lasts)))
        times, values = times[chosen], values[chosen]
    points: list[list[float]] = np.column_stack((times / SECOND, values)).tolist()
    return points
