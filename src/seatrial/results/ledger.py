"""The one record of what happened in a run. Every output is derived from it."""

from seatrial.results.ledger_columns import PodColumns, ResourceLog


class Ledger:
    def __init__(self) -> None:
        self.pods = PodColumns()
        self.requested = ResourceLog()
        """Pods taking and releasing room. The node may be absent at that time."""
        self.allocatable = ResourceLog()
        """Nodes joining and leaving. A change of size is the old amounts taken and the new ones added."""
        self.node_names: list[str] = []
        """Every node that existed or was named by a pod."""
        self.bindings = 0
        self.preempted = 0
        self.displaced = 0
        self._node_numbers: dict[str, int] = {}

    def node_number(self, name: str) -> int:
        number = self._node_numbers.setdefault(name, len(self.node_names))
        if number == len(self.node_names):
            self.node_names.append(name)
        return number
