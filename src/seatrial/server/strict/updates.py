"""What may not change in an object that exists. It follows pkg/apis/core/validation/validation.go."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from seatrial.base.errors import InputError
from seatrial.kube.kinds import ALL_KINDS, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.pods import mutable_fields
from seatrial.kube.quantity import nanos
from seatrial.kube.validation import REQUIRED
from seatrial.kube.workloads import template_hash
from seatrial.server.strict.places import Faults, FieldValue

_QUANTITIES = ("requests", "limits", "overhead", "capacity", "allocatable", "hard")
_FREE_IN_A_WAITING_JOB = (
    *("metadata.labels", "metadata.annotations", "spec.nodeSelector", "spec.affinity.nodeAffinity"),
    *("spec.tolerations", "spec.schedulingGates"),
)


def forbidden_changes(old: Obj, new: Obj) -> Faults:
    """Both have their defaults and the stored status. A pod's resources are left to the caller."""
    kind, before, after = kind_of(old), FieldValue(old), FieldValue(new)
    if known := ALL_KINDS.get(kind):
        once_set = [path for path in known.set_once.split() if before[path].value is not None]
        for path in (*known.immutable.split(), *once_set):
            yield from _fixed(before[path], after[path])
    if rule := _BY_KIND.get(kind):
        yield from rule(before, after)


def changes(old: FieldValue, new: FieldValue, parent: str = "", name: str = "") -> Iterator[FieldValue]:
    """The innermost places that differ by more than the API server's defaults, or the spelling of a quantity."""
    if old.value == new.value:
        return
    if isinstance(old.value or {}, dict) and isinstance(new.value or {}, dict) and (old or new):
        for key in (new.value or {}) | (old.value or {}):
            step = FieldValue.__getitem__ if key.isidentifier() else FieldValue.entry
            yield from changes(step(old, key), step(new, key), name, key)
    elif isinstance(old.value, list) and isinstance(new.value, list) and len(old.value) == len(new.value):
        for one, other in zip(old, new, strict=True):
            yield from changes(one, other)
    elif not _is_same(old.value, new.value, parent, name):
        yield new


def _is_same(old: object, new: object, parent: str, name: str) -> bool:
    if old is None or new is None:
        is_free_text = parent in ("labels", "annotations", "matchLabels", "nodeSelector", "parameters", "data")
        return not is_free_text and template_hash({name: old}) == template_hash({name: new})
    with suppress(InputError):
        return parent in _QUANTITIES and nanos(str(old)) == nanos(str(new))
    return False


def _fixed(old: FieldValue, new: FieldValue, *, free: Sequence[str] = ()) -> Faults:
    for place in changes(old, new, "", new.path.rpartition(".")[2]):
        if not place.path.removeprefix(f"{new.path}.").startswith(tuple(free)):
            yield place.fault("cannot change once the object exists; delete it and create it again")


def _of_pod(old: FieldValue, new: FieldValue) -> Faults:
    """Resources may change too, since the caller makes a resize of that."""
    old, new = old["spec"], new["spec"]
    free = [*mutable_fields(old.value)]
    for section in ("containers", "initContainers"):
        for index, _ in enumerate(old[section]):
            free += [f"{section}[{index}].{name}" for name in ("resources.requests", "resources.limits", "image")]
            yield from _fixed(*(_item(spec[section], index)["imagePullPolicy"] for spec in (old, new)))
    if old["schedulingGates"]:
        yield from _of_gated_pod(old, new)
    yield from _fixed(old, new, free=free)
    for gate in new["schedulingGates"]:
        if gate.value not in (old["schedulingGates"].value or ()):
            yield gate.fault("cannot be added once the pod exists; gates can only be removed")
    kept = [template_hash(each.value | {"tolerationSeconds": None}) for each in new["tolerations"]]
    if any(template_hash(each.value | {"tolerationSeconds": None}) not in kept for each in old["tolerations"]):
        yield new["tolerations"].fault("can only be added to once the pod exists; keep those that it has")
    if (deadline := old["activeDeadlineSeconds"].value) and not 0 < (
        new["activeDeadlineSeconds"].value or 0
    ) <= deadline:
        yield new["activeDeadlineSeconds"].fault(f"can only be lowered from {deadline}")


