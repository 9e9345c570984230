"""Checks a whole request against the cluster, and works out what each object becomes. Nothing is written."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from seatrial.base.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.applying import STATUS_BY_CONTROLLER
from seatrial.kube.defaults.kubelet_labels import with_kubelet_labels
from seatrial.kube.kinds import KINDS, QUOTA, WORKLOADS, apply_rank, kind_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, is_terminating, key_of, labels_of
from seatrial.kube.schema import described
from seatrial.kube.volumes import CLAIM, VOLUME, storage_phase
from seatrial.kube.workloads import is_recorded, pod_template_of
from seatrial.server.applying import merging
from seatrial.server.applying.draft import DraftCluster
from seatrial.server.applying.pastes import Pasted
from seatrial.server.http_error import HttpError
from seatrial.server.strict.fields import WrongType, undecodable
from seatrial.server.strict.places import FieldError, FieldValue
from seatrial.server.strict.rules import broken_rules
from seatrial.server.strict.updates import changes, forbidden_changes
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sources.formats.manifests.reader import CREATE_AT, DELETE_AT

_ADMITTING = ("PriorityClass", "RuntimeClass", "LimitRange")
_DECIDING = ("Node", CLAIM, VOLUME, "StorageClass", QUOTA)


class ApplyRequest(NamedTuple):
    pasted: Pasted
    keeps_record: bool = False
    """It is a manifest that is applied, and so leaves a note of itself."""
    is_edit: bool = False
    """The object existed when the request was made."""
    base: Obj | None = None
    """What the pasted object was edited from. Only the differences count."""
    is_partial: bool = False
    """It was not edited from what this server gave, so what it lacks may be what the cluster added."""


class ApplyStep(NamedTuple):
    request: ApplyRequest
    result: Literal["created", "configured", "unchanged"]
    obj: Obj
    """With its defaults, and without what a server sets."""
    warnings: list[str]


def planned(requests: Sequence[ApplyRequest], cluster: MemoryStore, clock: Clock) -> list[ApplyStep]:
    """In the order of the requests, or an HttpError at the line of a field."""
    draft, steps = DraftCluster(cluster, clock, len(requests)), {}
    # The first mistake in the text is the one to show, though objects are applied in another order.
    for request in requests:
        current = cluster.get(kind_of(request.pasted.obj), key_of(request.pasted.obj))
        _refuse_first(request.pasted, request.pasted.unknown, undecodable(current) if current else ())
    for index, request in sorted(enumerate(requests), key=lambda each: apply_rank(kind_of(each[1].pasted.obj))):
        pasted = request.pasted
        kind, key = kind_of(pasted.obj), key_of(pasted.obj)
        if key in draft.new[kind]:
            raise pasted.refusal(FieldError("metadata.name", "it is there twice; keep one"))
        try:
            current = cluster.get(kind, key)
            steps[index] = step = _update(request, current, draft) if current else _creation(request, draft)
            _refuse_first(pasted, draft.clashes(step.obj, current) if step.result != "unchanged" else (), status=422)
            draft.take(step.obj, current)
        except HttpError:
            raise
        except InputError as error:
            field = error.field or ("metadata.name" if hasattr(error, "status") else "")
            raise HttpError(getattr(error, "status", 400), f"{pasted.event.where_is(field)}: {error}") from None
    return [steps[index] for index in range(len(requests))]


def as_new(obj: Obj) -> Obj:
    """A status that came from a cluster says nothing of a copy, but one that was written by hand is kept."""
    new, kind = edited(merging.writable(obj), "metadata", finalizers=None), kind_of(obj)
    if kind in STATUS_BY_CONTROLLER or ("uid" in obj["metadata"] and not merging.has_written_status(kind)):
        new.pop("status", None)
    return new


def _creation(request: ApplyRequest, draft: DraftCluster) -> ApplyStep:
    written = request.pasted.obj
    obj = as_new(written)
    _refuse_first(request.pasted, broken_rules(merging.without_record(written)))
    is_ignored = "finalizers" in written["metadata"] and "uid" not in written["metadata"]
    return ApplyStep(
        request, "created", admit(obj, draft), _warnings(obj, ["metadata.finalizers"] if is_ignored else [])
    )


def _update(request: ApplyRequest, current: Obj, draft: DraftCluster) -> ApplyStep:
    kind, live, written = kind_of(current), merging.writable(current), merging.writable(request.pasted.obj)
    if request.base is None:
        new = merging.applied(live, written)
    else:
        base = merging.writable(request.base)
        new = merging.rebased(live, base, merging.replaced(base, written) if request.is_partial else written)
    if kind == "Service":
        new = merging.for_its_type(live, new)
    elif kind == "Node":
        live = with_kubelet_labels(live, current)
        new = with_kubelet_labels({**new, "status": live.get("status", EMPTY) | new.get("status", EMPTY)}, current)
    if new == live:
        return ApplyStep(request, "unchanged", live, _warnings(live, []))
    is_sound = not any(isinstance(each, WrongType) for each in undecodable(live))
    if is_sound:
        _refuse_first(request.pasted, broken_rules(merging.without_record(new)), broken_rules(live))
    new, ignored = _without_ignored(new, live, current)
    is_short = kind == "Pod" and request.is_partial and "priority" not in written["spec"]
    old, admitted = _with_defaults(live, new, draft, is_short=is_short)
    if is_sound:
        _refuse_first(request.pasted, forbidden_changes(old, admitted), status=422)
    before, after = merging.without_record(old), merging.without_record(admitted)
    # What came from a cluster has defaults that a manifest lacks.
    has_defaults = kind == "Pod" or (kind in WORKLOADS and is_recorded(current))
    if before == after or (has_defaults and not list(changes(FieldValue(before), FieldValue(after)))):
        return ApplyStep(request, "unchanged", live, _warnings(live, ignored))
    return ApplyStep(
        request, "configured", _pod_with(live, old, admitted) if kind == "Pod" else admitted, _warnings(new, ignored)
    )


def _without_ignored(new: Obj, live: Obj, current: Obj) -> tuple[Obj, list[str]]:
    """The object without the changes that would not be carried out, and their fields."""
    kind, ignored = kind_of(live), []
    if not merging.has_written_status(kind):
        ignored += ["status"] if new.get("status") and new["status"] != live.get("status") else []
        new = {name: part for name, part in new.items() if name != "status"}
        new |= {"status": live["status"]} if "status" in live else EMPTY
    is_let_go = is_terminating(current) and not new["metadata"].get("finalizers") and kind != "Pod"
    for name in (*(() if is_let_go else ["finalizers"]), *(["ownerReferences"] if kind in WORKLOADS else ())):
        if (new["metadata"].get(name) or None) != (live["metadata"].get(name) or None):
            ignored.append(f"metadata.{name}")
        new = edited(new, "metadata", **{name: live["metadata"].get(name)})
    is_bound = kind == VOLUME and storage_phase(live) == "Bound"
    if is_bound and new["spec"].get("claimRef") != live["spec"].get("claimRef"):
        ignored.append("spec.claimRef")
        new = edited(new, "spec", claimRef=live["spec"].get("claimRef"))
    return new, ignored


def _with_defaults(live: Obj, new: Obj, draft: DraftCluster, *, is_short: bool) -> tuple[Obj, Obj]:
    """Both versions, with the same defaults. `is_short` is for a pod as it was first sent."""
    lookup = _WithoutDefaults(draft)
    if kind_of(live) == "Pod":
        # Its label keys were merged into its selectors once and for all.
        as_made = edited(new, "metadata", labels=dict(labels_of(live)))
        new = {**admit(as_made, draft if is_short else lookup), "metadata": new["metadata"]}
    else:
        new = admit(new, lookup)
    with suppress(InputError):  # One from a cluster has not been checked.
        live = admit(live, lookup)
    return live, new


def _pod_with(live: Obj, old: Obj, new: Obj) -> Obj:
    """The stored pod with the changes from `old` to `new`, and without the defaults that those were given."""
    return {**live, "metadata": new["metadata"], "spec": merging.rebased(live["spec"], old["spec"], new["spec"])}


class _WithoutDefaults(NamedTuple):
    """LimitRanges and default classes apply only to new objects."""

    draft: DraftCluster

    def get(self, kind: str, key: str) -> Obj | None:
        return self.draft.get(kind, key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        return EMPTY


def _warnings(obj: Obj, ignored: list[str]) -> list[str]:
    warnings = [
        f"{described(obj)}: {field} is the cluster's to set, so what was written there is ignored" for field in ignored
    ]
    if annotations_of(obj).keys() & {CREATE_AT, DELETE_AT} and kind_of(obj) in KINDS:
        warnings.append(f"{described(obj)}: {CREATE_AT} and {DELETE_AT} time only the objects of a SOURCE or an import")
    return warnings


def _refuse_first(
    pasted: Pasted, faults: Iterable[FieldError], had: Iterable[FieldError] = (), status: int = 400
) -> None:
    """An object from a source may keep the faults that it `had`."""
    tolerated: set[FieldError] | None = None
    for fault in faults:
        tolerated = set(had) if tolerated is None else tolerated
        if fault not in tolerated:
            raise pasted.refusal(fault, status)


def subjects_in(paste: list[Pasted], cluster: MemoryStore, clock: Clock) -> tuple[list[Obj], list[str]]:
    """The pods and workloads, with what the pasted classes and LimitRanges give them; and notes on the others."""
    draft, subjects, notes = DraftCluster(cluster, clock, len(paste)), {}, []
    for index, pasted in sorted(enumerate(paste), key=lambda each: _rank(kind_of(each[1].obj))):
        obj = as_new(pasted.obj)
        kind = kind_of(obj)
        for fault in () if "uid" in pasted.obj["metadata"] else pasted.unknown:
            raise pasted.refusal(fault)
        try:
            admitted = admit(obj, draft)
            if kind in _ADMITTING:
                draft.new[kind][key_of(obj)] = admitted
            elif kind == "Pod" or kind in WORKLOADS:
                subjects[index] = admitted if kind == "Pod" else _with_admitted_template(obj, draft)
        except InputError as error:
            raise InputError(f"{pasted.event.where_is(error.field)}: {error}") from None
        if kind in _DECIDING:
            notes.append(f"{described(obj)} was not applied, so the answer is for the cluster as it is.")
    if not subjects:
        raise paste[0].refusal(FieldError("kind", "only pods and workloads can be asked about; add one"))
    return [subjects[index] for index in sorted(subjects)], notes


def _rank(kind: str) -> int:
    return apply_rank("Pod" if kind in WORKLOADS else kind)


def _with_admitted_template(workload: Obj, draft: DraftCluster) -> Obj:
    template, is_cron = pod_template_of(workload) or EMPTY, workload["kind"] == "CronJob"
    meta = {**template.get("metadata", EMPTY), **{name: workload["metadata"][name] for name in ("name", "namespace")}}
    try:
        pod = admit({"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": template["spec"]}, draft)
    except InputError as error:
        raise error.at("spec.jobTemplate.spec.template" if is_cron else "spec.template") from None
    holder = workload["spec"]["jobTemplate"] if is_cron else workload
    holder = edited(holder, "spec", template={**template, "spec": pod["spec"]})
    return edited(workload, "spec", jobTemplate=holder) if is_cron else holder
