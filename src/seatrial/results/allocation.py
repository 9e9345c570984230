"""What was requested and allocatable on each node over time, derived from the ledger's two resource logs."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seatrial.results.ledger import Ledger, ResourceLog

Ints = NDArray[Any]
"""int64, or Python integers where a sum could overflow it."""
Floats = NDArray[np.float64]
Moments = Sequence[int]
"""Ascending. A range may be far too long to list."""
_ENTRIES_AT_ONCE = 50_000
_LARGEST_SUM = 2**62


class AllocationRows(NamedTuple):
    """Settled values in columns. `node` and `resource` index the names that the Allocation holds."""

    time: Ints
    node: Ints
    resource: Ints
    requested: Ints
    allocatable: Ints

    def take(self, which: Ints | slice) -> "AllocationRows":
        return AllocationRows(*(column[which] for column in self))


class Totals(NamedTuple):
    """One resource over all nodes present. Each value holds until the next time."""

    time: Ints
    requested: Ints
    allocatable: Ints


class AllocationSeries:
    """The amounts of some nodes, or groups of them, over time."""

    def __init__(
        self,
        node_names: list[str],
        resources: list[str],
        rows: AllocationRows,
        end: int,
        clusters: list[str] | None = None,
    ) -> None:
        self.node_names = node_names
        self.clusters = clusters
        """In a run with members, the cluster of each node or group."""
        self.resources = resources
        self.end = end
        self.rows = rows
        """Every change, by resource, then node, then time."""

    @cached_property
    def until(self) -> Ints:
        """For each row of `rows`, the first moment at which it no longer holds."""
        return ends(self.rows, self.end + 1)

    def only(self, resources: Collection[str]) -> "AllocationSeries":
        wanted = np.array([name in resources for name in self.resources], bool)
        rows = self.rows.take(np.flatnonzero(wanted[self.rows.resource]))
        return AllocationSeries(self.node_names, self.resources, rows, self.end, self.clusters)

    def changes(self, at_once: int) -> Iterator[AllocationRows]:
        order = np.lexsort((self.rows.resource, self.rows.node, self.rows.time))
        return (self.rows.take(order[low : low + at_once]) for low in range(0, len(order), at_once))

    def states(self, moments: Moments) -> Iterator[tuple[Moments, AllocationRows]]:
        """The state of the nodes present, once for each run of moments that share it."""
        live = self._live()
        live = live[np.lexsort((self.rows.resource[live], self.rows.node[live]))]
        first, after = self.span(moments)
        live = live[first[live] < after[live]]
        first, after = first[live], after[live]
        by_first = np.argsort(first, kind="stable")
        edges = distinct(np.concatenate((first, after)))
        arrivals = np.searchsorted(first[by_first], edges)
        held = by_first[:0]
        for (start, stop), (low, high) in zip(pairwise(edges.tolist()), pairwise(arrivals.tolist()), strict=True):
            held = np.sort(np.concatenate((held[after[held] > start], by_first[low:high])), kind="stable")
            if len(held):
                yield moments[start:stop], self.rows.take(live[held])

    def count_rows(self, moments: Moments) -> int:
        first, after = self.span(moments)
        return int((after - first)[self._live()].sum(dtype=float))

    def span(self, moments: Moments) -> tuple[Ints, Ints]:
        """For each row, the index of the first moment in it and of the first one after it."""
        first, after = (
            np.clip(-((moments.start - times) // moments.step), 0, len(moments))
            if isinstance(moments, range)
            else np.searchsorted(_column(moments), times)
            for times in (self.rows.time, self.until)
        )
        return first, after

    def _live(self) -> Ints:
        return np.flatnonzero((self.rows.requested != 0) | (self.rows.allocatable != 0))


class Allocation(AllocationSeries):
    def __init__(self, ledger: Ledger, begin: int, end: int) -> None:
        self.begin = begin
        logs = (ledger.requested, ledger.allocatable)
        resources = sorted({name for log in logs for bundle in log.bundles for name in bundle})
        self.presence = _presence(ledger.allocatable, begin)
        """Nodes joining (allocatable 1) and leaving (0), by node and then time."""
        self.nodes = distinct(self.presence.node)
        """The nodes that existed, in order of first appearance."""
        clusters = [ledger.clusters[number] for number in ledger.node_clusters] if ledger.clusters else None
        super().__init__(ledger.node_names, resources, _changes(ledger, resources, self.presence, begin), end, clusters)

    def rows_of(self, resource: str) -> AllocationRows:
        number = self.resources.index(resource)
        return self.rows.take(slice(*np.searchsorted(self.rows.resource, (number, number + 1))))

    def totals(self, resource: str) -> Totals:
        rows = self.rows_of(resource)
        first = _starts(rows.node)
        order = np.argsort(rows.time, kind="stable")
        last = _lasts(rows.time[order])
        requested, allocatable = (
            np.cumsum((values - _previous(values, first))[order])[last] for values in (rows.requested, rows.allocatable)
        )
        return Totals(rows.time[order][last], requested, allocatable)


def fractions(requested: Ints, allocatable: Ints) -> Floats:
    """requested / allocatable, and NaN where there is nothing to allocate."""
    offered = allocatable.astype(float)
    result: Floats = requested.astype(float) / np.where(offered > 0, offered, np.nan)
    return result


def ends(rows: AllocationRows, last: int) -> Ints:
    """When each row is replaced by the next one for its node and resource; `last` if it never is."""
    return np.where(_lasts(rows.resource, rows.node), min(last, 2**63 - 1), np.roll(rows.time, -1))


def distinct(values: Ints) -> Ints:
    # np.unique would import numpy.ma, which takes longer than the sort.
    ordered = np.sort(values)
    return ordered[_starts(ordered)]


def _presence(log: ResourceLog, begin: int) -> AllocationRows:
    time, node, sign = np.maximum(_column(log.time), begin), _column(log.node), _column(log.sign)
    nothing = np.zeros_like(sign)
    return _settle(AllocationRows(time, node, nothing, nothing, sign), sign)


def _changes(ledger: Ledger, resources: list[str], presence: AllocationRows, begin: int) -> AllocationRows:
    """Worked out for some nodes at a time, since that takes several times the memory of the result."""
    logs = _LogRows(ledger.requested, resources), _LogRows(ledger.allocatable, resources)
    # Where a sum over all nodes could overflow, `_safe` must see them all.
    batches = (
        1 + len(ledger.requested.time) // _ENTRIES_AT_ONCE
        if sum(log.absolute_sum() for log in logs) < _LARGEST_SUM
        else 1
    )
    columns: list[list[list[Ints]]] = [[[] for _ in resources] for _ in AllocationRows._fields]
    for low, high in pairwise(np.linspace(0, len(ledger.node_names), batches + 1).astype(int).tolist()):
        taken, offered = (log.rows(_between(log.node, low, high))[1] for log in logs)
        rows = _settled_changes(
            taken, offered, presence.take(_between(presence.node, low, high)), len(resources), begin
        )
        if batches == 1:
            return rows
        edges = np.searchsorted(rows.resource, np.arange(1, len(resources)))
        for by_resource, column in zip(columns, rows, strict=True):
            for parts, part in zip(by_resource, np.split(column, edges), strict=True):
                parts.append(part)
    return AllocationRows(
        *(np.concatenate([part for parts in columns.pop(0) for part in parts]) for _ in AllocationRows._fields)
    )


def _between(values: Ints, low: int, high: int) -> Ints:
    return np.flatnonzero((low <= values) & (values < high))


def _settled_changes(
    taken: AllocationRows, offered: AllocationRows, presence: AllocationRows, resources: int, begin: int
) -> AllocationRows:
    offered = offered._replace(requested=offered.allocatable, allocatable=offered.requested)

    # A node that joins or leaves shows or hides every resource that it ever has or is asked for.
    width = max(resources, 1)
    pairs = distinct(np.concatenate([rows.node * width + rows.resource for rows in (taken, offered)]))
    low, high = (np.searchsorted(pairs, (presence.node + step) * width) for step in (0, 1))
    entry, pair = ranges(low, high - low)
    nothing = np.zeros_like(entry)
    shown = AllocationRows(presence.time[entry], presence.node[entry], pairs[pair] % width, nothing, nothing)
    joins = np.concatenate((np.zeros(len(taken.time) + len(offered.time), int), presence.allocatable[entry] * 2 - 1))

    steps = AllocationRows(*(np.concatenate(columns) for columns in zip(taken, offered, shown, strict=True)))
    return _settle(
        AllocationRows(
            np.maximum(steps.time, begin), steps.node, steps.resource, _safe(steps.requested), _safe(steps.allocatable)
        ),
        joins,
    )


def log_rows(log: ResourceLog, resources: list[str]) -> tuple[Ints, AllocationRows]:
    """A row for each resource of each entry, with the signed amount under `requested`; before it, each row's entry."""
    return _LogRows(log, resources).rows(np.arange(len(log.time)))


