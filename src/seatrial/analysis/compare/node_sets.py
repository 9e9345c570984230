"""Runs the sources on other nodes than their own."""

from dataclasses import dataclass, replace

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.pods import belongs_to_node, node_of, target_of
from seatrial.replay.repacking import without_its_node
from seatrial.run.plan import Plan
from seatrial.sources.hooks import Hook
from seatrial.sources.timeline import Source, Timeline


def on_nodes(plan: Plan, nodes: Source) -> tuple[Plan, bool]:
    """The plan with these nodes, and whether they take the place of the sources' own."""
    timeline = Timeline([nodes], Warnings())
    names = _node_names(timeline)
    if not names:
        raise InputError(f"--nodes {timeline.names[0]} holds no node; give Node objects, or a table of nodes")
    own = _node_names(plan.timeline(Warnings()))
    only: tuple[Hook, ...] = (_OnlyNodes(frozenset(names)),) if own else ()
    return replace(plan, sources=(*plan.sources, nodes), hooks=plan.hooks + only), bool(own - names)


def _node_names(timeline: Timeline) -> set[str]:
    events = (each for instant in iter(timeline.take, []) for each in instant)
    return {each.obj["metadata"]["name"] for each in events if each.obj.get("kind") == "Node"}


@dataclass(frozen=True)
class _OnlyNodes:
    names: frozenset[str]

    def __call__(self, obj: Obj) -> Obj | None:
        if obj["kind"] == "Node":
            return obj if obj["metadata"]["name"] in self.names else None
        if obj["kind"] != "Pod":
            return obj
        node = target_of(obj) if belongs_to_node(obj) else node_of(obj)
        return without_its_node(obj) if node and node not in self.names else obj
