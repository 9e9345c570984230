"""Cuts objects down to what a replay reads. What is left is still valid for an API server."""

from collections.abc import Callable
from typing import Any

from seatrial.kube.kinds import KINDS, WORKLOADS, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.pod_fields import DISKS
from seatrial.kube.templates.revisions import revision_template, with_revision_template

UNREAD_FIELDS = "unread-fields"
"""As a recording's notes name what this takes out."""

_Cut = Callable[[Any], Any]
_READ_VOLUMES = {"persistentVolumeClaim", "ephemeral", "csi", "image", *DISKS}
_UNREAD_CONDITIONS = ("Initialized", "ContainersReady", "PodReadyToStartContainers")


def minimal(obj: Obj) -> Obj:
    """Annotations are left to redaction. A kind that is not built in stays whole, for its own plugin to read."""
    kind = kind_of(obj)
    if template := revision_template(obj):
        return with_revision_template(obj, _TEMPLATE(template))
    if kind not in KINDS:
        return obj
    cut: Obj = _BY_KIND.get(kind, _OTHER)(obj)
    return cut


def _only(names: str, **cuts: _Cut) -> _Cut:
    """Keeps the named fields whole, and the others as their cuts leave them."""
    kept = frozenset((*names.split(), *cuts))
    changed = _changing(**cuts)
    return _if(dict, lambda fields: changed({name: value for name, value in fields.items() if name in kept}))


def _changing(**cuts: _Cut) -> _Cut:
    return _if(
        dict, lambda fields: fields | {name: cut(fields[name]) for name, cut in cuts.items() if fields.get(name)}
    )


def _each(cut: _Cut) -> _Cut:
    return _if(list, lambda items: [cut(item) for item in items])


def _if(kind: type, cut: _Cut) -> _Cut:
    """A field that nothing else reads, such as a Service's ports, has not been checked."""
    return lambda value: cut(value) if isinstance(value, kind) else value


def _volumes(volumes: list[Obj]) -> list[Obj]:
    return [volume for volume in volumes if not _READ_VOLUMES.isdisjoint(volume)]


def _pod_conditions(conditions: list[Obj]) -> list[Obj]:
    return [_CONDITION(each) for each in conditions if each.get("type") not in _UNREAD_CONDITIONS]


def _service_spec(spec: Obj) -> Obj:
    takes_ports = spec.get("type") in ("NodePort", "LoadBalancer")
    fields = "selector type allocateLoadBalancerNodePorts" if takes_ports else "selector"
    kept: Obj = _only(fields, ports=_each(_only("name port protocol nodePort")))(spec)
    needs_no_address = not takes_ports and (spec.get("clusterIP") == "None" or not spec.get("ports"))
    return {**kept, "clusterIP": "None"} if needs_no_address else kept


_METADATA = _only(
    """name generateName namespace uid generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds
    resourceVersion labels ownerReferences finalizers annotations"""
)
_CONTAINERS = _each(_only("name image resources ports restartPolicy"))
_POD_SPEC = _only(
    """resources overhead nodeName nodeSelector affinity tolerations topologySpreadConstraints hostNetwork
    schedulerName schedulingGates resourceClaims priority priorityClassName preemptionPolicy runtimeClassName
    restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds""",
    containers=_CONTAINERS,
    initContainers=_CONTAINERS,
    volumes=_volumes,
)
_CONDITION = _only("type status reason message lastTransitionTime")
_STATE = _changing(terminated=_only("exitCode reason startedAt finishedAt"))
_CONTAINER_STATUSES = _each(_only("name resources allocatedResources restartCount ready", state=_STATE))
_POD_STATUS = _only(
    "phase reason message startTime nominatedNodeName resourceClaimStatuses",
    conditions=_pod_conditions,
    containerStatuses=_CONTAINER_STATUSES,
    initContainerStatuses=_CONTAINER_STATUSES,
)
_NODE_STATUS = _only(
    "capacity allocatable images",
    conditions=_each(_only("type status reason lastTransitionTime")),
    nodeInfo=_only("kubeletVersion operatingSystem architecture"),
)
_TEMPLATE = _changing(metadata=_METADATA, spec=_POD_SPEC)
_WORKLOAD = _changing(metadata=_METADATA, spec=_changing(template=_TEMPLATE))
_OTHER = _changing(metadata=_METADATA)
_BY_KIND = {
    "Pod": _changing(metadata=_METADATA, spec=_POD_SPEC, status=_POD_STATUS),
    "Node": _changing(metadata=_METADATA, spec=_only("taints unschedulable"), status=_NODE_STATUS),
    "Service": _only("apiVersion kind", metadata=_METADATA, spec=_service_spec),
    **dict.fromkeys(WORKLOADS, _WORKLOAD),
    "CronJob": _changing(metadata=_METADATA, spec=_changing(jobTemplate=_changing(spec=_changing(template=_TEMPLATE)))),
}
