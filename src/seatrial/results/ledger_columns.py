"""The ledger's storage: compact columns that only grow. Times are nanoseconds from the start."""

from array import array
from typing import NamedTuple

from seatrial.kube.resources import Amounts

NEVER = -1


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
