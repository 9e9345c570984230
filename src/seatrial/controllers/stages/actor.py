"""The actor for KWOK's Stages, which also checks the annotations that Stages may read."""

from functools import partial
from typing import TYPE_CHECKING

from seatrial.controllers.annotation_checks import RUN_AGAIN, Reporter, is_rerun, misplaced, of_node
from seatrial.controllers.stages import NOT_QUITE_STAGES, STAGE, WRONG_TYPE, drives
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import Obj
from seatrial.kube.workloads import is_recorded
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore

if TYPE_CHECKING:
    from seatrial.controllers.stages.manager import StageManager


class StagesActor:
    """Stands for the Stages' actor, whose modules are imported only when the first Stage comes."""

    def __init__(self, cluster: ClusterStore, clock: Clock, arrivals: Arrivals, reporter: Reporter, seed: int) -> None:
        self._cluster = cluster
        self._reporter = reporter
        self._ports = cluster, clock, arrivals, reporter, seed
        self._manager: StageManager | None = None
        self._workloads: list[tuple[str, Obj]] = []
        self._nodes: list[Obj] = []
        cluster.watch(STAGE, self._on_stage)
        cluster.watch("Node", self._on_node)
        for kind in NOT_QUITE_STAGES:
            cluster.watch(kind, self._on_mistyped_stage)
        for kind in WORKLOADS:
            cluster.watch(kind, partial(self._on_workload, kind))

    def settle(self) -> bool:
        worked = self._manager is not None and self._manager.settle()
        if self._workloads:
            self._check_workloads()
        if self._nodes:
            self._check_nodes()
        return worked

    def wake(self, key: str) -> None:
        """No timers are set."""

    def _check_workloads(self) -> None:
        for kind, workload in self._workloads:
            for mistake in misplaced(workload, self._manager.annotations_read(kind) if self._manager else ()):
                self._reporter.report(workload, *mistake)
        self._workloads.clear()

    def _check_nodes(self) -> None:
        for node in () if drives(self._cluster, "Node") else self._nodes:
            for mistake in of_node(node["metadata"]):
                self._reporter.report(node, *mistake)
        self._nodes.clear()

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and (old is None or old["metadata"] is not new["metadata"]) and not is_recorded(new):
            self._nodes.append(new)

    def _on_workload(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or (old and old["metadata"] is new["metadata"] and old["spec"] is new["spec"]):
            return
        if new["metadata"].get("ownerReferences") or is_recorded(old or new):
            return
        self._workloads.append((kind, new))
        if old and kind == "Job" and is_rerun(old, new):
            self._reporter.report(new, RUN_AGAIN)

    def _on_mistyped_stage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new:
            self._reporter.report(new, WRONG_TYPE)

    def _on_stage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if self._manager is None:
            from seatrial.controllers.stages.manager import StageManager

            self._manager = StageManager(*self._ports)
        self._manager.note_stage(key, old, new)
