"""Unschedulable pods, in groups. Those that lack resources are also in arrays, to be compared all at once.

kube-scheduler (pkg/scheduler/backend/queue/unschedulable_pods.go) tries every such pod again whenever a pod leaves.
Here that is a *round*. It is counted once for all, since it adds to their backoff, and only the groups that would fit
in what was freed are activated, in the queue's order. If more is freed before the queue is empty, the round is
*extended*: only those whose place it has passed are tried once more.
"""

from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterator, Mapping
from operator import ge
from typing import Any, NamedTuple

import numpy as np

from seatrial.kube.objects import EMPTY
from seatrial.kube.times import SECOND
from seatrial.scheduler.arrays import Ints, Mask, Rows, grown, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.framework.runtime import ScheduleResult

_MARK, _FAILURES, _SINCE, _TURN, _OWN_TURN, _NEEDS = range(6)
"""The lines of a bucket's table. A mark is the last round that the group's own figures take in."""
_TOO_FEW_TO_RANK = 3
Place = tuple[Any, ...]
"""In the queue: the end of the backoff, the sort key, and the two turns."""


_DOUBLINGS = 32
_LONGEST = 2**60


class Backoff:
    """Ends are in whole seconds, as upstream compares them, and 0 for a pod that is not backing off."""

    def __init__(self, initial_seconds: int, longest_seconds: int) -> None:
        seconds = (min(initial_seconds << doublings, longest_seconds) for doublings in range(_DOUBLINGS + 1))
        self._delays = [0, *(min(each * SECOND, _LONGEST) for each in seconds)]
        self.longest = self._delays[-1]

    def delay(self, failures: int) -> int:
        return self._delays[min(failures, _DOUBLINGS + 1)]

    def end(self, failures: int, since: int, now: int) -> int:
        if not failures:
            return 0
        end = (since + (self.longest if failures > _DOUBLINGS else self._delays[failures])) // SECOND
        return end if end >= now // SECOND else 0

    def ends(self, failures: Ints, since: Ints, now: int) -> Ints:
        """For pods that have all failed."""
        ends = (since + np.take(self._delays, failures, mode="clip")) // SECOND
        return ends * (ends >= now // SECOND)


class QueuedPodInfo:
    __slots__ = ("failures", "group", "pod", "rejection", "since", "ticket", "trigger", "turn", "turned")

    def __init__(self, pod: PodInfo, since: int, trigger: str) -> None:
        self.pod = pod
        self.since = since
        self.trigger = trigger
        self.failures = 0
        """Less the rounds of its group, if it is in one."""
        self.turn = self.turned = 0
        """Its rank among the pods that last failed in the same instant, and the count of failures when it got that."""
        self.group: UnschedulableGroup | None = None
        self.ticket = 0
        """Its one valid item in the heap; 0 for none."""
        self.rejection: tuple[Collection[str], str] | None = None
        """The unschedulable plugins and message of its latest attempt, if it then waited alone."""


class UnschedulableGroup:
    """Refused pods that no plugin can tell apart. One is tried for all: if it fails again, so would the rest.

    While it is in a bucket of the backlog, its rounds, message and trigger hold only after `SchedulingQueue.caught_up`.
    """

    def __init__(self, identity: Hashable, first: QueuedPodInfo) -> None:
        self.identity = identity
        self.first = first
        self.sample = first.pod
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
        self.turn = self.turned = 0
        """As a pod's. The later of the two holds."""
        self.by_hint = False
        """Whether it is awake by a queueing hint alone, and not as part of a round."""
        self.is_overdue = False
        """Whether something that may help has happened since its last cycle, with no retry."""
        self.need: ResourceNeed | None = None
        self.bucket: Bucket | None = None
        self.slot = 0

    def put_first(self, entry: QueuedPodInfo) -> None:
        self.first = entry
        self.members.move_to_end(entry.pod.key, last=False)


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
        self.marked = 0
        """No group has a later mark."""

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
        self.passed: Place | None = None
        """The furthest that the queue has got since the latest offer; None once it has been empty."""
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
        bucket.marked = self._round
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

    def catch_up(self, group: UnschedulableGroup, bucket: Bucket, *, is_over: bool | None = None) -> None:
        """Count the rounds that the group has missed. Unless told, one that may still activate it is not over."""
        is_over = bucket not in self.open if is_over is None else is_over
        over, (time, trigger) = (self._round, self._latest) if is_over else (self._round - 1, self._previous)
        missed = over - bucket.table.item(_MARK, group.slot)
        if missed > 0:
            group.rounds += missed
            since = bucket.table.item(_SINCE, group.slot)
            group.failed_at, group.trigger, group.message = time if time > since else since, trigger, None
            bucket.table[_MARK, group.slot] = over
            bucket.marked = self._round if is_over else bucket.marked
            self.note_first(group, bucket)

    def catch_up_to_its_place(self, group: UnschedulableGroup, bucket: Bucket, now: int) -> None:
        """During a round, which counts only if the queue has passed the group."""
        self.catch_up(group, bucket, is_over=False)
        if self._have_failed(bucket, slice(group.slot, group.slot + 1), now).item():
            self.catch_up(group, bucket)

    def catch_up_for_twin(self, group: UnschedulableGroup, bucket: Bucket, now: int) -> bool:
        """A pod like its members has failed, which ends its round. False if it is to fail a second time now."""
        if self.passed is not None and bucket.table.item(_SINCE, group.slot) == now:
            self.catch_up_to_its_place(group, bucket, now)
            return bool(bucket.table.item(_MARK, group.slot) == self._round)
        self.catch_up(group, bucket, is_over=True)
        return True

    def keep_in_round(self, group: UnschedulableGroup, bucket: Bucket) -> None:
        bucket.table[_MARK, group.slot] = self._round - 1

    def standing_before_round(self, entry: QueuedPodInfo, group: UnschedulableGroup) -> tuple[int, int]:
        """How often the pod had failed, and when it last had, as the present round began or was extended."""
        bucket, failures = group.bucket, entry.failures + group.rounds
        if bucket and (missed := self._round - 1 - bucket.table.item(_MARK, group.slot)) > 0:
            was_extended = bucket.table[_SINCE, group.slot] > self._previous[0]
            return failures + missed, (self._latest if was_extended else self._previous)[0]
        return failures, entry.since if entry.since > group.failed_at else group.failed_at

    def _have_failed(self, bucket: Bucket, slots: slice, now: int) -> Mask:
        """Which groups have had their attempt in this round."""
        marks, failures, since, turns, own_turns = bucket.table[:_NEEDS, slots]
        failed: Mask = marks == self._round
        if self.passed:
            end, (order, time), turn, own_turn, *_ = self.passed
            missed = self._round - 1 - marks
            since = np.where(missed > 0, self._previous[0], 0).clip(since)
            ends = self._backoff.ends(failures + missed, since, now)
            is_before = (turns < turn) | ((turns == turn) & (own_turns < own_turn))
            is_before = (since < time) | ((since == time) & is_before)
            priority = bucket.key.priority
            failed |= (ends < end) | ((ends == end) & (is_before if priority == -order else priority > -order))
        return failed

    def extend(self, highest: int, now: int) -> None:
        """Have those of up to this priority that have failed in this round take part in it again."""
        for key, bucket in self._buckets.items():
            is_ahead = not self.passed or (not self.passed[0] and key.priority < -self.passed[1][0])
            if key.priority <= highest and (bucket.marked == self._round or not is_ahead):
                slots = self._have_failed(bucket, slice(len(bucket.groups)), now).nonzero()[0]
                bucket.table[_MARK, slots] -= 1
                bucket.table[_SINCE, slots] = now
                bucket.marked, bucket.activated = self._round - 1, None

    def note_first(self, group: UnschedulableGroup, bucket: Bucket) -> None:
        bucket.table[_FAILURES:_NEEDS, group.slot] = _standing(group)

    def offer(self, triggers: Mapping[int, str], cause: str, now: int) -> None:
        """These rows have more free than before. It begins a round, unless one is under way."""
        if self.passed is None:
            self._round += 1
            self._previous = self._latest
        self._latest, self.passed = (now, cause), ()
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
        turns = table[_TURN].take(slots)
        slots = slots[turns == turns[turns.argmin()]]
        return slots[[table[_OWN_TURN].take(slots).argmin()]] if len(slots) > 1 else slots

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


def _standing(group: UnschedulableGroup) -> tuple[int, int, int, int]:
    first = group.first
    turn = group.turn if group.turned > first.turned else first.turn
    return first.failures + group.rounds, max(first.since, group.failed_at), turn, first.turn