class _LogRows:
    def __init__(self, log: ResourceLog, resources: list[str]) -> None:
        numbers = {name: number for number, name in enumerate(resources)}
        self._time, self.node, self._bundle, self._sign = map(np.array, (log.time, log.node, log.bundle, log.sign))
        self._sizes = _column([len(bundle) for bundle in log.bundles])
        self._firsts = np.cumsum(self._sizes) - self._sizes
        self._resource = _column([numbers[name] for bundle in log.bundles for name in bundle])
        amounts = [amount for bundle in log.bundles for amount in bundle.values()]
        self._amount = np.array(amounts, np.int64 if max(map(abs, amounts), default=0) < 2**63 else object)

    def absolute_sum(self) -> float:

        uses = np.repeat(np.bincount(self._bundle, minlength=len(self._sizes)), self._sizes)
        return float((np.abs(self._amount.astype(float)) * uses).sum())

    def rows(self, entries: Ints) -> tuple[Ints, AllocationRows]:
        bundle = self._bundle[entries]
        position, item = ranges(self._firsts[bundle], self._sizes[bundle])
        entry = entries[position]
        signed = self._amount[item] * _column(self._sign[entry])
        return entry, AllocationRows(
            self._time[entry], _column(self.node[entry]), self._resource[item], signed, 0 * entry
        )


