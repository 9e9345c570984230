"""What became of each autoscaled workload, for summary.json."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatrial.results.allocation import Ints, distinct
from seatrial.results.ledger import Ledger, ReplicaRecord, ScaledWorkload
from seatrial.results.run_facts import RunFacts
from seatrial.results.units import seconds

Steps = list[tuple[int, int]]
"""A time and a value, which holds until the next."""


def replica_histories(
    ledgers: Mapping[str, Ledger], facts: RunFacts, *, whole: bool = False
) -> dict[ScaledWorkload, dict[str, list[ReplicaRecord]]]:
    """Each workload's history in each cluster. Nothing is ready in a cluster that is down.

    A `whole` one has what the ledger knows from before the autoscaler came.
    """
    histories: dict[ScaledWorkload, dict[str, list[ReplicaRecord]]] = {}
    for cluster, ledger in ledgers.items():
        downs = [(begin, end) for of, begin, end in facts.outages if of == f"cluster/{cluster}"]
        for workload, history in ledger.replicas.items():
            sizes = ledger.unscaled.get(workload, ()) if whole else ()
            earlier = zip(sizes[::3], sizes[1::3], sizes[2::3], strict=True)
            steps = [
                ReplicaRecord(time, size, size, ready, "") for time, size, ready in earlier if time < history[0].time
            ]
            steps += history
            histories.setdefault(workload, {})[cluster] = _with_downtime(steps, downs) if downs else steps
    return dict(sorted(histories.items()))


def scaling_figures(ledgers: Mapping[str, Ledger], facts: RunFacts) -> list[dict[str, Any]]:
    entries = []
    for workload, histories in replica_histories(ledgers, facts).items():
        entry = workload._asdict() | _figures(list(histories.values()), facts.end)
        shares = load_per_pod(workload, list(histories.values()), facts)
        entry["load_per_pod"] = {metric: _time_weighted(*steps, facts.end) for metric, steps in shares.items()}
        if "" not in histories:
            entry["clusters"] = {cluster: _figures([history], facts.end) for cluster, history in histories.items()}
        entries.append(entry)
    return entries


def load_per_pod(
    workload: ScaledWorkload, histories: Sequence[list[ReplicaRecord]], facts: RunFacts
) -> dict[str, tuple[Ints, NDArray[np.float64]]]:
    """For each metric, times and the workload's whole load over its ready pods. With none ready, over one."""
    ready_times, ready = np.array(summed([(each.time, each.ready) for each in history] for history in histories)).T
    loads = [load for load in facts.loads if (load.namespace, load.name, load.kind) == workload]
    shares = {}
    for metric in dict.fromkeys(load.metric for load in loads):
        series = [(np.array(each.times) - facts.start, each.values) for each in loads if each.metric == metric]
        times = distinct(np.concatenate([ready_times, *(moments for moments, _ in series)]))
        times = times[(ready_times[0] <= times) & (times <= facts.end)]
        total = sum(np.array([0.0, *values])[np.searchsorted(moments, times, "right")] for moments, values in series)
        shares[metric] = times, total / np.maximum(ready[np.searchsorted(ready_times, times, "right") - 1], 1)
    return shares


def _time_weighted(times: Ints, values: NDArray[np.float64], end: int) -> dict[str, float]:
    """Weighted by time."""
    lengths = np.diff(times, append=end) if end > times[0] else np.ones(1)
    order = np.argsort(values, kind="stable")
    high = order[np.searchsorted(np.cumsum(lengths[order]), 0.95 * lengths.sum())]
    return {"mean": float(np.average(values, weights=lengths)), "p95": float(values[high]), "max": float(values.max())}


def summed(histories: Iterable[Steps]) -> Steps:
    changes: dict[int, int] = {}
    for steps in histories:
        for (_, before), (time, value) in pairwise([(0, 0), *steps]):
            changes[time] = changes.get(time, 0) + value - before
    total = 0
    return [(time, total := total + change) for time, change in sorted(changes.items())]


def _figures(histories: Sequence[list[ReplicaRecord]], end: int) -> dict[str, Any]:
    desired = summed([(each.time, each.desired) for each in history] for history in histories)
    sizes, length = [size for _, size in desired], end - desired[0][0]

    def seconds_with(flags: Iterable[Steps]) -> float:
        return seconds(_integral([(time, count > 0) for time, count in summed(flags)], end))

    return {
        "replicas": {
            "first": sizes[0],
            "min": min(sizes),
            "mean": _integral(desired, end) / length if length else sizes[-1],
            "max": max(sizes),
            "last": sizes[-1],
        },
        "rescales": sum(
            before.desired != after.desired for history in histories for before, after in pairwise(history)
        ),
        "seconds_at_maximum": seconds_with(
            [(each.time, each.reason == "TooManyReplicas") for each in history] for history in histories
        ),
        "seconds_short": seconds_with(
            [(each.time, each.ready < each.desired) for each in history] for history in histories
        ),
        "seconds_failing": seconds_with(
            [(each.time, _is_fault(each.reason)) for each in history] for history in histories
        ),
    }


def _is_fault(reason: str) -> bool:
    return reason.startswith(("Failed", "Invalid", "Ambiguous"))


def _integral(steps: Steps, end: int) -> int:
    return sum(value * (until - time) for (time, value), (until, _) in pairwise([*steps, (end, 0)]))


def _with_downtime(history: list[ReplicaRecord], downs: list[tuple[int, int | None]]) -> list[ReplicaRecord]:
    states = {each.time: each for each in history}
    switches = {edge: edge == begin for begin, end in downs for edge in (begin, end) if edge is not None}
    result, state, is_down = [], None, False
    for time in sorted(states.keys() | switches.keys()):
        state, is_down = states.get(time, state), switches.get(time, is_down)
        if state:
            result.append(state._replace(time=time, ready=0, reason="") if is_down else state._replace(time=time))
    return result
