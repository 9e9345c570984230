"""What a replay takes from the sources' nodes, and when it leaves one to the simulation."""

from msgspec import Struct

from seatrial.kube.admission import admit
from seatrial.kube.node_health import without_stale_taints
from seatrial.kube.objects import (
    EMPTY,
    RECORDED,
    Obj,
    annotated,
    annotations_of,
    edited,
    labels_of,
    without_annotations,
)
from seatrial.kube.workloads import REPLACES, is_recorded
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.ports import ClusterStore


class SavedNodes(Struct, rename="camel"):
    recorded_specs: dict[str, Obj]
    with_own_conditions: list[str]


class SourceNodes:
    def __init__(self, cluster: ClusterStore, workloads: SourceWorkloads) -> None:
        self._cluster = cluster
        self._workloads = workloads
        self._recorded_specs: dict[str, Obj] = {}
        """Of the nodes that were taken over. A manifest leaves alone what it does not mention of these."""
        self._with_own_conditions: set[str] = set()

    def adapt(self, key: str, node: Obj) -> Obj:
        """A later hand-written version keeps the status that it does not mention, unless its author set that."""
        if "uid" in node["metadata"]:
            return annotated(node, {RECORDED: "true"})
        is_whole = REPLACES in annotations_of(node)
        current, node = self._cluster.get("Node", key), admit(without_annotations(node, REPLACES), self._cluster)
        written = node.get("status", EMPTY)
        if current is None:
            self._recorded_specs.pop(key, None)
        else:
            if is_recorded(current):
                self._note_takeover(key, current)
            if key in self._recorded_specs and not is_whole:
                node = edited(node, "metadata", labels={**labels_of(current), **labels_of(node)})
                node = {**node, "spec": {**self._recorded_specs[key], **node.get("spec", EMPTY)}}
                is_whole = is_recorded(current)
            if key in self._with_own_conditions:
                current = edited(current, "status", conditions=None)
            node = {**node, "status": {**current.get("status", EMPTY), **written}}
        if "conditions" in written:
            self._with_own_conditions.add(key)
        else:
            self._with_own_conditions.discard(key)
        return without_stale_taints(node) if is_whole or key in self._recorded_specs else node

    def saved(self) -> SavedNodes:
        return SavedNodes(self._recorded_specs, sorted(self._with_own_conditions))

    def restore(self, saved: SavedNodes) -> None:
        self._recorded_specs |= saved.recorded_specs
        self._with_own_conditions.update(saved.with_own_conditions)

    def take_over(self, key: str) -> None:
        """From now on its taints follow its conditions, and evict."""
        node = self._cluster.get("Node", key)
        if node and is_recorded(node):
            self._note_takeover(key, node)
            self._cluster.update(node, without_stale_taints(without_annotations(node, RECORDED)))

    def _note_takeover(self, key: str, node: Obj) -> None:
        self._recorded_specs[key] = node.get("spec", EMPTY)
        text = f"Node {key} was edited, so the source's later updates of it were dropped"
        self._workloads.drop_from_now("Node", key, node, text)
