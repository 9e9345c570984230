"""The controller of ReplicaSets and ReplicationControllers."""

from seatrial.controllers.workloads.controller import WorkloadController, without_zeros
from seatrial.controllers.workloads.owned_pods import ServingPods
from seatrial.controllers.workloads.scale_down_order import ScaleDownOrder
from seatrial.kube.objects import Obj, condition_of, key_of
from seatrial.kube.times import format_time
from seatrial.kube.workloads import REPLICA_FAILURE


class ReplicaSetPods(ServingPods):
    lineup: ScaleDownOrder | None = None
    """Kept from the first time that some of its pods, or of a sibling's, had to be chosen."""

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super().note(key, old, new)
        if self.lineup:
            self.lineup.note(self, key)


class ReplicaSetController(WorkloadController[ReplicaSetPods]):
    def new_brood(self, key: str, workload: Obj) -> ReplicaSetPods:
        return ReplicaSetPods(self, key, workload)

    def sync(self, workload: Obj, brood: ReplicaSetPods) -> None:
        spec, maker = workload["spec"], self.tools.maker
        self.tools.adoption.claim_pods(workload, brood)
        missing = spec["replicas"] - len(brood.active)
        if missing < 0:
            for key in self._victims(workload, brood, -missing):
                self.dismiss(brood, key)
        elif missing and maker.may_replace(workload, brood, spec["replicas"]):
            draft = maker.draft(workload, spec["template"], recurring=brood.recurring)
            for _ in range(missing):
                if not maker.create(workload, brood, draft, maker.generated_name(brood)):
                    break
        brood.ripen(workload)
        counts = without_zeros(readyReplicas=len(brood.ready), availableReplicas=brood.available)
        if brood.refusal:
            counts["conditions"] = [condition_of(workload, REPLICA_FAILURE) or self._failure(brood.refusal.message)]
        self.report(workload, {"replicas": len(brood.active), **counts})
        if not brood.active and not brood.terminating and (owner := self.tools.owner_of(workload)):
            owner.wake()  # A Deployment that recreates its pods waits for this, which no status shows.

    def _failure(self, message: str) -> Obj:
        since = format_time(self.clock.now)
        words = {"reason": "FailedCreate", "message": message}
        return {"type": REPLICA_FAILURE, "status": "True", **words, "lastTransitionTime": since}

    def _victims(self, workload: Obj, brood: ReplicaSetPods, count: int) -> list[str]:
        if count == len(brood.active):
            return list(brood.active)
        owner = self.tools.owner_of(workload)
        parent = owner and self.cluster.get(owner.controller.kind, owner.key)
        keys = map(key_of, self.owned(parent, self.kind)) if parent else [brood.key]
        siblings = [self.broods[key] for key in keys if key in self.broods]
        lineup = brood.lineup
        if lineup is None or lineup.broods != siblings:
            lineup = ScaleDownOrder(siblings, spreads=bool(parent))
            for each in siblings:
                each.lineup = lineup
        return lineup.victims(brood, count, self.clock.now)
