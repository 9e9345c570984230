"""Allocation by namespace, by the value of a node label, or by cluster. No group spans clusters."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from seatrial.base.errors import InputError, nearest
from seatrial.results.allocation import (
    Allocation,
    AllocationRows,
    AllocationSeries,
    Ints,
    Moments,
    distinct,
    ends,
    log_rows,
    ranges,
    settled,
)
from seatrial.results.ledger import Ledger

UNLABELLED = "<none>"
_FOREVER = 2**63 - 1
_KEYS_SHOWN = 12

_Group = tuple[int, str]
"""The number of a cluster, and a name in it."""


class Grouping(NamedTuple):
    column: str
    """The name of the table's second column."""
    label: str | None = None


class _Periods(NamedTuple):
    """The periods in which a node is in a group, by node and then time."""

    node: Ints
    start: Ints
    stop: Ints
    group: Ints


def parse_grouping(by: str) -> Grouping:
    word, _, key = (part.strip() for part in by.partition(":"))
    word = word.lower().removesuffix("s")
    if word == "label" and key:
        return Grouping(f"label:{key}", key)
    if word in ("node", "namespace", "cluster") and not key:
        return Grouping(word)
    raise InputError(f"cannot group by {by[:60]!r}; give node, namespace, cluster, or label:KEY for a node label")


def grouped(ledger: Ledger, allocation: Allocation, grouping: Grouping, moments: Moments) -> AllocationSeries:
    """A series whose `node` is a group. It is right at these moments, and need not be in between."""
    if grouping.label is not None:
        return _summed(ledger, allocation, *_label_periods(ledger, allocation.begin, grouping.label))
    if grouping.column == "node":
        return allocation
    periods = _presence_periods(allocation)
    periods = periods._replace(group=np.array(_node_clusters(ledger), np.int64)[periods.node])
    cluster = _summed(ledger, allocation, list(enumerate(ledger.clusters or ["all"])), periods)
    return cluster if grouping.column == "cluster" else _by_namespace(ledger, allocation, cluster, moments)


def _node_clusters(ledger: Ledger) -> list[int]:
    return ledger.node_clusters or [0] * len(ledger.node_names)


def _group_series(
    ledger: Ledger, allocation: Allocation, groups: list[_Group], rows: AllocationRows
) -> AllocationSeries:
    clusters = [ledger.clusters[cluster] for cluster, _ in groups] if ledger.clusters else None
    return AllocationSeries([name for _, name in groups], allocation.resources, rows, allocation.end, clusters)


def _summed(ledger: Ledger, allocation: Allocation, groups: list[_Group], periods: _Periods) -> AllocationSeries:
    rows = allocation.rows
    row, period, start, stop = _overlaps(rows.node, rows.time, ends(rows, _FOREVER), periods)
    steps = _steps(rows.take(row)._replace(time=start, node=periods.group[period]), stop)
    return _group_series(ledger, allocation, groups, settled(*steps))


def _by_namespace(
    ledger: Ledger, allocation: Allocation, cluster: AllocationSeries, moments: Moments
) -> AllocationSeries:
    """What each namespace requests on the nodes present, beside what the whole cluster can allocate."""
    pods = ledger.pods
    pod_clusters = list(map(ledger.clusters.index, pods.cluster)) or [0] * len(pods.name)
    pod_groups = list(zip(pod_clusters, pods.namespace, strict=True))
    groups = sorted(set(pod_groups))
    numbers = {group: number for number, group in enumerate(groups)}
    namespace_of = np.array([numbers[group] for group in pod_groups], np.int64)
    width = max(len(groups), 1)

    entry, taken = log_rows(ledger.requested, allocation.resources)
    pairs = taken.node * width + namespace_of[np.array(ledger.requested.pod, np.int64)[entry]]
    held = settled(taken._replace(node=pairs))
    row, _, start, stop = _overlaps(held.node // width, held.time, ends(held, _FOREVER), _presence_periods(allocation))
    requests = _steps(held.take(row)._replace(time=start, node=held.node[row] % width), stop)

    offered = settled(*_steps(cluster.rows._replace(requested=0 * cluster.rows.time), cluster.until))
    offers = AllocationSeries(cluster.node_names, allocation.resources, offered, allocation.end)
    seen = np.flatnonzero(np.less(*offers.span(moments)))
    clusters = np.array([number for number, _ in groups], np.int64)
    low, high = (np.searchsorted(clusters, offered.node[seen] + step) for step in (0, 1))
    offer, group = ranges(low, high - low)
    copies = offered.take(seen[offer])._replace(node=group)
    return _group_series(ledger, allocation, groups, settled(*requests, *_steps(copies, offers.until[seen[offer]])))


def _presence_periods(allocation: Allocation) -> _Periods:
    presence = allocation.presence
    present = presence.allocatable > 0
    return _Periods(
        *(each[present] for each in (presence.node, presence.time, ends(presence, _FOREVER), presence.resource))
    )


def _label_periods(ledger: Ledger, begin: int, key: str) -> tuple[list[_Group], _Periods]:
    """A period goes on while its node is absent, when that has nothing to add."""
    if not any(key in labels for _, _, labels in ledger.node_labels):
        raise _no_such_label(ledger, key)
    clusters = _node_clusters(ledger)
    values = sorted({(clusters[node], labels.get(key, UNLABELLED)) for _, node, labels in ledger.node_labels})
    numbers = {value: number for number, value in enumerate(values)}
    periods = []
    for node, entries in groupby(sorted(ledger.node_labels, key=lambda entry: entry[1]), lambda entry: entry[1]):
        groups = {max(time, begin): numbers[clusters[node], labels.get(key, UNLABELLED)] for time, _, labels in entries}
        times = [*groups, _FOREVER]
        periods += [(node, start, stop, groups[start]) for start, stop in zip(groups, times[1:], strict=True)]
    return values, _Periods(*np.array(periods, np.int64).T)


def _no_such_label(ledger: Ledger, key: str) -> InputError:
    keys = sorted({each for _, _, labels in ledger.node_labels for each in labels})
    meant = next((each for each in keys if each.endswith("/" + key)), None) or nearest(key, keys, cutoff=0.8)
    listed = ", ".join(keys[:_KEYS_SHOWN]) + ", ..." * (len(keys) > _KEYS_SHOWN)
    hint = f"did you mean {meant}?" if meant else f"their labels are {listed}" if keys else "the nodes have no labels"
    return InputError(f"no node has the label {key[:100]}; {hint}")


def _overlaps(node: Ints, start: Ints, stop: Ints, periods: _Periods) -> tuple[Ints, Ints, Ints, Ints]:
    """Where stretches of time meet their nodes' periods: the stretch, the period, and their common start and stop."""
    times = distinct(np.concatenate((start, stop, periods.start, periods.stop)))

    def order(nodes: Ints, moments: Ints) -> Ints:
        keys: Ints = nodes * len(times) + np.searchsorted(times, moments)
        return keys

    low = np.searchsorted(order(periods.node, periods.stop), order(node, start), "right")
    high = np.searchsorted(order(periods.node, periods.start), order(node, stop))
    row, period = ranges(low, np.maximum(high - low, 0))
    return (
        row,
        period,
        np.maximum(start[row], periods.start[period]),
        np.minimum(stop[row], periods.stop[period]),
    )


def _steps(values: AllocationRows, stop: Ints) -> tuple[AllocationRows, AllocationRows]:
    """Each value added at its time, and taken away at its stop."""
    return values, values._replace(time=stop, requested=-values.requested, allocatable=-values.allocatable)
