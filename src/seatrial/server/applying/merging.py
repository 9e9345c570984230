"""What an object becomes, given what it is and what a user has written."""

from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.applying import APPLIED_SPEC, LAST_APPLIED, applied_workload, merged
from seatrial.kube.custom_resources import is_custom
from seatrial.kube.defaults.core import completed_node
from seatrial.kube.kinds import SCALABLE, WORKLOADS, kind_of
from seatrial.kube.objects import EMPTY, RECORDED, Obj, annotated, annotations_of, edited, without_annotations
from seatrial.kube.schema import checked
from seatrial.server.annotations import own_annotations

_SET_BY_SERVER = dict.fromkeys(
    ("uid", "resourceVersion", "generation", "selfLink", "managedFields", "creationTimestamp", "deletionTimestamp")
) | {"deletionGracePeriodSeconds": None}
SIMULATED_ANNOTATIONS = ("seatrial.io/", "deployment.kubernetes.io/", "pv.kubernetes.io/", "volume.kubernetes.io/")
_ASSIGNED = {
    "Pod": ("nodeName", "priority", "priorityClassName", "preemptionPolicy", "overhead"),
    "PersistentVolumeClaim": ("volumeName", "storageClassName"),
    "PersistentVolume": ("claimRef",),
    "Service": ("clusterIP", "clusterIPs"),
    "Job": ("selector",),
    "Node": ("podCIDR", "podCIDRs"),
    **dict.fromkeys(SCALABLE, ("replicas",)),
}
"""The fields of a spec that others fill in, so that leaving one out does not ask to remove it."""
_ADDED_TO = ("Pod", "Job", "Node", "Namespace", "PersistentVolume", "PersistentVolumeClaim")
"""Kinds that the cluster adds so much to that no manifest stands for the whole object."""
_ONLY_FOR_TYPES = {
    **dict.fromkeys(
        ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"), ("ClusterIP", "NodePort", "LoadBalancer")
    ),
    **dict.fromkeys(("allocateLoadBalancerNodePorts", "loadBalancerClass", "healthCheckNodePort"), ("LoadBalancer",)),
    "externalTrafficPolicy": ("NodePort", "LoadBalancer"),
}


def writable(obj: Obj) -> Obj:
    """Without what a server sets, so that an object that was read from one can be sent back."""
    annotations = own_annotations(without_annotations(obj, RECORDED))
    return edited(obj, "metadata", annotations=annotations or None, **_SET_BY_SERVER)


def has_written_status(kind: str) -> bool:
    """Here a node's status is its author's, and no operator writes a custom resource's."""
    return kind == "Node" or is_custom(kind)


def with_record(obj: Obj, manifest: Obj) -> Obj:
    """With kubectl's note of the manifest, by which the next one's omissions are told from others' additions."""
    return annotated(obj, {LAST_APPLIED: msgspec.json.encode(without_record(manifest)).decode()})


def without_record(obj: Obj) -> Obj:
    return without_annotations(obj, LAST_APPLIED, APPLIED_SPEC)


def applied(live: Obj, manifest: Obj) -> Obj:
    """As `kubectl apply`. If no note says what was last applied, the manifest replaces all but metadata and status."""
    kind, previous, manifest = kind_of(live), _last_applied(live), without_record(manifest)
    if kind == "Node":
        manifest, previous = _with_assigned(live, completed_node(manifest)), previous and completed_node(previous)
    if previous is None and kind not in (*_ADDED_TO, *WORKLOADS):
        previous = {name: part for name, part in live.items() if name not in ("metadata", "status")}
        manifest = _with_assigned(live, manifest)
    new = merged(live, previous or EMPTY, manifest)
    if kind in WORKLOADS and kind != "Job":
        new["spec"] = applied_workload(live, manifest)["spec"]
    return new


def replaced(live: Obj, written: Obj) -> Obj:
    """For a whole object that was not read from this server, and so may lack what the cluster has added."""
    kept = {name: text for name, text in annotations_of(live).items() if name.startswith(SIMULATED_ANNOTATIONS)}
    new = annotated(written, kept | annotations_of(written)) if kept else written
    if "status" in live:
        status = completed_node(new).get("status", EMPTY) if kind_of(live) == "Node" else new.get("status")
        new = {**new, "status": live["status"] | status if kind_of(live) == "Node" else status or live["status"]}
    held = {
        name: live["metadata"].get(name) for name in ("finalizers", "ownerReferences") if name not in new["metadata"]
    }
    return _with_assigned(live, edited(new, "metadata", **held))


def rebased(current: Any, base: Any, written: Any) -> Any:
    """The changes from `base` to `written`, made to `current`. None stands for absence."""
    if written == base:
        return current
    if current == base:
        return written
    if all(isinstance(each or {}, dict) for each in (current, base, written)) and current and (written or base):
        current, base, written = current or {}, base or {}, written or {}
        parts = ((name, rebased(current.get(name), base.get(name), written.get(name))) for name in current | written)
        return {name: part for name, part in parts if part is not None}
    if isinstance(written, list) and _names(current) == _names(base) == _names(written) is not None:
        return list(map(rebased, current, base, written))
    return written


def for_its_type(live: Obj, service: Obj) -> Obj:
    """A Service that changes its type loses what only the earlier type had."""
    before, spec = live.get("spec", EMPTY), service.get("spec", EMPTY)
    kind = spec.get("type", "ClusterIP")
    if kind == before.get("type", "ClusterIP"):
        return service
    lost = [name for name, kinds in _ONLY_FOR_TYPES.items() if kind not in kinds and spec.get(name) == before.get(name)]
    service = edited(service, "spec", **dict.fromkeys(lost))
    if kind in _ONLY_FOR_TYPES["externalTrafficPolicy"] or "ports" not in spec:
        return service
    old = {each.get("nodePort") for each in before.get("ports", ())}
    ports = [{k: v for k, v in each.items() if k != "nodePort" or v not in old} for each in spec["ports"]]
    return edited(service, "spec", ports=ports)


def _names(items: Any) -> list[Any] | None:
    is_named = isinstance(items, list) and all(isinstance(each, dict) and "name" in each for each in items)
    return [each["name"] for each in items] if is_named else None


def _with_assigned(live: Obj, written: Obj) -> Obj:
    missing = [name for name in _ASSIGNED.get(kind_of(live), ()) if name not in written.get("spec", EMPTY)]
    assigned = {name: live.get("spec", EMPTY).get(name) for name in missing}
    return edited(written, "spec", **assigned) if missing else written


def _last_applied(live: Obj) -> Obj | None:
    try:
        manifest = msgspec.json.decode(annotations_of(live).get(LAST_APPLIED, ""), type=dict[str, Any])
        return checked({"metadata": {}, **manifest, "apiVersion": live["apiVersion"], "kind": live["kind"]})
    except (msgspec.DecodeError, RecursionError, InputError):
        return None
