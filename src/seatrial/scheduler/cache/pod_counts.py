"""Running counts of the pods that match a query, per node and per topology domain."""

from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np

from seatrial.kube.selectors import matches
from seatrial.scheduler.arrays import Ints, Rows, grown
from seatrial.scheduler.cache.nodes import ABSENT, NodeArrays
from seatrial.scheduler.cache.queries import AnchorIndex, Query, selector_anchors
from seatrial.scheduler.cache.signature import PodSignature, PodTerm

_COUNT_CELLS_KEPT = 50_000_000


class DomainCounts:
    """Matching pods per domain code. Pods on nodes whose code is ABSENT are not counted."""

    __slots__ = ("_in_use", "codes", "counts", "total")

    def __init__(self, codes: Rows, domains: int, per_node: Ints) -> None:
        self.codes = codes
        self.counts: Ints = np.bincount(codes, per_node, domains).astype(np.int32)
        self.counts[ABSENT] = 0
        self.total = int(self.counts.sum())
        self._in_use: Rows | None = None

    def in_use(self) -> Rows:
        """The codes that some node has."""
        if self._in_use is None:
            self._in_use = np.bincount(self.codes)[ABSENT + 1 :].nonzero()[0] + ABSENT + 1
        return self._in_use


class MatchCounts:
    __slots__ = ("_by_domain", "_nodes", "_version", "counts", "query", "signature_numbers", "total")

    def __init__(self, query: Query, nodes: NodeArrays) -> None:
        self.query = query
        self.counts: Ints = np.zeros(nodes.size, np.int32)
        self.total = 0
        self.signature_numbers: set[int] = set()
        """Of the placed pods that match."""
        self._nodes = nodes
        self._version = nodes.version
        self._by_domain: dict[Hashable, DomainCounts] = {}

    def add(self, row: int, count: int) -> None:
        self.counts[row] += count
        self.total += count
        if self._version == self._nodes.version:
            for sums in self._by_domain.values():
                code = sums.codes.item(row)
                if code != ABSENT:
                    sums.counts[code] += count
                    sums.total += count

    def by_domain(self, name: Hashable, codes: Rows, domains: int) -> DomainCounts:
        """The counts summed over the nodes of each code. `name` identifies the coding while no node changes."""
        if self._version != self._nodes.version:
            self._version = self._nodes.version
            self._by_domain.clear()
        sums = self._by_domain.get(name)
        if sums is None:
            sums = self._by_domain[name] = DomainCounts(codes, domains, self.counts)
        return sums

    def by_label(self, key: str) -> DomainCounts:
        column = self._nodes.label(key)
        return self.by_domain(key, column.codes, len(column.values))


class _PlacedPods:
    """The placed pods of one signature."""

    __slots__ = ("match_counts", "rows", "signature")

    def __init__(self, signature: PodSignature) -> None:
        self.signature = signature
        self.match_counts: list[MatchCounts] = []
        self.rows: dict[int, int] = {}

    def join(self, counts: MatchCounts) -> None:
        self.match_counts.append(counts)
        counts.signature_numbers.add(self.signature.number)


class PodCountIndex:
    def __init__(self, nodes: NodeArrays) -> None:
        self._nodes = nodes
        self._size = nodes.size
        self._placed: dict[PodSignature, _PlacedPods] = {}
        self._placed_index: AnchorIndex[_PlacedPods] | None = None
        """Made for the first query that has anchors. Until then no signature's features are needed."""
        self._match_counts: dict[Query, MatchCounts] = {}
        self._counts_index: AnchorIndex[MatchCounts] = AnchorIndex()

    def add(self, signature: PodSignature, row: int, sign: int) -> None:
        placed = self._placed.get(signature) or self._track(signature)
        count = placed.rows[row] = placed.rows.get(row, 0) + sign
        for counts in placed.match_counts:
            counts.add(row, sign)
        if not count:
            del placed.rows[row]
            if not placed.rows:
                self._untrack(placed)

    def matching(self, query: Query) -> MatchCounts:
        """Valid until the end of the scheduling cycle: keep the query, not the counts."""
        return self._match_counts.get(query) or self._count(query)

    def follow_growth(self) -> None:
        if self._size != self._nodes.size:
            self._size = self._nodes.size
            for counts in self._match_counts.values():
                counts.counts = grown(counts.counts, (self._size,))

    def _track(self, signature: PodSignature) -> _PlacedPods:
        placed = self._placed[signature] = _PlacedPods(signature)
        if self._placed_index:
            self._placed_index.add(placed, signature.features)
        for counts in (
            self._counts_index.candidates(signature.features) if self._placed_index else self._match_counts.values()
        ):
            if counts.query.matches(signature):
                placed.join(counts)
        return placed

    def _untrack(self, placed: _PlacedPods) -> None:
        del self._placed[placed.signature]
        for counts in placed.match_counts:
            counts.signature_numbers.remove(placed.signature.number)
        if self._placed_index:
            self._placed_index.remove(placed, placed.signature.features)

    def _placed_with(self, anchors: Sequence[Collection[Hashable]]) -> Iterable[_PlacedPods]:
        if not anchors:
            return self._placed.values()
        if self._placed_index is None:
            self._placed_index = AnchorIndex()
            for signature, placed in self._placed.items():
                self._placed_index.add(placed, signature.features)
        return self._placed_index.candidates(self._placed_index.rarest(anchors) or ())

    def _count(self, query: Query) -> MatchCounts:
        if len(self._match_counts) * max(self._size, 1000) > _COUNT_CELLS_KEPT:
            self._forget_counts()
        anchors = query.anchors()
        counts = self._match_counts[query] = MatchCounts(query, self._nodes)
        self._counts_index.add(counts, self._counts_index.rarest(anchors))
        for placed in self._placed_with(anchors):
            if query.matches(placed.signature):
                placed.join(counts)
                counts.counts[list(placed.rows)] += list(placed.rows.values())
                counts.total += sum(placed.rows.values())
        return counts

    def _forget_counts(self) -> None:
        self._match_counts.clear()
        self._counts_index = AnchorIndex()
        for placed in self._placed.values():
            placed.match_counts.clear()


class TermsInUse:
    """The pod affinity terms of placed and nominated pods, to be found by the labels of an incoming pod."""

    def __init__(self) -> None:
        self.holders: dict[PodTerm, int] = {}
        self.version = 0
        self._index: AnchorIndex[PodTerm] = AnchorIndex()
        self._anchors: dict[PodTerm, Collection[Hashable] | None] = {}

    def add(self, signature: PodSignature, sign: int) -> None:
        for term in signature.pod_terms:
            before = self.holders.get(term, 0)
            self.holders[term] = before + sign
            if not before:
                self.version += 1
                anchors = self._anchors[term] = self._index.rarest(selector_anchors(term.selector))
                self._index.add(term, anchors)
            elif not before + sign:
                self.version += 1
                self._index.remove(term, self._anchors.pop(term))
                del self.holders[term]

    def selecting(self, labels: dict[str, str]) -> list[PodTerm]:
        return [term for term in self._index.candidates(labels.items()) if matches(term.selector, labels)]
