"""What a filter looks at: every node as it is, or in a dry run some nodes, each with other pods on it."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.pod_matrix import PodMatrix
from seatrial.scheduler.cache.queries import Query

_SignatureFinder = Callable[[Query], Collection[int]]


class NodeView:
    """Every node as it is. Arrays have an entry per row."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def pick(self, vector: Vector) -> Vector:
        """The entries of a per-row vector that belong to this view's nodes."""
        return vector

    def free(self, resource: str) -> Ints:
        return self._cache.nodes.free[resource]

    def may_lack(self, resource: str, amount: int) -> bool:
        """False if every node is known to have this much free, which spares comparing them all."""
        return amount > self._cache.nodes.least_free(resource)

    def change(self, query: Query) -> Ints | None:
        """How many more matching pods each node has than in the real cluster; None if the view is the real one."""
        return None

    def differences(self) -> Iterator[tuple[int, PodInfo, int]]:
        """(position, pod, 1 or -1) for each pod added or removed, for rules that are not sums over pods."""
        return iter(())

    def count(self, query: Query) -> Ints:
        counts: Ints = self.pick(self._cache.pod_counts.matching(query).counts)
        change = self.change(query)
        return counts if change is None else counts + change


class _Cells:
    """Some cells of a pod table, with the sums over them that filters have asked for so far."""

    def __init__(self, table: PodMatrix, rows: Rows, chosen: Mask, matching: _SignatureFinder) -> None:
        self.table = table
        self._matching = matching
        self.rows = rows
        self.chosen = chosen
        self._sums: dict[str | Query, tuple[Vector, Ints]] = {}

    def sum(self, measure: str | Query) -> Ints:
        if measure not in self._sums:
            table, rows = self.table, self.rows
            if isinstance(measure, str):
                cells: Vector = table.amounts(measure, rows)
            else:
                cells = table.of_signatures(self._matching(measure), rows)
            self._sums[measure] = (cells, np.einsum("ij,ij->i", cells, self.chosen, dtype=np.int64))
        return self._sums[measure][1]

    def set(self, column: int, where: Mask, chosen: bool) -> None:
        self.chosen[:, column] ^= where
        shift = np.add if chosen else np.subtract
        for cells, sums in self._sums.values():
            shift(sums, cells[:, column] * where, sums)

    def pods(self, sign: int) -> Iterator[tuple[int, PodInfo, int]]:
        for position, column in zip(*self.chosen.nonzero(), strict=True):
            yield int(position), self.table.pods[self.rows[position], column], sign


class DryRunView(NodeView):
    """Some nodes, each tried alone: with its own pods removed or added, and all others as they are."""

    def __init__(self, cache: Cache, rows: Rows, pod: PodInfo, evicted: Mask | None = None) -> None:
        """`evicted` marks cells of `cache.assigned_pods`, which must be fresh in these rows."""
        super().__init__(cache)
        self.rows = rows
        self.evicted = (
            None if evicted is None else _Cells(cache.assigned_pods, rows, evicted, cache.assigned_signatures)
        )
        self.nominated_pods = _nominated_ahead_of(pod, cache, rows)
        self.with_nominated = False
        self._free: dict[str, Ints] = {}

    def pick(self, vector: Vector) -> Vector:
        return vector.take(self.rows)

    def free(self, resource: str) -> Ints:
        if resource not in self._free:
            self._free[resource] = self._cache.nodes.free[resource].take(self.rows)
        free = self._free[resource]
        if self.evicted:
            free = free + self.evicted.sum(resource)
        if self.nominated_pods and self.with_nominated:
            free = free - self.nominated_pods.sum(resource)
        return free

    def may_lack(self, resource: str, amount: int) -> bool:
        return self.nominated_pods is not None or super().may_lack(resource, amount)

    def change(self, query: Query) -> Ints:
        change = -self.evicted.sum(query) if self.evicted else np.zeros(len(self.rows), np.int64)
        return change + self.nominated_pods.sum(query) if self.nominated_pods and self.with_nominated else change

    def evict(self, column: int, where: Mask, evicted: bool) -> None:
        """Remove, or put back, the pods in one column. Each must be in the other state now."""
        assert self.evicted is not None
        self.evicted.set(column, where, evicted)

    def differences(self) -> Iterator[tuple[int, PodInfo, int]]:
        if self.evicted:
            yield from self.evicted.pods(-1)
        if self.nominated_pods and self.with_nominated:
            yield from self.nominated_pods.pods(1)


def has_other_nominated_pods(pod: PodInfo, cache: Cache) -> bool:
    return cache.nominated_pods.count > (pod.nominated_row != NOWHERE)


def _nominated_ahead_of(pod: PodInfo, cache: Cache, rows: Rows) -> _Cells | None:
    """Nominated pods of the same or higher priority count as if they were on their nodes."""
    if not has_other_nominated_pods(pod, cache):
        return None
    table = cache.nominated_pods
    table.refresh(rows, cache.nodes.size)
    ahead = (table.priority.take(rows, axis=0) >= pod.signature.priority) & (table.signature.take(rows, axis=0) != 0)
    if pod.nominated_row != NOWHERE:
        own_row = rows == pod.nominated_row
        ahead[own_row] &= table.pods[pod.nominated_row] != pod
    return _Cells(table, rows, ahead, cache.nominated_signatures) if ahead.any() else None
