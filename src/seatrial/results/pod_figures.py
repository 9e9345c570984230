"""Who waited, who never got a node and who moved, from the ledger's pod columns."""

from typing import Any

import numpy as np

from seatrial.kube.pods import FINAL_PHASES
from seatrial.kube.times import SECOND
from seatrial.results.ledger import NEVER, PodColumns
from seatrial.results.reasons import gist, reasons
from seatrial.results.units import seconds

NO_ATTEMPT = "no scheduling attempt was made"


class PodFigures:
    def __init__(self, pods: PodColumns, end: int) -> None:
        self._pods = pods
        since, scheduled, finished = (
            np.array(times, np.int64) for times in (pods.waiting_since, pods.scheduled, pods.finished)
        )
        until = np.where(scheduled != NEVER, scheduled, np.where(finished != NEVER, finished, end))
        fleeting = (scheduled == NEVER) & (finished == np.array(pods.created, np.int64))
        self._waiters = np.flatnonzero((since != NEVER) & ~fleeting)
        self.waits = np.maximum(until - since, 0)[self._waiters]
        """In nanoseconds, for each pod that had to be placed."""
        self.pending = pending_rows(pods)
        self.stranded = [row for row in self.pending if pods.ever_placed[row]]
        """Displaced, and never placed again."""
        self.moved = [
            row
            for row, (node, recorded) in enumerate(zip(pods.node, pods.recorded_node, strict=True))
            if node != recorded and node and recorded
        ]

    def wait_seconds(self) -> dict[str, float]:
        waits = sorted(self.waits.tolist()) or [0]
        mean = sum(waits) / (len(waits) * SECOND)
        return {
            "mean": int(mean) if mean.is_integer() else mean,
            "p50": seconds(_percentile(waits, 50)),
            "p95": seconds(_percentile(waits, 95)),
            "max": seconds(waits[-1]),
        }

    def longest_waits(self, count: int) -> list[dict[str, Any]]:
        """Among the pods that did get a node; the others are in `pending_reasons`."""
        placed = np.array(self._pods.ever_placed, bool)[self._waiters]
        late = np.flatnonzero(placed & (self.waits > 0))
        longest = late[np.argsort(-self.waits[late], kind="stable")[:count]]
        return [
            {"pod": self._pods.key(row), "seconds": seconds(wait), "reason": gist(self._pods.waited_for[row]) or None}
            | self._cluster_entry(row)
            for row, wait in zip(self._waiters[longest].tolist(), self.waits[longest].tolist(), strict=True)
        ]

    def by_reason(self, unplaced: list[int], count: int, names: int) -> list[dict[str, Any]]:
        """The largest groups of these pods that failed for the same reasons in one cluster, on however many nodes."""
        clusters = self._pods.cluster
        by_message: dict[tuple[str, str], list[int]] = {}
        for row in unplaced:
            by_message.setdefault((clusters[row] if clusters else "", last_message(self._pods, row)), []).append(row)
        groups: dict[tuple[str, frozenset[str]], list[int]] = {}
        for (cluster, message), rows in by_message.items():
            groups.setdefault((cluster, frozenset(reasons(message))), []).extend(rows)
        return [
            {
                "reason": gist(last_message(self._pods, rows[0])),
                "count": len(rows),
                "examples": [self._pods.key(row) for row in rows[:names]],
                "message": last_message(self._pods, rows[0]),
            }
            | self._cluster_entry(rows[0])
            for rows in sorted(groups.values(), key=len, reverse=True)[:count]
        ]

    def _cluster_entry(self, row: int) -> dict[str, str]:
        return {"cluster": self._pods.cluster[row]} if self._pods.cluster else {}


def pending_rows(pods: PodColumns) -> list[int]:
    """The pods that are without a node at their end or the run's. One that came and went in one instant is not."""
    return [row for row, node in enumerate(pods.node) if not node and (pods.ever_placed[row] or _needed_one(pods, row))]


def _needed_one(pods: PodColumns, row: int) -> bool:
    came_finished = pods.outcome[row] in FINAL_PHASES and pods.waiting_since[row] == NEVER
    return not came_finished and pods.finished[row] != pods.created[row]


def last_message(pods: PodColumns, row: int) -> str:
    return pods.message[row] or pods.waited_for[row] or NO_ATTEMPT


def _percentile(ordered: list[int], rank: int) -> int:
    """Interpolated between neighbours, as NumPy and pandas do by default."""
    low, part = divmod((len(ordered) - 1) * rank, 100)
    return ordered[low] + ((ordered[low + 1] - ordered[low]) * part // 100 if part else 0)
