"""ResourceBindings: where an object of the hub runs, and with how many replicas.

Mirrors Karmada's pkg/apis/work/v1alpha2/binding_types.go.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct, field

from seatrial.kube.objects import Obj, key_of
from seatrial.multicluster.hub.karmada import BINDING, BINDING_VERSION
from seatrial.multicluster.hub.specs import SpecStruct, read_spec
from seatrial.sim.ports import ClusterStore

SUSPENDED = "its policy suspends dispatching there"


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
    def binding_key(self) -> str:
        return f"{self.key}-{self.kind.lower()}"


class _ObjectReference(Struct):
    kind: str
    name: str
    uid: str = ""


class _TargetClusterSpec(Struct):
    name: str
    replicas: Annotated[int, Meta(ge=0)] = 0


class _BindingSpec(Struct):
    resource: _ObjectReference
    clusters: list[_TargetClusterSpec] | None = None


def bound_ref(binding: Obj) -> Ref | None:
    """None for a binding that is not well formed. A hub may have no schema to keep such out."""
    try:
        resource = msgspec.convert(binding.get("spec"), _BindingSpec).resource
    except msgspec.ValidationError:
        return None
    return Ref(resource.kind, f"{binding['metadata'].get('namespace')}/{resource.name}")


def binding_of(hub: ClusterStore, ref: Ref) -> Obj | None:
    binding = hub.get(BINDING, ref.binding_key)
    return binding if binding and bound_ref(binding) == ref else None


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


def digest(*parts: Any) -> str:
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=8).hexdigest()


class _Clusters(SpecStruct):
    cluster_names: list[str] = field(default_factory=list)


class Suspension(SpecStruct):
    dispatching: bool = False
    dispatching_on_clusters: _Clusters = field(default_factory=_Clusters)


def suspended(binding: Obj, names: Iterable[str]) -> list[str]:
    if not (written := binding["spec"].get("suspension")):
        return []
    try:
        suspension = read_spec(written, Suspension)
    except msgspec.ValidationError:
        return list(names)
    listed = suspension.dispatching_on_clusters.cluster_names
    return [name for name in names if suspension.dispatching or name in listed]
