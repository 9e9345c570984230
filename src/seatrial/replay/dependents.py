"""Finds what a workload owns by the names in owner references, which hold even where the owner is in no source."""

from functools import cached_property, partial

from seatrial.kube.kinds import REVISION, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, controller_of, key_of, labels_of, owner_key
from seatrial.kube.volumes import CLAIM
from seatrial.kube.workloads import TEMPLATE_HASH
from seatrial.sim.ports import ClusterStore

CHILDREN = {"Deployment": "ReplicaSet", "CronJob": "Job"}

_Place = tuple[str, str, str]
"""A dependent's kind, and its owner's kind and key."""
_Index = dict[_Place, dict[str, None]]


class Dependents:
    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster

    @cached_property
    def _keys(self) -> _Index:
        """Made at the first question, since from then on it costs every pod's change."""
        keys: _Index = {}
        for kind in ("Pod", REVISION, CLAIM, *CHILDREN.values()):
            for key, obj in self._cluster.all(kind).items():
                _note(keys, kind, key, None, obj)
            self._cluster.watch(kind, partial(_note, keys, kind))
        return keys

    def named(self, kind: str, owner_kind: str, key: str) -> list[Obj]:
        """Whatever UID they give their owner. A Deployment's pods are those whose ReplicaSet is named after it."""
        objects = self._cluster.all(kind)
        return [objects[each] for each in self._keys.get((kind, owner_kind, key), ())]

    def of(self, owner: Obj, kind: str) -> list[Obj]:
        uid = owner["metadata"]["uid"]
        return [each for each in self.named(kind, owner["kind"], key_of(owner)) if owner_uid(each) == uid]

    def pods_of(self, workload: Obj) -> list[Obj]:
        """With those of its ReplicaSets or Jobs."""
        if workload["kind"] not in CHILDREN:
            return self.of(workload, "Pod")
        pods = [pod for child in self.of(workload, CHILDREN[workload["kind"]]) for pod in self.of(child, "Pod")]
        return pods + self.without_replica_set(workload)

    def without_replica_set(self, deployment: Obj) -> list[Obj]:
        """The pods whose ReplicaSet is in no source."""
        pods = self.named("Pod", deployment["kind"], key_of(deployment))
        return [pod for pod in pods if controller_in(self._cluster, pod, any_uid=True) is None]

    def owners(self, kind: str) -> list[str]:
        """The keys of those that a pod names."""
        return [key for dependent, owner, key in self._keys if (dependent, owner) == ("Pod", kind)]

    def claims(self, stem: str) -> list[str]:
        """The keys that are this and an ordinal. A StatefulSet's claims name it in no other way."""
        return list(self._keys.get((CLAIM, "StatefulSet", stem), ()))

    def orphans(self, namespace: str) -> list[Obj]:
        return self.named("Pod", "", namespace)


def controller_in(cluster: ClusterStore, obj: Obj, *, any_uid: bool = False) -> Obj | None:
    """The workload that controls the object, if the cluster has it."""
    reference = controller_of(obj)
    if reference is None or reference["kind"] not in WORKLOADS:
        return None
    owner = cluster.get(reference["kind"], owner_key(obj, reference))
    return owner if owner and (any_uid or owner["metadata"]["uid"] == reference.get("uid")) else None


def workload_of(cluster: ClusterStore, pod: Obj) -> Obj | None:
    """The pod's controller or, if its ReplicaSet is in no source, its Deployment."""
    return controller_in(cluster, pod) or cluster.get("Deployment", deployment_key(pod) or "")


def deployment_key(pod: Obj) -> str | None:
    """That of the Deployment after which the pod's ReplicaSet is named."""
    owner, code = controller_of(pod) or EMPTY, labels_of(pod).get(TEMPLATE_HASH)
    if code and owner.get("kind") == "ReplicaSet" and owner["name"].endswith(f"-{code}"):
        return owner_key(pod, owner).removesuffix(f"-{code}")
    return None


def owner_uid(obj: Obj) -> str:
    return str((controller_of(obj) or EMPTY).get("uid", ""))


def without_ordinal(key: str) -> str:
    stem, _, ordinal = key.rpartition("-")
    return stem if ordinal.isdecimal() else ""


def _note(keys: _Index, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
    if old and new and old["metadata"] is new["metadata"]:
        return
    before, after = _places(kind, old), _places(kind, new)
    if before != after:
        for place in before:
            del keys[place][key]
            if not keys[place]:
                del keys[place]
        for place in after:
            keys.setdefault(place, {})[key] = None


def _places(kind: str, obj: Obj | None) -> list[_Place]:
    if obj is None:
        return []
    if kind == CLAIM:
        return [(kind, "StatefulSet", without_ordinal(key_of(obj)))]
    owner = controller_of(obj)
    if owner is None:
        return [(kind, "", obj["metadata"].get("namespace", ""))]
    places = [(kind, owner["kind"], owner_key(obj, owner))]
    if kind == "Pod" and (key := deployment_key(obj)):
        places.append((kind, "Deployment", key))
    return places
