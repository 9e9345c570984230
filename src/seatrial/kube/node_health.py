"""What a node's conditions and taints say of it."""

from seatrial.kube.objects import EMPTY, Obj, condition_of

NOT_READY, UNREACHABLE = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"
EVICTION_REASON = "DeletionByTaintManager"
ASTRAY = "seatrial.io/astray"
"""On a recorded pod that production did not have on its node, so that the recording cannot show its eviction."""

_FOR_CONDITIONS = {
    ("Ready", "False"): NOT_READY,
    ("Ready", "Unknown"): UNREACHABLE,
    ("MemoryPressure", "True"): "node.kubernetes.io/memory-pressure",
    ("DiskPressure", "True"): "node.kubernetes.io/disk-pressure",
    ("PIDPressure", "True"): "node.kubernetes.io/pid-pressure",
    ("NetworkUnavailable", "True"): "node.kubernetes.io/network-unavailable",
}


def is_down(node: Obj) -> bool:
    """False for one that has not reported yet."""
    return (condition_of(node, "Ready") or EMPTY).get("status") in ("False", "Unknown")


def is_evicted(pod: Obj) -> bool:
    return (condition_of(pod, "DisruptionTarget") or EMPTY).get("reason") == EVICTION_REASON


def has_no_execute_taint(node: Obj) -> bool:
    return any(taint["effect"] == "NoExecute" for taint in node.get("spec", EMPTY).get("taints", ()))


def condition_taints(node: Obj) -> list[str]:
    """The keys of the taints that a node's conditions and its cordon call for."""
    keys = ["node.kubernetes.io/unschedulable"] if node.get("spec", EMPTY).get("unschedulable") else []
    for condition in node.get("status", EMPTY).get("conditions", ()):
        if key := _FOR_CONDITIONS.get((condition["type"], condition.get("status"))):
            keys.append(key)
    return keys
