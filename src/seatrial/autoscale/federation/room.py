"""How many more of a workload's pods fit in a member, by requests, node selectors, node affinity and taints."""

from collections import Counter, defaultdict

from seatrial.cluster.ports import Cluster
from seatrial.kube.node_health import is_down
from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.omissions import with_requests
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.resources import allocatable_of, requests_of
from seatrial.kube.selectors import equality_selector, matches, node_terms
from seatrial.kube.taints import taints_of, toleration, untolerated


def room_for(workload: Obj, member: Cluster) -> int:
    spec = workload["spec"]["template"]["spec"]
    wanted = requests_of({"spec": {**spec, "containers": [with_requests(each) for each in spec["containers"]]}})
    used: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pod in member.all("Pod").values():
        if (name := node_of(pod)) and not is_finished(pod):
            used[name].update(requests_of(pod))
    room = 0
    for name, node in member.all("Node").items():
        if _admits(node, spec):
            offered = allocatable_of(node)
            room += max(0, min((offered.get(each, 0) - used[name][each]) // size for each, size in wanted.items()))
    return room


def _admits(node: Obj, spec: Obj) -> bool:
    if node.get("spec", EMPTY).get("unschedulable") or is_down(node):
        return False
    if untolerated(taints_of(node), tuple(map(toleration, spec.get("tolerations", ()))), "NoSchedule", "NoExecute"):
        return False
    affinity = spec.get("affinity", EMPTY).get("nodeAffinity", EMPTY)
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution")
    if required is not None and not any(term.accepts(node) for term in node_terms(required)):
        return False
    return matches(equality_selector(spec.get("nodeSelector", EMPTY)), labels_of(node))
