"""An object as KWOK gives it to CEL: a Pod or Node as a Go struct, and any other as plain JSON.

Mirrors KWOK's pkg/utils/cel/quantity.go.
"""

from typing import Any

from celpy import celtypes
from celpy.adapter import json_to_cel

from seatrial.kube.objects import Obj
from seatrial.kube.quantity import NANO, nanos


class CelQuantity(celtypes.DoubleType):  # type: ignore[misc,unused-ignore]
    @classmethod
    def of(cls, text: Any) -> "CelQuantity":
        return cls(nanos(str(text)) / NANO)


class Resources(celtypes.MapType):  # type: ignore[misc,unused-ignore]
    def __missing__(self, _: str) -> CelQuantity:
        return CelQuantity(0)


class Struct(celtypes.MapType):  # type: ignore[misc,unused-ignore]
    """An absent field has its type's zero value."""

    zeros: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        return _typed(self.zeros[name], name)

    def has(self, name: str) -> bool:
        """A pointer is set if it is there, and any other field if it is not zero."""
        return name in self and (self.zeros.get(name) is None or bool(self[name]))


def _zeros(texts: str, lists: str, pointers: str, **others: Any) -> dict[str, Any]:
    groups: tuple[tuple[str, Any], ...] = ((texts, ""), (lists, []), (pointers, None))
    return {name: zero for names, zero in groups for name in names.split()} | others


_NO_TIME = "0001-01-01T00:00:00Z"
_CONTAINER = _zeros(
    "image imagePullPolicy workingDir terminationMessagePath terminationMessagePolicy",
    "command args ports env envFrom volumeMounts volumeDevices resizePolicy",
    "restartPolicy livenessProbe readinessProbe startupProbe lifecycle securityContext",
    resources={},
    **dict.fromkeys(("stdin", "stdinOnce", "tty"), False),
)
_STRUCTS = {
    "": {"metadata": {}, "spec": {}, "status": {}},
    "metadata": _zeros(
        "generateName namespace uid resourceVersion",
        "finalizers ownerReferences",
        "deletionGracePeriodSeconds",
        labels={},
        annotations={},
        generation=0,
        deletionTimestamp=_NO_TIME,
    ),
    "spec": _zeros(
        "nodeName hostname subdomain serviceAccountName priorityClassName schedulerName podCIDR providerID",
        """initContainers ephemeralContainers tolerations volumes readinessGates schedulingGates resourceClaims
        imagePullSecrets hostAliases topologySpreadConstraints taints podCIDRs""",
        """activeDeadlineSeconds affinity runtimeClassName priority preemptionPolicy securityContext resources os
        dnsConfig automountServiceAccountToken shareProcessNamespace hostUsers""",
        nodeSelector={},
        overhead={},
        **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC", "unschedulable"), False),
    ),
    "status": _zeros(
        "phase podIP hostIP reason message nominatedNodeName qosClass",
        """conditions containerStatuses initContainerStatuses ephemeralContainerStatuses podIPs hostIPs addresses
        resourceClaimStatuses images volumesInUse volumesAttached""",
        "",
        capacity={},
        allocatable={},
        startTime=_NO_TIME,
    ),
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
    "resources": {"requests": {}, "limits": {}, "claims": []},
}
"""By the field that holds them. KWOK lets CEL read inside no other struct."""
_RESOURCES = ("requests", "limits", "capacity", "allocatable", "overhead")
_TIME_FIELDS = ("Timestamp", "Time", "At")


def cel_value(obj: Obj) -> Any:
    """What has no kind is a container."""
    if "kind" not in obj:
        return _typed(obj, "containers")
    return _typed(obj, "") if obj["apiVersion"] == "v1" and obj["kind"] in ("Pod", "Node") else json_to_cel(obj)


def _typed(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return celtypes.ListType([_typed(each, field) for each in value])
    if isinstance(value, str) and field.endswith(_TIME_FIELDS):
        return celtypes.TimestampType(value)
    if not isinstance(value, dict) or field in ("labels", "annotations", "nodeSelector"):
        return json_to_cel(value)
    if field in _RESOURCES:
        return Resources({celtypes.StringType(name): CelQuantity.of(each) for name, each in value.items()})
    struct = Struct({celtypes.StringType(name): _typed(each, name) for name, each in value.items()})
    struct.zeros = _STRUCTS.get(field, {})
    return struct
