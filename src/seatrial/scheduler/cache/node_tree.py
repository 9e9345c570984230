"""Nodes are visited one from each zone in turn. Mirrors pkg/scheduler/backend/cache/node_tree.go."""

from collections.abc import Mapping
from copy import copy
from itertools import chain, zip_longest

import numpy as np

from seatrial.scheduler.arrays import Rows

Zone = tuple[str, str]


class NodeTree:
    def __init__(self) -> None:
        self._zones: dict[Zone, dict[int, None]] = {}
        self._zone_of: dict[int, Zone] = {}
        self._twice: Rows | None = None
        self._is_shared = False

    def __len__(self) -> int:
        return len(self._zone_of)

    def forked(self) -> "NodeTree":
        """A copy, which shares this one's tables until it changes."""
        twin = copy(self)
        twin._is_shared = True
        return twin

    def set(self, row: int, labels: Mapping[str, str]) -> None:
        zone = (_topology(labels, "region"), _topology(labels, "zone"))
        previous = self._zone_of.get(row)
        if previous == zone:
            return
        self._unshare()
        if previous is None:
            # A node that only changes zone keeps its turn until another joins or leaves, as upstream.
            self._twice = None
        else:
            self._leave(row)
        self._zone_of[row] = zone
        self._zones.setdefault(zone, {})[row] = None

    def rows_by_zone(self) -> list[int]:
        return list(chain.from_iterable(self._zones.values()))

    def rearrange(self, rows: list[int]) -> None:
        """As if these had joined first, in this order."""
        self._zones, self._twice = {}, None
        for row in (*rows, *self._zone_of):
            self._zones.setdefault(self._zone_of[row], {})[row] = None

    def remove(self, row: int) -> None:
        self._unshare()
        self._leave(row)
        self._twice = None

    def starting_at(self, start: int) -> Rows:
        """All rows, from that position round to the one before it."""
        count = len(self._zone_of)
        start %= count
        return self.fix()[start : start + count]

    def fix(self) -> Rows:
        """The order, twice over. Upstream fixes it in every cycle, even one that looks at no node."""
        if self._twice is None:
            turns = np.fromiter(chain.from_iterable(zip_longest(*self._zones.values(), fillvalue=-1)), np.intp)
            self._twice = np.tile(turns[turns >= 0], 2)
        return self._twice

    def _unshare(self) -> None:
        if self._is_shared:
            self._zones = {zone: dict(rows) for zone, rows in self._zones.items()}
            self._zone_of, self._is_shared = dict(self._zone_of), False

    def _leave(self, row: int) -> None:
        zone = self._zone_of.pop(row)
        del self._zones[zone][row]
        if not self._zones[zone]:
            del self._zones[zone]


def _topology(labels: Mapping[str, str], level: str) -> str:
    old_style = labels.get(f"failure-domain.beta.kubernetes.io/{level}")
    return labels.get(f"topology.kubernetes.io/{level}", "") if old_style is None else old_style
