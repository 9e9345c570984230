"""Which of the sources' bound pods are placed afresh."""

from collections.abc import Collection

from seatrial.cluster.ports import Cluster
from seatrial.kube.objects import Obj, annotated, annotations_of, is_terminating
from seatrial.kube.pods import belongs_to_node, is_finished, scheduler_of, target_of

_UNBOUND = "seatrial.io/unbound"
LEFT_WITH_NODE = "DaemonSet and static pods whose node is not in the cluster were left out"


def without_its_node(pod: Obj) -> Obj:
    """For each version of a pod whose recorded node is to be ignored, as when that node is left out of a run."""
    return annotated(pod, {_UNBOUND: "true"})


def is_without_its_node(pod: Obj) -> bool:
    return _UNBOUND in annotations_of(pod)


def is_over(pod: Obj) -> bool:
    """A pod that is so when first seen keeps its node, or it would count as pending."""
    return is_finished(pod) or is_terminating(pod)


def can_be_repacked(pod: Obj, schedulers: Collection[str]) -> bool:
    return scheduler_of(pod) in schedulers and not (is_over(pod) or belongs_to_node(pod))


def has_lost_its_node(pod: Obj, cluster: Cluster) -> bool:
    """Whether it exists only for the sake of a node that is not there."""
    return belongs_to_node(pod) and bool(node := target_of(pod)) and cluster.get("Node", node) is None
