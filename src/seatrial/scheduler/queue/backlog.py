"""The waiting groups that lack room, in arrays, so that a departure is offered to all of them at once.

kube-scheduler tries every such pod again whenever a pod leaves. Here that is a *round*: it is counted once for all,
since it adds to their backoff, and only the groups that the freed room could hold are roused, in the queue's order.
"""

from collections.abc import Iterator, Mapping
from operator import ge
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seatrial.kube.objects import EMPTY
from seatrial.scheduler.arrays import Ints, Mask, Rows, grown, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.queue.backoff import Backoff

if TYPE_CHECKING:
    from seatrial.scheduler.queue.scheduling_queue import QueuedPodInfo, UnschedulableGroup

_MARK, _FAILURES, _SINCE, _ARRIVAL, _NEEDS = range(5)
"""The lines of a shelf's table. A mark is the last round that the group's own figures take in."""
_TOO_FEW_TO_RANK = 3


class BucketKey(NamedTuple):
    """What the groups of one shelf have in common."""

    resources: tuple[str, ...]
    size_class: int
    """Keeps small pods from hiding that no large one fits."""
    priority: int
    may_preempt: bool
    hopeful: bytes
    """For each row, whether more room there could help. Taints and selectors, for example, rule a row out."""
    version: int
    """Of the nodes, when that was so."""
    is_local: bool
    """Whether a change to a node can help only on that node."""


class ResourceNeed(NamedTuple):
    plugin: str
    kinship: BucketKey
    needs: list[int]


class Bucket:
    def __init__(self, want: ResourceNeed) -> None:
        self.kinship = want.kinship
        self.groups: list[UnschedulableGroup] = []
        self.table: Ints = np.zeros((_NEEDS + len(want.needs), 4), np.int64)
        self.least = want.needs
        """No group needs less than this."""
        self.rooms: dict[int, list[int]] = {}
        """What is on offer, by row."""
        self.roused: tuple[QueuedPodInfo, int] | None = None
        """The latest to be roused, with its ticket in the queue."""

    def holding(self) -> Rows:
        """The slots of the groups that one of the rooms could hold."""
        needs = self.table[_NEEDS:, : len(self.groups)]
        held: Mask | None = None
        rooms = sorted(self.rooms.values())
        while rooms:
            largest = rooms.pop()
            rooms = [room for room in rooms if not all(map(ge, largest, room))]
            fits = np.logical_and.reduce([line <= size for line, size in zip(needs, largest, strict=True)])
            held = fits if held is None else held | fits
        return np.zeros(0, np.intp) if held is None else held.nonzero()[0]


