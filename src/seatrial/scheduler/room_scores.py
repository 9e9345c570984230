"""Scores that depend only on a pod's requests and a node's room, kept while pods with those requests keep coming."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from seatrial.kube.resources import Amounts
from seatrial.scheduler.arrays import Ints, Rows, least
from seatrial.scheduler.nodes import Nodes

_REQUESTS_KEPT = 16
_USES_TO_PAY_OFF = 6
_STALE = -1


class _Kept(Struct, gc=False):
    requests: Amounts
    uses: int = 1
    scores: Ints | None = None
    version: int = -1
    marked: int = -1
    refreshed: int = -1
    """This and `marked` count entries of `Nodes.room_log`."""


class RoomScores:
    """In a large cluster each search begins where the last ended, so stale rows can be refreshed many at a time."""

    def __init__(self, nodes: Nodes, compute: Callable[[Amounts, Rows], Ints | int]) -> None:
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
        if kept.version != nodes.version or kept.refreshed < nodes.room_log_dropped:
            kept.scores = None
        if kept.scores is None:
            kept.uses += 1
            return self._compute(requests, rows) if kept.uses < _USES_TO_PAY_OFF else self._begin(kept).take(rows)
        scores, log, dropped = kept.scores, nodes.room_log, nodes.room_log_dropped
        for row in log[kept.marked - dropped :]:
            scores[row] = _STALE
        kept.marked = dropped + len(log)
        wanted = scores.take(rows)
        if least(wanted) != _STALE:
            return wanted
        self._refresh(kept, scores, np.array(log[kept.refreshed - dropped :], np.intp))
        return scores.take(rows)

    def _begin(self, kept: _Kept) -> Ints:
        scores = kept.scores = np.zeros(self._nodes.size, np.int64)
        kept.uses, kept.version = 0, self._nodes.version
        self._refresh(kept, scores, np.arange(self._nodes.size))
        return scores

    def _refresh(self, kept: _Kept, scores: Ints, rows: Rows) -> None:
        nodes = self._nodes
        rows = rows[nodes.present.take(rows)]
        scores[rows] = self._compute(kept.requests, rows)
        kept.marked = kept.refreshed = nodes.room_log_dropped + len(nodes.room_log)
