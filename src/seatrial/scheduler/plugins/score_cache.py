"""Scores that depend only on a pod's requests and a node's room, kept while pods with those requests keep coming."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from seatrial.kube.resources import Amounts
from seatrial.scheduler.arrays import Ints, Rows, least
from seatrial.scheduler.cache.nodes import NodeArrays

_REQUESTS_KEPT = 16
_USES_TO_PAY_OFF = 6
_FEW_ROWS = 4
_AMOUNTS_KEPT = 1024
_STALE = -1


class _Kept(Struct, gc=False):
    requests: Amounts
    uses: int = 1
    scores: Ints | None = None
    version: int = -1
    marked: int = -1
    refreshed: int = -1
    """This and `marked` count entries of `NodeArrays.room_log`."""
    by_amounts: dict[tuple[int, ...], int] = {}


class ScoreCache:
    """In a large cluster each search begins where the last ended, so stale rows can be refreshed many at a time."""

    def __init__(self, nodes: NodeArrays, compute: Callable[[Amounts, Rows], Ints | int]) -> None:
        self._nodes = nodes
        self._compute = compute
        self._kept: dict[int, _Kept] = {}

    def of(self, requests: Amounts, rows: Rows) -> Ints | int:
        kept = self._kept.get(id(requests))  # Pods of one template share the dict.
        if kept is None or kept.requests is not requests:
            if len(self._kept) >= _REQUESTS_KEPT:
                self._kept.clear()
            self._kept[id(requests)] = _Kept(requests)
            return self._compute(requests, rows)
        nodes = self._nodes
        if kept.version != nodes.version or kept.refreshed < nodes.free_log_dropped:
            kept.scores = None
        if kept.scores is None:
            kept.uses += 1
            return self._compute(requests, rows) if kept.uses < _USES_TO_PAY_OFF else self._begin(kept).take(rows)
        scores, log, dropped = kept.scores, nodes.free_log, nodes.free_log_dropped
        for row in log[kept.marked - dropped :]:
            scores[row] = _STALE
        kept.marked = dropped + len(log)
        wanted = scores.take(rows)
        if least(wanted) != _STALE:
            return wanted
        changed = log[kept.refreshed - dropped :]
        if len(changed) > _FEW_ROWS:
            self._refresh(kept, scores, np.array(changed, np.intp))
        else:
            self._recall(kept, scores, changed)
        return scores.take(rows)

    def _recall(self, kept: _Kept, scores: Ints, rows: list[int]) -> None:
        """A few rows cost as much to compute as hundreds, but often another node has had just their room."""
        by_amounts, of_rows = kept.by_amounts, list(map(self._nodes.amounts, rows))
        if all(map(by_amounts.__contains__, of_rows)):
            for row, amounts in zip(rows, of_rows, strict=True):
                scores[row] = by_amounts[amounts]
            kept.refreshed = kept.marked
            return
        self._refresh(kept, scores, np.array(rows, np.intp))
        if len(by_amounts) > _AMOUNTS_KEPT:
            by_amounts.clear()
        by_amounts.update(
            (amounts, scores.item(row)) for row, amounts in zip(rows, of_rows, strict=True) if self._nodes.objects[row]
        )

    def _begin(self, kept: _Kept) -> Ints:
        scores = kept.scores = np.zeros(self._nodes.size, np.int64)
        kept.uses, kept.version = 0, self._nodes.version
        self._refresh(kept, scores, np.arange(self._nodes.size))
        return scores

    def _refresh(self, kept: _Kept, scores: Ints, rows: Rows) -> None:
        nodes = self._nodes
        rows = rows[nodes.present.take(rows)]
        scores[rows] = self._compute(kept.requests, rows)
        kept.marked = kept.refreshed = nodes.free_log_dropped + len(nodes.free_log)
