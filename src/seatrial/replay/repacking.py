"""Places the sources' bound pods afresh: all of them, or those that are marked as having lost their node."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import (
    EMPTY,
    Obj,
    annotated,
    annotations_of,
    controller_of,
    edited,
    is_terminating,
    key_of,
    labels_of,
    owner_key,
)
from seatrial.kube.pods import belongs_to_node, is_finished, node_of, scheduler_of, target_of
from seatrial.replay.daemon_sets import daemon_set_of, supply_daemon_set
from seatrial.sim.ports import ClusterStore
from seatrial.sources.event import Event

_UNBOUND = "seatrial.io/unbound"
_GATE = {"name": "seatrial.io/daemons-first"}
_LEFT_WITH_NODE = "DaemonSet and static pods whose node is not in the cluster were left out"


def without_its_node(pod: Obj) -> Obj:
    """For each version of a pod whose recorded node is to be ignored, as when that node is left out of a run."""
    return annotated(pod, {_UNBOUND: "true"})


def is_without_its_node(pod: Obj) -> bool:
    return _UNBOUND in annotations_of(pod)


def is_held_back(pod: Obj) -> bool:
    return bool(pod["spec"].get("schedulingGates") == [_GATE])


def is_over(pod: Obj) -> bool:
    """A pod that is so when first seen keeps its node, or it would count as pending."""
    return is_finished(pod) or is_terminating(pod)


class Repacker:
    """A real node has its DaemonSet pods before any other comes, so at the start those of new nodes go first."""

    def __init__(
        self, cluster: ClusterStore, warnings: Warnings, schedulers: Collection[str], *, every_pod: bool
    ) -> None:
        self.every_pod = every_pod
        self.holds_back = False
        self._cluster = cluster
        self._warnings = warnings
        self._schedulers = schedulers
        self._held: list[str] = []
        self._without_nodes: list[tuple[Obj, bool]] = []
        """A pod of each DaemonSet that has lost all its nodes, and whether it ran on every node."""

    def note_opening(self, events: Sequence[Event]) -> None:
        objects = [event.obj for event in events if event.action == "Add"]
        if not (self.every_pod or any(map(is_without_its_node, objects))):
            return
        pods = [each for each in objects if kind_of(each) == "Pod" and not is_over(each)]
        nodes = {key_of(each) for each in objects if kind_of(each) == "Node"}
        former = set(map(target_of, pods)) - {""}
        daemons: defaultdict[str, dict[str, Obj]] = defaultdict(dict)
        for pod in pods:
            if (owner := controller_of(pod) or EMPTY).get("kind") == "DaemonSet":
                daemons[owner_key(pod, owner)][target_of(pod)] = pod
        if former and nodes - former and (daemons or any(kind_of(each) == "DaemonSet" for each in objects)):
            self.holds_back = True
            without_nodes = (own for own in daemons.values() if nodes.isdisjoint(own))
            self._without_nodes = [(next(iter(own.values())), former <= own.keys()) for own in without_nodes]

    def leaves_out(self, key: str, event: Event) -> bool:
        """Whether the pod exists only for the sake of a node that is not there."""
        pod = event.obj
        if not (belongs_to_node(pod) and (node := target_of(pod))) or self._cluster.get("Node", node):
            return False
        if event.action == "Add":
            self._warnings.count(_LEFT_WITH_NODE, "pod", key)
        return True

    def can_place(self, pod: Obj) -> bool:
        return scheduler_of(pod) in self._schedulers and not (is_over(pod) or belongs_to_node(pod))

    def held_back(self, key: str, pod: Obj) -> Obj:
        if node_of(pod) or "schedulingGates" in pod["spec"] or not self.can_place(pod):
            return pod
        self._held.append(key)
        return edited(pod, "spec", schedulingGates=[_GATE])

    def settle(self) -> None:
        """One step each time that the controllers and the scheduler are at rest, until `holds_back` is false."""
        if self._without_nodes:
            while self._without_nodes:
                self._supply(*self._without_nodes.pop(0))
            return
        for key in self._held:
            if (pod := self._cluster.get("Pod", key)) and is_held_back(pod):
                self._cluster.update(pod, edited(pod, "spec", schedulingGates=None))
        self._held, self.holds_back = [], False

    def _supply(self, pod: Obj, ran_everywhere: bool) -> None:
        cluster, draft = self._cluster, daemon_set_of(pod)
        wanted, nodes = pod["spec"].get("nodeSelector", EMPTY).items(), cluster.all("Node").values()
        if not cluster.get("DaemonSet", key_of(draft)) and any(wanted <= labels_of(node).items() for node in nodes):
            create = partial(cluster.create, stored=True)
            supply_daemon_set(cluster, self._warnings, draft, create, ran_everywhere=ran_everywhere)
