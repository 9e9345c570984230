"""What a replay takes from the sources' HorizontalPodAutoscalers."""

from seatrial.kube.kinds import HPA
from seatrial.kube.objects import Obj
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.ports import ClusterStore


class SourceAutoscalers:
    """Once the simulated controller has written the status of one, production's status no longer holds."""

    def __init__(self, cluster: ClusterStore, workloads: SourceWorkloads) -> None:
        self._workloads = workloads
        self._recorded: set[str] = set()
        self._simulated: set[str] = set()
        """Those whose status is the simulation's."""
        self._being_applied: str | None = None
        cluster.watch(HPA, self._on_autoscaler)

    def is_recorded(self, key: str) -> bool:
        return key in self._recorded

    def is_production_scaling(self, key: str) -> bool:
        return key in self._recorded and not self._workloads.is_dump

    def adapt(self, key: str, autoscaler: Obj, current: Obj | None, *, is_recorded: bool) -> Obj:
        """What to write for the source's version."""
        (self._recorded.add if is_recorded else self._recorded.discard)(key)
        if current and "status" in current and key in self._simulated:
            return {**autoscaler, "status": current["status"]}
        self._being_applied = key
        return autoscaler

    def restore(self, key: str, *, is_recorded: bool, is_simulated: bool) -> None:
        (self._recorded.add if is_recorded else self._recorded.discard)(key)
        (self._simulated.add if is_simulated else self._simulated.discard)(key)

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or "status" not in new:
            self._simulated.discard(key)
        elif old and key != self._being_applied and new["status"] is not old.get("status"):
            self._simulated.add(key)
        self._being_applied = None
