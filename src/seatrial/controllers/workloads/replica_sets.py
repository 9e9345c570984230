"""The controller of ReplicaSets and ReplicationControllers. Mirrors pkg/controller/replicaset/replica_set.go."""

from seatrial.controllers.workloads.controller import WorkloadController, without_zeros
from seatrial.controllers.workloads.owned_pods import ServingPods
from seatrial.controllers.workloads.scale_down_order import ScaleDownOrder
from seatrial.kube.objects import Obj, condition_of, key_of
from seatrial.kube.times import format_time
from seatrial.kube.workloads import REPLICA_FAILURE


class ReplicaSetPods(ServingPods):
    order: ScaleDownOrder | None = None
    """Kept from the first time that some of its pods, or of a sibling's, had to be chosen."""

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super().note(key, old, new)
        if self.order:
            self.order.note(self, key)


class ReplicaSetController(WorkloadController[ReplicaSetPods]):
    def new_owned_pods(self, key: str, workload: Obj) -> ReplicaSetPods:
        return ReplicaSetPods(self, key, workload)

    def sync(self, workload: Obj, owned: ReplicaSetPods) -> None:
        spec, maker = workload["spec"], self.context.maker
        self.context.adoption.claim_pods(workload, owned)
        missing = spec["replicas"] - len(owned.active)
        if missing < 0:
            for key in self._victims(workload, owned, -missing):
                self.delete_pod(owned, key)
        elif missing and self.replacements.may_replace(workload, owned, spec["replicas"]):
            draft = maker.draft(workload, spec["template"], recurring=owned.recurring)
            for _ in range(missing):
                if not maker.create(workload, owned, draft, maker.generated_name(owned)):
                    break
        owned.update_availability(workload)
        counts = without_zeros(readyReplicas=len(owned.ready), availableReplicas=owned.available)
        if owned.refusal:
            counts["conditions"] = [condition_of(workload, REPLICA_FAILURE) or self._failure(owned.refusal.message)]
        self.report(workload, {"replicas": len(owned.active), **counts})
        if not owned.active and not owned.terminating and (owner := self.context.owner_of(workload)):
            owner.wake()  # A Deployment that recreates its pods waits for this, which no status shows.

    def _failure(self, message: str) -> Obj:
        since = format_time(self.clock.now)
        words = {"reason": "FailedCreate", "message": message}
        return {"type": REPLICA_FAILURE, "status": "True", **words, "lastTransitionTime": since}

    def _victims(self, workload: Obj, owned: ReplicaSetPods, count: int) -> list[str]:
        if count == len(owned.active):
            return list(owned.active)
        owner = self.context.owner_of(workload)
        parent = owner and self.cluster.get(owner.controller.kind, owner.key)
        keys = map(key_of, self.dependents(parent, self.kind)) if parent else [owned.key]
        siblings = [self.owned_pods[key] for key in keys if key in self.owned_pods]
        order = owned.order
        if order is None or order.owned_pods != siblings:
            order = ScaleDownOrder(siblings, spreads=bool(parent))
            for each in siblings:
                each.order = order
        return order.victims(owned, count, self.clock.now)
