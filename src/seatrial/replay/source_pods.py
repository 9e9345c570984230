"""Follows each pod of the sources from its first event to its last, and notes what they say became of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from seatrial.base.warnings import IfReplayed, Warnings
from seatrial.kube.defaults.omissions import completed_pod
from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited
from seatrial.kube.pods import SOURCE_NAME, is_preemption_victim
from seatrial.replay.pod_edits import as_admitted
from seatrial.replay.prescan import Completion
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event, Past, is_another
from seatrial.sources.interning import share_with_earlier
from seatrial.sources.state import SourceState


class RecordedOutcomeSink(Protocol):
    """Hears what the source says of a pod, by its arrival number."""

    def recorded_binding(self, arrival: int, node: str, *, seen_unbound: bool) -> None: ...

    def recorded_preemption(self, arrival: int) -> None: ...

    def recorded_past(self, arrival: int, past: Past) -> None: ...

    def presumed_start(self, arrival: int, time: int) -> None: ...


class SourcePod:
    """One pod of a source. It may outlive its name there, and so have another key in the cluster."""

    arrival = -1
    recorded_node = ""
    came_bound = False
    recorded_victim = False
    deletion_begun = False
    gone_from_source = False
    has_no_more_events = False
    never_deleted = False
    """The source ends with the pod still there."""
    written: Obj = EMPTY
    """The latest version of a hand-written pod, before admission."""
    completion: Completion | None = None
    run_ends: int | None = None

    def __init__(self, key: str, uid: str | None, recorded: bool) -> None:
        self.key = key
        self.uid = uid
        self.recorded = recorded
        """It came from a cluster or stands in a recording, so its controller is not simulated."""


_FLAGS = ("came_bound", "recorded_victim", "deletion_begun", "gone_from_source", "has_no_more_events", "never_deleted")


class SavedSourcePod(Struct, rename="camel", omit_defaults=True):
    """A `SourcePod` as an export has it. Times count from the moment of the export."""

    key: str
    source_key: str | None
    """None once the source has deleted it."""
    is_in_cluster: bool
    uid: str | None = None
    recorded: bool = False
    recorded_node: str = ""
    came_bound: bool = False
    recorded_victim: bool = False
    deletion_begun: bool = False
    gone_from_source: bool = False
    has_no_more_events: bool = field(default=False, name="isSaid")
    never_deleted: bool = False
    written: Obj | None = None
    completion: Completion | None = None
    run_ends: int | None = None

    @classmethod
    def of(cls, source_pod: SourcePod, source_key: str | None, now: int, *, is_in_cluster: bool) -> "SavedSourcePod":
        saved = cls(
            source_pod.key, source_key, is_in_cluster, source_pod.uid, source_pod.recorded, source_pod.recorded_node
        )
        saved.written = source_pod.written or None
        _copy(source_pod, saved, -now)
        return saved

    def source_pod(self, now: int) -> SourcePod:
        source_pod = SourcePod(self.key, self.uid, self.recorded)
        source_pod.recorded_node, source_pod.written = self.recorded_node, self.written or {}
        _copy(self, source_pod, now)
        return source_pod


def _copy(source: SourcePod | SavedSourcePod, target: SourcePod | SavedSourcePod, offset: int) -> None:
    for flag in _FLAGS:
        setattr(target, flag, getattr(source, flag))
    if end := source.completion:
        target.completion = Completion(end.bound + offset, end.finished + offset, end.failed)
    target.run_ends = None if source.run_ends is None else source.run_ends + offset


class SourcePods(ABC):
    shows_recorded_pods = False
    """Whether the sources are known to hold pods from a cluster, however late those come."""
    follows_production = False
    """Whether they show those at more than one moment."""

    def __init__(
        self, cluster: MemoryStore, arrivals: Arrivals, outcomes: RecordedOutcomeSink, warnings: Warnings
    ) -> None:
        self._listeners: list[Callable[[int, Obj], None]] = []
        self.state = SourceState(warnings)
        """What the sources hold, of every kind. A pod that is no longer followed is forgotten there too."""
        self.pasts: dict[int, Past] = {}
        """Of the pods that came before the run began, by arrival number."""
        self._cluster = cluster
        self._arrivals = arrivals
        self._outcomes = outcomes
        self._warnings = warnings
        self._by_source_key: dict[str, SourcePod] = {}

    @abstractmethod
    def _begin(self, source_pod: SourcePod, event: Event) -> None: ...

    @abstractmethod
    def _update(self, source_pod: SourcePod, pod: Obj) -> None: ...

    @abstractmethod
    def _end(self, source_pod: SourcePod) -> None: ...

    def subscribe(self, listener: Callable[[int, Obj], None]) -> None:
        """Tell the listener of each version of a pod as the source has it, with its arrival number."""
        self._listeners.append(listener)

    def put(self, key: str, event: Event) -> None:
        pod = event.obj
        uid = pod["metadata"].get("uid")
        if uid and (completed := completed_pod(pod, self._cluster)) is not pod:
            pod, event = completed, replace(event, obj=completed)
        source_pod = self._by_source_key.get(key)
        if source_pod is not None and is_another(source_pod.uid, uid):
            self.delete(key)
            source_pod = None
        if source_pod is None:
            source_pod = SourcePod(key, uid, recorded=uid is not None or event.origin.recorded)
            source_pod.came_bound = "nodeName" in pod["spec"]
            source_pod.arrival = self._arrivals.count
            self._begin(source_pod, event)
            self._by_source_key[key] = source_pod
            if event.past:
                self.pasts[source_pod.arrival] = event.past
                self._outcomes.recorded_past(source_pod.arrival, event.past)
        else:
            self._update(source_pod, pod)
        if source_pod.uid is None:
            source_pod.written = pod
        self._observe(key, source_pod, pod)

    def delete(self, key: str) -> None:
        source_pod = self._by_source_key.pop(key)
        source_pod.gone_from_source = True
        self._end(source_pod)

    def release(self, keys: Collection[str]) -> list[str]:
        """Stop following the pods that have these keys in the cluster. Gives their keys in the source."""
        pods = self._cluster.all("Pod")
        names = ((key, annotations_of(pods[key]).get(SOURCE_NAME)) for key in keys)
        sources = ((key, f"{key.partition('/')[0]}/{name}" if name else key) for key, name in names)
        released = [
            source
            for key, source in sources
            if source in self._by_source_key and self._by_source_key[source].key == key
        ]
        for key in released:
            self._let_go(key)
        return released

    def note_opening(self, events: Sequence[Event]) -> None:  # noqa: B027 (only a replay has anything to do)
        """The first events are about to be applied."""

    def note_recorded_departure(self, node: str) -> None:  # noqa: B027 (only a replay has anything to do)
        """A recording has just deleted the node."""

    def forget_run_time(self, key: str) -> None:
        """The pod's next deletion takes effect at once."""
        if source_pod := self._by_source_key.get(key):
            source_pod.completion = None

    def _let_go(self, key: str) -> None:
        del self._by_source_key[key]
        self.state.forget("Pod", key)

    def _observe(self, key: str, source_pod: SourcePod, pod: Obj) -> None:
        if source_pod.arrival < 0:
            return  # It had left the cluster when that was exported.
        if not source_pod.recorded_node and (node := pod["spec"].get("nodeName")):
            source_pod.recorded_node = node
            self._outcomes.recorded_binding(source_pod.arrival, node, seen_unbound=not source_pod.came_bound)
        if "status" in pod and not source_pod.recorded_victim and is_preemption_victim(pod):
            source_pod.recorded_victim = True
            self._outcomes.recorded_preemption(source_pod.arrival)
            text = "production's own preemption victims leave when recorded, as Deleted"
            self._warnings.count(IfReplayed(text), "pod", key)
        for listener in self._listeners:
            listener(source_pod.arrival, pod)


