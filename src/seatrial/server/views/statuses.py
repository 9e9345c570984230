"""The one word that the page shows for a node or a pod."""

from seatrial.kube.node_health import is_down
from seatrial.kube.objects import EMPTY, Obj, is_terminating
from seatrial.kube.pods import is_finished, node_of, phase_of


def node_status(node: Obj) -> str:
    if is_down(node):
        return "Not ready"
    return "Cordoned" if node.get("spec", EMPTY).get("unschedulable") else "Ready"


def pod_status(pod: Obj) -> str:
    """Pending means that it has no node."""
    if is_terminating(pod) and not is_finished(pod):
        return "Terminating"
    phase = phase_of(pod)
    return "Starting" if phase == "Pending" and node_of(pod) else phase
