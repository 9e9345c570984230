"""Defaults and admission for nodes, namespaces, storage and policies. It follows pkg/apis/core/v1/defaults.go."""

import re
from collections.abc import Mapping
from typing import Protocol

from seatrial.base.errors import InputError, Inside
from seatrial.kube.defaults import limit_ranges
from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, labels_of
from seatrial.kube.quantity import nanos
from seatrial.kube.validation import (
    EFFECTS,
    PREEMPTION_POLICIES,
    check_choice,
    check_label_selector,
    check_node_selector,
    check_range,
)
from seatrial.kube.volumes import CLASS_ANNOTATION, is_default_class

SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

_HIGHEST_USER_PRIORITY = 1_000_000_000
_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")


class Lookup(Protocol):
    """The part of a cluster that admission reads."""

    def get(self, kind: str, key: str) -> Obj | None: ...

    def all(self, kind: str) -> Mapping[str, Obj]: ...


def namespace(obj: Obj, _: Lookup) -> Obj:
    labels = {**labels_of(obj), "kubernetes.io/metadata.name": obj["metadata"]["name"]}
    return filled(edited(obj, "metadata", labels=labels), "status", phase="Active")


def node(obj: Obj, _: Lookup) -> Obj:
    for taint in obj.get("spec", EMPTY).get("taints", ()):
        if not taint.get("key"):
            raise InputError("a taint has no key; add one")
        check_choice(f"the effect of the taint {taint['key']}", taint.get("effect"), EFFECTS)
    obj = completed_node(obj)
    for resource, quantity in obj.get("status", EMPTY).get("allocatable", EMPTY).items():
        if nanos(quantity) < 0:
            raise InputError(f"it offers {quantity} of {resource}; use 0 or more")
    return obj


def completed_node(node: Obj) -> Obj:
    status = node.get("status", EMPTY)
    lacks_allocatable = "capacity" in status and "allocatable" not in status
    return edited(node, "status", allocatable=status["capacity"]) if lacks_allocatable else node


def claim(obj: Obj, cluster: Lookup) -> Obj:
    obj = filled(filled(obj, "spec", volumeMode="Filesystem"), "status", phase="Pending")
    spec = obj["spec"]
    _check_volume(spec, "resources.requests.storage", spec.get("resources", EMPTY).get("requests", EMPTY))
    with Inside("spec.selector"):
        check_label_selector("spec.selector", spec.get("selector", EMPTY))
    if "storageClassName" in spec or CLASS_ANNOTATION in annotations_of(obj):
        return obj
    default = _default_storage_class(cluster)
    return obj if default is None else edited(obj, "spec", storageClassName=default)


def _default_storage_class(cluster: Lookup) -> str | None:
    """The newest class that is marked as the default, and among equally new ones the first by name."""
    created = {
        name: each["metadata"].get("creationTimestamp", "")
        for name, each in cluster.all("StorageClass").items()
        if is_default_class(each)
    }
    return max(sorted(created), key=created.__getitem__, default=None)


def volume(obj: Obj, _: Lookup) -> Obj:
    obj = filled(obj, "spec", volumeMode="Filesystem", persistentVolumeReclaimPolicy="Retain")
    spec = obj["spec"]
    _check_volume(spec, "capacity.storage", spec.get("capacity", EMPTY))
    if "nodeAffinity" in spec:
        with Inside("spec.nodeAffinity.required"):
            check_node_selector("spec.nodeAffinity.required", spec["nodeAffinity"].get("required", EMPTY))
    return filled(obj, "status", phase="Pending")


def storage_class(obj: Obj, _: Lookup) -> Obj:
    obj = {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", **obj}
    check_choice("volumeBindingMode", obj["volumeBindingMode"], ("Immediate", "WaitForFirstConsumer"))
    if not obj.get("provisioner"):
        raise InputError("it has no provisioner; name a driver, or kubernetes.io/no-provisioner")
    return obj


def priority_class(obj: Obj, _: Lookup) -> Obj:
    obj = {"value": 0, "preemptionPolicy": "PreemptLowerPriority", **obj}
    check_choice("preemptionPolicy", obj["preemptionPolicy"], PREEMPTION_POLICIES)
    built_in = SYSTEM_PRIORITIES.get(obj["metadata"]["name"])
    if built_in is None:
        check_range("value", obj["value"], -(2**31), _HIGHEST_USER_PRIORITY)
    elif obj["value"] != built_in:
        raise InputError(f"this class is built in, with the value {built_in}; give yours another name").at("value")
    return obj


def limit_range(obj: Obj, _: Lookup) -> Obj:
    return edited(obj, "spec", limits=[limit_ranges.completed(each) for each in limit_ranges.items_of(obj)])


def disruption_budget(obj: Obj, _: Lookup) -> Obj:
    spec = obj.get("spec", EMPTY)
    bounds = [field for field in ("minAvailable", "maxUnavailable") if field in spec]
    if len(bounds) > 1:
        raise InputError("it has both minAvailable and maxUnavailable; keep one").at("spec.maxUnavailable")
    for field in bounds:
        value = spec[field]
        if not (re.fullmatch(r"0*(100|[0-9]{1,2})%", value) if isinstance(value, str) else value >= 0):
            text = f"spec.{field} is {value!r}; use a number without quotes, like 2, or 0% to 100%"
            raise InputError(text).at(f"spec.{field}")
    with Inside("spec.selector"):
        check_label_selector("spec.selector", spec.get("selector", EMPTY))
    return obj


def _check_volume(spec: Obj, size_field: str, sizes: Obj) -> None:
    for mode in spec.get("accessModes") or [None]:
        check_choice("spec.accessModes", mode, _ACCESS_MODES)
    check_choice("spec.volumeMode", spec["volumeMode"], ("Filesystem", "Block"))
    if nanos(sizes.get("storage", 0)) <= 0:
        raise InputError(f"spec.{size_field} must be more than 0; give a size, like 10Gi").at(f"spec.{size_field}")


def filled(obj: Obj, section: str, **fields: object) -> Obj:
    return {**obj, section: {**fields, **obj.get(section, EMPTY)}}
