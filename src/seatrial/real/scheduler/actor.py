"""What every external scheduler is to the simulation: an actor that settles, and a source of changes."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from seatrial.kube.objects import Obj
from seatrial.kube.pods import is_waiting, scheduler_of
from seatrial.real.store.api_server import ApiServerStore


class ExternalScheduler(ABC):
    def __init__(self, cluster: ApiServerStore, profiles: Collection[str]) -> None:
        self._in_step = True
        self._cluster = cluster
        self._profiles = profiles
        self._waiting: dict[str, None] = {}
        cluster.hold_new_pods()
        cluster.watch("Pod", self._on_pod)

    @abstractmethod
    def settle(self) -> bool:
        """Returns True at each change, so that the other actors answer it, and False once the scheduler is at rest."""

    @abstractmethod
    def check(self) -> None:
        """Raise if the scheduler has failed."""

    def note_clock(self, *, running: bool) -> None:
        """A clock that runs in scaled time does not wait for the scheduler."""
        self._in_step = not running

    def wake(self, key: str) -> None:  # noqa: B027
        """Its timers run in real time."""

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and is_waiting(new) and scheduler_of(new) in self._profiles:
            self._waiting[key] = None
        else:
            self._waiting.pop(key, None)
