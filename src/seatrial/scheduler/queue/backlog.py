"""Unschedulable pods, in groups. Those that lack resources are also in arrays, to be compared all at once.

kube-scheduler (pkg/scheduler/backend/queue/unschedulable_pods.go) tries every such pod again whenever a pod leaves.
Here that is a *round*. It is counted once for all, since it adds to their backoff, and only the groups that would fit
in what was freed are activated, in the queue's order.
"""

from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterator, Mapping
from operator import ge
from typing import NamedTuple

import numpy as np

from seatrial.kube.objects import EMPTY
from seatrial.kube.times import SECOND
from seatrial.scheduler.arrays import Ints, Mask, Rows, grown, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.framework.runtime import ScheduleResult

_MARK, _FAILURES, _SINCE, _ARRIVAL, _NEEDS = range(5)
"""The lines of a bucket's table. A mark is the last round that the group's own figures take in."""
_TOO_FEW_TO_RANK = 3


_DOUBLINGS = 32
_LONGEST = 2**60


class Backoff:
    """Ends are in whole seconds, as upstream compares them, and 0 for a pod that is not backing off."""

    def __init__(self, initial_seconds: int, longest_seconds: int) -> None:
        seconds = (min(initial_seconds << doublings, longest_seconds) for doublings in range(_DOUBLINGS + 1))
        self._delays = [0, *(min(each * SECOND, _LONGEST) for each in seconds)]

    def delay(self, failures: int) -> int:
        return self._delays[min(failures, _DOUBLINGS + 1)]

    def end(self, failures: int, since: int, now: int) -> int:
        if not failures:
            return 0
        end = (since + self.delay(failures)) // SECOND
        return end if end >= now // SECOND else 0

    def ends(self, failures: Ints, since: Ints, now: int) -> Ints:
        """For pods that have all failed."""
        ends = (since + np.take(self._delays, failures, mode="clip")) // SECOND
        return ends * (ends >= now // SECOND)


class QueuedPodInfo:
    __slots__ = ("failures", "group", "pod", "rejection", "since", "ticket", "trigger")

    def __init__(self, pod: PodInfo, since: int, trigger: str) -> None:
        self.pod = pod
        self.since = since
        self.trigger = trigger
        self.failures = 0
        """Less the rounds of its group, if it is in one."""
        self.group: UnschedulableGroup | None = None
        self.ticket = 0
        """Its one valid item in the heap; 0 for none."""
        self.rejection: tuple[Collection[str], str] | None = None
        """The unschedulable plugins and message of its latest attempt, if it then waited alone."""


class UnschedulableGroup:
    """Refused pods that no plugin can tell apart. One is tried for all: if it fails again, so would the rest.

    While it is in a bucket of the backlog, its rounds, message and trigger hold only after `SchedulingQueue.caught_up`.
    """

    def __init__(self, identity: Hashable, sample: PodInfo) -> None:
        self.identity = identity
        self.sample = sample
        """A pod like the members, though it may have left."""
        # A plain dict gets slow to find its first entry when entries keep leaving at that end.
        self.members: OrderedDict[str, QueuedPodInfo] = OrderedDict()
        self.plugins: set[str] = set()
        self.awake = False
        self.rounds = 0
        self.failed_at = 0
        self.message: str | None = None
        """Why they wait; None if a round that was bound to fail has been skipped since."""
        self.trigger = ""
        """The event behind the latest round."""
        self.stamp = 0
        """The queue's count of failures at its latest one."""
        self.need: ResourceNeed | None = None
        self.bucket: Bucket | None = None
        self.slot = 0

    @property
    def first(self) -> QueuedPodInfo:
        return next(iter(self.members.values()))


class BucketKey(NamedTuple):
    """What the groups of one bucket have in common."""

    resources: tuple[str, ...]
    size_class: int
    """Keeps small pods from hiding that no large one fits."""
    priority: int
    may_preempt: bool
    resolvable: bytes
    """For each row, whether free resources there could help. Taints and selectors, for example, rule a row out."""
    version: int
    """Of the nodes, when that was so."""
    is_local: bool
    """Whether a change to a node can help only on that node."""


class ResourceNeed(NamedTuple):
    plugin: str
    key: BucketKey
    amounts: list[int]


class Bucket:
    def __init__(self, need: ResourceNeed) -> None:
        self.key = need.key
        self.groups: list[UnschedulableGroup] = []
        self.table: Ints = np.zeros((_NEEDS + len(need.amounts), 4), np.int64)
        self.least = need.amounts
        """No group needs less than this."""
        self.offers: dict[int, list[int]] = {}
        """What is on offer, by row."""
        self.activated: tuple[QueuedPodInfo, int] | None = None
        """The latest to be activated, with its ticket in the queue."""

    def holding(self) -> Rows:
        """The slots of the groups that would fit on one of the nodes on offer."""
        needs = self.table[_NEEDS:, : len(self.groups)]
        held: Mask | None = None
        offers = sorted(self.offers.values())
        while offers:
            largest = offers.pop()
            offers = [amounts for amounts in offers if not all(map(ge, largest, amounts))]
            fits = np.logical_and.reduce([line <= size for line, size in zip(needs, largest, strict=True)])
            held = fits if held is None else held | fits
        return np.zeros(0, np.intp) if held is None else held.nonzero()[0]


class Backlog:
    def __init__(self, cache: Cache, backoff: Backoff, *, by_priority: bool) -> None:
        """Unless the queue is sorted `by_priority` and then by time, all that fit are activated together."""
        self.open: dict[Bucket, None] = {}
        """The buckets to which some node has resources on offer."""
        self._cache = cache
        self._backoff = backoff
        self._by_priority = by_priority
        self._buckets: dict[BucketKey, Bucket] = {}
        self._round = 0
        self._version = 0
        self._changed_in: dict[int, int] = {}
        self._latest = self._previous = (0, "")
        """When each of the last two rounds was, and why."""
        self._triggers: dict[int, str] = {}

    def need_of(self, pod: PodInfo, result: ScheduleResult) -> ResourceNeed | None:
        """What a pod that was refused waits for, if free resources are part of it."""
        if result.filtering is None or result.profile is None or pod.nominated_row != NOWHERE:
            return None
        plugins = [result.profile.plugins.get(name) for name in sorted(result.unschedulable_plugins)]
        for plugin in filter(None, plugins):
            if needs := plugin.needs(pod):
                key = BucketKey(
                    tuple(needs),
                    size_class=needs.get("cpu", 0).bit_length(),
                    priority=pod.signature.priority,
                    may_preempt=pod.signature.may_preempt,
                    resolvable=result.filtering.resolvable.tobytes().rstrip(b"\0"),
                    version=self._version,
                    is_local=all(each and each.is_local for each in plugins),
                )
                return ResourceNeed(plugin.name, key, list(needs.values()))
        return None

    def note_node(self, row: int) -> None:
        """The node has changed. `NodeArrays.version` would not do, since a snapshot's changes raise it too."""
        self._version = self._changed_in[row] = self._version + 1

    def add(self, group: UnschedulableGroup, need: ResourceNeed) -> None:
        bucket = group.bucket = self._buckets.get(need.key) or self._buckets.setdefault(need.key, Bucket(need))
        group.need = ResourceNeed(need.plugin, bucket.key, need.amounts)  # Its own copy takes a byte for every node.
        slot = group.slot = len(bucket.groups)
        if slot == bucket.table.shape[1]:
            bucket.table = grown(bucket.table, (len(bucket.table), 2 * slot))
        bucket.groups.append(group)
        bucket.table[:, slot] = (self._round, *_standing(group), *need.amounts)
        bucket.least = list(map(min, bucket.least, need.amounts))

    def remove(self, group: UnschedulableGroup, bucket: Bucket) -> None:
        last = bucket.groups.pop()
        if last is not group:
            bucket.groups[group.slot], last.slot = last, group.slot
            bucket.table[:, group.slot] = bucket.table[:, len(bucket.groups)]
        group.bucket = None
        if not bucket.groups:
            del self._buckets[bucket.key]
            self.open.pop(bucket, None)

    def catch_up(self, group: UnschedulableGroup, bucket: Bucket) -> None:
        """Count the rounds that the group has missed. One that may still activate it is not over."""
        over, last = (self._round - 1, self._previous) if bucket in self.open else (self._round, self._latest)
        missed = over - bucket.table.item(_MARK, group.slot)
        if missed > 0:
            group.rounds += missed
            group.failed_at, group.trigger = last
            group.message = None
            bucket.table[_MARK, group.slot] = over
            self.note_first(group, bucket)

    def note_first(self, group: UnschedulableGroup, bucket: Bucket) -> None:
        bucket.table[_FAILURES:_NEEDS, group.slot] = _standing(group)

    def offer(self, triggers: Mapping[int, str], cause: str, now: int) -> None:
        """Begin a round, in which these rows have more free than before."""
        self._round += 1
        self._previous, self._latest = self._latest, (now, cause)
        if not self.open:
            self._triggers.clear()
        self._triggers.update(triggers)
        nodes = self._cache.nodes
        for row in filter(nodes.present.item, triggers):
            changed_in = self._changed_in.get(row, 0)
            for key, bucket in self._buckets.items():
                if changed_in > key.version or key.resolvable[row : row + 1] == b"\1":
                    bucket.activated = None
                    self._measure(bucket, row)

    def note_arrival(self, row: int) -> None:
        for bucket in [bucket for bucket in self.open if row in bucket.offers]:
            self._measure(bucket, row)

    def next_to_activate(self, bucket: Bucket, now: int) -> Iterator[tuple[UnschedulableGroup, str]]:
        """The first in the queue's order that could fit, with the reason. With none, the bucket's round is over."""
        slots = bucket.holding()
        slots = slots[bucket.table[_MARK].take(slots) < self._round]
        if not len(slots):
            bucket.offers.clear()
            del self.open[bucket]
        elif self._by_priority and len(slots) > _TOO_FEW_TO_RANK:
            slots = self._first_in_order(bucket.table, slots, now)
        chosen = [(bucket.groups[slot], bucket.table[_NEEDS:, slot].tolist()) for slot in slots.tolist()]
        for group, needs in chosen:
            yield (
                group,
                next(self._triggers[row] for row, amounts in bucket.offers.items() if all(map(ge, amounts, needs))),
            )

    def _first_in_order(self, table: Ints, slots: Rows, now: int) -> Rows:
        missed = self._round - 1 - table[_MARK].take(slots)
        since = np.where(missed > 0, self._previous[0], 0).clip(table[_SINCE].take(slots))
        ends = self._backoff.ends(table[_FAILURES].take(slots) + missed, since, now)
        best = (ends == least(ends)).nonzero()[0]
        since = since.take(best)
        slots = slots.take(best[since == least(since)])
        return slots[[table[_ARRIVAL].take(slots).argmin()]]

    def _measure(self, bucket: Bucket, row: int) -> None:
        cache, key = self._cache, bucket.key
        free = cache.nodes.free
        amounts = [free[resource].item(row) for resource in key.resources]
        if key.may_preempt and cache.pod_counts.matching(BelowPriority(key.priority)).counts.item(row):
            for pod in cache.assigned_pods.on_row.get(row, EMPTY).values():
                if pod.signature.priority < key.priority:
                    amounts = [
                        size + pod.requests.get(name, 0) for size, name in zip(amounts, key.resources, strict=True)
                    ]
        if all(map(ge, amounts, bucket.least)):
            bucket.offers[row] = amounts
            self.open[bucket] = None
        else:
            bucket.offers.pop(row, None)


def _standing(group: UnschedulableGroup) -> tuple[int, int, int]:
    first = group.first
    return first.failures + group.rounds, max(first.since, group.failed_at), first.pod.arrival
