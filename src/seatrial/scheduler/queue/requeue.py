"""Asks the plugins that refused a pod whether a change can help it. Mirrors pkg/scheduler/eventhandlers.go."""

from collections import Counter
from functools import partial
from itertools import product
from typing import NamedTuple

from seatrial.kube.objects import Obj
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.framework.interface import PodChange, QueueingHint
from seatrial.scheduler.framework.runtime import Framework
from seatrial.scheduler.queue.backlog import QueuedPodInfo, UnschedulableGroup
from seatrial.scheduler.queue.scheduling_queue import SchedulingQueue

_FEW_CHANGES = 32
PATIENCE = 5
"""How often a pod goes round the same loop while the cluster stays the same. kube-scheduler would never stop."""
UNDONE = "its reservation was undone"


class _ObjectChange(NamedTuple):
    kind: str
    key: str
    old: Obj | None
    new: Obj | None


class Requeuer:
    def __init__(self, cache: Cache, queue: SchedulingQueue, profiles: dict[str, Framework]) -> None:
        self._queue = queue
        self._nodes = cache.nodes
        self._profiles = profiles
        self._changes: list[PodChange | _ObjectChange] = []
        self._missed: dict[UnschedulableGroup, None] = {}
        self._recent: list[PodChange] | None = []
        """All changes since the queue was last empty, while they are few and only about pods."""
        self._registered: dict[str, dict[str, bool]] = {"Pod": {}}
        """By kind and name, whether arrivals help."""
        self.repeats: Counter[tuple[str, str]] = Counter()
        """How often each thing has happened to each pod since the cluster last changed."""
        for profile in profiles.values():
            for plugin in profile.plugins.values():
                for kind in plugin.events_to_register:
                    helped = self._registered.setdefault(kind, {})
                    helped[plugin.name] = plugin.retries_on_pod_add or helped.get(plugin.name, False)
        for kind in self._registered:
            if kind not in ("Pod", "Node"):
                cache.watches.add(kind, partial(self.note_object, kind), in_snapshots=False)

    def note(self, change: PodChange | _ObjectChange) -> None:
        if self._queue.groups:
            self._changes.append(change)

    def note_object(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        self.note(_ObjectChange(kind, key, old, new))

    def next_to_try(self) -> QueuedPodInfo | None:
        """The queue's next pod, passing over those that woke for resources which another has taken since."""
        self.flush()
        while entry := self._queue.pop():
            if entry.group is None or self._may_still_help(entry.group):
                return entry
            self._queue.fail_round(entry.group, entry.trigger)
        self._recent = []
        return None

    def _may_still_help(self, group: UnschedulableGroup) -> bool:
        profile = self._profiles[group.sample.signature.scheduler]
        if profile.permit_plugins and any(
            plugin.rules_out(group.sample, profile.config, profile.plugins) for plugin in profile.permit_plugins
        ):
            return False
        if self._recent is None or group.is_overdue:
            return True
        plugins = profile.plugins
        return any(
            plugins[name].pod_queueing_hint(group.sample, change) >= QueueingHint.MISSED
            for name in group.plugins
            for change in self._recent
        )

    def flush(self) -> None:
        """Act on the changes noted so far. They are judged together, by the state that they have led to."""
        if not self._changes:
            return
        changes, self._changes = self._changes, []
        self._remember(changes)
        if self.repeats and any(not isinstance(each, PodChange) or each.held_since is None for each in changes):
            self.repeats.clear()
        futile: dict[UnschedulableGroup, str] = {}
        freed: dict[int, str] = {}
        of_nodes: list[_ObjectChange] = []
        for change in changes:
            if isinstance(change, PodChange):
                self._after_pod_change(change, futile)
                if change.frees_resources():
                    freed.setdefault(change.row, _describe(change))
                elif self._queue.backlog.open:
                    self._queue.backlog.note_arrival(change.row)
            elif change.kind != "Node":
                self._after_object_change(change)
            else:
                freed.setdefault(self._nodes.rows.get(change.key, NOWHERE), _describe(change))
                of_nodes.append(change)
        if of_nodes:
            self._after_node_changes(of_nodes)
        if self._missed:
            self._after_misses(next(iter(freed.values()), None))
        if freed:
            cause = next(iter(freed.values()))
            freed.pop(NOWHERE, None)
            self._queue.offer(freed, cause)
        for group, trigger in futile.items():
            if group.is_overdue:
                self._queue.wake(group, trigger, by_round=True)
            elif not group.awake:
                self._queue.fail_round(group, trigger)

    def _after_misses(self, round_cause: str | None) -> None:
        """A round retries those in the backlog anyway, but it would not expect them to fit."""
        missed, self._missed = self._missed, {}
        for group in missed:
            if group.need and round_cause:
                group.is_overdue = True
                self._queue.wake(group, round_cause, by_round=True)
            elif not group.awake:
                self._queue.await_periodic_retry(group)

    def _follow(self, group: UnschedulableGroup, hint: QueueingHint, change: PodChange | _ObjectChange) -> None:
        if hint is QueueingHint.RETRY:
            by_round = change.frees_resources() if isinstance(change, PodChange) else change.kind == "Node"
            self._queue.wake(group, _describe(change), by_round=by_round)
        elif hint is QueueingHint.MISSED:
            self._missed[group] = None

    def _remember(self, changes: list[PodChange | _ObjectChange]) -> None:
        about_pods = [change for change in changes if isinstance(change, PodChange)]
        if self._recent is None or len(about_pods) < len(changes) or len(self._recent) + len(changes) > _FEW_CHANGES:
            self._recent = None
        else:
            self._recent += about_pods

    def _after_pod_change(self, change: PodChange, futile: dict[UnschedulableGroup, str]) -> None:
        held_since = change.held_since
        for name, by_arrivals in self._registered["Pod"].items():
            if change.old is None and not by_arrivals:
                continue
            for group in self._queue.refused_by(name):
                pod = group.sample
                if group.awake or (pod is change.old and list(group.members) == [pod.key]):
                    continue
                # A reservation was only in the way of those that failed while it was held.
                if held_since is not None and (group.stamp <= held_since or self._is_going_round(group)):
                    continue
                hint = self._profiles[pod.signature.scheduler].plugins[name].pod_queueing_hint(pod, change)
                if hint is QueueingHint.FUTILE:
                    futile.setdefault(group, _describe(change))
                elif hint:
                    self._follow(group, hint, change)

    def _after_node_changes(self, changes: list[_ObjectChange]) -> None:
        """The backlog sees to the groups that only those nodes' resources could help."""
        for group in self._queue.groups.values():
            if group.bucket and group.bucket.key.is_local:
                continue
            pod, group.message = group.sample, None
            plugins = [self._profiles[pod.signature.scheduler].plugins.get(name) for name in group.plugins]
            if not plugins or None in plugins or len(changes) > _FEW_CHANGES:
                self._queue.wake(group, _describe(changes[0]), by_round=True)
            for change, plugin in product(changes, filter(None, plugins)):
                if not group.awake:
                    self._follow(group, plugin.node_queueing_hint(pod, change.old, change.new), change)

    def _is_going_round(self, group: UnschedulableGroup) -> bool:
        return len(group.members) == 1 and self.repeats[group.first.pod.key, UNDONE] >= PATIENCE

    def _after_object_change(self, change: _ObjectChange) -> None:
        for name in self._registered[change.kind]:
            for group in self._queue.refused_by(name):
                pod = group.sample
                plugin = self._profiles[pod.signature.scheduler].plugins[name]
                if not group.awake:
                    self._follow(group, plugin.queueing_hint(pod, change.kind, change.old, change.new), change)


def _describe(change: PodChange | _ObjectChange) -> str:
    if isinstance(change, _ObjectChange):
        verb = "was added" if change.old is None else "was deleted" if change.new is None else "changed"
        return f"{'node' if change.kind == 'Node' else change.kind} {change.key} {verb}"
    if change.new is not None:
        return f"pod {change.new.key} {'changed on' if change.old else 'was bound to'} {change.node}"
    assert change.old is not None
    if change.held_since is not None:
        return f"pod {change.old.key} gave up its reservation on {change.node}"
    return f"pod {change.old.key} {'gave up its nomination for' if change.is_nomination() else 'left'} {change.node}"
