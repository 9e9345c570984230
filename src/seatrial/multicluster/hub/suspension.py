"""`suspension`, in a policy and in a binding: the members to which nothing is sent for now."""

from collections.abc import Iterable

import msgspec
from msgspec import field

from seatrial.kube.objects import Obj
from seatrial.multicluster.hub.specs import SpecStruct, read_spec

SUSPENDED = "its policy suspends dispatching there"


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
