"""Finds the nodes and budgets of a dump that were edited, since no running cluster leaves them in such a state."""

from seatrial.kube.node_health import (
    condition_taints,
    has_no_execute_taint,
    is_down,
    toleration_seconds,
    without_stale_taints,
)
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, is_terminating
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.taints import taints_of
from seatrial.kube.workloads import is_recorded, scaled
from seatrial.replay.dependents import controller_in
from seatrial.sim.ports import ClusterStore

_SET_BY_CONTROLLER = "node.alpha.kubernetes.io/ttl"


def has_edited_budget(budget: Obj) -> bool:
    """Whether a dumped disruption budget asks for other than the healthy pods that its controller worked out."""
    spec, status = budget.get("spec", EMPTY), budget.get("status", EMPTY)
    expected = status.get("expectedPods", 0)
    if not expected or "observedGeneration" not in status:
        return False
    if "maxUnavailable" in spec:
        desired = max(expected - scaled(spec["maxUnavailable"], expected, round_up=True), 0)
    else:
        desired = scaled(spec.get("minAvailable", 0), expected, round_up=True)
    return bool(desired != status.get("desiredHealthy", 0))


def edited_nodes(cluster: ClusterStore) -> list[str]:
    nodes = {key: node for key, node in cluster.all("Node").items() if is_recorded(node)}
    edited = {key: None for key, node in nodes.items() if _has_other_conditions(node)}
    tainted = {key: node for key, node in nodes.items() if has_no_execute_taint(node)}
    for pod in cluster.all("Pod").values() if tainted else ():
        if (node := tainted.get(node_of(pod))) and (_would_have_left(pod, node) or _cannot_leave(pod, node)):
            edited[node_of(pod)] = None
    return list(edited) if edited and _had_controllers(cluster) else []


def _has_other_conditions(node: Obj) -> bool:
    """Than those that its taints were given for. A cordon needs no taint to take effect."""
    if without_stale_taints(node) is not node:
        return True
    present = {taint.key for taint in taints_of(node)}
    is_kubelets_word = (condition_of(node, "Ready") or EMPTY).get("reason") == "KubeletNotReady"
    return not is_kubelets_word and not present.issuperset(condition_taints({**node, "spec": EMPTY}))


def _would_have_left(pod: Obj, node: Obj) -> bool:
    """Only the node controller dates a taint. Under such a one, a pod may still be waiting out its toleration."""
    if is_finished(pod) or is_terminating(pod):
        return False
    for taint, written in zip(taints_of(node), node["spec"]["taints"], strict=True):
        seconds = toleration_seconds(pod, taint) if taint.effect == "NoExecute" else None
        if seconds == 0 or (seconds and "timeAdded" not in written):
            return True
    return False


def _cannot_leave(pod: Obj, node: Obj) -> bool:
    """No edit, but only a simulated node keeps its terminating pods for as long as it is down."""
    return is_terminating(pod) and is_down(node)


def _had_controllers(cluster: ClusterStore) -> bool:
    """False for a dump of an API server that ran alone, as in tests of a scheduler, where any state can last."""
    return any(
        "resourceVersion" not in node["metadata"]
        or _SET_BY_CONTROLLER in annotations_of(node)
        or (condition_of(node, "Ready") or EMPTY).get("lastHeartbeatTime")
        for node in cluster.all("Node").values()
        if is_recorded(node)
    ) or any("generateName" in pod["metadata"] or controller_in(cluster, pod) for pod in cluster.all("Pod").values())
