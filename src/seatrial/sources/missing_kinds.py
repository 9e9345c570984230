"""Objects with no `kind`, as Kubernetes' client libraries and some dump tools write them."""

from typing import Any, NamedTuple

from seatrial.kube.kinds import HPA, KINDS
from seatrial.kube.kinds.common import Kind
from seatrial.kube.objects import Obj


class _Signs(NamedTuple):
    needed: str
    """Fields that all such objects have."""
    distinctive: str = ""
    """Fields of which it needs one, to be told from a similar kind."""
    is_imitated: bool = True
    """Custom kinds have the same fields, so that only the API group makes it certain."""


_PODS_OF = "spec.template spec.selector"
_SIGNS = {
    "Pod": _Signs("spec.containers", is_imitated=False),
    "Node": _Signs("", "status.allocatable status.capacity status.nodeInfo", is_imitated=False),
    "PersistentVolume": _Signs("spec.accessModes spec.capacity", is_imitated=False),
    "PersistentVolumeClaim": _Signs("spec.accessModes spec.resources", is_imitated=False),
    "Namespace": _Signs("spec.finalizers", is_imitated=False),
    "Service": _Signs("spec.clusterIP", is_imitated=False),
    "LimitRange": _Signs("spec.limits"),
    "ResourceQuota": _Signs("spec.hard"),
    "StorageClass": _Signs("provisioner", is_imitated=False),
    "PriorityClass": _Signs("value", "preemptionPolicy globalDefault", is_imitated=False),
    "Deployment": _Signs(_PODS_OF, "spec.strategy spec.progressDeadlineSeconds"),
    "ReplicaSet": _Signs("spec.template spec.selector.matchLabels status.fullyLabeledReplicas"),
    "StatefulSet": _Signs(_PODS_OF, "spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates"),
    "DaemonSet": _Signs(_PODS_OF, "status.desiredNumberScheduled"),
    "Job": _Signs("spec.template", "spec.backoffLimit spec.completions spec.parallelism"),
    "CronJob": _Signs("spec.schedule spec.jobTemplate"),
    HPA: _Signs("spec.scaleTargetRef spec.maxReplicas"),
    "PodDisruptionBudget": _Signs("spec.selector", "spec.minAvailable spec.maxUnavailable"),
}
_NODE_SPEC = {"podCIDR", "podCIDRs", "providerID", "unschedulable", "taints", "configSource", "externalID"}
DISTINCTIVE_KEYS = ("status", "provisioner", "value")
"""Beside `metadata`, one of these shows an object that has no `spec` either."""


def certain_type(obj: Obj) -> Obj:
    """The apiVersion and kind that its fields leave no doubt about, or nothing."""
    kind = _likely_kind(obj)
    if kind is None or _miscased_key(obj):
        return {}
    versions = _versions_of(obj)
    if versions - {kind.api_version} or (not versions and _SIGNS[kind.name].is_imitated):
        return {}
    return {"apiVersion": kind.api_version, "kind": kind.name}


def advice_for(obj: Obj) -> str:
    if key := _miscased_key(obj):
        return f"write the key `{key}` as `kind`"
    kind, version = _likely_kind(obj), obj.get("apiVersion")
    if kind and (not version or version == kind.api_version):
        return f"if it is a {kind.name}, add `apiVersion: {kind.api_version}` and `kind: {kind.name}`"
    if _has(obj, "spec.template") and not kind:
        return "add the kind of workload that it is, such as `kind: Deployment`"
    return f"add its {'kind' if version else 'apiVersion and kind'}, as `kubectl get -o yaml` prints them"


def _likely_kind(obj: Obj) -> Kind | None:
    fitting = [
        KINDS[name]
        for name, signs in _SIGNS.items()
        if name in KINDS
        and all(_has(obj, path) for path in signs.needed.split())
        and (not signs.distinctive or any(_has(obj, path) for path in signs.distinctive.split()))
        and (KINDS[name].namespaced or not _has(obj, "metadata.namespace"))
        and (name != "Node" or _has_node_spec(obj))
    ]
    return fitting[0] if len(fitting) == 1 else None


def _has_node_spec(obj: Obj) -> bool:
    """Claims, and custom kinds that stand for a machine or a cluster, report a capacity too."""
    spec = obj.get("spec") or {}
    return isinstance(spec, dict) and spec.keys() <= _NODE_SPEC


def _versions_of(obj: Obj) -> set[str]:
    """A dumped object's managedFields name the version too."""
    if obj.get("apiVersion"):
        return {str(obj["apiVersion"])}
    entries = obj["metadata"]["managedFields"] if _has(obj, "metadata.managedFields") else ()
    return {str(each["apiVersion"]) for each in entries if _has(each, "apiVersion")} if type(entries) is list else set()


def _miscased_key(obj: Obj) -> str | None:
    return next((key for key in obj if key != "kind" and key.lower() == "kind"), None)


def _has(value: Any, path: str) -> bool:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value is not None
