"""All that an API server refuses in an object by itself. Admission has the rules that sources obey too."""

from collections.abc import Callable
from itertools import combinations

from seatrial.kube.defaults.core import SYSTEM_PRIORITIES
from seatrial.kube.kinds import HPA, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.quantity import NANO, nanos
from seatrial.kube.resources import NATIVE, is_extended
from seatrial.kube.validation import check_label_selector, check_toleration
from seatrial.server.strict import metadata, pods, services, storage, workloads
from seatrial.server.strict.fields import wrong_values
from seatrial.server.strict.formats import DOMAIN, FILE_NAME, KEY, VALUE
from seatrial.server.strict.places import Faults, FieldValue, distinct

_LIMITS_IN_ORDER = ("min", "defaultRequest", "default", "max")
_SECRET_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def broken_rules(obj: Obj) -> Faults:
    """Its fields must have the right types."""
    kind, place = kind_of(obj), FieldValue(obj)
    yield from metadata.of_object(kind, place["metadata"])
    yield from wrong_values(obj)
    if rule := _BY_KIND.get(kind):
        yield from rule(place)


def _of_node(node: FieldValue) -> Faults:
    taints = node["spec.taints"]
    for taint in taints:
        yield from KEY.faults(taint["key"])
        yield from VALUE.faults(taint["value"])
    yield from distinct(taints, lambda taint: (taint["key"].value, taint["effect"].value))
    for section in ("capacity", "allocatable"):
        for name, size in node["status"][section].entries():
            if (name == "pods" or is_extended(name)) and nanos(size.value) % NANO:
                yield size.fault("must be a whole number")


def _of_priority_class(priority_class: FieldValue) -> Faults:
    name = priority_class["metadata.name"]
    if name.value.startswith("system-") and name.value not in SYSTEM_PRIORITIES:
        yield name.fault("cannot begin with system-; choose another")


def _of_runtime_class(runtime: FieldValue) -> Faults:
    tolerations = runtime["scheduling.tolerations"]
    yield from metadata.of_labels(runtime["scheduling.nodeSelector"])
    yield from pods.of_tolerations(tolerations)
    for each in tolerations:
        yield from each.passes(check_toleration)
    yield from _of_resource_names(runtime["overhead.podFixed"])


def _of_resource_names(sizes: FieldValue, *others: str) -> Faults:
    for name, size in sizes.entries():
        yield from KEY.faults(size, name)
        if name not in (*NATIVE, *others) and "/" not in name and not name.startswith("hugepages-"):
            yield size.fault(f"is not a resource; use {', '.join(NATIVE)}, or a name with a domain")


def _of_limit_range(limit_range: FieldValue) -> Faults:
    yield from distinct(item["type"] for item in limit_range["spec.limits"])
    for item in limit_range["spec.limits"]:
        kind = item["type"]
        yield from KEY.faults(kind) if "/" in kind.value else kind.among(["Container", "Pod", "PersistentVolumeClaim"])
        for section in (*_LIMITS_IN_ORDER, "maxLimitRequestRatio"):
            yield from _of_resource_names(item[section], *(() if kind.value in ("Container", "Pod") else ["storage"]))
        for section in ("default", "defaultRequest") if kind.value == "Pod" else ():
            if item[section]:
                yield item[section].fault("is not for type: Pod; remove it")
        if kind.value == "PersistentVolumeClaim" and not (item["min.storage"].is_set or item["max.storage"].is_set):
            yield item.fault("needs min.storage or max.storage")
        for lower, upper in combinations(_LIMITS_IN_ORDER, 2):
            for name, size in item[lower].entries():
                if (bound := item[upper].entry(name)).is_set and nanos(size.value) > nanos(bound.value):
                    yield size.fault(f"is above {upper}, {bound.value}")
        for name, ratio in item["maxLimitRequestRatio"].entries():
            least, most = (nanos(item[section].entry(name).value or 0) for section in ("min", "max"))
            if nanos(ratio.value) < NANO or (most and nanos(ratio.value) * least > most * NANO):
                yield ratio.fault("must be from 1 to max divided by min")


def _of_autoscaler(autoscaler: FieldValue) -> Faults:
    target = autoscaler["spec.scaleTargetRef"]
    if target["kind"].value != "ReplicationController" and "/" not in (target["apiVersion"].value or ""):
        yield target["apiVersion"].fault("must name a group and version, like apps/v1")


def _of_data(holder: FieldValue) -> Faults:
    keys = dict(entry for name in ("data", "binaryData", "stringData") for entry in holder[name].entries())
    for key, entry in keys.items():
        yield from FILE_NAME.faults(entry, key)
    for key, entry in holder["binaryData"].entries():
        if key in (holder["data"].value or ()):
            yield entry.fault("is in data too; keep one")
    for key in _SECRET_KEYS.get(holder["type"].value, ()):
        if key not in keys:
            yield holder["type"].fault(f"needs the key {key}")


def _of_csi_node(node: FieldValue) -> Faults:
    yield from distinct(driver["name"] for driver in node["spec.drivers"])
    for driver in node["spec.drivers"]:
        yield from storage.of_driver_name(driver["name"])
        for key in driver["topologyKeys"]:
            yield from KEY.faults(key)


def _of_capacity(capacity: FieldValue) -> Faults:
    yield from DOMAIN.faults(capacity["storageClassName"])
    yield from metadata.of_selector(capacity["nodeTopology"])
    yield from capacity["nodeTopology"].passes(lambda selector: check_label_selector("nodeTopology", selector or {}))


def _of_attachment(attachment: FieldValue) -> Faults:
    yield from storage.of_driver_name(attachment["spec.attacher"])
    yield from DOMAIN.faults(attachment["spec.nodeName"])
    if not attachment["spec.source.inlineVolumeSpec"]:
        yield from attachment["spec.source.persistentVolumeName"].required()
        yield from DOMAIN.faults(attachment["spec.source.persistentVolumeName"])


_BY_KIND: dict[str, Callable[[FieldValue], Faults]] = {
    "Pod": pods.of_pod,
    "Node": _of_node,
    "Service": services.of_service,
    "PersistentVolume": storage.of_volume,
    "PersistentVolumeClaim": storage.of_claim,
    "StorageClass": storage.of_class,
    "CSIDriver": lambda driver: storage.of_driver_name(driver["metadata.name"]),
    "CSINode": _of_csi_node,
    "CSIStorageCapacity": _of_capacity,
    "VolumeAttachment": _of_attachment,
    "PriorityClass": _of_priority_class,
    "RuntimeClass": _of_runtime_class,
    "LimitRange": _of_limit_range,
    "PodDisruptionBudget": lambda budget: metadata.of_selector(budget["spec.selector"]),
    HPA: _of_autoscaler,
    "ConfigMap": _of_data,
    "Secret": _of_data,
    "Job": workloads.of_job,
    "CronJob": workloads.of_cron_job,
    **dict.fromkeys(
        ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"), workloads.of_replicated
    ),
}
