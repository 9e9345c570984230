"""Where storage can be reached from. A site is a node affinity, shared by all the storage that has it."""

import numpy as np

from seatrial.kube.objects import labels_of
from seatrial.kube.selectors import NodeTerm
from seatrial.scheduler.arrays import Mask, Rows, grown
from seatrial.scheduler.cache.anchor_index import AnchorIndex
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.queries import selector_anchors
from seatrial.scheduler.plugins.volumes.node_facts import StaleNodes

Terms = tuple[NodeTerm, ...]
NO_TOPOLOGY = 0
_EVERYWHERE: Terms = (NodeTerm(()),)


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
        """A column per node with the sites that it reaches, padded with NO_SITE."""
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
