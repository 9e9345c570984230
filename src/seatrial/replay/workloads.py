"""What a replay takes from the sources' workloads, and when it leaves one to the simulated controllers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.base.warnings import Note, Unknown, Warnings
from seatrial.kube.admission import admit, check_template
from seatrial.kube.applying import applied_workload
from seatrial.kube.defaults.workloads import selector_of
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import (
    EMPTY,
    RECORDED,
    Obj,
    annotated,
    annotations_of,
    condition_of,
    controller_of,
    edited,
    key_of,
    labels_of,
    without_annotations,
)
from seatrial.kube.pods import phase_of
from seatrial.kube.selectors import matches
from seatrial.kube.volumes import CLAIM, VOLUME, claim_key_of
from seatrial.kube.workloads import INJECTED, KEEPS_RUNNING, REPLACES, is_recorded, refusing_quota, says_run_time
from seatrial.replay.dependents import CHILDREN, Dependents, controller_in, deployment_key, owner_uid, without_ordinal
from seatrial.replay.source_pods import SourcePods, without_finalizers
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event, is_edit
from seatrial.sources.formats.manifests.release_hooks import is_run_anew

if TYPE_CHECKING:
    from seatrial.replay.hand_over import PodOrigins

_MARK = {RECORDED: "true"}
_LASTING_MARKS = (INJECTED, KEEPS_RUNNING)
_INJECTED = Note("new pods get the containers that a webhook added to the dumped or recorded ones")
_REFUSED_THERE = Unknown(
    "the cluster refused new pods of these workloads for a reason that is not in the sources, and may refuse more"
)


class SavedWorkloads(Struct, rename="camel"):
    """Each field is that of `SourceWorkloads`."""

    holds_pods: bool
    is_dump: bool
    may_be_partial: bool
    taken: list[tuple[str, str, str]]
    taken_uids: dict[str, str]
    taken_claims: dict[str, str]
    podless_uids: list[str]
    taken_out: tuple[str, ...]


class SourceWorkloads:
    def __init__(self, cluster: MemoryStore, pods: SourcePods, warnings: Warnings) -> None:
        self._cluster = cluster
        self._pods = pods
        self._warnings = warnings
        self.holds_pods = pods.shows_recorded_pods
        self.is_dump = not pods.follows_production
        """The sources show a cluster at one moment at most, so nothing that happens later is production's doing."""
        self.may_drop = False
        self._taken: dict[tuple[str, str], str] = {}
        """By kind and key, the objects whose recorded events are dropped, each with the warning that counts them."""
        self._taken_uids: dict[str, str] = {}
        self._taken_claims: dict[str, str] = {}
        """The same for a StatefulSet's claims, by their key without its ordinal."""
        self._podless_uids: set[str] = set()
        """Of the workloads from a cluster whose pods are simulated."""
        self.unreviewed: list[Event] = []
        """The Adds of workloads from a cluster that a user may have edited."""
        self.taken_out: tuple[str, ...] = ()
        """What redaction took from the sources."""
        self.has_owned_pods = self.holds_pods
        """Whether a source has pods that name a controller."""
        self.opening = True
        """Whether the latest events were the first of their sources."""
        self._may_be_partial = False
        """Whether workloads came from a recording, which may leave out some of their pods."""

    @cached_property
    def dependents(self) -> Dependents:
        return Dependents(self._cluster)

    def note_recording(self) -> None:
        """A recording goes on after its first instant, if only with other kinds than pods."""
        self.is_dump = False

    @contextmanager
    def joining(self, *, holds_pods: bool) -> Iterator[None]:
        """The first workloads of sources that join the run are judged by whether those sources hold pods."""
        held_pods, self.holds_pods = self.holds_pods, holds_pods
        try:
            yield
        finally:
            self.holds_pods |= held_pods

    def note_opening(self, events: Sequence[Event]) -> None:
        self.opening = True
        self._note_redaction(name for origin in {each.origin for each in events} for name in origin.redacted)
        self.has_owned_pods |= self.holds_pods or any("ownerReferences" in each.obj["metadata"] for each in events)

    def end_opening(self) -> None:
        self.opening = False

    def take_unreviewed(self) -> list[Event]:
        events, self.unreviewed = self.unreviewed, []
        return events

    def _note_redaction(self, names: Iterable[str]) -> None:
        self.taken_out = tuple(dict.fromkeys((*self.taken_out, *names)))

    def saved(self) -> SavedWorkloads:
        return SavedWorkloads(
            self.holds_pods,
            self.is_dump,
            self._may_be_partial,
            [(kind, key, text) for (kind, key), text in self._taken.items()],
            self._taken_uids,
            self._taken_claims,
            sorted(self._podless_uids),
            self.taken_out,
        )

    def restore(self, saved: SavedWorkloads, events: Iterable[Event]) -> None:
        """`events` have the export's objects, which a user may have edited."""
        self.holds_pods |= saved.holds_pods
        self.is_dump &= saved.is_dump
        self._may_be_partial |= saved.may_be_partial
        self._taken |= {(kind, key): text for kind, key, text in saved.taken}
        self._taken_uids |= saved.taken_uids
        self._taken_claims |= saved.taken_claims
        self._podless_uids.update(saved.podless_uids)
        self.may_drop |= bool(self._taken)
        self._note_redaction(saved.taken_out)
        for event in events if saved.is_dump else ():
            if event.obj["kind"] in WORKLOADS and is_recorded(event.obj):
                self.unreviewed.append(replace(event, origin=replace(event.origin, recorded=saved.may_be_partial)))

    def follow_again(self, kind: str, key: str, obj: Obj) -> None:
        """Sources that join the run have this object, so what was decided of an earlier one no longer holds."""
        if text := self._taken.pop((kind, key), None):
            self._taken_claims = {stem: each for stem, each in self._taken_claims.items() if each != text}
        self._taken_uids.pop(obj["metadata"].get("uid", ""), None)

    def drops(self, kind: str, key: str, event: Event) -> bool:
        """Whether the event is production's, about something that the simulation now decides."""
        if kind == "Node" and event.action == "Delete":
            self._taken.pop((kind, key), None)
        if is_edit(event):
            return False
        text = self._taken.get((kind, key))
        if text is None and (owner := controller_of(event.obj)):
            text = self._taken_uids.get(owner.get("uid", ""))
            text = text or self._taken.get(("Deployment", deployment_key(event.obj) or ""))
        if text is None and (kind == CLAIM or (kind == VOLUME and event.action != "Delete")):
            text = self._taken_claims.get(without_ordinal(key if kind == CLAIM else claim_key_of(event.obj)))
        if text is None:
            return False
        self.drop_from_now(kind, key, event.obj, text)
        self._warnings.count(text, "event", f"{event.where}: {event.action} of {kind} {key}")
        return True

    def drop_from_now(self, kind: str, key: str, obj: Obj, text: str) -> None:
        """`text` is the warning that counts the recorded events of the object and what it owns."""
        self.may_drop = True
        self._taken[kind, key] = text
        if kind in WORKLOADS and "uid" in obj["metadata"]:
            self._taken_uids[obj["metadata"]["uid"]] = text

    def origins(self, workload: Obj, *, is_release: bool = False) -> "PodOrigins":
        from seatrial.replay.hand_over import PodOrigins

        return PodOrigins(self.dependents, workload, self.taken_out, is_release=is_release)

    def has_quota(self, workload: Obj) -> bool:
        quotas = self._cluster.quotas
        return bool(quotas and quotas.tallies(workload["metadata"]["namespace"]))

    def unexplained_refusal(self, workload: Obj) -> str:
        """Why production could not create its pods, if nothing in the sources will refuse them here."""
        owners = (workload, *self.dependents.of(workload, "ReplicaSet"))
        failures = filter(None, (condition_of(each, "ReplicaFailure") for each in owners))
        message = next((str(each.get("message") or "no reason is given") for each in failures), "")
        quota = f"{workload['metadata']['namespace']}/{refusing_quota(message)}"
        return "" if self._cluster.get("ResourceQuota", quota) else message

    def take_over(self, kind: str, key: str, origins: "PodOrigins | None" = None, written: Obj | None = None) -> None:
        """Leave a recorded workload, and all that it owns, to the simulated controllers. Others stay as they are.

        The last two arguments are those of `WorkloadTakeover.hand_over`.
        """
        workload = self._cluster.get(kind, key)
        if workload is None or (kind, key) in self._taken:
            return
        text = f"{kind} {key} was taken over, so the source's later events for it and what it owns were dropped"
        if workload["metadata"]["uid"] in self._podless_uids:
            self.drop_from_now(kind, key, workload, text)
        elif kind == "ReplicaSet" and is_recorded(workload) and (parent := controller_in(self._cluster, workload)):
            self.take_over(parent["kind"], key_of(parent))
        elif is_recorded(workload):
            self._hand_over(workload, origins, written, text)

    def _hand_over(self, workload: Obj, origins: "PodOrigins | None", written: Obj | None, text: str) -> None:
        from seatrial.replay.hand_over import WorkloadTakeover

        takeover = WorkloadTakeover(self._cluster, self.dependents, self.taken_out)
        admit(workload, self._cluster)  # A recorded one has not been checked, and nothing may change if it is faulty.
        if refusal := self.unexplained_refusal(workload):
            self._warnings.count(_REFUSED_THERE, "workload", f"{workload['kind']} {key_of(workload)}: {refusal}")
        source_keys = self._pods.release([key_of(pod) for pod in self.dependents.pods_of(workload)])
        owners = takeover.hand_over(workload, origins, written)
        for owner in owners:
            self.drop_from_now(owner["kind"], key_of(owner), owner, text)
        self._taken |= dict.fromkeys((("Pod", each) for each in source_keys), text)
        if templates := workload["spec"].get("volumeClaimTemplates") if workload["kind"] == "StatefulSet" else None:
            namespace, _, name = key_of(workload).partition("/")
            stems = {f"{namespace}/{each['metadata']['name']}-{name}": text for each in templates}
            self._taken_claims |= stems
            takeover.hand_over_claims([each for stem in stems for each in self.dependents.claims(stem)])
        if INJECTED in annotations_of(owners[0]):
            self._warnings.count(_INJECTED, "workload", f"{workload['kind']} {key_of(workload)}")

    def adapt(self, kind: str, key: str, event: Event) -> Obj | None:
        """What to write for the source's version of a workload, or None for nothing."""
        obj, current = event.obj, self._cluster.get(kind, key)
        if is_edit(event) and not event.origin.recorded:
            check_template(obj)
        if "uid" in obj["metadata"] and self.holds_pods:
            if current is None or is_recorded(current):
                self.taken_out = self.taken_out or event.origin.redacted
                self._may_be_partial |= event.origin.recorded
                if self.is_dump or not event.origin.recorded:
                    self.unreviewed.append(event)
                return annotated(obj, _MARK)
            text = f"{kind} {key} is also hand-written, so the source's events for it and what it owns were dropped"
            self.drop_from_now(kind, key, obj, text)
            self.drops(kind, key, event)
            return None
        if "uid" in obj["metadata"]:
            self._podless_uids.add(obj["metadata"]["uid"])
            self._warnings.add("the sources hold workloads from a cluster but no pods, so their pods are simulated")
        if current is None:
            if event.action != "Add" or not self._is_wanted(kind, key, obj):
                return None
            obj = admit(without_annotations(obj, REPLACES), self._cluster)
            if not (self.has_owned_pods and is_edit(event) and self._adopt(kind, key, obj)):
                return obj
        elif self.opening and kind == "ReplicaSet" and not self._is_wanted(kind, key, obj):
            return None  # As in a dump without UIDs, whose Deployment has adopted the pods.
        else:
            obj = admit(applied_workload(current, obj) if is_edit(event) else obj, self._cluster)
            _check_unchanged(admit(current, self._cluster), obj)
            if is_edit(event):
                self.take_over(kind, key, written=obj["spec"].get("template"))
        current = self._cluster.all(kind)[key]
        marks = {name: value for name, value in annotations_of(current).items() if name in _LASTING_MARKS}
        if KEEPS_RUNNING in marks and says_run_time(obj):
            del marks[KEEPS_RUNNING]
        obj = annotated(obj, marks) if marks else obj
        owners = current["metadata"].get("ownerReferences")
        return {**edited(obj, "metadata", ownerReferences=owners), "status": current.get("status", {})}

    def supply(self, workload: Obj, dependents: list[Obj], *, is_release: bool) -> None:
        """Create the controller that these objects name and the sources lack, and take it over."""
        from seatrial.replay.hand_over import adopt

        uid = next(filter(None, map(owner_uid, dependents)), None)
        draft = edited(annotated(workload, _MARK), "metadata", uid=uid, finalizers=None)
        if draft["kind"] == "Job":
            draft = edited(draft, "status", **_successes(dependents))
        stored = self._cluster.create(draft, stored=True)
        adopt(self._cluster, stored, dependents)
        origins = self.origins(stored, is_release=True) if is_release else None
        self.take_over(stored["kind"], key_of(stored), origins, stored["spec"].get("template"))

    def _adopt(self, kind: str, key: str, manifest: Obj) -> bool:
        """Whether something of this new workload is running. It has then been created, as if it had been there."""
        if kind == "Job" and is_run_anew(manifest):
            return False
        if kind in ("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"):
            self._free_orphans(manifest)
        named = self.dependents.named(CHILDREN.get(kind, "Pod"), kind, key)
        # What a deleted workload of this name leaves behind goes, and is not adopted.
        is_first = (kind, key) not in self._taken
        dependents = [
            each
            for each in named
            if is_recorded(each) or self.opening or (is_first and (each["kind"], key_of(each)) in self._taken)
        ]
        strays = self.dependents.without_replica_set(manifest) if kind == "Deployment" else []
        if not dependents and not any(is_recorded(each) or self.opening for each in strays):
            return False
        self.supply(manifest, dependents, is_release=True)
        return True

    def _free_orphans(self, workload: Obj) -> None:
        """Its controller adopts the pods that match and have no other."""
        selector, namespace = selector_of(workload), workload["metadata"]["namespace"]
        pods = [pod for pod in self.dependents.orphans(namespace) if is_recorded(pod)]
        pods = [pod for pod in pods if matches(selector, labels_of(pod))]
        text = f"{workload['kind']} {key_of(workload)} adopted pods, so the source's later events for them were dropped"
        for key in self._pods.release([key_of(pod) for pod in pods]):
            self.drop_from_now("Pod", key, EMPTY, text)
        for pod in pods:
            self._cluster.update(pod, without_finalizers(without_annotations(pod, RECORDED)))

    def _is_wanted(self, kind: str, key: str, workload: Obj) -> bool:
        """False for what a simulated owner makes for itself. A CronJob's earlier Jobs are not made again."""
        if kind == "Job" and self.opening:
            return True
        parent = controller_in(self._cluster, workload, any_uid=True)
        if parent is None or is_recorded(parent):
            return True
        text = f"the source's {kind}s and their pods were dropped where a simulated owner makes its own"
        self.drop_from_now(kind, key, workload, text)
        self._warnings.count(text, "event", f"Add of {kind} {key}")
        return False


def _successes(pods: list[Obj]) -> Obj:
    """What a Job's status says of those of its pods that have succeeded."""
    done = [pod for pod in pods if phase_of(pod) == "Succeeded"]
    marks = (annotations_of(pod).get("batch.kubernetes.io/job-completion-index", "") for pod in done)
    indexes = sorted({int(mark) for mark in marks if mark.isascii() and mark.isdecimal() and len(mark) < 11})
    return {"succeeded": len(done) or None, "completedIndexes": ",".join(map(str, indexes)) or None}


def _check_unchanged(current: Obj, new: Obj) -> None:
    if new["kind"] == "Job":
        field, changed = "completionMode", new["spec"]["completionMode"] != current["spec"]["completionMode"]
    else:
        field, changed = "selector", new["kind"] != "ReplicationController" and selector_of(new) != selector_of(current)
    if changed:
        text = f"{new['kind']} {key_of(new)}: spec.{field} cannot change; keep the earlier one, or use another name"
        raise InputError(text).at(f"spec.{field}")
