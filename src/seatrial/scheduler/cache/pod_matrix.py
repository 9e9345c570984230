"""The pods of each node as matrices, a row per node, from the most important pod to the least."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from seatrial.kube.objects import EMPTY
from seatrial.kube.times import parse_time
from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector, grown
from seatrial.scheduler.cache.pod_info import PodInfo

NOT_STARTED = 2**63 - 1
"""Upstream takes the present for a pod with no start time, which is later than any other."""


class PodMatrix:
    """Only dry runs read the matrices, so a row is brought up to date when one is asked about it."""

    def __init__(self) -> None:
        self.on_row: dict[int, dict[str, PodInfo]] = {}
        self.count = 0
        self.pods: Vector = np.empty((0, 0), object)
        self.signature: Ints = np.zeros((0, 0), np.int64)
        """Signature numbers; 0 in an empty cell."""
        self.priority: Ints = np.zeros((0, 0), np.int64)
        self.start: Ints = np.zeros((0, 0), np.int64)
        self.requests: dict[str, Ints] = {}
        self._stale: set[int] = set()

    def add(self, row: int, pod: PodInfo) -> None:
        self.on_row.setdefault(row, {})[pod.key] = pod
        self.count += 1
        self._stale.add(row)

    def remove(self, row: int, pod: PodInfo) -> None:
        del self.on_row[row][pod.key]
        if not self.on_row[row]:
            del self.on_row[row]
        self.count -= 1
        self._stale.add(row)

    def touch(self, row: int) -> None:
        self._stale.add(row)

    def refresh(self, rows: Rows, size: int) -> None:
        """Make these rows true. `size` is the length of the node arrays."""
        stale = self._stale.intersection(rows.tolist()) if self._stale else ()
        width = max((len(self.on_row.get(row, ())) for row in stale), default=0)
        if size > self.signature.shape[0] or width > self.signature.shape[1]:
            self._grow((size, max(width, self.signature.shape[1])))
        for row in stale:
            self._fill(row)
            self._stale.remove(row)

    def amounts(self, resource: str, rows: Rows) -> Ints:
        if resource not in self.requests:
            self.requests[resource] = np.zeros(self.signature.shape, np.int64)
        return self.requests[resource].take(rows, axis=0)

    def representatives(self, rows: Rows) -> tuple[list[PodInfo | None], Rows]:
        """One pod of each signature in these rows (None for empty cells), and each cell's index into that list."""
        signatures = self.signature.take(rows, axis=0)
        _, first, index = np.unique(signatures, return_index=True, return_inverse=True)
        return self.pods.take(rows, axis=0).take(first).tolist(), index.reshape(signatures.shape)

    def of_signatures(self, numbers: Collection[int], rows: Rows) -> Mask:
        return np.isin(self.signature.take(rows, axis=0), np.fromiter(numbers, np.int64, len(numbers)))

    def _fill(self, row: int) -> None:
        ranked = sorted(
            (-pod.signature.priority, start_of(pod), pod.arrival, pod) for pod in self.on_row.get(row, EMPTY).values()
        )
        pods = [entry[-1] for entry in ranked]
        blanks = [0] * (self.signature.shape[1] - len(pods))
        self.pods[row] = pods + [None] * len(blanks)
        self.signature[row] = [pod.signature.number for pod in pods] + blanks
        self.priority[row] = [pod.signature.priority for pod in pods] + blanks
        self.start[row] = [entry[1] for entry in ranked] + blanks
        for resource in {resource for pod in pods for resource in pod.requests}.difference(self.requests):
            self.requests[resource] = np.zeros(self.signature.shape, np.int64)
        for resource, matrix in self.requests.items():
            matrix[row] = [pod.requests.get(resource, 0) for pod in pods] + blanks

    def _grow(self, size: tuple[int, int]) -> None:
        self.pods = grown(self.pods, size, None)
        self.signature = grown(self.signature, size)
        self.priority = grown(self.priority, size)
        self.start = grown(self.start, size)
        self.requests = {resource: grown(matrix, size) for resource, matrix in self.requests.items()}


def start_of(pod: PodInfo) -> int:
    start = pod.obj.get("status", EMPTY).get("startTime")
    return _parsed(start) if start else NOT_STARTED


@lru_cache(maxsize=1 << 14)
def _parsed(start: str) -> int:
    """Cached since a row is filled again whenever one of its pods changes."""
    return max(0, min(parse_time(start), NOT_STARTED))
