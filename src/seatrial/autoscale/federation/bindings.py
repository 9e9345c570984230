"""ResourceBindings: where an object of the hub runs, and with how many replicas."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from seatrial.autoscale.federation.karmada import BINDING_VERSION, CLUSTER
from seatrial.cluster.ports import Cluster
from seatrial.kube.objects import EMPTY, Obj, key_of, labels_of


class Ref(NamedTuple):
    """An object, under the same key on the hub and in the members. As text, it is the key of an actor's work."""

    kind: str
    key: str

    @classmethod
    def parse(cls, text: str) -> "Ref":
        kind, _, key = text.partition(" ")
        return cls(kind, key)

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"

    @property
    def namespace(self) -> str:
        return self.key.partition("/")[0]

    @property
    def binding_key(self) -> str:
        return f"{self.key}-{self.kind.lower()}"


def bound_ref(binding: Obj) -> Ref:
    resource = binding.get("spec", EMPTY).get("resource", EMPTY)
    return Ref(resource.get("kind", ""), f"{binding['metadata'].get('namespace')}/{resource.get('name')}")


def new_binding(template: Obj) -> Obj:
    namespace, _, name = Ref(template["kind"], key_of(template)).binding_key.partition("/")
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": BINDING_VERSION, "kind": "ResourceBinding", "metadata": metadata, "spec": {}}


def clusters_of(binding: Obj) -> dict[str, int]:
    return {each["name"]: each.get("replicas", 0) for each in binding["spec"].get("clusters") or ()}


def as_clusters(counts: Mapping[str, int]) -> list[Obj]:
    return [{"name": name, "replicas": count} if count else {"name": name} for name, count in sorted(counts.items())]


def replicas_of(workload: Obj) -> int:
    count: int = workload["spec"].get("replicas", 1)
    return count


def member_labels(hub: Cluster, names: Mapping[str, object]) -> dict[str, dict[str, str]]:
    return {name: labels_of(cluster) if (cluster := hub.get(CLUSTER, name)) else {} for name in names}


def digest(*parts: Any) -> str:
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=8).hexdigest()
