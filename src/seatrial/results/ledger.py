"""The one record of what happened in a run. Every output is derived from it."""

import copy
from array import array
from typing import TypeVar

from seatrial.results.ledger_columns import (
    Nomination,
    PodColumns,
    Preemption,
    ReplicaRecord,
    ResourceLog,
    ScaledWorkload,
)

T = TypeVar("T")


class Ledger:
    def __init__(self) -> None:
        self.pods = PodColumns()
        self.requested = ResourceLog()
        """Pods taking and releasing room. The node may be absent at that time."""
        self.allocatable = ResourceLog()
        """Nodes joining and leaving. A change of size is the old amounts taken and the new ones added."""
        self.node_names: list[str] = []
        """Every node that existed or was named by a pod."""
        self.node_labels: list[tuple[int, int, dict[str, str]]] = []
        """The time, the node's number and its labels, whenever a node joins or those change."""
        self.replicas: dict[ScaledWorkload, list[ReplicaRecord]] = {}
        self.unscaled: dict[ScaledWorkload, array[int]] = {}
        """Only in a server: the time, desired and ready replicas at each change of a workload with no track yet."""
        self.outside_metrics: dict[ScaledWorkload, frozenset[str]] = {}
        """The External and Object metrics that a workload has been scaled by."""
        self.owners: dict[int, str] = {}
        """By row, the top-level workload of each pod that ended without a node, if it had one."""
        self.lost: list[int] = []
        """The rows of the bare pods that went with a node that was down or deleted. Nothing replaces those."""
        self.clusters: list[str] = []
        """The members' names, where their ledgers are merged."""
        self.node_clusters: list[int] = []
        """There, for each node, an index into `clusters`."""
        self.bindings = 0
        self.preemptions: list[Preemption] = []
        """Those made in this run."""
        self.recorded_preemptions: list[Preemption] = []
        self.nominations: list[Nomination] = []
        self.displaced: set[int] = set()
        """The rows of the pods that were queued again."""
        self._node_numbers: dict[str, int] = {}

    def copy(self) -> "Ledger":
        """One that later events leave as it is."""
        ledger = _with_copied_fields(self)
        ledger.pods = _with_copied_fields(self.pods)
        ledger.requested = _with_copied_fields(self.requested)
        ledger.allocatable = _with_copied_fields(self.allocatable)
        ledger.replicas = {workload: track.copy() for workload, track in self.replicas.items()}
        ledger.unscaled = {workload: sizes[:] for workload, sizes in self.unscaled.items()}
        return ledger

    def node_number(self, name: str) -> int:
        if (number := self._node_numbers.get(name)) is None:
            number = self._node_numbers[name] = len(self.node_names)
            self.node_names.append(name)
        return number


def _with_copied_fields(original: T) -> T:
    twin = copy.copy(original)
    vars(twin).update({name: copy.copy(value) for name, value in vars(original).items()})
    return twin
