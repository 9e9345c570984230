"""How the sources' objects meet ResourceQuotas. Only hand-written ones and copies are refused."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.base.warnings import QuotasUnrecorded, Unknown, Warnings
from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, WORKLOADS, apply_rank, kind_of
from seatrial.kube.objects import Obj, annotations_of, key_of
from seatrial.kube.pods import COPIED, is_finished
from seatrial.kube.workloads import pod_template_of, pods_in_status
from seatrial.replay.dependents import Dependents, controller_in
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.quotas import QuotaError
from seatrial.sources.event import Event

_UNREADABLE = Unknown(
    "ResourceQuotas could not be recorded, and one may refuse what was added or changed by hand; "
    "add the output of `kubectl get resourcequotas -A -o yaml` to the sources"
)


class QuotaGate:
    """What it refuses has one more try once all that ends in the same instant has ended."""

    def __init__(self, cluster: MemoryStore, warnings: Warnings) -> None:
        self._cluster = cluster
        self._warnings = warnings
        self.refusals: dict[str, str] = {}
        """Why each hand-written object, or edit of one, was refused, by its kind and key. Each is a shortfall."""
        self._refused: set[tuple[str, str]] = set()
        """The objects that were never created."""
        self.second_tries: dict[tuple[str, str], Event] = {}
        self._written_specs: dict[str, Obj] = {}

    def in_order(self, events: Iterable[Event], *, opening: bool) -> Iterator[Event]:
        """What a quota may refuse comes last, so that all that the source cluster has is counted by then."""
        held: dict[tuple[str, str], None] = {}
        last = []
        first_keys: dict[str, str] = {}  # A pod that was copied by hand may still have the original's uid.
        for event in events:
            quotas, meta = self._cluster.quotas, event.obj["metadata"]
            if event.obj["kind"] == QUOTA:
                event = self._with_written_spec(event)
            if quotas is None and QuotasUnrecorded not in self._warnings.kinds_given:
                yield event
                continue
            identity = kind, key = kind_of(event.obj), key_of(event.obj)
            is_limited = quotas and quotas.tallies(meta.get("namespace", "")) and apply_rank(kind) > apply_rank(QUOTA)
            is_written = event.action != "Delete" and (
                "uid" not in meta
                or COPIED in annotations_of(event.obj)
                or (kind == "Pod" and first_keys.setdefault(meta["uid"], key) != key)
                or (kind == "Pod" and not opening and not event.origin.recorded)
            )
            if is_written and (kind == "Pod" or kind in WORKLOADS) and quotas is None:
                self._warnings.count(_UNREADABLE, "object", f"{kind} {key}")
            if identity in held or (is_limited and is_written):
                held[identity] = None
                last.append(event)
            elif self._stands(identity, event):
                if is_limited and not opening and event.action == "Add" and self._cluster.get(kind, key) is None:
                    self._note_recorded(kind, key, event.obj)
                yield event
        yield from filter(self._passes, last)

    def check(self, obj: Obj, current: Obj | None) -> None:
        """For a hand-written object other than a pod, after its defaults."""
        quotas = self._cluster.quotas
        try:
            self._cluster.check_quota(obj, current)
        except QuotaError as error:
            if current or quotas is None or not quotas.claim_unseen(obj):
                raise
            text = (
                "a ResourceQuota has room for these only if the cluster has them already, which the sources do not "
                "show; add the cluster's objects of these kinds"
            )
            self._warnings.count(Unknown(text), "object", f"{obj['kind']} {key_of(obj)} ({error.tally.key})")

    def refuse(self, kind: str, key: str, event: Event, error: QuotaError) -> None:
        self.refusals[f"{kind} {key}"] = error.reason
        self.second_tries[kind, key] = event
        if self._cluster.get(kind, key) is None:
            self._refused.add((kind, key))

    def try_again(self) -> Iterator[Event]:
        """The refused events that may now be applied. One that is refused again has no further try."""
        tries, self.second_tries = self.second_tries, {}
        yield from filter(self._passes, tries.values())
        self.second_tries.clear()

    def _with_written_spec(self, event: Event) -> Event:
        """A recording repeats a quota with each change in its use, which must not undo an edit by hand."""
        key = key_of(event.obj)
        if event.action == "Delete":
            self._written_specs.pop(key, None)
        elif "uid" not in event.obj["metadata"]:
            self._written_specs[key] = event.obj.get("spec", {})
        elif event.origin.recorded and key in self._written_specs:
            return replace(event, obj={**event.obj, "spec": self._written_specs[key]})
        return event

    def _passes(self, event: Event) -> bool:
        """Checks the copy of a cluster's pod, which would be stored as it is."""
        kind, key = kind_of(event.obj), key_of(event.obj)
        if not self._stands((kind, key), event):
            return False
        is_copy = kind == "Pod" and "uid" in event.obj["metadata"] and event.action == "Add"
        if is_copy and self._cluster.get(kind, key) is None:
            try:
                self._cluster.check_quota(event.obj)
            except QuotaError as error:
                self.refuse(kind, key, event, error)
                return False
        return True

    def _stands(self, identity: tuple[str, str], event: Event) -> bool:
        """False for the end of an object that was never created."""
        self.second_tries.pop(identity, None)
        if event.action == "Add":
            self.refusals.pop(" ".join(identity), None)
            self._refused.discard(identity)
        return identity not in self._refused

    def _note_recorded(self, kind: str, key: str, obj: Obj) -> None:
        """Production admitted it, but perhaps not with what has been changed by hand."""
        assert self._cluster.quotas is not None
        error = self._cluster.quotas.refusal(obj)
        if error and (error.tally.by_hand or any(error.tally.added[each] for each in error.lacking)):
            text = "with the changes made by hand, a ResourceQuota would refuse recorded objects, which still came"
            self._warnings.count(Unknown(f"{text}: {error.summary}"), "object", f"{kind} {key}")


def note_undumped_pods(cluster: MemoryStore, opening: Sequence[Event], dependents: Dependents) -> None:
    """A dump may have a workload and a quota that counts its pods, and lack some of them. They must not count twice."""
    if cluster.quotas is None:
        return
    cluster.quotas.work_out_unseen()
    cut_sources = set()
    for event in (each for each in opening if each.obj["kind"] in WORKLOADS and each.action == "Add"):
        dumped = event.obj
        kind, key, meta = kind_of(dumped), key_of(dumped), dumped["metadata"]
        workload, template = cluster.get(kind, key), pod_template_of(dumped)
        if not (workload and template and "uid" in meta) or (kind == "ReplicaSet" and controller_in(cluster, workload)):
            continue
        present = sum(not is_finished(pod) for pod in dependents.pods_of(workload))
        if (count := (pods_in_status(dumped) or 0) - present) <= 0:
            continue
        if present and not event.origin.recorded:
            cut_sources.add(event.origin.name)
        if cluster.quotas.tallies(meta["namespace"]):
            identity = {"name": meta["name"], "namespace": meta["namespace"]}
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": identity, "spec": template["spec"]}
            with suppress(InputError):  # Then no pod of that template will be made either.
                cluster.quotas.undumped[kind, key] = count, admit(pod, cluster)
    # Where pods were cut out of a listing, as with their node, whatever else its quotas counted went the same way.
    for event in opening if cut_sources else ():
        if event.obj["kind"] == QUOTA and event.origin.name in cut_sources:
            cluster.quotas.release_unseen_pods(key_of(event.obj))
