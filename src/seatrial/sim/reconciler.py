"""The usual shape of an actor: watchers and timers mark keys, and each key is then brought up to date."""

from abc import ABC, abstractmethod

from seatrial.sim.ports import Clock, ClusterStore, ConflictError


class Reconciler(ABC):
    def __init__(self, cluster: ClusterStore, clock: Clock) -> None:
        self.cluster = cluster
        self.clock = clock
        self._due: dict[str, None] = {}

    @abstractmethod
    def reconcile(self, key: str) -> None:
        """Work from the present state, so that a repeated or merged call does no harm."""

    def wake(self, key: str) -> None:
        self._due[key] = None

    def settle(self) -> bool:
        if not self._due:
            return False
        due, self._due = self._due, {}
        for key in due:
            try:
                self.reconcile(key)
            except ConflictError:
                self.wake(key)
        return True
