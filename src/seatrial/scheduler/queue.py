"""kube-scheduler's queue: pods that are ready to be tried, pods that back off, and pods that wait for an event."""

from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterable
from heapq import heappop, heappush
from typing import Any

from seatrial.cluster.ports import Clock
from seatrial.kube.times import SECOND
from seatrial.scheduler.framework import Plugin
from seatrial.scheduler.pod_info import NOWHERE, PodInfo


class Entry:
    __slots__ = ("failures", "group", "pod", "refusal", "since", "ticket", "trigger")

    def __init__(self, pod: PodInfo, since: int, trigger: str) -> None:
        self.pod = pod
        self.since = since
        self.trigger = trigger
        self.failures = 0
        """Less the rounds of its group, if it is in one."""
        self.group: Group | None = None
        self.ticket = 0
        """Its one valid item in the heap; 0 for none."""
        self.refusal: tuple[Collection[str], str] | None = None
        """The obstacles and message of its latest attempt, if it then waited alone."""


class Group:
    """Refused pods that no plugin can tell apart. One is tried for all: if it fails again, so would the rest."""

    def __init__(self, identity: Hashable, specimen: PodInfo) -> None:
        self.identity = identity
        self.specimen = specimen
        """A pod like the members, though it may have left."""
        # A plain dict gets slow to find its first entry when entries keep leaving at that end.
        self.members: OrderedDict[str, Entry] = OrderedDict()
        self.obstacles: set[str] = set()
        self.awake = False
        self.rounds = 0
        self.failed_at = 0
        self.message: str | None = None
        """Why they wait; None if a round that was bound to fail has been skipped since."""
        self.trigger = ""
        """The event behind the latest round."""
        self.stamp = 0
        """The queue's count of failures at its latest one."""

    @property
    def first(self) -> Entry:
        return next(iter(self.members.values()))


class Queue:
    """Backoff only orders pods: 1.34 takes a pod that is backing off whenever no other is ready."""

    def __init__(self, clock: Clock, queue_sort: Plugin, initial_backoff: int, max_backoff: int) -> None:
        self.entries: dict[str, Entry] = {}
        self.groups: dict[Hashable, Group] = {}
        self.failures = 0
        self._clock = clock
        self._queue_sort = queue_sort
        self._initial_backoff = initial_backoff * SECOND
        self._max_backoff = max_backoff * SECOND
        self._heap: list[tuple[int, tuple[Any, ...], int, int, Entry]] = []
        self._tickets = 0
        self._by_obstacle: dict[str, dict[Group, None]] = {}

    def add(self, pod: PodInfo, trigger: str) -> None:
        """Queue a new pod, or retry one that has itself changed."""
        entry = self.entries.get(pod.key)
        if entry is None:
            entry = self.entries[pod.key] = Entry(pod, self._clock.now, trigger)
        else:
            self._leave_group(entry)
            entry.pod, entry.trigger = pod, trigger
        self._push(entry)

    def pop(self) -> Entry | None:
        """The next pod to try, which must then be parked or removed."""
        while self._heap:
            *_, ticket, entry = heappop(self._heap)
            if entry.ticket == ticket:
                entry.ticket = 0
                return entry
        return None

    def remove(self, key: str) -> None:
        entry = self.entries.pop(key, None)
        if entry is not None:
            entry.ticket = 0
            self._leave_group(entry)

    def activate(self, key: str, trigger: str) -> None:
        """Have a pod tried, whatever refused it. It keeps its backoff only if it has failed in this very instant."""
        if entry := self.entries.get(key):
            self._leave_group(entry)
            entry.trigger = trigger
            self._push(entry, backs_off=entry.since == self._clock.now)

    def rest(self, key: str) -> None:
        """Call off the next attempt of a pod that waits alone and has failed in this very instant."""
        entry = self.entries.get(key)
        if entry and entry.ticket and entry.refusal:
            failed_at = max(entry.since, entry.group.failed_at if entry.group else 0)
            if failed_at == self._clock.now:
                entry.ticket = 0
                self._leave_group(entry)
                self.park(entry, *entry.refusal, alone=True)

    def park(self, entry: Entry, obstacles: Collection[str], message: str, *, alone: bool = False) -> None:
        """Keep a pod that failed until something happens that one of the obstacles cares about."""
        pod = entry.pod
        entry.refusal = (obstacles, message) if alone else None
        identity = pod.key if alone or pod.nominated_row != NOWHERE else (pod.shape.identity, *pod.requests.items())
        group = self.groups.get(identity) or self.groups.setdefault(identity, Group(identity, pod))
        if entry.group is group:
            self._unindex(group)
            self.fail_round(group, group.trigger)
        else:
            self._leave_group(entry)
            entry.failures += 1 - group.rounds
            entry.since, entry.group = self._clock.now, group
            group.members[pod.key] = entry
            self.failures = group.stamp = self.failures + 1
        group.message, group.specimen = message, pod
        group.obstacles.update(obstacles)
        for name in obstacles:
            self._by_obstacle.setdefault(name, {})[group] = None

    def refused_by(self, plugin: str) -> Iterable[Group]:
        return self._by_obstacle.get(plugin, ())

    def wake(self, group: Group, trigger: str) -> None:
        if not group.awake:
            group.awake, group.trigger = True, trigger
            self._push(group.first)

    def fail_round(self, group: Group, trigger: str) -> None:
        """Count one more failed attempt for every member, and let them wait again."""
        group.awake = False
        group.rounds += 1
        self.failures = group.stamp = self.failures + 1
        group.failed_at, group.trigger, group.message = self._clock.now, trigger, None

    def _push(self, entry: Entry, *, backs_off: bool = True) -> None:
        failures, since = entry.failures, entry.since
        if group := entry.group:
            failures, since, entry.trigger = failures + group.rounds, max(since, group.failed_at), group.trigger
        self._tickets += 1
        entry.ticket = self._tickets
        order = self._queue_sort.sort_key(entry.pod, since)
        backoff_end = self._backoff_end(failures, since) if backs_off else 0
        heappush(self._heap, (backoff_end, order, entry.pod.arrival, entry.ticket, entry))

    def backoff(self, failures: int) -> int:
        return min(self._initial_backoff << min(failures - 1, 32), self._max_backoff)

    def _backoff_end(self, failures: int, since: int) -> int:
        """In whole seconds, as upstream compares them; 0 if the pod is not backing off."""
        if not failures or not self._max_backoff:
            return 0
        end = (since + self.backoff(failures)) // SECOND
        return end if end >= self._clock.now // SECOND else 0

    def _leave_group(self, entry: Entry) -> None:
        group = entry.group
        if group is None:
            return
        was_first = group.first is entry
        del group.members[entry.pod.key]
        entry.failures, entry.since, entry.group = (
            entry.failures + group.rounds,
            max(entry.since, group.failed_at),
            None,
        )
        if not group.members:
            self._unindex(group)
            del self.groups[group.identity]
        elif group.awake and was_first:
            self._push(group.first)

    def _unindex(self, group: Group) -> None:
        for name in group.obstacles:
            del self._by_obstacle[name][group]
        group.obstacles = set()
