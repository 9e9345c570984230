"""Sums over the nodes, through time, of what depends on all of one node's resources at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seatrial.kube.objects import BETA_ZONE, ZONE
from seatrial.results.allocation import Allocation, Floats, Ints, distinct, fractions
from seatrial.results.ledger import Ledger

ZONE_LABELS = (ZONE, BETA_ZONE)
_DIGITS = 12
"""Running sums of floats leave dust, which must not pass for a difference between two runs."""


class StepSeries(NamedTuple):
    """Each value holds until the next time. NaN is a stretch in which there is nothing to measure."""

    time: Ints
    value: Floats
    end: int

    def mean(self) -> float:
        known = ~np.isnan(self.value)
        lengths = np.diff(self.time, append=self.end)[known].astype(float)
        return round(float(self.value[known] @ lengths / lengths.sum()), _DIGITS) if lengths.any() else self.last()

    def peak(self) -> float:
        return round(float(np.nan_to_num(self.value).max(initial=0)), _DIGITS)

    def last(self) -> float:
        return round(float(np.nan_to_num(self.value[-1:]).sum()), _DIGITS)


class NodeStates:
    """A state is one node from one of its changes to the next. Arrays have an entry per state, by node and time."""

    def __init__(self, ledger: Ledger, allocation: Allocation) -> None:
        self._ledger = ledger
        self._allocation = allocation
        held, tracks, presence = ledger.requested, allocation.rows, allocation.presence
        self._held_at = np.maximum(np.array(held.time, np.int64), allocation.begin)
        self._held_on = np.array(held.node, np.int64)
        times = np.concatenate((tracks.time, presence.time, self._held_at))
        self._times = distinct(times)
        self._keys = distinct(self._key(np.concatenate((tracks.node, presence.node, self._held_on)), times))
        self._node, self._moment = np.divmod(self._keys, max(len(self._times), 1))
        self._amounts: dict[str, tuple[Floats, Floats]] = {}

    def holding_pods(self, passed_over: Sequence[int]) -> StepSeries:
        """Nodes that hold a pod, other than those in these rows of the ledger."""
        held, presence = self._ledger.requested, self._allocation.presence
        signs = np.array(held.sign, np.int64) * ~np.isin(np.array(held.pod, np.int64), passed_over)
        states = np.searchsorted(self._keys, self._key(self._held_on, self._held_at))
        sums = np.concatenate(([0], np.cumsum(np.bincount(states, signs, len(self._keys)))))
        pods = sums[1:] - sums[np.searchsorted(self._node, self._node)]
        present = self._filled(presence.node, presence.time, presence.allocatable)
        return self._series(self._total((pods > 0) * present))

    def stranded(self, resource: str, sizes: Sequence[tuple[dict[str, int], int]]) -> StepSeries:
        """A node's free amount is stranded for the share of these pods that it could hold empty, but cannot now."""
        suited, shut_out = np.zeros(len(self._keys)), np.zeros(len(self._keys))
        for size, weight in sizes:
            suits, fits = np.ones(len(self._keys), bool), np.ones(len(self._keys), bool)
            for name, amount in size.items():
                free, offered = self._free_and_offered(name)
                suits &= offered >= float(amount)
                fits &= free >= float(amount)
            suited += weight * suits
            shut_out += weight * (suits > fits)
        free, offered = self._free_and_offered(resource)
        lost = np.rint(np.maximum(free, 0) * shut_out / np.maximum(suited, 1))
        return self._series(fractions(self._total(lost), self._total(offered)))

    def zone_imbalance(self) -> StepSeries:
        """The share of CPU requested in the fullest zone, less that in the emptiest."""
        numbers: dict[str, int] = {}
        zone_of = np.full(len(self._ledger.node_names), -1)
        for _, node, labels in self._ledger.node_labels:
            if zone := next(filter(None, map(labels.get, ZONE_LABELS)), None):
                zone_of[node] = numbers.setdefault(zone, len(numbers))
        free, offered = self._free_and_offered("cpu")
        zones = zone_of[self._node]
        highest = lowest = np.full(len(self._times), np.nan)
        for number in numbers.values():
            inside = zones == number
            share = fractions(self._total((offered - free) * inside), self._total(offered * inside))
            highest, lowest = np.fmax(highest, share), np.fmin(lowest, share)
        return self._series(highest - lowest)

    def _free_and_offered(self, resource: str) -> tuple[Floats, Floats]:
        if resource not in self._allocation.resources:
            return np.zeros(len(self._keys)), np.zeros(len(self._keys))
        if resource not in self._amounts:
            rows = self._allocation.rows_of(resource)
            offered = self._filled(rows.node, rows.time, rows.allocatable)
            self._amounts[resource] = offered - self._filled(rows.node, rows.time, rows.requested), offered
        return self._amounts[resource]

    def _key(self, nodes: Ints, times: Ints) -> Ints:
        keys: Ints = nodes * len(self._times) + np.searchsorted(self._times, times)
        return keys

    def _filled(self, nodes: Ints, times: Ints, values: Ints) -> Floats:
        """Each state's value, from the changes to it by node and time; 0 before a node's first."""
        latest = np.searchsorted(self._key(nodes, times), self._keys, "right")
        is_own = np.concatenate(([-1], nodes))[latest] == self._node
        filled: Floats = np.concatenate(([0], values.astype(float)))[latest] * is_own
        return filled

    def _total(self, values: Floats) -> Floats:
        """The sum over all nodes at each time."""
        before = np.where(np.diff(self._node, prepend=-1) == 0, np.roll(values, 1), 0)
        return np.cumsum(np.bincount(self._moment, values - before, len(self._times)), dtype=float)

    def _series(self, values: Floats) -> StepSeries:
        return StepSeries(self._times, values, self._allocation.end)
