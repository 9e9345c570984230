"""Warnings about input whose effect the simulation does not reproduce."""

import re

from seatrial.base.warnings import IfBuiltIn, Lenient, Unknown, Warnings
from seatrial.kube import KUBERNETES_MINOR
from seatrial.kube.defaults.pod_security import ENFORCE, violations
from seatrial.kube.kinds import HPA, LOAD, WORKLOADS
from seatrial.kube.objects import EMPTY, NEWER, Obj, annotations_of, is_terminating, key_of, labels_of
from seatrial.kube.pods import CLAIMS_IGNORED, RUN_FOR
from seatrial.kube.workloads import pod_template_of
from seatrial.record.minimal import UNREAD_FIELDS
from seatrial.sources.event import Event

_INSECURE = Unknown(
    "their namespace's Pod Security level refuses these pods, unless they are exempt or a webhook mends them; "
    "set the fields as the level asks"
)
_NEWER = Lenient(
    f"these have fields or values that Kubernetes {KUBERNETES_MINOR} does not know, which were left without effect"
)


def note_newer(warnings: Warnings, kind: str, key: str, obj: Obj) -> None:
    warnings.add_provisional(_NEWER, "object", f"{kind} {key}: {annotations_of(obj)[NEWER][:200]}")


def note_new_object(warnings: Warnings, kind: str, key: str, obj: Obj, *, unsimulated: str = "") -> None:
    """`unsimulated` says when nothing is simulated, if that is now."""
    if kind == "Pod":
        if obj["spec"].get("resourceClaims"):
            warnings.count(IfBuiltIn(CLAIMS_IGNORED), "pod", key)
        if unsimulated and "uid" not in obj["metadata"] and RUN_FOR in annotations_of(obj):
            text = (
                f"only recorded placements count {unsimulated}, and jobs with a run time have none; a replay runs them"
            )
            warnings.count(Unknown(text), "pod", key)
    elif kind == "Node":
        _note_new_node(warnings, key, obj)
    elif "uid" not in obj["metadata"] and kind in WORKLOADS and unsimulated:
        warnings.count(
            Unknown(f"no controller runs {unsimulated}, so these create no pods"), "workload", f"{kind} {key}"
        )
    elif "uid" not in obj["metadata"] and kind in (HPA, LOAD) and unsimulated:
        warnings.count(f"no autoscaler runs {unsimulated}, so these have no effect", "object", f"{obj['kind']} {key}")
    elif "uid" not in obj["metadata"] and kind == HPA:
        note_autoscaler(warnings, key, obj)


def note_namespace_rules(warnings: Warnings, kind: str, event: Event, namespace: Obj | None) -> None:
    """For a hand-written pod or workload. One with a run time stands for a load, and says nothing of its security."""
    if namespace is None or not (is_terminating(namespace) or ENFORCE in labels_of(namespace)):
        return
    obj = event.obj
    name, pod = f"{kind} {key_of(obj)}", obj if kind == "Pod" else pod_template_of(obj)
    if is_terminating(namespace):
        warnings.count(
            Unknown("these are in a namespace that is being deleted, which takes no new pods"), "object", name
        )
    elif pod and "spec" in pod and RUN_FOR not in pod.get("metadata", EMPTY).get("annotations", EMPTY):
        is_whole = UNREAD_FIELDS not in event.origin.redacted
        if is_whole and (fields := violations(namespace, pod)):
            warnings.count(_INSECURE, "object", f"{name}: {', '.join(fields)}")


def note_autoscaler(warnings: Warnings, key: str, written: Obj) -> None:
    spec = written["spec"]
    if any(isinstance(rules, dict) and "tolerance" in rules for rules in spec.get("behavior", EMPTY).values()):
        text = f"Kubernetes {KUBERNETES_MINOR} drops an HPA's own tolerance unless a feature gate is on; 0.1 was used"
        warnings.count(text, "HPA", key)
    target = spec["scaleTargetRef"]
    if target["kind"] in ("Deployment", "StatefulSet", "ReplicaSet") and "/" not in target.get("apiVersion", ""):
        warnings.count("a real HPA needs `apiVersion: apps/v1` in its scaleTargetRef, which was assumed", "HPA", key)


def _note_new_node(warnings: Warnings, key: str, node: Obj) -> None:
    status = node.get("status", EMPTY)
    version = re.match(r"v?(\d+\.\d+)", str(status.get("nodeInfo", EMPTY).get("kubeletVersion")))
    if version and version[1] != KUBERNETES_MINOR:
        text = (
            f"the source runs Kubernetes {version[1]}, whose scheduler may differ from {KUBERNETES_MINOR}'s used here"
        )
        warnings.count(IfBuiltIn(text), "node", key)
    if "pods" not in (status.get("allocatable") or status.get("capacity", EMPTY)):
        text = "nodes with no `pods` in status.allocatable take none unless a Stage sets it; add `pods: 110`"
        warnings.count(text, "node", key)
