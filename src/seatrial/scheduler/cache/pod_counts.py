"""Running counts of the pods that match a query, per node and per topology domain."""

from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np

from seatrial.kube.selectors import matches
from seatrial.scheduler.arrays import Ints, Rows, grown
from seatrial.scheduler.cache.anchor_index import AnchorIndex
from seatrial.scheduler.cache.columns import ABSENT
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.queries import Query, selector_anchors
from seatrial.scheduler.cache.signature import PodSignature, PodTerm

_TALLY_CELLS_KEPT = 50_000_000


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
    __slots__ = ("_by_domain", "_nodes", "_version", "counts", "query", "shape_numbers", "total")

    def __init__(self, query: Query, nodes: NodeArrays) -> None:
        self.query = query
        self.counts: Ints = np.zeros(nodes.size, np.int32)
        self.total = 0
        self.shape_numbers: set[int] = set()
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
    """The placed pods of one shape."""

    __slots__ = ("rows", "shape", "tallies")

    def __init__(self, shape: PodSignature) -> None:
        self.shape = shape
        self.tallies: list[MatchCounts] = []
        self.rows: dict[int, int] = {}

    def join(self, tally: MatchCounts) -> None:
        self.tallies.append(tally)
        tally.shape_numbers.add(self.shape.number)


class PodCountIndex:
    def __init__(self, nodes: NodeArrays) -> None:
        self._nodes = nodes
        self._size = nodes.size
        self._cohorts: dict[PodSignature, _PlacedPods] = {}
        self._cohort_index: AnchorIndex[_PlacedPods] | None = None
        """Made for the first query that has anchors. Until then no shape's features are needed."""
        self._tallies: dict[Query, MatchCounts] = {}
        self._tally_index: AnchorIndex[MatchCounts] = AnchorIndex()

    def add(self, shape: PodSignature, row: int, sign: int) -> None:
        cohort = self._cohorts.get(shape) or self._enrol(shape)
        count = cohort.rows[row] = cohort.rows.get(row, 0) + sign
        for tally in cohort.tallies:
            tally.add(row, sign)
        if not count:
            del cohort.rows[row]
            if not cohort.rows:
                self._disband(cohort)

    def tally(self, query: Query) -> MatchCounts:
        """Valid until the end of the scheduling cycle: keep the query, not the tally."""
        return self._tallies.get(query) or self._count(query)

    def follow_growth(self) -> None:
        if self._size != self._nodes.size:
            self._size = self._nodes.size
            for tally in self._tallies.values():
                tally.counts = grown(tally.counts, (self._size,))

    def _enrol(self, shape: PodSignature) -> _PlacedPods:
        cohort = self._cohorts[shape] = _PlacedPods(shape)
        if self._cohort_index:
            self._cohort_index.add(cohort, shape.features)
        for tally in self._tally_index.candidates(shape.features) if self._cohort_index else self._tallies.values():
            if tally.query.matches(shape):
                cohort.join(tally)
        return cohort

    def _disband(self, cohort: _PlacedPods) -> None:
        del self._cohorts[cohort.shape]
        for tally in cohort.tallies:
            tally.shape_numbers.remove(cohort.shape.number)
        if self._cohort_index:
            self._cohort_index.remove(cohort, cohort.shape.features)

    def _cohorts_with(self, anchors: Sequence[Collection[Hashable]]) -> Iterable[_PlacedPods]:
        if not anchors:
            return self._cohorts.values()
        if self._cohort_index is None:
            self._cohort_index = AnchorIndex()
            for shape, cohort in self._cohorts.items():
                self._cohort_index.add(cohort, shape.features)
        return self._cohort_index.candidates(self._cohort_index.rarest(anchors) or ())

    def _count(self, query: Query) -> MatchCounts:
        if len(self._tallies) * max(self._size, 1000) > _TALLY_CELLS_KEPT:
            self._forget_tallies()
        anchors = query.anchors()
        tally = self._tallies[query] = MatchCounts(query, self._nodes)
        self._tally_index.add(tally, self._tally_index.rarest(anchors))
        for cohort in self._cohorts_with(anchors):
            if query.matches(cohort.shape):
                cohort.join(tally)
                tally.counts[list(cohort.rows)] += list(cohort.rows.values())
                tally.total += sum(cohort.rows.values())
        return tally

    def _forget_tallies(self) -> None:
        self._tallies.clear()
        self._tally_index = AnchorIndex()
        for cohort in self._cohorts.values():
            cohort.tallies.clear()


class TermsInUse:
    """The pod affinity terms of placed and nominated pods, to be found by the labels of an incoming pod."""

    def __init__(self) -> None:
        self.holders: dict[PodTerm, int] = {}
        self.version = 0
        self._index: AnchorIndex[PodTerm] = AnchorIndex()
        self._anchors: dict[PodTerm, Collection[Hashable] | None] = {}

    def add(self, shape: PodSignature, sign: int) -> None:
        for term in shape.pod_terms:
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
