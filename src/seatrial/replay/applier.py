"""The one way in which events reach a cluster, whether they are replayed, imported or followed."""

from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import IfReplayed, Unknown, Warnings
from seatrial.kube.admission import admit
from seatrial.kube.defaults.core import completed_node
from seatrial.kube.defaults.kubelet_labels import with_kubelet_labels
from seatrial.kube.defaults.omissions import completed_pod
from seatrial.kube.kinds import HPA, WORKLOADS, apply_rank, kind_of
from seatrial.kube.objects import EMPTY, NEWER, Obj, annotations_of, edited, key_of
from seatrial.kube.workloads import is_recorded
from seatrial.record.redaction.read_annotations import READERS, LostAnnotations
from seatrial.replay.autoscalers import SourceAutoscalers
from seatrial.replay.caveats import note_namespace_rules, note_new_object, note_newer
from seatrial.replay.nodes import SourceNodes
from seatrial.replay.quota_gate import QuotaGate, note_undumped_pods
from seatrial.replay.replay_hooks import ReplayHooks
from seatrial.replay.source_pods import SourcePods, as_successor, without_finalizers
from seatrial.replay.volumes import RecordedVolumes
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.quotas import QuotaError
from seatrial.sources.event import Event, is_another, is_edit
from seatrial.sources.formats.manifests.reader import DELETE_AT
from seatrial.sources.hooks import Hook
from seatrial.sources.operators import Operators

_VOLUME_KINDS = ("PersistentVolume", "PersistentVolumeClaim")
_SIZE = ("allocatable", "capacity")