def _item(items: FieldValue, index: int) -> FieldValue:
    return [*list(items)[index:], FieldValue(None, items.path)][0]


def _of_gated_pod(old: FieldValue, new: FieldValue) -> Faults:
    """Its choice of nodes may only narrow."""
    for key, label in old["nodeSelector"].entries():
        if (now := new["nodeSelector"].entry(key)).value != label.value:
            yield now.fault("cannot change; a gated pod's nodeSelector can only be added to")
    before, after = (spec[f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"] for spec in (old, new))
    if before and len(before.value) != len(after.value or ()):
        yield after.fault("must keep its number of terms; add expressions to those")
    for one, other in zip(before, after, strict=False):
        for name in ("matchExpressions", "matchFields"):
            if one[name] and (other[name].value or [])[: len(one[name].value)] != one[name].value:
                yield other[name].fault("can only be added to in a gated pod")


def _of_job(old: FieldValue, new: FieldValue) -> Faults:
    is_waiting = old["spec.suspend"] and not old["status.startTime"]
    yield from _fixed(old["spec.template"], new["spec.template"], free=_FREE_IN_A_WAITING_JOB if is_waiting else ())
    spec = new["spec"]
    if spec["completionMode"].value != "Indexed" or spec["completions"].value != spec["parallelism"].value:
        yield from _fixed(old["spec.completions"], spec["completions"])


def _of_stateful_set(old: FieldValue, new: FieldValue) -> Faults:
    before, after = old["spec.volumeClaimTemplates"], new["spec.volumeClaimTemplates"]
    if len(before.value or ()) != len(after.value or ()):
        yield from _fixed(before, after)
    for one, other in zip(before, after, strict=False):
        yield from _fixed(one, other, free=("apiVersion", "kind", "status"))


def _of_claim(old: FieldValue, new: FieldValue) -> Faults:
    before, after = (each["spec.resources.requests.storage"] for each in (old, new))
    yield from _fixed(old["spec.resources.requests"], new["spec.resources.requests"], free=["storage"])
    if old["status.phase"].value != "Bound":
        if nanos(before.value or 0) != nanos(after.value):
            yield after.fault("cannot change until the claim is bound; delete it and create it again")
    elif nanos(before.value or 0) > nanos(after.value) <= nanos(old["status.capacity.storage"].value or before.value):
        yield after.fault(f"cannot be lowered from {before.value}, since a volume never shrinks")


def _of_service(old: FieldValue, new: FieldValue) -> Faults:
    if "ExternalName" not in (old["spec.type"].value, new["spec.type"].value) and new["spec.clusterIP"]:
        yield from _fixed(old["spec.clusterIP"], new["spec.clusterIP"])
    if old["spec.type"].value == new["spec.type"].value:
        yield from _fixed(old["spec.loadBalancerClass"], new["spec.loadBalancerClass"])


def _of_quota(old: FieldValue, new: FieldValue) -> Faults:
    yield from _fixed(*(FieldValue(sorted(set(each["spec.scopes"].value or ())), "spec.scopes") for each in (old, new)))


def _of_driver(old: FieldValue, new: FieldValue) -> Faults:
    for path, default in (("spec.attachRequired", True), ("spec.volumeLifecycleModes", ["Persistent"])):
        yield from _fixed(
            *(FieldValue(each[path].value if each[path].is_set else default, path) for each in (old, new))
        )


def _of_data(old: FieldValue, new: FieldValue) -> Faults:
    yield from _fixed(*(FieldValue(each["type"].value or "Opaque", "type") for each in (old, new)))
    for name in ("immutable", "data", "binaryData", "stringData") if old["immutable"] else ():
        yield from _fixed(old[name], new[name])


_BY_KIND: dict[str, Callable[[FieldValue, FieldValue], Faults]] = {
    "Pod": _of_pod,
    "Job": _of_job,
    "StatefulSet": _of_stateful_set,
    "PersistentVolumeClaim": _of_claim,
    "Service": _of_service,
    "ResourceQuota": _of_quota,
    "CSIDriver": _of_driver,
    "ConfigMap": _of_data,
    "Secret": _of_data,
}