class Backlog:
    def __init__(self, cache: Cache, backoff: Backoff, *, by_priority: bool) -> None:
        """Unless the queue is sorted `by_priority` and then by time, all that fit are roused together."""
        self.open: dict[Bucket, None] = {}
        """The shelves with room on offer."""
        self._cache = cache
        self._backoff = backoff
        self._by_priority = by_priority
        self._shelves: dict[BucketKey, Bucket] = {}
        self._round = 0
        self._latest = self._previous = (0, "")
        """When each of the last two rounds was, and why."""
        self._triggers: dict[int, str] = {}

    def add(self, group: "UnschedulableGroup", want: ResourceNeed) -> None:
        shelf = group.shelf = self._shelves.get(want.kinship) or self._shelves.setdefault(want.kinship, Bucket(want))
        group.want = ResourceNeed(want.plugin, shelf.kinship, want.needs)  # Its own copy takes a byte for every node.
        slot = group.slot = len(shelf.groups)
        if slot == shelf.table.shape[1]:
            shelf.table = grown(shelf.table, (len(shelf.table), 2 * slot))
        shelf.groups.append(group)
        shelf.table[:, slot] = (self._round, *_standing(group), *want.needs)
        shelf.least = list(map(min, shelf.least, want.needs))

    def remove(self, group: "UnschedulableGroup", shelf: Bucket) -> None:
        last = shelf.groups.pop()
        if last is not group:
            shelf.groups[group.slot], last.slot = last, group.slot
            shelf.table[:, group.slot] = shelf.table[:, len(shelf.groups)]
        group.shelf = None
        if not shelf.groups:
            del self._shelves[shelf.kinship]
            self.open.pop(shelf, None)

    def catch_up(self, group: "UnschedulableGroup", shelf: Bucket) -> None:
        """Count the rounds that the group has slept through. One that may still rouse it is not over."""
        over, last = (self._round - 1, self._previous) if shelf in self.open else (self._round, self._latest)
        missed = over - shelf.table.item(_MARK, group.slot)
        if missed > 0:
            group.rounds += missed
            group.failed_at, group.trigger = last
            group.message = None
            shelf.table[_MARK, group.slot] = over
            self.note_first(group, shelf)

    def note_first(self, group: "UnschedulableGroup", shelf: Bucket) -> None:
        shelf.table[_FAILURES:_NEEDS, group.slot] = _standing(group)

    def offer(self, triggers: Mapping[int, str], cause: str, now: int) -> None:
        """Begin a round, in which these rows have more room than before."""
        self._round += 1
        self._previous, self._latest = self._latest, (now, cause)
        if not self.open:
            self._triggers.clear()
        self._triggers.update(triggers)
        nodes = self._cache.nodes
        for row in filter(nodes.present.item, triggers):
            changed_in = nodes.changed_in.item(row)
            for kinship, shelf in self._shelves.items():
                if changed_in > kinship.version or kinship.hopeful[row]:
                    shelf.roused = None
                    self._measure(shelf, row)

    def note_arrival(self, row: int) -> None:
        for shelf in [shelf for shelf in self.open if row in shelf.rooms]:
            self._measure(shelf, row)

    def next_to_rouse(self, shelf: Bucket, now: int) -> Iterator[tuple["UnschedulableGroup", str]]:
        """The first in the queue's order that could fit, with the reason. With none, the shelf's round is over."""
        slots = shelf.holding()
        slots = slots[shelf.table[_MARK].take(slots) < self._round]
        if not len(slots):
            shelf.rooms.clear()
            del self.open[shelf]
        elif self._by_priority and len(slots) > _TOO_FEW_TO_RANK:
            slots = self._first_in_order(shelf.table, slots, now)
        chosen = [(shelf.groups[slot], shelf.table[_NEEDS:, slot].tolist()) for slot in slots.tolist()]
        for group, needs in chosen:
            yield group, next(self._triggers[row] for row, room in shelf.rooms.items() if all(map(ge, room, needs)))

    def _first_in_order(self, table: Ints, slots: Rows, now: int) -> Rows:
        missed = self._round - 1 - table[_MARK].take(slots)
        since = np.where(missed > 0, self._previous[0], 0).clip(table[_SINCE].take(slots))
        ends = self._backoff.ends(table[_FAILURES].take(slots) + missed, since, now)
        best = (ends == least(ends)).nonzero()[0]
        since = since.take(best)
        slots = slots.take(best[since == least(since)])
        return slots[[table[_ARRIVAL].take(slots).argmin()]]

    def _measure(self, shelf: Bucket, row: int) -> None:
        cache, kinship = self._cache, shelf.kinship
        free = cache.nodes.free
        room = [free[resource].item(row) for resource in kinship.resources]
        if kinship.may_preempt and cache.census.tally(BelowPriority(kinship.priority)).counts.item(row):
            for pod in cache.residents.on_row.get(row, EMPTY).values():
                if pod.shape.priority < kinship.priority:
                    room = [
                        size + pod.requests.get(name, 0) for size, name in zip(room, kinship.resources, strict=True)
                    ]
        if all(map(ge, room, shelf.least)):
            shelf.rooms[row] = room
            self.open[shelf] = None
        else:
            shelf.rooms.pop(row, None)


def _standing(group: "UnschedulableGroup") -> tuple[int, int, int]:
    first = group.first
    return first.failures + group.rounds, max(first.since, group.failed_at), first.pod.arrival
