"""Pods that are ready, back off or wait for an event. Mirrors pkg/scheduler/backend/queue/scheduling_queue.go."""

from collections.abc import Collection, Hashable, Iterable
from heapq import heappop, heappush
from typing import Any

from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.interface import FrameworkPlugin
from seatrial.scheduler.plugins.queueing import PrioritySort
from seatrial.scheduler.queue.backlog import Backlog, Backoff, QueuedPodInfo, ResourceNeed, UnschedulableGroup
from seatrial.sim.ports import Clock


class SchedulingQueue:
    def __init__(self, clock: Clock, cache: Cache, queue_sort: FrameworkPlugin, backoff: Backoff) -> None:
        self.entries: dict[str, QueuedPodInfo] = {}
        self.groups: dict[Hashable, UnschedulableGroup] = {}
        self.failures = 0
        self._clock = clock
        self._queue_sort = queue_sort
        self.backoff = backoff
        self.backlog = Backlog(cache, backoff, by_priority=type(queue_sort) is PrioritySort)
        self._heap: list[tuple[int, tuple[Any, ...], int, int, QueuedPodInfo]] = []
        self._tickets = 0
        self._by_plugin: dict[str, dict[UnschedulableGroup, None]] = {}

    def add(self, pod: PodInfo, trigger: str) -> None:
        """Queue a new pod, or retry one that has itself changed."""
        entry = self.entries.get(pod.key)
        if entry is None:
            entry = self.entries[pod.key] = QueuedPodInfo(pod, self._clock.now, trigger)
        else:
            self._leave_group(entry)
            entry.pod, entry.trigger = pod, trigger
        self._push(entry)

    def pop(self) -> QueuedPodInfo | None:
        """The next pod to try, which must then be parked or removed."""
        if self.backlog.open:
            self._activate_from_backlog()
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
        if entry and entry.ticket and entry.rejection:
            failed_at = max(entry.since, entry.group.failed_at if entry.group else 0)
            if failed_at == self._clock.now:
                entry.ticket = 0
                self._leave_group(entry)
                self.park(entry, *entry.rejection, alone=True)

    def park(
        self,
        entry: QueuedPodInfo,
        plugins: Collection[str],
        message: str,
        *,
        alone: bool = False,
        need: ResourceNeed | None = None,
    ) -> None:
        """Keep a pod that failed until something happens that one of the plugins that refused it cares about."""
        pod = entry.pod
        entry.rejection = (plugins, message) if alone else None
        identity = pod.key if alone or pod.nominated_row != NOWHERE else (pod.signature.identity, *pod.requests.items())
        group = self.groups.get(identity) or self.groups.setdefault(identity, UnschedulableGroup(identity, pod))
        self._take_from_backlog(group)
        self._unindex(group)
        if entry.group is group:
            group.plugins = set()
            self._count_round(group, group.trigger)
        else:
            self._leave_group(entry)
            entry.failures += 1 - group.rounds
            entry.since, entry.group = self._clock.now, group
            group.members[pod.key] = entry
            self.failures = group.stamp = self.failures + 1
        group.message, group.sample, group.need = message, pod, need
        group.plugins.update(plugins)
        for name in group.plugins:
            if need is None or name != need.plugin:
                self._by_plugin.setdefault(name, {})[group] = None
        self._add_to_backlog(group)

    def standing(self, entry: QueuedPodInfo) -> tuple[int, int]:
        """How often the pod has failed, and since when it has waited for its next attempt."""
        group = entry.group and self.caught_up(entry.group)
        return (
            (entry.failures + group.rounds, max(entry.since, group.failed_at))
            if group
            else (entry.failures, entry.since)
        )

    def backdate(self, entry: QueuedPodInfo, failures: int, since: int) -> None:
        """Give a pod that has just been parked the standing that it had in another simulation."""
        assert entry.group
        group = self.caught_up(entry.group)
        entry.failures, entry.since = failures - group.rounds, since
        if group.bucket:
            self.backlog.note_first(group, group.bucket)

    def put_last(self, entry: QueuedPodInfo, place: int) -> None:
        """Have it tried after the pods of its priority that have a lower place."""
        entry.since = self._clock.now + place
        self._push(entry)

    def caught_up(self, group: UnschedulableGroup) -> UnschedulableGroup:
        if group.bucket:
            self.backlog.catch_up(group, group.bucket)
        return group

    def _add_to_backlog(self, group: UnschedulableGroup) -> None:
        if group.need and not group.awake and group.bucket is None:
            self.backlog.add(group, group.need)

    def _take_from_backlog(self, group: UnschedulableGroup) -> None:
        if bucket := group.bucket:
            self.backlog.catch_up(group, bucket)
            self.backlog.remove(group, bucket)

    def offer(self, triggers: dict[int, str], cause: str) -> None:
        self.backlog.offer(triggers, cause, self._clock.now)

    def refused_by(self, plugin: str) -> Iterable[UnschedulableGroup]:
        """Without those that wait in the backlog for what the plugin needs."""
        return self._by_plugin.get(plugin, ())

    def wake(self, group: UnschedulableGroup, trigger: str) -> None:
        if not group.awake:
            self._take_from_backlog(group)
            group.awake, group.trigger = True, trigger
            self._push(group.first)

    def fail_round(self, group: UnschedulableGroup, trigger: str) -> None:
        """Count one more failed attempt for every member, and let them wait again."""
        self._take_from_backlog(group)
        self._count_round(group, trigger)
        self._add_to_backlog(group)

    def _activate_from_backlog(self) -> None:
        """See that the heap has the best group of each bucket that has resources on offer."""
        for bucket in list(self.backlog.open):
            if not (bucket.activated and bucket.activated[0].ticket == bucket.activated[1]):
                for group, trigger in self.backlog.next_to_activate(bucket, self._clock.now):
                    self.wake(group, trigger)
                    bucket.activated = group.first, group.first.ticket

    def _count_round(self, group: UnschedulableGroup, trigger: str) -> None:
        group.awake = False
        group.rounds += 1
        self.failures = group.stamp = self.failures + 1
        group.failed_at, group.trigger, group.message = self._clock.now, trigger, None

    def _push(self, entry: QueuedPodInfo, *, backs_off: bool = True) -> None:
        failures, since = entry.failures, entry.since
        if group := entry.group:
            failures, since, entry.trigger = failures + group.rounds, max(since, group.failed_at), group.trigger
        self._tickets += 1
        entry.ticket = self._tickets
        order = self._queue_sort.sort_key(entry.pod, since)
        backoff_end = self.backoff.end(failures, since, self._clock.now) if backs_off else 0
        heappush(self._heap, (backoff_end, order, entry.pod.arrival, entry.ticket, entry))

    def _leave_group(self, entry: QueuedPodInfo) -> None:
        group = entry.group
        if group is None:
            return
        was_first = self.caught_up(group).first is entry
        del group.members[entry.pod.key]
        entry.failures, entry.since, entry.group = (
            entry.failures + group.rounds,
            max(entry.since, group.failed_at),
            None,
        )
        if not group.members:
            if group.bucket:
                self.backlog.remove(group, group.bucket)
            self._unindex(group)
            del self.groups[group.identity]
        elif group.bucket:
            self.backlog.note_first(group, group.bucket)
        elif group.awake and was_first:
            self._push(group.first)

    def _unindex(self, group: UnschedulableGroup) -> None:
        for name in group.plugins:
            self._by_plugin.get(name, {}).pop(group, None)
