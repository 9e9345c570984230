"""Keeps one controller for each kind that Stages name, as Stages come and go.

Mirrors KWOK's pkg/kwok/controllers/stages_manager.go.
"""

from collections.abc import Collection

from seatrial.base.errors import LimitError
from seatrial.controllers.annotation_checks import Reporter
from seatrial.controllers.stages import checks
from seatrial.controllers.stages.bounds import Runaway
from seatrial.controllers.stages.controller import StageController
from seatrial.controllers.stages.eval_context import Addresses
from seatrial.controllers.stages.stage import Stage
from seatrial.controllers.stages.state import StageContext
from seatrial.kube.objects import Obj
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore


class StageManager:
    def __init__(self, cluster: ClusterStore, clock: Clock, arrivals: Arrivals, reporter: Reporter, seed: int) -> None:
        self._shared = StageContext(cluster, clock, arrivals, reporter, seed, clock.now, Addresses(cluster))
        self._stages: dict[str, Stage] = {}
        self._controllers: dict[str, StageController] = {}
        self._changed: set[str] = set()

    def note_stage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        """A bad Stage is refused here, while the applier still knows its file and line."""
        if new is None:
            self._stages.pop(key, None)
        elif old is None or old.get("spec") != new.get("spec"):
            stage = self._stages[key] = Stage(new)
            if old is not None and key in self._changed:
                self._shared.reporter.report(new, checks.SAME_NAME)
            for text in checks.of_stage(stage):
                self._shared.reporter.report(new, text)
        self._changed.add(key)

    def annotations_read(self, kind: str) -> Collection[str]:
        return {key for stage in self._stages.values() if stage.kind == kind for key in stage.annotations}

    def settle(self) -> bool:
        worked = False
        try:
            if self._changed:
                self._changed.clear()
                self._assign_stages()
            for controller in self._controllers.values():
                worked |= controller.settle()
        except Runaway as error:
            raise LimitError(f"in a Stage, {error}") from None
        return worked

    def _assign_stages(self) -> None:
        # By name, so that the draws do not depend on the order of the files.
        stages = [self._stages[key] for key in sorted(self._stages)]
        for stage in stages:
            if stage.kind not in self._controllers:
                self._controllers[stage.kind] = StageController(self._shared, stage.kind)
        for kind, controller in self._controllers.items():
            controller.set_stages([stage for stage in stages if stage.kind == kind])
