"""What the pods of each node hold by a plugin's own measure. Being a sum, it can be had for a what-if too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from seatrial.scheduler.arrays import Ints, Rows, grown
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.python.guard import AnswerError, CallGuard, described
from seatrial.scheduler.python.views import Node, Pod, one_node


class PluginUsage:
    def __init__(self, cache: Cache, guard: CallGuard, function: Callable[..., Any]) -> None:
        self._cache = cache
        self._guard = guard
        self._function = function
        self.set_shape(())
        self._of_pod: dict[str, Ints] = {}
        self._lifted: tuple[PodInfo, int, Ints] | None = None
        """The last bound pod to leave. If it is put straight back, it was only replaced by its next version."""

    def set_shape(self, shape: tuple[int, ...]) -> None:
        """Before any pod is added."""
        self._shape = shape
        self._nothing: Ints = np.zeros(shape, np.int64)
        self._totals: Ints = np.zeros((0, *shape), np.int64)

    def of_rows(self, rows: Rows) -> Ints:
        return self._sized().take(rows, axis=0)

    def of_pod(self, pod: PodInfo) -> Ints:
        return self._of_pod.get(pod.key, self._nothing)

    def measure(self, pod: PodInfo, node: Node) -> Ints:
        return self._guard.call("usage", self._function, self._checked, Pod(pod), node)

    def add(self, pod: PodInfo) -> None:
        lifted = None
        if self._cache.undo is None:
            lifted, self._lifted = self._lifted, None
        if lifted and lifted[1] == pod.row and _is_same(lifted[0], pod):
            usage = lifted[2]
        else:
            usage = self.measure(pod, one_node(self._cache, pod.row, self))
        self._of_pod[pod.key] = usage
        self._sized()[pod.row] += usage

    def remove(self, pod: PodInfo) -> None:
        usage = self._of_pod.pop(pod.key)
        self._totals[pod.row] -= usage
        if self._cache.undo is None:
            self._lifted = (pod, pod.row, usage) if "nodeName" in pod.obj["spec"] else None
        else:
            self._cache.undo.append(partial(self._restore, pod, usage))

    def _restore(self, pod: PodInfo, usage: Ints) -> None:
        """A pod that a snapshot has put back holds what it held, whatever it would be given now."""
        if pod.key in self._of_pod:
            self._totals[pod.row] += usage - self._of_pod[pod.key]
            self._of_pod[pod.key] = usage

    def _sized(self) -> Ints:
        if len(self._totals) < self._cache.nodes.size:
            self._totals = grown(self._totals, (self._cache.nodes.size, *self._shape))
        return self._totals

    def _checked(self, answer: Any) -> Ints:
        if answer is None:
            return self._nothing
        usage = np.asarray(answer)
        whole = usage.dtype.kind in "biu" or (usage.dtype.kind == "f" and (usage % 1 == 0).all())
        if usage.shape != self._shape or not whole:
            raise AnswerError(f"{described(answer)}; return None, or whole numbers in its usage_shape, {self._shape}")
        return usage.astype(np.int64)


def _is_same(old: PodInfo, new: PodInfo) -> bool:
    return old.arrival == new.arrival and old.requests == new.requests and old.notes is new.notes
