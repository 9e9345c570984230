"""Fills the ledger by watching a cluster, so that it works alike for every scheduler and backend."""

import sys
from collections.abc import Callable, Iterable

from seatrial.kube.node_health import is_down, is_evicted
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, controller_of, is_terminating, labels_of
from seatrial.kube.pods import (
    FINAL_PHASES,
    RECORDED_DELETION,
    SOURCE_NAME,
    is_preemption_victim,
    nomination_of,
    unschedulable_message,
)
from seatrial.kube.resources import allocatable_of, requests_of
from seatrial.results.ledger import NEVER, Ledger, Nomination, Preemption
from seatrial.results.owners import top_owner
from seatrial.results.replica_observer import ReplicaObserver
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sources.event import Past

_NOTHING = -1
_RECORDED_VICTIM = "preempted in the recording"


class _ObservedPod:
    __slots__ = ("bundle", "ended", "node", "nominated", "row", "victim")

    def __init__(self, row: int) -> None:
        self.row = row
        self.node = _NOTHING
        self.bundle = _NOTHING
        """What it holds on its node."""
        self.nominated = ""
        self.victim = False
        self.ended = False


class Observer:
    def __init__(
        self,
        cluster: ClusterStore,
        clock: Clock,
        arrivals: Arrivals,
        start: int,
        *,
        is_simulated: bool,
        is_source_writing: Callable[[], bool] = bool,
    ) -> None:
        self.ledger = Ledger()
        self.replicas = ReplicaObserver(cluster, clock, start, self.ledger)
        self._is_source_writing = is_source_writing
        self._cluster = cluster
        self._clock = clock
        self._arrivals = arrivals
        self._start = start
        self._began = clock.now
        self._is_simulated = is_simulated
        self._pods: dict[str, _ObservedPod] = {}
        self._node_bundles: dict[str, int] = {}
        cluster.watch("Node", self._on_node)
        cluster.watch("Pod", self._on_pod)

    def recorded_binding(self, arrival: int, node: str, *, seen_unbound: bool) -> None:
        self.ledger.pods.recorded_node[arrival] = sys.intern(node)
        if seen_unbound:
            self.ledger.pods.recorded_scheduled[arrival] = self._clock.now - self._start

    def recorded_preemption(self, arrival: int) -> None:
        columns = self.ledger.pods
        time = NEVER if self._clock.now == self._began else self._clock.now - self._start
        self.ledger.recorded_preemptions.append(Preemption(time, arrival, columns.recorded_node[arrival]))
        if not columns.message[arrival]:
            columns.message[arrival] = _RECORDED_VICTIM

    def restore(self, keys: Iterable[str]) -> None:
        """These pods come from an export. Its run's own victims that have yet to leave still end as preempted."""
        for key in keys:
            obj = self._cluster.get("Pod", key)
            if obj and is_preemption_victim(obj) and RECORDED_DELETION not in obj["metadata"].get("finalizers", ()):
                pod = self._pods[key]
                pod.victim, self.ledger.pods.message[pod.row] = True, _disruption(obj)

    def recorded_past(self, arrival: int, past: Past) -> None:
        """The pod has just arrived. A wait that ended before the run began is none of its waits."""
        columns = self.ledger.pods
        columns.created[arrival] = past.created - self._start
        if past.waiting_since is not None and past.bound is not None:
            columns.recorded_scheduled[arrival] = past.bound - self._start
        elif past.waiting_since is not None and past.finished is None:
            columns.waiting_since[arrival] = past.waiting_since - self._start
        if past.finished is not None and columns.finished[arrival] != NEVER:
            columns.finished[arrival] = past.finished - self._start
        if past.started is not None and columns.ever_placed[arrival]:
            columns.started[arrival] = past.started - self._start
        if past.refusals and past.bound is None:
            columns.waited_for[arrival] = sys.intern(past.refusals[-1][1])

    def presumed_start(self, arrival: int, time: int) -> None:
        columns = self.ledger.pods
        for times in (columns.scheduled, columns.started):
            if times[arrival] != NEVER:
                times[arrival] = time - self._start

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        log = self.ledger.allocatable
        before = self._node_bundles.pop(key, _NOTHING)
        after = _NOTHING
        if new is not None:
            after = self._node_bundles[key] = log.number(allocatable_of(new))
            if old is None or labels_of(old) != labels_of(new):
                now = self._clock.now - self._start
                self.ledger.node_labels.append((now, self.ledger.node_number(key), labels_of(new)))
        if before != after:
            for bundle, sign in ((before, -1), (after, 1)):
                if bundle != _NOTHING:
                    log.append(self._clock.now - self._start, self.ledger.node_number(key), bundle, sign)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        now = self._clock.now - self._start
        if new is None:
            assert old is not None
            self._on_gone(self._pods.pop(key), old, now)
            return
        pod = self._arrive(key, new, now) if old is None else self._pods[key]
        if pod.ended:
            return
        spec, status = new["spec"], new.get("status", EMPTY)
        phase = status.get("phase")
        if pod.node == _NOTHING:
            if "nodeName" in spec:
                self._on_placed(pod, spec["nodeName"], now, by_binding=old is not None)
            elif phase not in FINAL_PHASES:
                self._on_waiting(pod, new, now)
        if phase in FINAL_PHASES:
            self._end(pod, new, self._removal(pod) if is_terminating(new) else phase, now)
        elif pod.node != _NOTHING:
            self._on_resident(pod, old, new, now)

    def _arrive(self, key: str, obj: Obj, now: int) -> _ObservedPod:
        columns = self.ledger.pods
        pod = self._pods[key] = _ObservedPod(self._arrivals.number(key))
        if pod.row == len(columns.name):
            meta = obj["metadata"]
            columns.append(meta["namespace"], annotations_of(obj).get(SOURCE_NAME, meta["name"]), now)
        else:
            self.ledger.displaced.add(pod.row)
            columns.node[pod.row], columns.outcome[pod.row], columns.finished[pod.row] = "", "Pending", NEVER
        return pod

    def _on_waiting(self, pod: _ObservedPod, obj: Obj, now: int) -> None:
        columns = self.ledger.pods
        if columns.waiting_since[pod.row] == NEVER and not columns.ever_placed[pod.row]:
            columns.waiting_since[pod.row] = NEVER if obj["spec"].get("schedulingGates") else now
        if message := unschedulable_message(obj):
            columns.message[pod.row] = columns.waited_for[pod.row] = sys.intern(message)
        if (node := nomination_of(obj)) != pod.nominated:
            pod.nominated = node
            if node:
                self.ledger.nominations.append(Nomination(now, pod.row, node))

    def _on_placed(self, pod: _ObservedPod, node: str, now: int, *, by_binding: bool) -> None:
        ledger, columns = self.ledger, self.ledger.pods
        pod.node = ledger.node_number(node)
        columns.node[pod.row] = ledger.node_names[pod.node]
        columns.message[pod.row] = ""
        if by_binding:
            ledger.bindings += 1
            if not columns.ever_placed[pod.row]:
                columns.scheduled[pod.row] = now
        columns.ever_placed[pod.row] = True

    def _on_resident(self, pod: _ObservedPod, old: Obj | None, new: Obj, now: int) -> None:
        columns = self.ledger.pods
        status = new.get("status", EMPTY)
        if pod.bundle == _NOTHING or old is None or new["spec"] is not old["spec"] or "containerStatuses" in status:
            self._hold(pod, self.ledger.requested.number(requests_of(new)), now)
        if status.get("phase") == "Running" and columns.outcome[pod.row] == "Pending":
            columns.outcome[pod.row] = "Running"
            if columns.started[pod.row] == NEVER:
                columns.started[pod.row] = now
        elif old is not None and self._is_simulated:
            if is_preemption_victim(new):
                self._on_marked_as_victim(pod, old, new, now)
            elif is_evicted(new):
                columns.message[pod.row] = _disruption(new)

    def _on_marked_as_victim(self, pod: _ObservedPod, old: Obj, new: Obj, now: int) -> None:
        if not is_terminating(old) and not is_preemption_victim(old):
            pod.victim = True
            message = self.ledger.pods.message[pod.row] = _disruption(new)
            named = self._pods.get(message.rpartition(", ")[2])
            node = self.ledger.pods.node[pod.row]
            self.ledger.preemptions.append(Preemption(now, pod.row, node, named.row if named else NEVER))

    def _on_gone(self, pod: _ObservedPod, obj: Obj, now: int) -> None:
        columns = self.ledger.pods
        if columns.outcome[pod.row] in FINAL_PHASES:
            return
        self._end(pod, obj, self._removal(pod), now)
        node = obj["spec"].get("nodeName")
        if node and not columns.message[pod.row]:
            node_gone = self._cluster.get("Node", node) is None
            columns.message[pod.row] = _disruption(obj) or (f"its node {node} was deleted" if node_gone else "")
        if node and not self._is_source_writing() and controller_of(obj) is None and self._is_lost(obj, node):
            self.ledger.lost.append(pod.row)

    def _is_lost(self, pod: Obj, name: str) -> bool:
        node = self._cluster.get("Node", name)
        return (node is None or is_down(node)) and (is_evicted(pod) or not is_terminating(pod))

    def _removal(self, pod: _ObservedPod) -> str:
        return "Preempted" if pod.victim else "Deleted"

    def _end(self, pod: _ObservedPod, obj: Obj, outcome: str, now: int) -> None:
        pod.ended = True
        if pod.node == _NOTHING and (owner := top_owner(obj, self._cluster)):
            self.ledger.owners[pod.row] = str(owner)
        self._hold(pod, _NOTHING, now)
        self.ledger.pods.outcome[pod.row] = outcome
        self.ledger.pods.finished[pod.row] = now

    def _hold(self, pod: _ObservedPod, bundle: int, now: int) -> None:
        if bundle != pod.bundle:
            if pod.bundle != _NOTHING:
                self.ledger.requested.append(now, pod.node, pod.bundle, -1, pod.row)
            if bundle != _NOTHING:
                self.ledger.requested.append(now, pod.node, bundle, 1, pod.row)
            pod.bundle = bundle


def _disruption(pod: Obj) -> str:
    message: str = (condition_of(pod, "DisruptionTarget") or EMPTY).get("message", "")
    return message
