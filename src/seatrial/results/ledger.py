"""The one record of what happened in a run. Every output is derived from it.

It is stored in compact columns that only grow. Times are nanoseconds from the start.
"""

import copy
from array import array
from typing import NamedTuple, TypeVar

from seatrial.kube.resources import Amounts

NEVER = -1
T = TypeVar("T")


class ScaledWorkload(NamedTuple):
    namespace: str
    name: str
    kind: str

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class ReplicaRecord(NamedTuple):
    """An autoscaled workload in one cluster, from `time` until its next entry."""

    time: int
    current: int
    """As its HPA last saw them. Without one, what was desired before this instant."""
    desired: int
    ready: int
    reason: str


class Preemption(NamedTuple):
    time: int
    """When the victim was marked. NEVER if that was before the run began."""
    victim: int
    node: str
    preemptor: int = NEVER
    """A row, as `victim` is. NEVER if the scheduler did not name it."""


class Nomination(NamedTuple):
    time: int
    row: int
    node: str


class PodColumns:
    """A row per pod, in order of arrival. A time is NEVER, and a text empty, where the thing did not happen."""

    def __init__(self) -> None:
        self.cluster: list[str] = []
        """Filled only where the ledgers of several clusters are merged."""
        self.namespace: list[str] = []
        self.name: list[str] = []
        self.node: list[str] = []
        self.recorded_node: list[str] = []
        self.created = array("q")
        self.waiting_since = array("q")
        """Creation or ungating. NEVER for a pod that came bound or finished, or is still gated: it has no wait."""
        self.scheduled = array("q")
        """The first binding made in this run."""
        self.recorded_scheduled = array("q")
        self.started = array("q")
        self.finished = array("q")
        """When it reached a final phase or was gone."""
        self.outcome: list[str] = []
        self.message: list[str] = []
        """Why it has no node, or why it was removed."""
        self.waited_for: list[str] = []
        """The scheduler's last failure message, kept after the pod found a node."""
        self.ever_placed = array("b")

    def key(self, row: int) -> str:
        return f"{self.namespace[row]}/{self.name[row]}"

    def label(self, row: int) -> str:
        """The key, after the name of the pod's cluster if it has one."""
        return f"{self.cluster[row]}: {self.key(row)}" if self.cluster else self.key(row)

    def append(self, namespace: str, name: str, created: int) -> int:
        self.namespace.append(namespace)
        self.name.append(name)
        self.created.append(created)
        self.outcome.append("Pending")
        self.ever_placed.append(False)
        self.node.append("")
        self.recorded_node.append("")
        self.message.append("")
        self.waited_for.append("")
        self.waiting_since.append(NEVER)
        self.scheduled.append(NEVER)
        self.recorded_scheduled.append(NEVER)
        self.started.append(NEVER)
        self.finished.append(NEVER)
        return len(self.name) - 1


class ResourceLog:
    """Amounts that are added to a node (`sign` 1) or taken from it (-1), in order of time."""

    def __init__(self) -> None:
        self.time = array("q")
        self.node = array("i")
        """An index into `Ledger.node_names`."""
        self.bundle = array("i")
        """An index into `bundles`."""
        self.sign = array("b")
        self.pod = array("i")
        """The row of the pod that asks for the amounts; NEVER for what a node offers."""
        self.bundles: list[Amounts] = []
        self._bundle_numbers: dict[tuple[tuple[str, int], ...], int] = {}
        self._latest: tuple[Amounts | None, int] = None, NEVER
        """Pods and nodes of one size share their amounts, and mostly come in a row."""

    def number(self, amounts: Amounts) -> int:
        if amounts is self._latest[0]:
            return self._latest[1]
        number = self._bundle_numbers.setdefault(tuple(amounts.items()), len(self.bundles))
        if number == len(self.bundles):
            self.bundles.append(amounts)
        self._latest = amounts, number
        return number

    def append(self, time: int, node: int, bundle: int, sign: int, pod: int = NEVER) -> None:
        self.time.append(time)
        self.node.append(node)
        self.bundle.append(bundle)
        self.sign.append(sign)
        self.pod.append(pod)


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
