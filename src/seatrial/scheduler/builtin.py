"""The actor that follows the cluster, tries queued pods and writes the results. Mirrors pkg/scheduler/scheduler.go."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Annotated

from msgspec import Meta, Struct

from seatrial.base.warnings import IfBuiltIn, IfReplayed, Lenient, Unknown, Warnings
from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, conditions_with, edited
from seatrial.kube.pods import CLAIMS_IGNORED, PREEMPTION_REASON, is_finished, nomination_of, unschedulable_message
from seatrial.kube.resources import requests_of
from seatrial.kube.times import format_time, parse_time
from seatrial.kube.workloads import SIMULATED
from seatrial.scheduler.binding_cycle import BindingCycle
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.plugin_requests import PluginRequest
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo, PodSignatures
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.framework.interface import PodChange, PostFilterResult
from seatrial.scheduler.framework.runtime import Framework, ScheduleResult
from seatrial.scheduler.profiles import frameworks_of
from seatrial.scheduler.queue.backlog import Backoff, QueuedPodInfo
from seatrial.scheduler.queue.requeue import Requeuer
from seatrial.scheduler.queue.scheduling_queue import SchedulingQueue
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore

Listener = Callable[[PodInfo, ScheduleResult, str], None]
"""Told of each attempt, with the event that caused it, before anything is written; and of a permit wait's end."""


_Standing = tuple[Annotated[int, Meta(ge=0, le=1 << 40)], Annotated[int, Meta(ge=-(1 << 61))], list[str]]
"""How often a waiting pod has failed, when it last did, and the plugins that refused it."""


class SavedScheduler(Struct, rename="camel"):
    arrivals: int
    draw_numbers: dict[str, int]
    """Of each pod."""
    nodes: list[str]
    """Zone by zone, in the order in which they are visited."""
    start: int
    waiting: dict[str, _Standing]
    """In their turn. Their times count from the moment of the export."""
    overdue: list[str] = []
    """Those that wait for the periodic retry."""
    last_round: Annotated[int, Meta(ge=-(1 << 62), le=0)] | None = None


