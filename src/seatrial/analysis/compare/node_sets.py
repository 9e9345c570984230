"""Runs the sources on other nodes than their own, or with all their pods placed afresh."""

from dataclasses import dataclass, field, replace

from seatrial.analysis.figures import belongs_to_node
from seatrial.errors import InputError
from seatrial.kube.objects import Obj, annotated, edited, is_terminating, key_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.lifecycle.workloads.daemon_pods import target_of
from seatrial.notices import Notices
from seatrial.plan import Plan
from seatrial.trace.timeline import Source, Timeline
from seatrial.transfer.hooks import Hook
from seatrial.transfer.replayed_pods import REPACK


def on_nodes(plan: Plan, nodes: Source) -> tuple[Plan, bool]:
    """The plan with these nodes, and whether they take the place of the sources' own."""
    timeline = Timeline([nodes], Notices())
    names = _node_names(timeline)
    if not names:
        raise InputError(f"--nodes {timeline.names[0]} holds no node; give Node objects, or a table of nodes")
    own = _node_names(Timeline(plan.sources, Notices(), plan.start_from))
    only: tuple[Hook, ...] = (_OnlyNodes(frozenset(names)),) if own else ()
    return replace(plan, sources=(*plan.sources, nodes), hooks=plan.hooks + only), bool(own - names)


def repacked(plan: Plan) -> Plan:
    return replace(plan, hooks=(*plan.hooks, _unless_of_node))


def _node_names(timeline: Timeline) -> set[str]:
    events = (each for instant in iter(timeline.take, []) for each in instant)
    return {each.obj["metadata"]["name"] for each in events if each.obj.get("kind") == "Node"}


@dataclass(frozen=True)
class _OnlyNodes:
    names: frozenset[str]
    _seen_alive: set[tuple[str, str | None]] = field(default_factory=set, compare=False)
    """By key and uid. Only a pod that is over when first seen keeps its node, or it would count as pending."""

    def __call__(self, obj: Obj) -> Obj | None:
        if obj["kind"] == "Node":
            return obj if obj["metadata"]["name"] in self.names else None
        if obj["kind"] != "Pod":
            return obj
        if belongs_to_node(obj):
            return obj if target_of(obj) in self.names else None
        identity = key_of(obj), obj["metadata"].get("uid")
        if not (is_finished(obj) or is_terminating(obj)):
            self._seen_alive.add(identity)
        leaves = node_of(obj) and node_of(obj) not in self.names and identity in self._seen_alive
        return edited(obj, "spec", nodeName=None) if leaves else obj


def _unless_of_node(obj: Obj) -> Obj:
    return annotated(obj, {REPACK: "true"}) if obj["kind"] == "Pod" and not belongs_to_node(obj) else obj
