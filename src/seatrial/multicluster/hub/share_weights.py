"""What a binding says about sharing an HPA: among which members, and by which weights."""

from typing import NamedTuple

import msgspec

from seatrial.kube.objects import EMPTY, Obj
from seatrial.multicluster.hub.bindings import clusters_of
from seatrial.multicluster.hub.division import ties_descend
from seatrial.multicluster.hub.karmada import WEIGHTS
from seatrial.multicluster.hub.members import read_members
from seatrial.multicluster.hub.notes import read_note
from seatrial.multicluster.hub.placement_spec import Placement
from seatrial.multicluster.hub.specs import read_spec
from seatrial.sim.ports import ClusterStore


class ShareWeights(NamedTuple):
    weights: dict[str, int]
    duplicated: bool
    descending: bool
    by_replicas: bool
    """The weights are only the binding's replicas at some moment."""


def layout_of(binding: Obj, hub: ClusterStore, earlier: dict[str, int]) -> ShareWeights:
    """`earlier` are weights that were taken from the binding's replicas before. They last while its members do."""
    spec, clusters = binding["spec"], clusters_of(binding)
    try:
        placement = read_spec(spec.get("placement"), Placement)
    except msgspec.ValidationError:
        placement = Placement()
    duplicated = placement.strategy == "Duplicated"
    weights = read_note(binding, WEIGHTS, dict[str, int])
    if not weights and (duplicated or placement.strategy == "StaticWeight"):
        static = placement.static_weights(read_members(hub, clusters))
        weights = static if static.keys() == clusters.keys() and not duplicated else dict.fromkeys(clusters, 1)
    by_replicas = not weights
    if not weights:
        weights = earlier if earlier.keys() == clusters.keys() else {name: max(1, n) for name, n in clusters.items()}
    return ShareWeights(weights, duplicated, ties_descend(spec.get("resource", EMPTY).get("uid", "")), by_replicas)
