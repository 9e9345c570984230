"""What the hub's Cluster objects say of the members."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.taints import Taint
from seatrial.multicluster.hub.karmada import CLUSTER
from seatrial.multicluster.hub.specs import problem_in, read_spec
from seatrial.sim.ports import ClusterStore


class _ClusterTaint(Struct):
    key: str
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    value: str = ""


class _ClusterSpec(Struct):
    provider: str = ""
    region: str = ""
    zone: str = ""
    zones: list[str] = []
    taints: list[_ClusterTaint] = []


class Member(NamedTuple):
    name: str
    labels: dict[str, str] = EMPTY
    topology: dict[str, list[str]] = EMPTY
    """Its values for `provider`, `region` and `zone`, where it has any."""
    taints: tuple[Taint, ...] = ()
    problem: str = ""
    """Why its spec cannot be read. A hub may have no schema to keep such out."""


def read_members(hub: ClusterStore, names: Iterable[str]) -> list[Member]:
    return [_member(name, obj) if (obj := hub.get(CLUSTER, name)) else Member(name) for name in sorted(names)]


def _member(name: str, obj: Obj) -> Member:
    try:
        spec = read_spec(obj.get("spec"), _ClusterSpec)
    except msgspec.ValidationError as error:
        return Member(name, labels_of(obj), problem=problem_in(error))
    found = {"provider": [spec.provider], "region": [spec.region], "zone": spec.zones or [spec.zone]}
    taints = tuple(Taint(each.key, each.value, each.effect) for each in spec.taints)
    return Member(name, labels_of(obj), {field: values for field, values in found.items() if any(values)}, taints)