def settled(*parts: AllocationRows) -> AllocationRows:
    """The values that signed steps add up to, where no node is ever absent."""
    steps = AllocationRows(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
    steps = steps._replace(requested=_safe(steps.requested), allocatable=_safe(steps.allocatable))
    return _settle(steps, np.ones_like(steps.time))


def _settle(steps: AllocationRows, joins: Ints) -> AllocationRows:
    """Turn signed steps into the values at which each instant settles, where those differ from before."""
    order = np.lexsort((steps.time, steps.node, steps.resource))
    steps = steps.take(order)
    first = _starts(steps.resource, steps.node)
    present = _running(joins[order], first) > 0
    values = steps._replace(
        requested=np.where(present, _running(steps.requested, first), 0),
        allocatable=np.where(present, _running(steps.allocatable, first), 0),
    ).take(np.flatnonzero(_lasts(steps.resource, steps.node, steps.time)))
    first = _starts(values.resource, values.node)
    changed = [column != _previous(column, first) for column in (values.requested, values.allocatable)]
    return values.take(np.flatnonzero(changed[0] | changed[1]))


def _safe(steps: Ints) -> Ints:
    """The same numbers, in a type that holds any sum of them."""
    return steps if np.abs(steps.astype(float)).sum() < _LARGEST_SUM else steps.astype(object)


def _column(values: Any) -> Ints:
    return np.array(values, np.int64)


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """All members of the given ranges, and before them the range that each came from."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - (np.cumsum(lengths) - lengths))[owner]


def _starts(*keys: Ints) -> NDArray[np.bool_]:
    first = np.ones(len(keys[0]), bool)
    first[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return first


def _lasts(*keys: Ints) -> NDArray[np.bool_]:
    return np.roll(_starts(*keys), -1)


def _previous(values: Ints, first: NDArray[np.bool_]) -> Ints:
    return np.where(first, 0, np.roll(values, 1))


def _running(steps: Ints, first: NDArray[np.bool_]) -> Ints:
    """Running sums that begin again wherever `first` is set."""
    sums = np.cumsum(steps)
    result: Ints = sums - (sums - steps)[first][np.cumsum(first) - 1]
    return result
