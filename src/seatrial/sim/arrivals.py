"""Numbers pods in the order in which they arrive. The number is a pod's row in the results and seeds its draws."""

from seatrial.kube.objects import Obj
from seatrial.sim.ports import ClusterStore


class Arrivals:
    """Must be the first to watch the cluster's pods."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._numbers = {key: number for number, key in enumerate(cluster.all("Pod"))}
        self.count = len(self._numbers)
        self._returning: dict[str, int] = {}
        cluster.watch("Pod", self._on_pod)

    def number(self, key: str) -> int:
        """The number of a pod that exists."""
        return self._numbers[key]

    def expect_back(self, key: str, number: int) -> None:
        """The next pod to be created with this key is an earlier one, queued again."""
        self._returning[key] = number

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            del self._numbers[key]
        elif old is None:
            self._numbers[key] = self._returning.pop(key, self.count)
            self.count += self._numbers[key] == self.count
