"""What the hub's actors see of the hub and of each member, simulated or real, and of others who write there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from seatrial.kube.objects import EMPTY, Obj
from seatrial.sim.ports import ClusterStore

FIELD_MANAGER = "seatrial-federation"


class Link(ClusterStore, Protocol):
    """A cluster that may be out of reach. Reads then give what was last seen, and writes raise UnavailableError.

    `update` writes only what differs between `old` and `new`, and raises ConflictError if the object has changed since
    `old` was read. A change of `spec.replicas` alone goes through `/scale`, and one of `status` through `/status`.
    """

    @property
    def reachable(self) -> bool:
        """False too until the cluster has been read whole, so an empty cache never passes for an empty cluster."""

    def watch_reachability(self, watcher: Callable[[], None]) -> None:
        """Told whenever `reachable` changes. When it comes back, watchers have been told what changed meanwhile."""


@dataclass(frozen=True, kw_only=True)
class FederationOptions:
    failover_after: int | None = None
    """Nanoseconds after which an unreachable member's share goes to the others. None keeps it there."""
    places_workloads: bool = True
    """False on a hub that Karmada runs, whose ResourceBindings are followed."""


def managers_of(obj: Obj, *fields: str, applying: bool = False) -> list[str]:
    """Those that own any of these fields of the spec. With `applying`, only tools that will apply them again."""
    names = set()
    for entry in obj["metadata"].get("managedFields") or ():
        name = entry.get("manager", "")
        if name == FIELD_MANAGER or (applying and (entry.get("operation") != "Apply" or name.startswith("kubectl"))):
            continue
        owned = (entry.get("fieldsV1") or EMPTY).get("f:spec", EMPTY)
        if any(f"f:{field}" in owned for field in fields):
            names.add(name)
    return sorted(names)


def managers_of_label(obj: Obj, label: str) -> set[str]:
    return {
        entry.get("manager", "")
        for entry in obj["metadata"].get("managedFields") or ()
        if f"f:{label}" in (entry.get("fieldsV1") or EMPTY).get("f:metadata", EMPTY).get("f:labels", EMPTY)
    }