class MirroredPods(SourcePods):
    """Every pod keeps its recorded node, status and times."""

    def _begin(self, source_pod: SourcePod, event: Event) -> None:
        self._cluster.create({"status": {}, **without_finalizers(event.obj)}, stored=source_pod.uid is not None)

    def _update(self, source_pod: SourcePod, pod: Obj) -> None:
        current = self._cluster.all("Pod")[source_pod.key]
        if source_pod.uid is None:
            pod = as_admitted(pod, source_pod.written, current)
        else:
            share_with_earlier(pod, current)
        if source_pod.recorded_node and "nodeName" not in pod["spec"]:
            pod = edited(pod, "spec", nodeName=source_pod.recorded_node)  # A binding cannot be undone.
        self._cluster.update(current, {"status": {}, **as_successor(current, pod)})

    def _end(self, source_pod: SourcePod) -> None:
        self._cluster.delete("Pod", source_pod.key, 0)


def without_finalizers(obj: Obj) -> Obj:
    """The controllers that would remove them are not here; the source's own Delete says when the object goes."""
    return edited(obj, "metadata", finalizers=None) if "finalizers" in obj["metadata"] else obj


def as_successor(current: Obj, obj: Obj) -> Obj:
    """The source's new version of an object, with the identity that the cluster has for it."""
    meta = current["metadata"]
    return edited(obj, "metadata", uid=meta["uid"], creationTimestamp=meta["creationTimestamp"], finalizers=None)
