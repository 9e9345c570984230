"""The kinds that a cluster can be asked for: those that seatrial knows, and any other that it has held."""

from seatrial.base.errors import nearest
from seatrial.kube.kinds import ADDED_KINDS, KINDS
from seatrial.kube.kinds.common import Kind
from seatrial.server.http_error import HttpError
from seatrial.sim.memory_store import MemoryStore


def kinds_in(cluster: MemoryStore) -> dict[str, Kind]:
    """By the name that `kind_of` gives."""
    known = KINDS | ADDED_KINDS
    for name in sorted(set(cluster.kinds()) - known.keys()):
        short, namespaced = name.partition(".")[0], "/" in next(iter(cluster.all(name)), "/")
        known[name] = Kind(short, "", namespaced=namespaced)
    return known


def kind_named(cluster: MemoryStore, resource: str) -> tuple[str, Kind]:
    """From a plural, or where two groups have the same, from the plural with its group: `pods.metrics.k8s.io`."""
    by_resource = {}
    for name, kind in reversed(kinds_in(cluster).items()):
        by_resource[kind.plural] = by_resource[resource_of(name, kind)] = name, kind
    if resource.lower() not in by_resource:
        meant = nearest(resource, by_resource, cutoff=0.6)
        hint = f"did you mean {meant}?" if meant else "give a plural, such as pods"
        raise HttpError(404, f"there is no resource {resource[:80]}; {hint}")
    return by_resource[resource.lower()]


def resource_of(name: str, kind: Kind) -> str:
    return kind.plural + name.removeprefix(kind.name).lower()
