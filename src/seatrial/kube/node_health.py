"""What a node's conditions and taints say of it."""

from seatrial.kube.objects import EMPTY, Obj, condition_of, edited
from seatrial.kube.taints import Taint, toleration

NOT_READY, UNREACHABLE = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"
EVICTION_REASON = "DeletionByTaintManager"
ASTRAY = "seatrial.io/astray"
"""On a recorded pod that production did not have on its node, so that the recording cannot show its eviction."""

_CORDONED = "node.kubernetes.io/unschedulable"
_FOR_EVER = 2**31 - 1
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
    keys = [_CORDONED] if node.get("spec", EMPTY).get("unschedulable") else []
    for condition in node.get("status", EMPTY).get("conditions", ()):
        if key := _FOR_CONDITIONS.get((condition["type"], condition.get("status"))):
            keys.append(key)
    return keys


def without_stale_taints(node: Obj) -> Obj:
    """Without the taints that were given for a cordon or a condition that no longer holds."""
    taints, due = node.get("spec", EMPTY).get("taints", ()), condition_taints(node)
    reported = (key for (kind, _), key in _FOR_CONDITIONS.items() if condition_of(node, kind))
    stale = {_CORDONED, *reported}.difference(due)
    kept = [taint for taint in taints if taint["key"] not in stale]
    return node if len(kept) == len(taints) else edited(node, "spec", taints=kept or None)


def toleration_seconds(pod: Obj, taint: Taint) -> int | None:
    """For how long the pod tolerates the taint, by its first toleration that does. None is for ever."""
    for entry in pod["spec"].get("tolerations", ()):
        if toleration(entry).tolerates(taint):
            seconds: int = entry.get("tolerationSeconds", _FOR_EVER)
            return max(seconds, 0) if seconds < _FOR_EVER else None
    return 0
