"""Above 100 nodes a scheduler scores only some: the first so many that fit, from wherever its last search ended."""

import math

import numpy as np

from seatrial.analysis.verify.answers import Answer
from seatrial.analysis.verify.probe_cluster import ProbeCluster
from seatrial.analysis.verify.steps import Binding
from seatrial.kube.objects import labels_of
from seatrial.kube.pods import scheduler_of
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.node_tree import NodeTree
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.framework.runtime import sample_size

_WHOLE_RUN = 0.9
"""Nodes are filtered in parallel, so a sample's far end is ragged; this share of it is an unbroken run."""
_LEAST_CHANCE = 0.001


class Sampling:
    def __init__(self, probe: ProbeCluster, config: SchedulerConfig) -> None:
        self._probe = probe
        self._percentages = {profile.name: profile.percentage_of_nodes_to_score for profile in config.profiles}
        self._by_age: tuple[int, Rows] | None = None

    def explains(self, binding: Binding, row: int, answer: Answer, *, may_ask: bool) -> bool:
        """Whether the node, which fits, can have been the best of a sample."""
        nodes = self._probe.nodes
        size = sample_size(len(nodes.order), self._percentages[scheduler_of(binding.pod)])
        candidates = answer.candidates
        fitting = len(candidates)
        if fitting <= size:
            return False
        fits, better = np.zeros(nodes.size, np.bool_), np.zeros(nodes.size, np.bool_)
        fits[candidates] = True
        better[answer.feasible] = answer.totals > answer.totals[(answer.feasible == row).argmax()]
        # Production's order of the nodes is not recorded. It may be the listed one, that of their age, or neither.
        if _chance_of_missing(int(np.count_nonzero(better)), fitting, size) >= _LEAST_CHANCE:
            return True
        listed = nodes.order.starting_at(0)
        return (
            _run_around(row, listed, fits, better) >= size * _WHOLE_RUN
            or _run_around(row, self._rows_by_age(), fits, better) >= size * _WHOLE_RUN
            or (
                may_ask and answer.may_differ_in_a_sample and self._wins_when_rescored(binding, row, listed, fits, size)
            )
        )

    def _wins_when_rescored(self, binding: Binding, row: int, order: Rows, fits: Mask, size: int) -> bool:
        places = fits.take(order).nonzero()[0]
        own = int((order.take(places) == row).argmax())
        starts = (places.item(own - before) for before in (0, size // 2, size - 1))
        return any(row in self._probe.ask_from(binding.number, binding.pod, start).best for start in starts)

    def _rows_by_age(self) -> Rows:
        nodes = self._probe.nodes
        if self._by_age is None or self._by_age[0] != nodes.version:
            order = NodeTree()
            present = (
                (node["metadata"]["creationTimestamp"], row, node) for row, node in enumerate(nodes.objects) if node
            )
            for _, row, node in sorted(present):
                order.set(row, labels_of(node))
            self._by_age = nodes.version, order.starting_at(0)
        return self._by_age[1]


def _run_around(row: int, order: Rows, fits: Mask, better: Mask) -> int:
    """How many fitting nodes in a row, with this one among them, have none that is better."""
    fitting = order[fits.take(order)]
    distances = (better.take(fitting).nonzero()[0] - (fitting == row).argmax()) % len(fitting)
    return int(distances.min() + len(fitting) - distances.max() - 1)


def _chance_of_missing(better: int, fitting: int, size: int) -> float:
    """That a random sample, which holds the node, holds none of the better ones."""
    if fitting - better < size:
        return 0
    log = math.lgamma
    return math.exp(log(fitting - better) - log(fitting - better - size + 1) + log(fitting - size + 1) - log(fitting))
