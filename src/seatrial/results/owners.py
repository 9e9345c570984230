"""The workload by which a user knows a pod: a Deployment and not its ReplicaSet, a CronJob and not its Job."""

from typing import NamedTuple

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, controller_of, owner_key
from seatrial.replay.dependents import CHILDREN, deployment_key
from seatrial.sim.ports import ClusterStore

_PARENTS = {child: parent for parent, child in CHILDREN.items()}


class Owner(NamedTuple):
    kind: str
    """As `kind_of` gives it."""
    key: str

    def __str__(self) -> str:
        return f"{self.kind.partition('.')[0]} {self.key}"


def direct_owner(obj: Obj) -> Owner | None:
    reference = controller_of(obj)
    if reference is None:
        return None
    return Owner(kind_of({"apiVersion": "v1", **reference}), owner_key(obj, reference))


def parent_of(workload: Obj) -> Owner | None:
    owner = direct_owner(workload)
    return owner if owner and owner.kind == _PARENTS.get(workload["kind"]) else None


def top_owner(pod: Obj, cluster: ClusterStore) -> Owner | None:
    """It need not be in the cluster. None for a bare pod and for a static one."""
    owner = direct_owner(pod)
    if owner is None or owner.kind not in _PARENTS:
        return None if owner and owner.kind == "Node" else owner
    if workload := cluster.get(*owner):
        return parent_of(workload) or owner
    key = deployment_key(pod)
    return Owner("Deployment", key) if key else owner
