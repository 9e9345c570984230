"""Which nodes can reach which storage. A topology is a node affinity, shared by all the storage that has it."""

import numpy as np

from seatrial.kube.in_tree import migrated_plugins
from seatrial.kube.objects import Obj, labels_of
from seatrial.kube.selectors import NodeTerm
from seatrial.scheduler.arrays import Mask, Rows, grown
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import CodedColumn, NodeArrays
from seatrial.scheduler.cache.queries import AnchorIndex, selector_anchors

Terms = tuple[NodeTerm, ...]
NO_TOPOLOGY = 0
_EVERYWHERE: Terms = (NodeTerm(()),)


class StaleNodes:
    """The nodes that have come, been relabelled or been marked since the last look. At first that is all of them."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._names: dict[str, None] | None = None

    def mark(self, name: str, *_: Obj | None) -> None:
        """Also serves as a watcher of objects that are named after their node."""
        if self._names is not None:
            self._names[name] = None

    def take(self) -> list[int]:
        rows = self._cache.nodes.rows
        if self._names is None:
            self._cache.watches.add("Node", self._note_node)
        names, self._names = rows if self._names is None else self._names, {}
        return [rows[name] for name in names if name in rows]

    def _note_node(self, name: str, old: Obj | None, new: Obj | None) -> None:
        if new and (old is None or labels_of(old) != labels_of(new)):
            self.mark(name)


class Migrations:
    """Which nodes have handed which in-tree plugins over to CSI drivers."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._plugins = CodedColumn(0)
        self._stale = StaleNodes(cache)
        cache.watches.add("CSINode", self._stale.mark)

    def of(self, plugin: str) -> Mask:
        nodes, column = self._cache.nodes, self._plugins
        if len(column.codes) < nodes.size:
            column.grow(nodes.size)
        for row in self._stale.take():
            column.set(row, migrated_plugins(self._cache.cluster.get("CSINode", nodes.names[row])))
        return column.mapped(lambda plugins: plugin in (plugins or "").split(","), np.arange(nodes.size))


def beyond_reach(nodes: NodeArrays, terms: Terms | None) -> Mask | None:
    """The nodes that match none of the terms; None if all match."""
    return None if terms is None else nodes.vector(_unmatched, terms)


def _unmatched(nodes: NodeArrays, terms: Terms, rows: Rows) -> Mask:
    return ~nodes.matching_any(terms, rows)


class VolumeTopology:
    def __init__(self, cache: Cache) -> None:
        self._nodes = cache.nodes
        self._stale = StaleNodes(cache)
        self._numbers: dict[Terms, int] = {}
        self._terms: list[Terms] = [()]
        self._mapped = 1
        self._by_label: AnchorIndex[int] = AnchorIndex()
        self._of_nodes: Rows = np.zeros((1, 0), np.intp)
        self._depth: Rows = np.zeros(0, np.intp)

    def __len__(self) -> int:
        return len(self._terms)

    def number(self, terms: Terms | None) -> int:
        terms = _EVERYWHERE if terms is None else terms
        number = self._numbers.setdefault(terms, len(self._terms))
        if number == len(self._terms):
            self._terms.append(terms)
        return number

    def of_nodes(self) -> Rows:
        """A column per node with the topologies that it reaches, padded with NO_TOPOLOGY."""
        size = self._nodes.size
        if len(self._depth) < size:
            self._depth = grown(self._depth, (size,))
            self._of_nodes = grown(self._of_nodes, (len(self._of_nodes), size))
        for row in self._stale.take():
            self._map_node(row)
        for topology in range(self._mapped, len(self._terms)):
            self._map_topology(topology)
        self._mapped = len(self._terms)
        return self._of_nodes

    def _map_node(self, row: int) -> None:
        self._of_nodes[:, row] = NO_TOPOLOGY
        self._depth[row] = 0
        if node := self._nodes.objects[row]:
            for topology in self._by_label.candidates(labels_of(node).items()):
                if any(term.accepts(node) for term in self._terms[topology]):
                    self._add(topology, np.array([row]))

    def _map_topology(self, topology: int) -> None:
        terms = self._terms[topology]
        for term in terms:
            self._by_label.add(topology, self._by_label.rarest(selector_anchors(term.labels)))
        matched = self._nodes.matching_any(terms, np.arange(self._nodes.size))
        self._add(topology, (matched & self._nodes.present).nonzero()[0])

    def _add(self, topology: int, rows: Rows) -> None:
        depths = self._depth.take(rows)
        height, size = self._of_nodes.shape
        if height in depths:
            self._of_nodes = grown(self._of_nodes, (height + 1 + height // 4, size))
        self._of_nodes[depths, rows] = topology
        self._depth[rows] += 1