class BuiltinScheduler:
    def __init__(
        self,
        cluster: ClusterStore,
        clock: Clock,
        arrivals: Arrivals,
        config: SchedulerConfig,
        warnings: Warnings,
        *,
        seed: int,
        passive: bool = False,
    ) -> None:
        """A passive scheduler only keeps its cache, for questions about a cluster that others schedule."""
        self.cache = Cache(cluster, clock, warnings, seed)
        self.pods: dict[str, PodInfo] = {}
        self.signatures = PodSignatures()
        self.start = 0
        """Where the next search for feasible nodes begins."""
        self._listeners: list[Listener] = []
        self._cluster = cluster
        self._clock = clock
        self.arrivals = arrivals
        self._passive = passive
        self._binding: PodInfo | None = None
        self._restored: dict[str, _Standing] = {}
        """The standing of waiting pods from an export. Their first attempt only finds out again what they wait for."""
        self._restored_overdue: set[str] = set()
        # Before the plugins' own watchers, so that those find a node's row.
        cluster.watch("Node", self._on_node)
        cluster.watch("Pod", self._on_pod)
        self._configure(config)

    def catch_up(self) -> None:
        """Take in the objects of a cluster that is older than the scheduler."""
        for kind, watcher in (("Node", self._on_node), ("Pod", self._on_pod)):
            for key, obj in self._cluster.all(kind).items():
                watcher(key, None, obj)
        self.cache.watches.catch_up()

    def discard(self) -> None:
        """Free its pods without a collection. Its parts refer to one another, so each is emptied."""
        cache = self.cache
        of_cache = cache.nodes, cache.pod_counts, cache.assigned_pods, cache.watches
        for part in (*of_cache, cache, self.queue, self.signatures, self):
            vars(part).clear()

    def subscribe(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def reconfigure(self, config: SchedulerConfig) -> None:
        """As a restart of the scheduler: plugins start afresh, and every pod without a node is tried again."""
        self._binding_cycle.drop_all()
        self.queue.periodic_retry.cancel_all()
        self.cache.forget_plugins()
        self._configure(config)
        self.cache.catch_up()
        for pod in sorted(self.pods.values(), key=attrgetter("arrival")):
            if pod.row == NOWHERE:
                self._enqueue(pod, "the scheduler configuration was changed")

    def saved(self) -> SavedScheduler:
        cache, queue, nodes = self.cache, self.queue, self.cache.nodes
        waiting = {}
        for entry in queue.in_turn():
            assert entry.group
            failures, since = queue.standing(entry)
            waiting[entry.pod.key] = failures, since - self._clock.now, sorted(entry.group.plugins)
        return SavedScheduler(
            self.arrivals.count + cache.arrivals_skipped,
            {key: cache.draw_number(self.arrivals.number(key)) for key in self._cluster.all("Pod")},
            [nodes.names[row] for row in nodes.order.rows_by_zone()],
            self.start,
            waiting,
            sorted(queue.periodic_retry.planned),
            queue.round_at - self._clock.now,
        )

    def restore(self, saved: SavedScheduler, *, is_alone: bool) -> None:
        """Once the export's objects are there. It `is_alone` if the cluster has had no other pods or nodes."""
        cache, nodes = self.cache, self.cache.nodes
        if is_alone:
            pods = self._cluster.all("Pod")
            cache.earlier_arrivals = [saved.draw_numbers.get(key, at) for at, key in enumerate(pods)]
            cache.arrivals_skipped, self.start = saved.arrivals - len(pods), saved.start
            rows = {nodes.names[row]: row for row in nodes.order.rows_by_zone()}
            nodes.order.rearrange([rows[name] for name in saved.nodes if name in rows])
        self._restored_overdue = set(saved.overdue)
        if saved.last_round is not None:
            self.queue.round_at = self._clock.now + saved.last_round
        for place, (key, (failures, since, plugins)) in enumerate(saved.waiting.items()):
            if entry := self.queue.entries.get(key):
                self._restored[key] = max(failures, 1), self._clock.now + min(since, 0), plugins
                self.queue.put_last(entry, place)

    def _configure(self, config: SchedulerConfig) -> None:
        self.omissions = config.omissions
        self.profiles = frameworks_of(config, self.cache)
        self._opaque = any(profile.opaque for profile in self.profiles.values())
        """Whether some plugin may read annotations."""
        queue_sort = next(iter(self.profiles.values())).queue_sort
        backoff = Backoff(config.initial_backoff_seconds, config.max_backoff_seconds)
        self.queue = SchedulingQueue(self._clock, self.cache, queue_sort, backoff)
        self._requeuer = Requeuer(self.cache, self.queue, self.profiles)
        self._binding_cycle = BindingCycle(self.cache, self.queue, self._requeuer, self._conclude)
        self._requests = self.cache.plugin_requests

    def settle(self) -> bool:
        worked = False
        while True:
            if (self._requests.due or self._binding_cycle.expired) and self._binding_cycle.settle():
                worked = True
            entry = self._requeuer.next_to_try()
            if entry is None:
                return worked
            worked = True
            if self._attempt(entry).post_filter.victims:
                return True  # Disruption budgets must see the victims before the next pod is tried.

    def wake(self, key: str) -> None:
        """Its timers are those of its binding cycle."""

    def waiting_messages(self) -> dict[str, str]:
        """By key, why each pod without a node has none at this moment."""
        messages = self._binding_cycle.messages()
        for group in map(self.queue.caught_up, self.queue.groups.values()):
            first = group.first
            message = first.rejection[1] if first.rejection else group.message or self.ask(first.pod).message
            messages |= dict.fromkeys(group.members, message)
        for key, pod in self.pods.items():
            if pod.row == NOWHERE and key not in messages and not self._passive:
                messages[key] = self._not_tried_because(pod) or ""
        return messages

    def ask(
        self,
        pod: PodInfo,
        *,
        everywhere: bool = False,
        regardless: bool = False,
        start: int | None = None,
        filter_only: bool = False,
    ) -> ScheduleResult:
        """What an attempt would decide now: on all nodes if `everywhere`, even for a pod not tried if `regardless`."""
        if not regardless and (excuse := self._not_tried_because(pod)):
            result = ScheduleResult()
            result.message = excuse
            return result
        profile = self.profiles.get(pod.signature.scheduler) or next(iter(self.profiles.values()))
        start = None if everywhere else self.start if start is None else start
        was_asking, self._requests.asking = self._requests.asking, True
        try:
            return profile.schedule_pod(pod, start, filter_only=filter_only)
        finally:
            self._requests.asking = was_asking

    def _not_tried_because(self, pod: PodInfo) -> str | None:
        profile = self.profiles.get(pod.signature.scheduler)
        if profile is None:
            return f"no profile has the schedulerName {pod.signature.scheduler!r}"
        return "the pod is being deleted" if pod.signature.terminating else profile.held_back(pod)

    def _attempt(self, entry: QueuedPodInfo) -> ScheduleResult:
        pod = entry.pod
        profile = self.profiles[pod.signature.scheduler]
        self.cache.nodes.order.fix()
        result = profile.schedule_pod(pod, self.start)
        standing = self._restored.pop(pod.key, None) if self._restored else None
        if standing and pod.key in self._restored_overdue:
            result = ScheduleResult()
            result.message = unschedulable_message(pod.obj) or ""
            self._park_as_before(entry, result, standing)
            assert entry.group
            self.queue.await_periodic_retry(entry.group)
            return result
        if standing and result.row == NOWHERE and not (result.post_filter.victims or profile.opaque):
            self._park_as_before(entry, result, standing)
            return result
        if result.advance:
            self.start = (self.start + result.advance) % len(self.cache.nodes.order)
        if profile.may_withhold and result.row != NOWHERE:
            self._binding_cycle.admit(pod, profile, result)
        self._conclude(entry, profile, result)
        return result

    def _park_as_before(self, entry: QueuedPodInfo, result: ScheduleResult, standing: _Standing) -> None:
        for listener in self._listeners:
            listener(entry.pod, result, entry.trigger)
        failures, since, plugins = standing
        is_same = not self._opaque and set(plugins) == set(result.unschedulable_plugins)
        need = self.queue.backlog.need_of(entry.pod, result) if is_same else None
        self.queue.park(entry, {*plugins, *result.unschedulable_plugins}, result.message, need=need)
        self.queue.backdate(entry, failures, since)

    def _conclude(self, entry: QueuedPodInfo, profile: Framework, result: ScheduleResult) -> None:
        """Tell the listeners of the result, and act on it."""
        pod = entry.pod
        for listener in self._listeners:
            listener(pod, result, entry.trigger)
        if result.row != NOWHERE:
            self._bind(pod, profile, result)
        elif result.waits:
            self._withdraw_nomination(pod, self.cache.nodes.names[result.reserved])
            self._binding_cycle.hold(entry, profile, result)
        else:
            self._report_failure(pod, result)
            alone = profile.opaque and profile.waits_alone(pod, result.unschedulable_plugins)
            # The backlog knows nothing of reservations, hooks or extenders. It is off for the other profiles too,
            # since it counts a preemption's retries otherwise, which would change the order of their pods.
            need = None if self._opaque else self.queue.backlog.need_of(pod, result)
            self.queue.park(entry, result.unschedulable_plugins, result.message, alone=alone, need=need)
            if alone:
                self._binding_cycle.plan_retry(pod, profile, result)
            if result.post_filter.victims:
                self.queue.note_preemption(entry)
                self._preempt(pod, result.post_filter)

    def _bind(self, pod: PodInfo, profile: Framework, result: ScheduleResult) -> None:
        profile.pre_bind(pod, result)
        if pod.key in self._binding_cycle.timers:
            self._binding_cycle.forget(pod)
        if profile.binders:
            profile.binders[0].bind(pod, result.row, partial(self._write_binding, pod, result.row))
        else:
            self._write_binding(pod, result.row)
        for plugin in profile.post_binders:
            plugin.post_bind(pod, result.row)

    def _write_binding(self, pod: PodInfo, row: int) -> None:
        if pod.notes:
            self._cluster.update(pod.obj, annotated(pod.obj, pod.notes))
        self._binding = pod
        self._cluster.bind(pod.obj, self.cache.nodes.names[row])

    def _report_failure(self, pod: PodInfo, result: ScheduleResult) -> None:
        nominated = nomination_of(pod.obj) if result.post_filter.node is None else result.post_filter.node
        if (result.message, nominated) != (unschedulable_message(pod.obj), nomination_of(pod.obj)):
            reason = "SchedulerError" if result.is_error else "Unschedulable"
            conditions = self._conditions(pod.obj, "PodScheduled", "False", reason, result.message)
            failed = edited(pod.obj, "status", conditions=conditions, nominatedNodeName=nominated or None)
            self._cluster.update(pod.obj, failed)

    def _preempt(self, pod: PodInfo, post_filter: PostFilterResult) -> None:
        for rival in list(self.cache.nominated_pods.on_row[pod.nominated_row].values()):
            if rival.signature.priority < pod.signature.priority:
                self._cluster.update(rival.obj, edited(rival.obj, "status", nominatedNodeName=None))
                self._enqueue(rival, f"pod {pod.key} took its nominated node {post_filter.node}")
        message = f"{pod.signature.scheduler}: preempting to accommodate a higher priority pod, {pod.key}"
        for victim in post_filter.victims:
            if victim.key in self._requests.waiting:
                self._requests.add(PluginRequest("reject", post_filter.plugin, victim.key, "preempted"))
                continue
            conditions = self._conditions(victim.obj, "DisruptionTarget", "True", PREEMPTION_REASON, message)
            self._cluster.update(victim.obj, edited(victim.obj, "status", conditions=conditions))
            self._cluster.delete("Pod", victim.key)

    def _conditions(self, pod: Obj, kind: str, status: str, reason: str, message: str) -> list[Obj]:
        since = format_time(self._clock.now)
        condition = {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": since}
        return conditions_with(pod, condition)

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        changed = self.cache.set_node(key, new)
        if changed and new:
            self.queue.backlog.note_node(self.cache.nodes.rows[key])
        if changed or (self._opaque and old and new and annotations_of(old) != annotations_of(new)):
            self._requeuer.note_object("Node", key, old, new)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        pod = self.pods.get(key)
        if new is None or is_finished(new):
            if pod is not None:
                self._replace(key, pod, None)
        elif pod is None:
            self._replace(key, None, self._parse(key, new, self.arrivals.number(key)))
        elif pod is self._binding:
            self._binding = None
            self._on_bound(pod, new)
        elif self._is_same(pod, new):
            old, pod.obj = pod.obj, new
            if self._opaque and annotations_of(new) != annotations_of(old):
                self._requests.add(PluginRequest("activate", "", key, "the pod was changed"))
            if pod.row != NOWHERE:
                self.cache.assigned_pods.touch(pod.row)
            else:
                self._follow_nomination(pod, nomination_of(new))
        else:
            self._replace(key, pod, self._parse(key, new, pod.arrival))

    def _parse(self, key: str, obj: Obj, arrival: int) -> PodInfo:
        return PodInfo(key, obj, self.signatures.of(obj), arrival)

    def _is_same(self, pod: PodInfo, new: Obj) -> bool:
        """Whether the new version asks for the same things in the same place."""
        old = pod.obj
        if new["spec"] is old["spec"] and new["metadata"] is old["metadata"]:
            return "containerStatuses" not in new.get("status", EMPTY) or requests_of(new) == pod.requests
        return (
            new["spec"].get("nodeName") == old["spec"].get("nodeName")
            and self.signatures.of(new).identity == pod.signature.identity
            and requests_of(new) == pod.requests
        )

    def _on_bound(self, pod: PodInfo, obj: Obj) -> None:
        node = obj["spec"]["nodeName"]
        self.queue.remove(pod.key)
        if pod.nominated_row != NOWHERE:
            self._withdraw_nomination(pod, node)
            if self.queue.backlog.passed is not None:
                # kube-scheduler takes the end of any nomination for freed resources.
                self.queue.offer({}, f"pod {pod.key} was bound to {node}", pod.signature.priority)
        pod.obj = obj
        if pod.row == NOWHERE:
            self.cache.place(pod, node)
        if self.queue.groups:
            self._requeuer.note(PodChange(pod.row, node, None, pod))

    def _withdraw_nomination(self, pod: PodInfo, chosen: str) -> None:
        if pod.nominated_row != NOWHERE and self.cache.nodes.names[pod.nominated_row] == chosen:
            self.cache.withdraw_nomination(pod)
        else:
            self._follow_nomination(pod, "")

    def _replace(self, key: str, old: PodInfo | None, new: PodInfo | None) -> None:
        """Take out the old version of a pod, and put in the new."""
        left = None
        if old is not None and key in self._binding_cycle.timers:
            self._binding_cycle.forget(old)
        if old is not None and old.row != NOWHERE:
            if new is not None:
                new.notes = old.notes
            left = PodChange(old.row, old.obj["spec"]["nodeName"], old, None)
            self.cache.unplace(old)
        elif old is not None:
            self._follow_nomination(old, "")
        if new is None:
            del self.pods[key]
            self.queue.remove(key)
        elif node := new.obj["spec"].get("nodeName"):
            self.pods[key] = new
            self.queue.remove(key)
            self.cache.place(new, node)
            if left is None or (old and old.requests != new.requests):
                self._check_fit(new, node)
            left = PodChange(new.row, node, left and left.old, new)
        else:
            self.pods[key] = new
            self._follow_nomination(new, nomination_of(new.obj))
            self._enqueue(new, _why_queued(old, new), self._created(new) if old and old.signature.gates else None)
        if left:
            self._requeuer.note(left)

    def _created(self, pod: PodInfo) -> int:
        return min(parse_time(pod.obj["metadata"]["creationTimestamp"]), self._clock.now)

    def _check_fit(self, pod: PodInfo, node: str) -> None:
        """For a pod that something else has bound or resized."""
        nodes, warnings = self.cache.nodes, self.cache.warnings
        if not nodes.present[pod.row]:
            text = "pods are bound to nodes that are not in the sources at that time"
            warnings.count(IfReplayed(text), "pod", f"{pod.key} ({node})")
        elif not self._passive and any(nodes.free[resource].item(pod.row) < 0 for resource in pod.requests):
            text = "pods bound or resized by others exceed their node's allocatable, which a kubelet may not allow"
            warnings.count(Unknown(IfReplayed(text)), "pod", f"{pod.key} ({node})")

    def _enqueue(self, pod: PodInfo, trigger: str, since: int | None = None) -> None:
        if self._passive or self._not_tried_because(pod):
            self.queue.remove(pod.key)
            if (
                pod.signature.scheduler not in self.profiles
                and SIMULATED in annotations_of(pod.obj)
                and not self._passive
            ):
                text = "workloads' pods whose schedulerName has no profile stay pending; see --scheduler-config"
                self.cache.warnings.count(text, "pod", f"{pod.key} ({pod.signature.scheduler})")
        else:
            if pod.obj["spec"].get("resourceClaims"):
                self.cache.warnings.add(Lenient(IfBuiltIn(CLAIMS_IGNORED)))
            self.queue.add(pod, trigger, since)

    def _follow_nomination(self, pod: PodInfo, node: str) -> None:
        row = pod.nominated_row
        before = "" if row == NOWHERE else self.cache.nodes.names[row]
        if before == node:
            return
        if before:
            self.cache.withdraw_nomination(pod)
            self._requeuer.note(PodChange(row, before, pod, None))
        if node:
            self.cache.nominate(pod, node)


def _why_queued(old: PodInfo | None, new: PodInfo) -> str:
    if old is None:
        return "the pod was created"
    return (
        "its scheduling gates were removed"
        if old.signature.gates and not new.signature.gates
        else "the pod was changed"
    )
