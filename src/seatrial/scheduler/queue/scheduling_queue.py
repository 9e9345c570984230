"""Pods that are ready, back off or wait for an event. Mirrors pkg/scheduler/backend/queue/scheduling_queue.go."""

from collections.abc import Collection, Hashable, Iterable
from heapq import heappop, heappush
from itertools import takewhile
from typing import Any

from seatrial.kube.times import SECOND
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.plugin_requests import UNTRIED
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.interface import FrameworkPlugin
from seatrial.scheduler.plugins.queueing import PrioritySort
from seatrial.scheduler.queue.backlog import Backlog, Backoff, Place, QueuedPodInfo, ResourceNeed, UnschedulableGroup
from seatrial.scheduler.queue.periodic_retry import PeriodicRetry
from seatrial.sim.ports import Clock

_FIT = "NodeResourcesFit"
"""The pods that it refuses take part in every round."""
_PRIORITIES, _NONE = range(-(1 << 31), 1 << 31), range(0)
_NEVER = -(1 << 61)
_TURNS = 1 << 30
"""More than one round gives out."""


class SchedulingQueue:
    def __init__(self, clock: Clock, cache: Cache, queue_sort: FrameworkPlugin, backoff: Backoff) -> None:
        self.entries: dict[str, QueuedPodInfo] = {}
        self.groups: dict[Hashable, UnschedulableGroup] = {}
        self.failures = 0
        self._clock = clock
        self._queue_sort = queue_sort
        self.backoff = backoff
        self.backlog = Backlog(cache, backoff, by_priority=type(queue_sort) is PrioritySort)
        self.periodic_retry = PeriodicRetry(clock)
        self._heap: list[tuple[int, tuple[Any, ...], int, int, int, QueuedPodInfo]] = []
        self._overtaken = self._overtook = 0
        self.round_at = self._round_before = _NEVER
        """When the latest round was."""
        self._front = 0
        """Below every turn so far."""
        self._newcomers: dict[QueuedPodInfo, UnschedulableGroup] = {}
        """Pods that take part in rounds, and whose backoff may still be shorter than the others'."""
        self._preempted_at: int | None = None
        self._preemptors_end = 0
        self._popped_end = 0
        self._others = (0, 0)
        """When the backoff of the pods that have long waited ends in this round, and when they last failed."""
        self._again = (0, 0)
        self._extended_for = _NONE
        """The priorities of those that have failed in this round and are queued `_again`."""
        self._failed_ahead: list[QueuedPodInfo] = []
        self._last_turned = (0, 0, 0, 0)
        self._tickets = 0
        self._by_plugin: dict[str, dict[UnschedulableGroup, None]] = {}

    def add(self, pod: PodInfo, trigger: str, since: int | None = None) -> None:
        """Queue a new pod, or retry one that has itself changed. One that was gated has waited `since` then."""
        entry = self.entries.get(pod.key)
        if entry is None:
            entry = self.entries[pod.key] = QueuedPodInfo(pod, self._clock.now if since is None else since, trigger)
            if since is None and self._preempted_at == entry.since:
                entry.turn = self.failures + 1
                self._push(entry, end=self._preemptors_end)
                return
        else:
            self._leave_group(entry)
            entry.pod, entry.trigger = pod, trigger
        self._push(entry)

    def note_preemption(self, preemptor: QueuedPodInfo) -> None:
        """Pods that are created later in this instant come after it, as a controller is slower than the scheduler.

        Otherwise a victim's replacement could take its place again and again while the preemptor backs off.
        """
        now = self._clock.now
        self._preemptors_end = max(
            self.backoff.end(*self.standing(preemptor), now), self._preemptors_end if self._preempted_at == now else 0
        )
        self._preempted_at = now

    def pop(self) -> QueuedPodInfo | None:
        """The next pod to try, which must then be parked or removed."""
        if self.backlog.open:
            self._activate_from_backlog()
        while self._heap:
            *_, ticket, entry = place = heappop(self._heap)
            if entry.ticket == ticket:
                entry.ticket = 0
                self._popped_end = place[0]
                if self.backlog.passed is not None and place > self.backlog.passed:
                    self.backlog.passed = place
                return entry
        if self._failed_ahead:
            self._keep_ahead()
        self.backlog.passed = None
        return self._pop_overdue() if self.periodic_retry.due else None

    def _pop_overdue(self) -> QueuedPodInfo | None:
        for key in filter(self.periodic_retry.due.__contains__, list(self.periodic_retry.due)):
            group = self.entries[key].group
            assert group
            if self.standing(group.first)[1] == self.standing(next(reversed(group.members.values())))[1]:
                self.wake(group, UNTRIED)
            else:
                self.activate(key, UNTRIED)
            self.periodic_retry.cancel(key)
        return self.pop()

    def await_periodic_retry(self, group: UnschedulableGroup) -> None:
        """Something may have helped the group, though kube-scheduler would not know."""
        self._take_from_backlog(group)
        if group.need:
            self._by_plugin.setdefault(group.need.plugin, {})[group] = None
        group.is_overdue, group.need = True, None
        for key, entry in reversed(group.members.items()):
            if key in self.periodic_retry.planned:
                break
            self.periodic_retry.plan(key, max(entry.since, group.failed_at))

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
            self._push(entry, end=None if entry.since == self._clock.now else 0)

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
        group = self.groups.get(identity) or self.groups.setdefault(identity, UnschedulableGroup(identity, entry))
        is_through = True
        if bucket := group.bucket:
            is_through = self.backlog.catch_up_for_twin(group, bucket, self._clock.now)
            self.backlog.remove(group, bucket)
        elif group.awake and entry.group is not group and self.standing(group.first)[1] < self._clock.now:
            group.first.ticket, group.is_overdue = 0, False
            self._count_round(group, group.trigger)
        self._unindex(group)
        if entry.group is group:
            self._count_round(group, group.trigger)
            group.plugins, group.is_overdue = set(), False
        else:
            self._leave_group(entry)
            if self.backlog.passed is not None and _FIT in plugins:
                others = self._again if pod.signature.priority in self._extended_for else self._others
                if (self._popped_end, entry.since) < others:
                    self._failed_ahead.append(entry)
            entry.failures += 1 - group.rounds
            entry.since, entry.group = self._clock.now, group
            group.members[pod.key] = entry
            self.failures = group.stamp = entry.turn = entry.turned = self.failures + 1
            if _FIT in plugins:
                self._newcomers[entry] = group
        group.message, group.sample, group.need = message, pod, need
        group.plugins.update(plugins)
        for name in group.plugins:
            if need is None or name != need.plugin:
                self._by_plugin.setdefault(name, {})[group] = None
        self._add_to_backlog(group)
        if group.bucket and not is_through:
            self.backlog.keep_in_round(group, group.bucket)

    def standing(self, entry: QueuedPodInfo) -> tuple[int, int]:
        """How often the pod has failed, and since when it has waited for its next attempt."""
        group = entry.group and self.caught_up(entry.group)
        return (
            (entry.failures + group.rounds, max(entry.since, group.failed_at))
            if group
            else (entry.failures, entry.since)
        )

    def in_turn(self) -> list[QueuedPodInfo]:
        """The pods that wait, in the order that they have among those that last failed in the same instant."""
        turns = {
            entry: (group.turn if group.turned > entry.turned else entry.turn, entry.turn)
            for group in self.groups.values()
            for entry in group.members.values()
        }
        return sorted(turns, key=turns.__getitem__)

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

    def offer(self, triggers: dict[int, str], cause: str, highest: int = _PRIORITIES[-1]) -> None:
        """Retry the pods that lack resources; during a round, only those of up to this priority."""
        now, backlog = self._clock.now, self.backlog
        if self._failed_ahead:
            self._keep_ahead()
        passed, longest = backlog.passed, self.backoff.longest
        if passed is None:
            since = self._round_before = self.round_at
            self.round_at, self._front, self._overtaken = now, self._front - 2 * _TURNS, 0
            end = (since + longest) // SECOND
            others = self._others = end if end >= now // SECOND else 0, since
            self._extended_for, priorities = _NONE, _PRIORITIES
        else:
            backlog.extend(highest, now)
            others = self._again = (now + longest) // SECOND, now
            priorities, before = range(self._lowest_passed(passed), highest + 1), self._extended_for
            if priorities and before:
                self._extended_for = range(min(priorities.start, before.start), max(priorities.stop, before.stop))
            else:
                self._extended_for = priorities or before
        backlog.offer(triggers, cause, now)
        if self._newcomers and others[0] and priorities:
            self._overtake(*others, priorities)

    def _lowest_passed(self, passed: Place) -> int:
        """The lowest priority at which the pods that have long waited have had their attempt."""
        end, since = self._others
        if not passed or passed[0] < end or type(self._queue_sort) is not PrioritySort:
            return _PRIORITIES.stop
        order, time = passed[1]
        return _PRIORITIES.start if passed[0] > end else int(-order + (since >= time))

    def _keep_ahead(self) -> None:
        """For the pods that have joined the others during a round, before those had their attempt."""
        for entry in self._failed_ahead[::-1]:
            if entry.group and entry.group.turned <= entry.turned:
                self._put_first(entry, entry.group)
        self._failed_ahead = []

    def _overtake(self, others_end: int, others_since: int, priorities: range) -> None:
        """Pods whose backoff ends sooner than the others' fail before them in this round, and so stay ahead."""
        now, ahead, foremost = self._clock.now, [], 0
        for entry, group in list(self._newcomers.items()):
            failures, since = self.backlog.standing_before_round(entry, group)
            turn = group.turn if group.turned > entry.turned else entry.turn
            takes_part = _FIT in group.plugins and since >= others_since and entry.pod.signature.priority in priorities
            if takes_part and (end := self.backoff.end(failures, since, now)) < others_end:
                ahead.append((end, since, turn, entry.turn, entry.pod.arrival, entry, group))
                continue
            foremost = turn if turn < foremost else foremost
            if since == others_since if takes_part else _FIT not in group.plugins:
                del self._newcomers[entry]
        last_time, self.failures = self._overtook, self.failures + 1
        self._overtook = self.failures
        for *_, entry, group in sorted(ahead, reverse=True):
            # Most are ahead already, since the round before.
            if entry.turned < last_time or group.turned > entry.turned or entry.turn >= foremost:
                self._put_first(entry, group)
            foremost, entry.turned = entry.turn, self.failures

    def _put_first(self, entry: QueuedPodInfo, group: UnschedulableGroup) -> None:
        self._overtaken += 1
        entry.turn, entry.turned = self._front + 2 * _TURNS - self._overtaken, self.failures
        if group.awake:
            group.first.ticket = 0
        if group.bucket:
            self.backlog.catch_up(group, group.bucket, is_over=False)
        group.put_first(entry)
        if group.bucket:
            self.backlog.note_first(group, group.bucket)
        elif group.awake:
            self._push(entry)

    def _overtake_within(self, group: UnschedulableGroup) -> None:
        """Members whose backoff ends before that of the first go ahead of it."""
        first, now = group.first, self._clock.now

        def end_of(entry: QueuedPodInfo) -> int:
            return self.backoff.end(entry.failures + group.rounds, max(entry.since, group.failed_at), now)

        if end := end_of(first):
            ahead = takewhile(lambda entry: end_of(entry) < end, reversed(group.members.values()))
            for place, entry in enumerate(sorted(ahead, key=end_of, reverse=True), 1):
                entry.turn, entry.turned = first.turn - place, first.turned
                group.put_first(entry)

    def refused_by(self, plugin: str) -> Iterable[UnschedulableGroup]:
        """Without those that wait in the backlog for what the plugin needs."""
        return self._by_plugin.get(plugin, ())

    def wake(self, group: UnschedulableGroup, trigger: str, *, by_round: bool = False) -> None:
        if not group.awake:
            if bucket := group.bucket:
                if self.backlog.passed is None or bucket in self.backlog.open:
                    self.backlog.catch_up(group, bucket)
                else:
                    self.backlog.catch_up_to_its_place(group, bucket, self._clock.now)
                self.backlog.remove(group, bucket)
            group.awake, group.trigger, group.by_hint = True, trigger, not (by_round and _FIT in group.plugins)
            if group.by_hint and len(group.members) > 1:
                self._overtake_within(group)
            self._push(group.first)
            for key in group.members if group.is_overdue else ():
                self.periodic_retry.cancel(key)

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
                    self.wake(group, trigger, by_round=True)
                    bucket.activated = group.first, group.first.ticket

    def _count_round(self, group: UnschedulableGroup, trigger: str) -> None:
        group.awake = False
        group.rounds += 1
        self.failures = group.stamp = self.failures + 1
        is_by_round = not group.by_hint or group.failed_at < self._clock.now
        if not (self.backlog.passed is not None and is_by_round and _FIT in group.plugins):
            self._take_turn(group)
        group.failed_at, group.trigger, group.message, group.by_hint = self._clock.now, trigger, None, False

    def _take_turn(self, group: UnschedulableGroup) -> None:
        """Note where a group that has just failed stands among those that take part in every round."""
        now, since = self._clock.now, max(group.first.since, group.failed_at)
        turn = self.failures
        if self.backlog.passed is not None and since < now:
            if since >= self._round_before:
                return
            turn = self._front + turn % _TURNS
        # Groups that have failed together twice share a turn, so that their members keep their own order.
        if self._last_turned[:3] != (now, since, group.turn):
            self._last_turned = now, since, group.turn, turn
        group.turn, group.turned = self._last_turned[3], self.failures

    def _push(self, entry: QueuedPodInfo, *, end: int | None = None) -> None:
        """With an `end`, that takes the place of the end of its backoff."""
        failures, since, turn = entry.failures, entry.since, entry.turn
        if group := entry.group:
            turn = group.turn if group.turned > entry.turned else turn
            failures, since, entry.trigger = failures + group.rounds, max(since, group.failed_at), group.trigger
        self._tickets += 1
        entry.ticket = self._tickets
        order = self._queue_sort.sort_key(entry.pod, since)
        backoff_end = self.backoff.end(failures, since, self._clock.now) if end is None else end
        heappush(self._heap, (backoff_end, order, turn, entry.turn or entry.pod.arrival, entry.ticket, entry))

    def _leave_group(self, entry: QueuedPodInfo) -> None:
        group = entry.group
        if group is None:
            return
        was_first = self.caught_up(group).first is entry
        del group.members[entry.pod.key]
        if was_first and group.members:
            group.first = next(iter(group.members.values()))
        if entry in self._newcomers:
            del self._newcomers[entry]
        if self.periodic_retry.planned:
            self.periodic_retry.cancel(entry.pod.key)
        if group.turned > entry.turned:
            entry.turn = group.turn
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
