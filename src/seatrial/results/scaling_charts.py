"""The numbers behind the charts of autoscaling, in the report and the web UI."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seatrial.kube.kinds import SCALABLE
from seatrial.results.ledger import Ledger, ReplicaRecord, ScaledWorkload
from seatrial.results.run_facts import RunFacts
from seatrial.results.scaling_figures import load_per_pod, replica_histories, summed
from seatrial.results.summary import outage_entries
from seatrial.results.units import seconds

Points = list[list[float]]
_BINS = 400


def scaling_charts(ledgers: Mapping[str, Ledger], facts: RunFacts) -> list[dict[str, Any]]:
    """For each autoscaled workload, ready for JSON:

        {"namespace", "name", "kind", "begin", "end", "scaled_from",
         "loads": [{"metric", "cluster", "points"}],
         "load_per_pod": [{"metric", "points"}],
         "clusters": [{"name", "desired": points, "ready": points}],
         "total": {"desired": points, "ready": points},
         "outages": [{"of", "from", "to"}]}

    Points are `[seconds, value]`, and each holds until the next, or until `end`. A load is in cores, bytes or its
    metric's own unit; its cluster is None if all share it. A single cluster's name is empty. An outage that outlasts
    the run has no `to`. A long line is thinned to the lowest, highest and last value of each of 400 stretches.
    """
    return [
        workload._asdict()
        | {
            "begin": seconds(facts.begin),
            "end": seconds(facts.end),
            "scaled_from": seconds(min(ledgers[name].replicas[workload][0].time for name in histories)),
            "loads": load_lines(workload, ledgers, facts),
            "load_per_pod": [
                {"metric": metric, "points": _thinned(times.tolist(), shares.tolist(), facts)}
                for metric, (times, shares) in load_per_pod(workload, list(histories.values()), facts).items()
            ],
            "clusters": [{"name": name, **_replica_lines([history], facts)} for name, history in histories.items()],
            "total": _replica_lines(list(histories.values()), facts),
            "outages": outage_entries(facts),
        }
        for workload, histories in replica_histories(ledgers, facts, whole=True).items()
    ]


def load_lines(workload: ScaledWorkload, ledgers: Mapping[str, Ledger], facts: RunFacts) -> list[dict[str, Any]]:
    outside = {metric for ledger in ledgers.values() for metric in ledger.outside_metrics.get(workload, ())}
    return [
        {
            "metric": load.metric,
            "cluster": load.cluster or None,
            "points": _thinned([time - facts.start for time in load.times], load.values, facts),
        }
        for load in facts.loads
        if (load.namespace, load.name, load.kind) == workload
        or (load.namespace == workload.namespace and load.metric in outside and load.kind not in SCALABLE)
    ]


def _replica_lines(histories: list[list[ReplicaRecord]], facts: RunFacts) -> dict[str, Points]:
    lines = {}
    for name in ("desired", "ready"):
        steps = summed([(each.time, getattr(each, name)) for each in history] for history in histories)
        lines[name] = _thinned([time for time, _ in steps], [size for _, size in steps], facts)
    return lines


def _thinned(times: Sequence[int], values: Sequence[float], facts: RunFacts) -> Points:
    """The steps that lie within the run, without those that change nothing."""
    moments, levels = np.maximum(np.array(times, np.int64), facts.begin), np.array(values)
    kept = np.flatnonzero((moments <= facts.end) & (np.diff(moments, append=moments[-1:] + 1) > 0))
    kept = kept[np.diff(levels[kept], prepend=np.nan) != 0]
    if len(kept) > 3 * _BINS:
        edges = np.searchsorted(moments[kept], np.linspace(facts.begin, facts.end, _BINS + 1)[1:-1])
        stretches = (each for each in np.split(kept, edges) if len(each))
        chosen = ({each[levels[each].argmin()], each[levels[each].argmax()], each[-1]} for each in stretches)
        kept = np.array(sorted({kept[0]}.union(*chosen)))
    return [[seconds(time), level] for time, level in zip(moments[kept].tolist(), levels[kept].tolist(), strict=True)]
