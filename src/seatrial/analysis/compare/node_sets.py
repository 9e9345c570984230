"""Runs the sources on other nodes than their own, or with all their pods placed afresh."""

from dataclasses import dataclass, field, replace

from seatrial.analysis.figures import belongs_to_node
from seatrial.errors import InputError
from seatrial.kube.objects import Obj, annotated
from seatrial.kube.pods import node_of
from seatrial.lifecycle.workloads.daemon_pods import target_of
from seatrial.notices import Notices
from seatrial.plan import Plan
from seatrial.trace.timeline import Source, Timeline
from seatrial.transfer.hooks import Hook
from seatrial.transfer.pod_edits import Unbinder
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
    _unbinder: Unbinder = field(default_factory=Unbinder, compare=False)

    def __call__(self, obj: Obj) -> Obj | None:
        if obj["kind"] == "Node":
            return obj if obj["metadata"]["name"] in self.names else None
        if obj["kind"] != "Pod":
            return obj
        if belongs_to_node(obj):
            return obj if target_of(obj) in self.names else None
        return self._unbinder.version(obj, node_stays=node_of(obj) in self.names)


def _unless_of_node(obj: Obj) -> Obj:
    return annotated(obj, {REPACK: "true"}) if obj["kind"] == "Pod" and not belongs_to_node(obj) else obj
