"""Follows the sources as recorded, a little ahead of the checks, and turns them into steps."""

from collections import Counter, deque
from dataclasses import dataclass
from itertools import takewhile

from seatrial.analysis.verify.probe_cluster import ProbeCluster
from seatrial.analysis.verify.steps import BOUND, LAG, LONGEST_BACKLOG, WAITING, Binding, RecordedChange, Step
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, annotations_of, is_terminating, labels_of
from seatrial.kube.pods import is_finished, node_of, nomination_of, scheduler_of, unschedulable_message
from seatrial.kube.resources import requests_of
from seatrial.kube.times import SECOND, parse_time
from seatrial.kube.volumes import (
    CLAIM,
    SELECTED_NODE,
    VOLUME,
    claim_key_of,
    class_of,
    mounted_claims,
    waits_for_consumer,
)
from seatrial.replay.applier import Applier
from seatrial.replay.source_pods import MirroredPods
from seatrial.run.engine import Engine
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sources.event import Event, Past, is_edit
from seatrial.sources.state import state_at

_BIND_TIMEOUT = 600 * SECOND
"""How long kube-scheduler waits for a pod's volumes."""


class _ReportingStore(MemoryStore):
    """Tells of changes to every kind but pods, whichever kinds there turn out to be."""

    def __init__(self, clock: Clock, recorded: "Recorded") -> None:
        super().__init__(clock)
        self._recorded = recorded

    def _store(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        super()._store(kind, key, old, new)
        if kind != "Pod":
            self._recorded.on_object(kind, key, old, new)


class _ReportingPods(MirroredPods):
    event: Event

    def put(self, key: str, event: Event) -> None:
        self.event = event
        super().put(key, event)


@dataclass(slots=True)
class _RecordedPod:
    number: int
    ready: int
    shown: Obj | None = None
    """Its version in the latest step."""
    retried: bool = False
    assumed: Binding | None = None


class Recorded:
    def __init__(self, engine: Engine, probe: ProbeCluster) -> None:
        self.ahead: deque[Step] = deque()
        self.unchecked: Counter[str] = Counter()
        self.other_schedulers: set[str] = set()
        self.written: set[int] = set()
        """The arrival numbers of the hand-written pods, which no scheduler has seen."""
        self.clock = VirtualClock(engine.begin)
        self._timeline = timeline = engine.cluster.timeline
        self._probe = probe
        self._cluster = cluster = _ReportingStore(self.clock, self)
        self._arrivals = Arrivals(cluster)
        cluster.watch("Pod", self._on_pod)
        self._pods = _ReportingPods(cluster, self._arrivals, self, engine.warnings)
        self._applier = Applier(cluster, self._pods, None, engine.warnings, engine.plan.hooks, "in verify")
        self._tracked: dict[str, _RecordedPod] = {}
        self._claimants: dict[str, str] = {}
        self._assumed: set[Step | None] = set()
        self._bindings: list[Binding] = []
        self._gaps: list[tuple[int, int]] = []
        self._burst = (0, 0)
        self._opening = True
        if engine.begin > timeline.start:
            self._apply(state_at(timeline, engine.begin, engine.warnings))
        elif timeline.next_time() == engine.begin:
            self._apply(timeline.take())
        self._opening = False

    def within(self, span: int) -> list[Step]:
        """The next steps, for that long after the first or up to a binding of which it is not known how it ends."""
        end = self.ahead[0].time + span
        while (due := self._timeline.next_time()) is not None and due <= end:
            self._read(due)
        return list(takewhile(lambda step: step.time <= end and step not in self._assumed, self.ahead))

    def has_more(self) -> bool:
        """Whether there is a step ahead, once enough has been read to make the first one final."""
        while not self.ahead and (due := self._timeline.next_time()) is not None:
            self._read(due)
        if self._assumed and (first := self.ahead[0]) in self._assumed:
            limit = first.time + _BIND_TIMEOUT
            while first in self._assumed and (due := self._timeline.next_time()) is not None and due <= limit:
                self._read(due)
            self._assumed.discard(first)
        return bool(self.ahead)

    def touches_gap(self, since: int, until: int) -> bool:
        """A gap is noted once it is over, so this is known only a while afterwards."""
        for notes in self._timeline.take_notes(self.clock.now):
            if notes.gap:
                self._gaps.append((parse_time(notes.gap.since), parse_time(notes.gap.until) + LAG))
        return any(since <= end and begin < until for begin, end in self._gaps)

    def recorded_binding(self, arrival: int, node: str, *, seen_unbound: bool) -> None:
        """Bindings are taken from the cluster's changes."""

    def recorded_preemption(self, arrival: int) -> None:
        """A victim leaves when recorded, like any other pod."""

    def recorded_past(self, arrival: int, past: Past) -> None:
        """Only what follows the beginning is checked."""

    def presumed_start(self, arrival: int, time: int) -> None:
        """Only a replay presumes one."""

    def on_object(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is not None and new is not None and self._claimants:
            if kind == CLAIM and SELECTED_NODE in annotations_of(new) and SELECTED_NODE not in annotations_of(old):
                self._assume(key)
            elif kind == VOLUME and not claim_key_of(old) and self._waits_for_pod(new):
                self._assume(claim_key_of(new))
        # A real API server lets too little be taken back, such as a claim's binding.
        counts = kind == "Node" or not (self._probe.is_real or kind in WORKLOADS)
        matters = counts and not self._opening and (not old or not new or _decisive(kind, old) != _decisive(kind, new))
        self.ahead.append(RecordedChange(self.clock.now, (kind, key), old, new, matters))

    def _read(self, due: int) -> None:
        self.clock.move_to(due)
        self._apply(self._timeline.take())

    def _apply(self, events: list[Event]) -> None:
        """As in a replay, all else of an instant comes before its bindings."""
        self._applier.apply(events)
        self.ahead += self._bindings
        self._bindings.clear()

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None:
            self._tracked[key] = _RecordedPod(self._arrivals.number(key), self.clock.now)
            if is_edit(self._pods.event) and not self._pods.event.origin.recorded:
                self.written.add(self._tracked[key].number)
        tracked = self._tracked[key] if new is not None else self._tracked.pop(key)
        if old is not None and not node_of(old):
            if new is None or not node_of(new):
                self._on_waiting(key, tracked, old, new)
                return
            self._forget_claims(old)
            if self._on_binding(tracked, old, new):
                return
            self._show(tracked, WAITING, None, matters=bool(nomination_of(old)))
        elif old is None and new is not None:
            if not node_of(new):
                self._on_waiting(key, tracked, None, new)
                return
            self.unchecked["already_bound"] += 1
        resident = None if new is None or is_finished(new) else new
        if resident is not tracked.shown and not (resident and tracked.shown and _are_alike(tracked.shown, resident)):
            self._show(tracked, BOUND, resident, matters=True)

    def _on_waiting(self, key: str, tracked: _RecordedPod, old: Obj | None, new: Obj | None) -> None:
        refusal = unschedulable_message(new or EMPTY)
        if old is not None and (new is None or refusal != unschedulable_message(old) or new["spec"] != old["spec"]):
            tracked.ready = self.clock.now
            self._assumed.discard(tracked.assumed)
            tracked.assumed = None
        tracked.retried |= bool(refusal)
        if new is None:
            self._forget_claims(old or EMPTY)
        elif old is None and "volumes" in new["spec"]:
            self._claimants.update((claim, key) for claim, _ in mounted_claims(new))
        waiting = None if new is None or is_finished(new) else new
        self._show(tracked, WAITING, waiting, matters=nomination_of(old or EMPTY) != nomination_of(new or EMPTY))

    def _on_binding(self, tracked: _RecordedPod, old: Obj, new: Obj) -> bool:
        """False if it is not one to check."""
        event, now = self._pods.event, self.clock.now
        binding = tracked.assumed if tracked.assumed in self._assumed else None
        self._assumed.discard(tracked.assumed)
        if scheduler_of(old) not in self._probe.scheduler.profiles:
            self.unchecked["other_scheduler"] += 1
            self.other_schedulers.add(scheduler_of(old))
            return False
        if event.action == "Add" and event.origin.recorded:
            self.unchecked["during_gap"] += 1
            return False
        if binding is None:
            binding = self._decided_now(tracked, old)
            self._bindings.append(binding)
        binding.bound, binding.node, binding.landed = new, node_of(new), now
        binding.where, binding.line = event.origin.name, event.line
        self._probe.expect(binding)
        tracked.shown = new
        if is_finished(new):
            self._show(tracked, BOUND, None, matters=True)
        return True

    def _decided_now(self, tracked: _RecordedPod, pod: Obj) -> Binding:
        now, (began, latest) = self.clock.now, self._burst
        self._burst = (began if now - latest <= LAG else now, now)
        earliest = max(tracked.ready, self._burst[0], now - LONGEST_BACKLOG) - LAG
        return Binding(now, tracked.number, pod, tracked.ready, tracked.retried, earliest=earliest)

    def _assume(self, claim: str) -> None:
        """A scheduler claims a pod's volumes as soon as it has decided, and binds the pod when they are ready."""
        key = self._claimants.get(claim, "")
        tracked, pod = self._tracked.get(key), self._cluster.get("Pod", key)
        if tracked and pod and not tracked.assumed and not node_of(pod):
            tracked.assumed = self._decided_now(tracked, pod)
            self._assumed.add(tracked.assumed)
            self.ahead.append(tracked.assumed)

    def _waits_for_pod(self, volume: Obj) -> bool:
        return waits_for_consumer(self._cluster.get("StorageClass", class_of(volume)))

    def _forget_claims(self, pod: Obj) -> None:
        if self._claimants:
            for claim, _ in mounted_claims(pod):
                self._claimants.pop(claim, None)

    def _show(self, tracked: _RecordedPod, state: str, pod: Obj | None, *, matters: bool) -> None:
        slot = state, tracked.number
        self.ahead.append(RecordedChange(self.clock.now, slot, tracked.shown, pod, matters and not self._opening))
        tracked.shown = pod


def _are_alike(old: Obj, new: Obj) -> bool:
    return (
        labels_of(old) == labels_of(new)
        and annotations_of(old) == annotations_of(new)
        and is_terminating(old) == is_terminating(new)
        and requests_of(old) == requests_of(new)
    )


def _decisive(kind: str, obj: Obj) -> tuple[object, ...]:
    """The parts of an object that a scheduler may read."""
    status = obj.get("status", EMPTY)
    if kind == "Node":
        status = status.get("allocatable"), status.get("images")
    rest = {name: value for name, value in obj.items() if name not in ("metadata", "status")}
    return labels_of(obj), annotations_of(obj), status, rest
