"""What every external scheduler is to the simulation: an actor that settles, and a source of changes."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection

from seatrial.kube.objects import Obj, condition_of
from seatrial.kube.pods import is_waiting, scheduler_of
from seatrial.real.scheduler.process import SchedulerError
from seatrial.real.store.api_server import ApiServerStore

QUIET_SECONDS = 0.25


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


class ResidentScheduler(ExternalScheduler):
    """A target's own, whose log we cannot read. It is at rest once it has answered every pod and then been quiet."""

    def __init__(self, cluster: ApiServerStore, profiles: Collection[str], patience_seconds: float) -> None:
        super().__init__(cluster, profiles)
        self._patience = patience_seconds
        self._last_change = 0.0
        cluster.watch("Node", self._on_change)
        cluster.watch("Pod", self._on_change)

    def settle(self) -> bool:
        cluster = self._cluster
        if self._in_step and cluster.new_pods:
            time.sleep(max(0, cluster.mirror.last_other_write + QUIET_SECONDS - time.monotonic()))
        cluster.send_new_pods()
        began = time.monotonic()
        while not cluster.absorb():
            if not (self._in_step and self._waiting):
                return False
            unanswered = next(filter(self._is_unanswered, self._waiting), None)
            quiet = time.monotonic() - max(self._last_change, cluster.mirror.last_other_write)
            if unanswered is None and quiet > QUIET_SECONDS:
                return False
            if time.monotonic() - began > self._patience:
                raise SchedulerError(
                    f"the target's scheduler has not answered pod {unanswered} in {self._patience:g} s"
                )
            cluster.listen(0.05)
        return True

    def check(self) -> None:
        """Only its silence can tell."""

    def _is_unanswered(self, key: str) -> bool:
        pod = self._cluster.mirror.writer.known("Pod", key)
        return pod is not None and condition_of(pod, "PodScheduled") is None

    def _on_change(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._last_change = time.monotonic()
