"""Decides when an object from a cluster is taken over: when it was edited, or the simulation has disturbed it."""

from functools import cached_property, partial

from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Warnings
from seatrial.controllers.workloads.daemon_pods import DaemonTemplate
from seatrial.kube.kinds import kind_of
from seatrial.kube.node_health import has_no_execute_taint, is_down
from seatrial.kube.objects import Obj, is_terminating, key_of, labels_of
from seatrial.kube.pods import RECORDED_DELETION, belongs_to_node, is_finished, node_of, target_of
from seatrial.kube.taints import taints_of
from seatrial.kube.workloads import is_recorded
from seatrial.replay.daemon_sets import daemon_set_of, supply_daemon_set
from seatrial.replay.dependents import controller_in, workload_of
from seatrial.replay.dumps.object_edits import edited_nodes, has_edited_budget
from seatrial.replay.nodes import SourceNodes
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.pods_by_node import PodsByNode
from seatrial.sim.ports import Actor, ClusterStore
from seatrial.sources.event import Event


class Takeovers:
    """Runs before the kubelet and the controllers, so that they find the pods already theirs."""

    def __init__(
        self,
        cluster: ClusterStore,
        workloads: SourceWorkloads,
        nodes: SourceNodes,
        controllers: Actor,
        warnings: Warnings,
        *,
        has_hooks: bool,
    ) -> None:
        self._cluster = cluster
        self._workloads = workloads
        self._nodes = nodes
        self._controllers = controllers
        self._warnings = warnings
        self._has_hooks = has_hooks
        self._is_new = True
        self._watches_pods = False
        self._changed_nodes: dict[str, bool] = {}
        """Each with whether it is new."""
        self._disturbed: list[Obj] = []
        self._held_up: set[str] = set()
        """The UIDs of workloads that wait for one of their pods."""
        cluster.watch("Node", self._on_node)

    def settle(self) -> bool:
        if not (self._is_new or self._workloads.unreviewed or self._changed_nodes or self._disturbed):
            return False
        if self._is_new and self._workloads.is_dump:
            if not self._watches_pods:
                self._watches_pods = True
                self._cluster.watch("Pod", self._on_pod)
            for key in edited_nodes(self._cluster):
                self._nodes.take_over(key)
            for budget in list(self._cluster.all("PodDisruptionBudget").values()):
                if has_edited_budget(budget):
                    self._cluster.update(budget, {**budget, "status": {}})
        self._is_new = False
        for event in self._workloads.take_unreviewed():
            self._review(event)
        if self._changed_nodes:
            nodes, self._changed_nodes = self._changed_nodes, {}
            self._follow_nodes(nodes)
        if self._disturbed:
            while self._disturbed:
                self._take_owner_of(self._disturbed.pop())
            while self._controllers.settle():  # A Job's counts a failure only if it has seen the pod before it goes.
                pass
        return True

    def reopen(self) -> None:
        """More sources have joined the run."""
        self._is_new = True

    def wake(self, key: str) -> None:
        """No timers are set."""

    def _review(self, event: Event) -> None:
        from seatrial.replay.dumps.workload_edits import EditState, edit_state

        workload = self._cluster.get(kind_of(event.obj), key_of(event.obj))
        if workload is None or not is_recorded(workload):
            return
        lists_all_pods = self._workloads.is_dump and not (event.origin.recorded or self._has_hooks)
        try:
            state = edit_state(self._cluster, self._workloads, workload, lists_all_pods=lists_all_pods)
            if state is EditState.HELD_UP:
                self._held_up.add(workload["metadata"]["uid"])
            elif state is not EditState.AT_REST:
                origins = self._workloads.origins(workload) if state is EditState.NEW_TEMPLATE else None
                self._workloads.take_over(workload["kind"], key_of(workload), origins)
        except InputError as error:
            raise type(error)(f"{event.where_is(error.field)}: {error}") from None

    def _follow_nodes(self, nodes: dict[str, bool]) -> None:
        present = [node for key in nodes if (node := self._cluster.get("Node", key))]
        for daemon_set in [each for each in self._cluster.all("DaemonSet").values() if present and is_recorded(each)]:
            if "spec" in daemon_set["spec"].get("template", ()) and self._is_affected(daemon_set, present):
                self._take(daemon_set)
        if joined := [node for node in present if nodes[key_of(node)]]:
            self._supply_daemon_sets(joined)
        for key in nodes if self._workloads.is_dump else ():
            node = self._cluster.get("Node", key)
            if node is None or is_down(node) or has_no_execute_taint(node):
                self._disturbed += [self._cluster.all("Pod")[each] for each in self._by_node.on(key)]

    def _supply_daemon_sets(self, joined: list[Obj]) -> None:
        """For those that are known only by their pods, and that would run on one of the new nodes."""
        cluster, dependents = self._cluster, self._workloads.dependents
        if self._workloads.opening and not any(map(belongs_to_node, cluster.all("Pod").values())):
            return  # One look is cheaper than an index that follows every pod.
        for key in dependents.owners("DaemonSet"):
            pods = [pod for pod in dependents.named("Pod", "DaemonSet", key) if is_recorded(pod)]
            if not pods or cluster.get("DaemonSet", key):
                continue
            draft = daemon_set_of(max(pods, key=lambda each: each["metadata"]["creationTimestamp"]))
            template, served = DaemonTemplate(draft["spec"]["template"]), set(map(target_of, pods))
            if any(template.verdict(node)[0] and key_of(node) not in served for node in joined):
                others = (node for name, node in cluster.all("Node").items() if name not in served)
                everywhere = not any(is_recorded(node) and template.verdict(node)[0] for node in others)
                create = partial(self._workloads.supply, dependents=pods, is_release=False)
                supply_daemon_set(cluster, self._warnings, draft, create, ran_everywhere=everywhere)

    def _is_affected(self, daemon_set: Obj, nodes: list[Obj]) -> bool:
        template = DaemonTemplate(daemon_set["spec"]["template"])
        served = set(map(target_of, self._workloads.dependents.of(daemon_set, "Pod")))
        verdicts = ((key_of(node) in served, *template.verdict(node)) for node in nodes)
        return any(not may_stay if has_pod else should_run for has_pod, should_run, may_stay in verdicts)

    def _take_owner_of(self, pod: Obj) -> None:
        if is_recorded(pod) and not is_finished(pod) and (owner := self._owner_of(pod)):
            self._take(owner)

    def _owner_of(self, pod: Obj) -> Obj | None:
        owner = workload_of(self._cluster, pod)
        return (owner and owner["kind"] == "ReplicaSet" and controller_in(self._cluster, owner)) or owner

    def _take(self, workload: Obj) -> None:
        try:
            self._workloads.take_over(workload["kind"], key_of(workload))
        except LimitError:
            raise
        except InputError:
            return  # It was trimmed to less than a controller needs. Its pods are queued again instead.

    @cached_property
    def _by_node(self) -> PodsByNode:
        return PodsByNode(self._cluster)

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or (not is_recorded(new) and (old is None or _standing(old) != _standing(new))):
            self._changed_nodes[key] = old is None or self._changed_nodes.get(key, False)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if not self._workloads.is_dump:
            return  # A recording has joined the run since.
        if old is None or not is_recorded(old) or RECORDED_DELETION in old["metadata"].get("finalizers", ()):
            if old and new is None and self._is_held_up(old):
                self._disturbed.append(old)
        elif new is None or is_terminating(new) or (node_of(new) != node_of(old) and self._is_held_up(old)):
            self._disturbed.append(old)

    def _is_held_up(self, pod: Obj) -> bool:
        owner = self._owner_of(pod) if self._held_up and is_recorded(pod) else None
        return owner is not None and owner["metadata"]["uid"] in self._held_up


def _standing(node: Obj) -> tuple[object, ...]:
    return is_recorded(node), labels_of(node), taints_of(node), is_down(node)