class Applier:
    def __init__(
        self,
        cluster: MemoryStore,
        pods: SourcePods,
        volumes: RecordedVolumes | None,
        warnings: Warnings,
        hooks: Sequence[Hook] = (),
        unsimulated: str = "with --as-recorded",
        *,
        read_by_plugins: frozenset[str] = frozenset(),
    ) -> None:
        """Without `volumes`, nothing is simulated: claims, volumes and workloads are applied as recorded.

        `unsimulated` is how warnings then say why.
        """
        self._unsimulated = "" if volumes else unsimulated
        self._cluster = cluster
        self._pods = pods
        self.volumes = volumes
        self.workloads = SourceWorkloads(cluster, pods, warnings) if volumes else None
        self.nodes = SourceNodes(cluster, self.workloads) if self.workloads else None
        self.autoscalers = SourceAutoscalers(cluster, self.workloads) if self.workloads else None
        self._warnings = warnings
        self._hooks = ReplayHooks(hooks, pods, warnings) if hooks else None
        self.state = pods.state
        self._operators = Operators(warnings)
        self._lost_annotations = LostAnnotations(warnings, read_by_plugins)
        self._opened = False
        self.quota_gate = QuotaGate(cluster, warnings)

    def apply(self, events: Sequence[Event]) -> None:
        """Apply the events of one instant, each kind after those that it depends on."""
        if self._hooks:
            events = self._hooks.apply(events)
        if len(events) > 1 or (events and events[0].action == "Snapshot"):
            events = sorted(self.state.with_snapshots_resolved(events), key=_rank)
        for event in events:  # An earlier simulation's export has the UIDs that objects beside it would be given.
            if uid := event.obj.get("metadata", EMPTY).get("uid"):
                self._cluster.reserve_uid(uid)
        workloads = self.workloads
        if workloads and not self._opened:
            workloads.note_opening(events)
            self._pods.note_opening(events)
        elif workloads and workloads.opening:
            workloads.end_opening()
        for event in self.quota_gate.in_order(events, opening=not self._opened):
            self._take(event)
        if workloads and not self._opened:
            note_undumped_pods(self._cluster, events, workloads.dependents)
        self._opened = True

    def settle(self) -> bool:
        """As an actor, it gives what a quota has refused its second try."""
        if not self.quota_gate.second_tries:
            return False
        for event in self.quota_gate.try_again():
            self._take(event)
        return True

    def wake(self, key: str) -> None:
        """No timers are set."""

    def reopen(self, events: Sequence[Event]) -> None:
        """These are the first of sources that join the run, and will be applied next."""
        self._opened = False
        for event in (event for event in events if "uid" in event.obj["metadata"]):
            if self.workloads:
                self.workloads.follow_again(kind_of(event.obj), key_of(event.obj), event.obj)
            if self.volumes:
                self.volumes.forget(event.obj)

    def restore(self, events: Sequence[Event]) -> None:
        """Write the objects of an export as they are. Only pods and workloads must not be there yet."""
        for event in sorted(events, key=_rank):
            obj, kind, key = event.obj, kind_of(event.obj), key_of(event.obj)
            self._provide_namespace(obj)
            self._operators.note(kind, key, obj)
            if NEWER in annotations_of(obj):
                note_newer(self._warnings, kind, key, obj)
            note_new_object(self._warnings, kind, key, obj, unsimulated=self._unsimulated)
            try:
                if current := self._cluster.get(kind, key):
                    self._cluster.update(current, edited(obj, "metadata", uid=current["metadata"]["uid"]))
                else:
                    self._cluster.create(_completed(kind, obj, self._cluster), stored=True)
            except InputError as error:
                raise type(error)(f"{event.where}: {error}") from None
            if DELETE_AT in annotations_of(obj):
                self.state.note(kind, key, event)

    def knows(self, kind: str, key: str) -> bool:
        """Whether the sources have this object, whatever the simulation has done with it."""
        return self.state.has(kind, key)

    def take_over(self, kind: str, key: str) -> None:
        """Leave a recorded workload to the simulated controllers. Call it before changing one; again does no harm.

        Its pods are adopted, and the sources' later events for it and what it owns are dropped and counted.
        """
        if self.workloads:
            self.workloads.take_over(kind, key)

    def _take(self, event: Event) -> None:
        workloads = self.workloads
        kind, key = kind_of(event.obj), key_of(event.obj)
        if workloads and workloads.may_drop and workloads.drops(kind, key, event):
            return
        if not self.state.expects(kind, key, event):
            return
        try:
            self._apply(kind, key, event)
        except QuotaError as error:
            self.quota_gate.refuse(kind, key, event, error)
        except LimitError as error:
            raise LimitError(f"{event.where_is(error.field)}: {error}") from None
        except InputError as error:
            if not event.origin.recorded:
                raise InputError(f"{event.where_is(error.field)}: {error}") from None
            self._warnings.count(Unknown("skipped what an API server would refuse"), "event", f"{event.where}: {error}")
        else:
            self.state.note(kind, key, event)

    def _apply(self, kind: str, key: str, event: Event) -> None:
        is_new = not self.state.has(kind, key)
        if event.action == "Delete":
            if kind in WORKLOADS and is_edit(event):
                self.take_over(kind, key)  # Its pods go with it.
            self._delete(kind, key)
            if kind == "Node" and event.origin.recorded:
                self._pods.note_recorded_departure(key)
            elif kind == "Namespace" and not event.origin.recorded:
                self._warnings.count("deleting a Namespace does not delete what is in it here", "namespace", key)
        else:
            self._provide_namespace(event.obj)
            if kind != "Pod" or (is_new and "ownerReferences" in event.obj["metadata"]):
                self._operators.note(kind, key, event.obj)
            if "uid" not in (meta := event.obj["metadata"]) and (kind == "Pod" or kind in WORKLOADS):
                note_namespace_rules(self._warnings, kind, event, self._cluster.get("Namespace", meta["namespace"]))
            if NEWER in meta.get("annotations", EMPTY):
                note_newer(self._warnings, kind, key, event.obj)
            if event.origin.removed_annotations or kind in READERS:
                self._lost_annotations.note(kind, event)
            if kind == "Pod":
                self._pods.put(key, event)
            else:
                self._put(kind, key, event)
            if is_new:
                note_new_object(self._warnings, kind, key, event.obj, unsimulated=self._unsimulated)
        if kind == "Node" and self._opened and event.origin.recorded and (is_new or event.action == "Delete"):
            text = "nodes came and went as recorded, whatever the scheduler did: no node autoscaler is simulated"
            self._warnings.count(IfReplayed(text), "change", f"{key} {'joined' if is_new else 'left'}")

    def _put(self, kind: str, key: str, event: Event) -> None:
        if is_another(self.state.uid(kind, key), event.obj["metadata"].get("uid")):
            self._delete(kind, key)
        obj = self._adapted(kind, key, event)
        if obj is None:
            return
        current = self._cluster.get(kind, key)
        # A recorded node was scheduled with the labels that it had.
        if kind == "Node" and not (event.origin.recorded and "uid" in event.obj["metadata"]):
            obj = with_kubelet_labels(obj, current)
        if "uid" not in event.obj["metadata"]:
            self.quota_gate.check(obj, current)
        if current:
            self._cluster.update(current, as_successor(current, obj))
        else:
            self._cluster.create(without_finalizers(obj), stored=True)

    def _adapted(self, kind: str, key: str, event: Event) -> Obj | None:
        """What to write for the source's version of an object, or None for nothing."""
        if kind == "Node":
            event = replace(event, obj=completed_node(event.obj))
        if self.nodes and kind == "Node":
            return self.nodes.adapt(key, event.obj)
        if self.workloads and kind in WORKLOADS:
            return self.workloads.adapt(kind, key, event)
        obj = event.obj if "uid" in event.obj["metadata"] else admit(event.obj, self._cluster)
        current = self._cluster.get(kind, key)
        if self.volumes and kind in _VOLUME_KINDS:
            return self.volumes.adapt(kind, obj, current)
        if self.autoscalers and kind == HPA:
            obj = self.autoscalers.adapt(key, obj, current, is_recorded="uid" in event.obj["metadata"])
        if kind == "Node" and current and is_edit(event) and not event.origin.recorded:
            size = {name: part for name, part in current.get("status", EMPTY).items() if name in _SIZE}
            obj = {**obj, "status": size | obj["status"]} if "status" in obj else obj
        # A budget's status is worked out afresh from its new spec.
        if current and "status" in current and "status" not in obj and is_edit(event) and kind != "PodDisruptionBudget":
            return {**obj, "status": current["status"]}
        return obj

    def _delete(self, kind: str, key: str) -> None:
        if kind == "Pod":
            self._pods.delete(key)
        elif not (self.volumes and kind in _VOLUME_KINDS) or self.volumes.may_delete(kind, key):
            self._cluster.delete(kind, key)

    def _provide_namespace(self, obj: Obj) -> None:
        """Dumps and manifests often leave their namespaces out."""
        name = obj["metadata"].get("namespace")
        if name and self._cluster.get("Namespace", name) is None:
            self._cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})


def _completed(kind: str, obj: Obj, cluster: MemoryStore) -> Obj:
    """The controllers count on the defaults, which an edit of the file may have taken out."""
    if kind in WORKLOADS and not is_recorded(obj):
        return {**obj, "spec": admit(obj, cluster)["spec"]}
    return {"status": {"phase": "Pending"}, **completed_pod(obj, cluster)} if kind == "Pod" else obj


def _rank(event: Event) -> int:
    kind = kind_of(event.obj)
    # An edit may take over a workload and pods that are recorded in the same instant.
    return apply_rank("Pod") + 1 + apply_rank(kind) if kind in WORKLOADS and is_edit(event) else apply_rank(kind)
