"""Follows each pod of the sources through its life, and notes what they say became of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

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


class RecordedOutcomeSink(Protocol):
    """Hears what the source says of a pod, by its arrival number."""

    def note_source_writing(self, is_writing: bool) -> None:
        """Whether the changes that follow are the sources' own, and not the simulation's."""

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
    is_said = False
    """The source has no more to say of it."""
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


class SourcePods(ABC):
    shows_recorded_pods = False
    """Whether the sources are known to hold pods from a cluster, however late those come."""
    follows_production = False
    """Whether they show those at more than one moment."""

    def __init__(
        self, cluster: MemoryStore, arrivals: Arrivals, witness: RecordedOutcomeSink, warnings: Warnings
    ) -> None:
        self._listeners: list[Callable[[int, Obj], None]] = []
        self.forgetter: Callable[[str, str], None] | None = None
        """Told the kind and key of each pod that is let go although the source never deleted it."""
        self.pasts: dict[int, Past] = {}
        """Of the pods that came before the run began, by arrival number."""
        self._cluster = cluster
        self._arrivals = arrivals
        self._witness = witness
        self._warnings = warnings
        self._lives: dict[str, SourcePod] = {}

    @abstractmethod
    def _begin(self, life: SourcePod, event: Event) -> None: ...

    @abstractmethod
    def _update(self, life: SourcePod, pod: Obj) -> None: ...

    @abstractmethod
    def _end(self, life: SourcePod) -> None: ...

    def subscribe(self, listener: Callable[[int, Obj], None]) -> None:
        """Tell the listener of each version of a pod as the source has it, with its arrival number."""
        self._listeners.append(listener)

    def put(self, key: str, event: Event) -> None:
        pod = event.obj
        uid = pod["metadata"].get("uid")
        if uid and (completed := completed_pod(pod, self._cluster)) is not pod:
            pod, event = completed, replace(event, obj=completed)
        life = self._lives.get(key)
        if life is not None and is_another(life.uid, uid):
            self.delete(key)
            life = None
        if life is None:
            life = SourcePod(key, uid, recorded=uid is not None or event.origin.recorded)
            life.came_bound = "nodeName" in pod["spec"]
            life.arrival = self._arrivals.count
            self._begin(life, event)
            self._lives[key] = life
            if event.past:
                self.pasts[life.arrival] = event.past
                self._witness.recorded_past(life.arrival, event.past)
        else:
            self._update(life, pod)
        if life.uid is None:
            life.written = pod
        self._observe(key, life, pod)

    def delete(self, key: str) -> None:
        life = self._lives.pop(key)
        life.gone_from_source = True
        self._end(life)

    def release(self, keys: Collection[str]) -> list[str]:
        """Stop following the pods that have these keys in the cluster. Gives their keys in the source."""
        pods = self._cluster.all("Pod")
        names = ((key, annotations_of(pods[key]).get(SOURCE_NAME)) for key in keys)
        sources = ((key, f"{key.partition('/')[0]}/{name}" if name else key) for key, name in names)
        released = [source for key, source in sources if source in self._lives and self._lives[source].key == key]
        for key in released:
            self._let_go(key)
        return released

    def note_opening(self, events: Sequence[Event]) -> None:  # noqa: B027 (only a replay has anything to do)
        """The first events are about to be applied."""

    def note_recorded_departure(self, node: str) -> None:  # noqa: B027 (only a replay has anything to do)
        """A recording has just deleted the node."""

    def forget_run_time(self, key: str) -> None:
        """The pod's next deletion takes effect at once."""
        if life := self._lives.get(key):
            life.completion = None

    def _let_go(self, key: str) -> None:
        del self._lives[key]
        if self.forgetter:
            self.forgetter("Pod", key)

    def _observe(self, key: str, life: SourcePod, pod: Obj) -> None:
        if life.arrival < 0:
            return  # It had left the cluster when that was exported.
        if not life.recorded_node and (node := pod["spec"].get("nodeName")):
            life.recorded_node = node
            self._witness.recorded_binding(life.arrival, node, seen_unbound=not life.came_bound)
        if "status" in pod and not life.recorded_victim and is_preemption_victim(pod):
            life.recorded_victim = True
            self._witness.recorded_preemption(life.arrival)
            text = "production's own preemption victims leave when recorded, as Deleted"
            self._warnings.count(IfReplayed(text), "pod", key)
        for listener in self._listeners:
            listener(life.arrival, pod)


class MirroredPods(SourcePods):
    """Every pod keeps its recorded node, status and times."""

    def _begin(self, life: SourcePod, event: Event) -> None:
        self._cluster.create({"status": {}, **without_finalizers(event.obj)}, stored=life.uid is not None)

    def _update(self, life: SourcePod, pod: Obj) -> None:
        current = self._cluster.all("Pod")[life.key]
        if life.uid is None:
            pod = as_admitted(pod, life.written, current)
        else:
            share_with_earlier(pod, current)
        if life.recorded_node and "nodeName" not in pod["spec"]:
            pod = edited(pod, "spec", nodeName=life.recorded_node)  # A binding cannot be undone.
        self._cluster.update(current, {"status": {}, **as_successor(current, pod)})

    def _end(self, life: SourcePod) -> None:
        self._cluster.delete("Pod", life.key, 0)


def without_finalizers(obj: Obj) -> Obj:
    """The controllers that would remove them are not here; the source's own Delete says when the object goes."""
    return edited(obj, "metadata", finalizers=None) if "finalizers" in obj["metadata"] else obj


def as_successor(current: Obj, obj: Obj) -> Obj:
    """The source's new version of an object, with the identity that the cluster has for it."""
    meta = current["metadata"]
    return edited(obj, "metadata", uid=meta["uid"], creationTimestamp=meta["creationTimestamp"], finalizers=None)
