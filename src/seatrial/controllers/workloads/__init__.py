"""The workload controllers and the garbage collector, as one actor that costs nothing until a workload is live."""

from typing import TYPE_CHECKING

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import Obj
from seatrial.kube.workloads import is_recorded
from seatrial.sim.ports import Clock, ClusterStore

if TYPE_CHECKING:
    from seatrial.controllers.workloads.manager import ControllerManager


class Workloads:
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        self._ports = cluster, clock, warnings
        self._wanted = any(not is_recorded(each) for kind in WORKLOADS for each in cluster.all(kind).values())
        self._manager: ControllerManager | None = None
        self._departed: list[str] = []
        """The uids of live workloads that went before there was a manager to see it."""
        for kind in WORKLOADS:
            cluster.watch(kind, self._on_workload)

    def settle(self) -> bool:
        return self._wanted and (self._manager or self._start()).settle()

    @property
    def manager(self) -> "ControllerManager | None":
        """None if no workload has been live."""
        return (self._manager or self._start()) if self._wanted else None

    @property
    def cut_short(self) -> dict[str, tuple[int, int, str]]:
        return self._manager.cut_short if self._manager else {}

    def _start(self) -> "ControllerManager":
        from seatrial.controllers.workloads.manager import ControllerManager

        self._manager = ControllerManager(*self._ports, self._departed)
        return self._manager

    def wake(self, key: str) -> None:
        """Each controller sets its own timers."""

    def _on_workload(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._wanted = self._wanted or (new is not None and not is_recorded(new))
        if self._manager is None and old is not None and new is None and not is_recorded(old):
            self._departed.append(old["metadata"]["uid"])
