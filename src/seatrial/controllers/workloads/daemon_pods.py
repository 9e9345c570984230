"""A DaemonSet's pod template as its controller completes it, and the nodes that it is for.

Mirrors pkg/controller/daemon/util/daemonset_util.go.
"""

from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.pods import required_node_affinity
from seatrial.kube.selectors import equality_selector, matches, node_terms
from seatrial.kube.taints import taints_of, toleration, untolerated
from seatrial.kube.validation import REQUIRED
from seatrial.kube.workloads import template_hash

_ALWAYS_TOLERATED = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    "disk-pressure": "NoSchedule",
    "memory-pressure": "NoSchedule",
    "pid-pressure": "NoSchedule",
    "unschedulable": "NoSchedule",
}


class DaemonTemplate:
    def __init__(self, template: Obj) -> None:
        self.hash = template_hash(template)
        self._template = template
        self._spec = spec = {**template["spec"], "tolerations": _tolerations(template["spec"])}
        self._tolerations = tuple(map(toleration, spec["tolerations"]))
        self._selector = equality_selector(spec.get("nodeSelector", EMPTY))
        required = required_node_affinity(spec)
        self._terms = None if required is None else node_terms(required)

    def verdict(self, node: Obj) -> tuple[bool, bool]:
        """Whether the node should get a pod, and whether it may keep one."""
        name = node["metadata"]["name"]
        if self._spec.get("nodeName", name) != name or not matches(self._selector, labels_of(node)):
            return False, False
        if self._terms is not None and not any(term.accepts(node) for term in self._terms):
            return False, False
        barring = untolerated(taints_of(node), self._tolerations, "NoSchedule", "NoExecute")
        return not barring, all(taint.effect != "NoExecute" for taint in barring)

    def pinned_to(self, node: str) -> Obj:
        """The pin takes the place of the template's required node affinity."""
        pin = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}
        affinity = self._spec.get("affinity", EMPTY)
        affinity = {**affinity, "nodeAffinity": {**affinity.get("nodeAffinity", EMPTY), REQUIRED: pin}}
        return {**self._template, "spec": {**self._spec, "affinity": affinity}}


def _tolerations(spec: Obj) -> list[Obj]:
    effects = _ALWAYS_TOLERATED | ({"network-unavailable": "NoSchedule"} if spec.get("hostNetwork") else {})
    added = [{"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effects[key]} for key in effects]
    replaced = set(map(toleration, added))
    return [each for each in spec.get("tolerations", ()) if toleration(each) not in replaced] + added
