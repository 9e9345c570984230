"""The controller of ReplicaSets and ReplicationControllers."""

from collections import Counter

from seatrial.kube.objects import Obj
from seatrial.kube.pods import node_of
from seatrial.lifecycle.workloads.brood import ServingBrood
from seatrial.lifecycle.workloads.controller import Controller, without_zeros
from seatrial.lifecycle.workloads.victims import replica_victims


class ReplicaSets(Controller[ServingBrood]):
    def new_brood(self, key: str, workload: Obj) -> ServingBrood:
        return ServingBrood(self, key, workload)

    def sync(self, workload: Obj, brood: ServingBrood) -> None:
        spec, maker = workload["spec"], self.tools.maker
        self.tools.adoption.claim_pods(workload, brood)
        missing = spec["replicas"] - len(brood.active)
        if missing < 0:
            for key in replica_victims(brood, -missing, self._crowds(workload), self.clock.now):
                self.dismiss(brood, key)
        elif missing and maker.may_replace(workload, brood, spec["replicas"]):
            draft = maker.draft(workload, spec["template"], recurring=brood.recurring)
            for _ in range(missing):
                if not maker.create(workload, brood, draft, maker.generated_name(brood)):
                    break
        brood.ripen(workload)
        counts = without_zeros(readyReplicas=len(brood.ready), availableReplicas=brood.available)
        self.report(workload, {"replicas": len(brood.active), **counts})
        if not brood.active and not brood.terminating and (owner := self.tools.owner_of(workload)):
            owner.wake()  # A Deployment that recreates its pods waits for this, which no status shows.

    def _crowds(self, workload: Obj) -> Counter[str]:
        """The pods on each node of all the sets that have this one's owner. A set with no owner counts none."""
        owner = self.tools.owner_of(workload)
        parent = owner and self.cluster.get(owner.controller.kind, owner.key)
        siblings = (
            (self.tools.broods.get(each["metadata"]["uid"]) for each in self.owned(parent, self.kind)) if parent else ()
        )
        return Counter(node_of(pod) for brood in siblings if brood for pod in brood.active.values())
