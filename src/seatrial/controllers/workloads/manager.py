"""Tells each controller of the changes that concern it, and runs them in turn."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from seatrial.base.warnings import Warnings
from seatrial.controllers.workloads.controller import ControllerContext, WorkloadController
from seatrial.controllers.workloads.owned_pods import FailedCreate
from seatrial.controllers.workloads.saved import SavedControllers
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import Obj
from seatrial.kube.workloads import is_recorded
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.quotas.usage import QuotaUsage

# An owner comes after what it owns, so that it acts on statuses that are up to date.
_CONTROLLERS = {
    "Job": ("jobs", "JobController"),
    "ReplicaSet": ("replica_sets", "ReplicaSetController"),
    "ReplicationController": ("replica_sets", "ReplicaSetController"),
    "StatefulSet": ("stateful_sets", "StatefulSetController"),
    "DaemonSet": ("daemon_sets", "DaemonSetController"),
    "Deployment": ("deployments", "DeploymentController"),
    "CronJob": ("cron_jobs", "CronJobController"),
}


class ControllerManager:
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings, departed: list[str]) -> None:
        self._context = context = ControllerContext(cluster, clock, warnings)
        self.cut_short = context.cut_short
        self._controllers: dict[str, WorkloadController[Any]] = {}
        self._still_waiting = context.maker.still_waiting
        self._turns = [context.garbage_collector.settle]
        for uid in departed:
            context.garbage_collector.wake(uid)
        for kind in WORKLOADS:
            cluster.watch(kind, self._on_workload)
            for key, workload in cluster.all(kind).items():
                self._on_workload(key, None, workload)

    def settle(self) -> bool:
        for turn in self._turns:
            if turn():
                return True
        if self._still_waiting:
            self._still_waiting.clear()
        return False

    def saved(self, tallies: Iterable[QuotaUsage]) -> SavedControllers:
        now = self._context.clock.now
        owned_pods = {
            kind: {key: owned.saved(now) for key, owned in each.owned_pods.items()}
            for kind, each in self._controllers.items()
            if each.owned_pods
        }
        waiters = {
            tally.key: [
                (actor.kind, key, needs)
                for (actor, key), needs in tally.waiting
                if isinstance(actor, WorkloadController)
            ]
            for tally in tallies
        }
        return SavedControllers({key: each for key, each in waiters.items() if each}, owned_pods)

    def restore(self, saved: SavedControllers, tallies: Iterable[QuotaUsage]) -> None:
        """Once the export's objects are there, and before they are acted on."""
        for kind, controller in self._controllers.items():
            controller.restore(saved.owned_pods.get(kind, {}))
        for tally in tallies:
            for kind, key, needs in saved.quota_waiters.get(tally.key, ()):
                if kind in self._controllers and needs.keys() <= tally.hard.keys():
                    tally.waiting.add((self._controllers[kind], key), needs)
                    owned = self._controllers[kind].restored.get(key)
                    if owned and owned.refusal and any(size > tally.free(name) for name, size in needs.items()):
                        self._still_waiting[kind, key] = FailedCreate(*owned.refusal)

    def _on_workload(self, key: str, old: Obj | None, new: Obj | None) -> None:
        workload = new or old
        assert workload is not None
        kind = workload["kind"]
        if old is None or new is None or new["spec"] is not old["spec"] or new["metadata"] is not old["metadata"]:
            if kind not in self._controllers and not is_recorded(workload):
                self._start(kind)
            if kind in self._controllers:
                self._controllers[kind].note(key, old, new)
        if owner := self._context.owner_of(workload):
            owner.wake()

    def _start(self, kind: str) -> None:
        module, name = _CONTROLLERS[kind]
        self._controllers[kind] = getattr(import_module(f"{__package__}.{module}"), name)(kind, self._context)
        running = (self._controllers[kind] for kind in _CONTROLLERS if kind in self._controllers)
        self._turns = [self._context.garbage_collector.settle, *(controller.settle for controller in running)]
