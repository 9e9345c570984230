"""Taints simulated nodes by their conditions, at the pace of the node lifecycle controller with its default flags.

Mirrors pkg/controller/nodelifecycle/node_lifecycle_controller.go.
"""

from dataclasses import dataclass, field

from msgspec import Struct

from seatrial.base.warnings import Warnings
from seatrial.kube.node_health import NOT_READY, UNREACHABLE, condition_taints, is_down
from seatrial.kube.objects import EMPTY, Obj, edited, labels_of
from seatrial.kube.times import SECOND, format_time
from seatrial.kube.workloads import is_recorded
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler

_PACE, _SLOW_PACE = 10 * SECOND, 100 * SECOND
_UNHEALTHY_SHARE = 0.55
_LARGE_ZONE = 50
_ZONES = ""
"""The key under which the zones are reconciled. No node has it."""


@dataclass(slots=True)
class _Zone:
    size: int = 0
    down: int = 0
    waiting: dict[str, None] = field(default_factory=dict)
    """Nodes that are down and have yet to get their NoExecute taint."""
    last_tainting: int = -_SLOW_PACE

    def pace(self) -> int | None:
        """The time from one node's tainting to the next's. None while it has stopped."""
        if self.down == self.size or self.down <= 2 or self.down < _UNHEALTHY_SHARE * self.size:
            return _PACE
        return _SLOW_PACE if self.size > _LARGE_ZONE else None


class SavedTaints(Struct, rename="camel"):
    given: dict[str, list[tuple[str, str]]]
    evicting: list[str]
    zones: dict[str, tuple[int, list[str]]]
    """The time of each zone's last tainting, counted from now, and the nodes that wait for theirs."""


class NodeTaints(Reconciler):
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        super().__init__(cluster, clock)
        self._warnings = warnings
        self._zones: dict[str, _Zone] = {}
        self._evicting: dict[str, None] = {}
        self._given: dict[str, set[tuple[str, str]]] = {}
        """The keys and effects that each node's conditions last called for. Other taints are their author's."""
        cluster.watch("Node", self._on_node)
        for key, node in cluster.all("Node").items():
            self._on_node(key, None, node)

    def saved(self) -> SavedTaints:
        now = self.clock.now
        zones = {
            name: (max(zone.last_tainting - now, -_SLOW_PACE), list(zone.waiting))
            for name, zone in self._zones.items()
            if zone.size or zone.waiting
        }
        return SavedTaints(
            {key: sorted(each) for key, each in self._given.items() if each}, list(self._evicting), zones
        )

    def restore(self, saved: SavedTaints) -> None:
        for key, given in saved.given.items():
            self._given[key] = set(given)
            self.wake(key)
        evicting = dict.fromkeys(saved.evicting)
        for name, (last_tainting, waiting) in saved.zones.items():
            if zone := self._zones.get(name):
                zone.last_tainting = max(zone.last_tainting, self.clock.now + last_tainting)
                self._evicting |= {key: None for key in zone.waiting if key in evicting}
                zone.waiting = {
                    key: None for key in (*waiting, *zone.waiting) if key in zone.waiting and key not in evicting
                }

    def settle(self) -> bool:
        if _ZONES in self._due:
            del self._due[_ZONES]
            self._pace_zones()
        return super().settle()

    def reconcile(self, key: str) -> None:
        node = self.cluster.get("Node", key)
        if node is None or is_recorded(node):
            self._given.pop(key, None)
            return
        due = [(each, "NoSchedule") for each in condition_taints(node)]
        if key in self._evicting:
            due += [(each, "NoExecute") for each, _ in due if each in (NOT_READY, UNREACHABLE)]
        stale = self._given.get(key, set()) - set(due)
        before = node.get("spec", EMPTY).get("taints", [])
        taints = [each for each in before if (each["key"], each["effect"]) not in stale]
        present = {(each["key"], each["effect"]) for each in taints}
        now = format_time(self.clock.now)
        taints += [{"key": each[0], "effect": each[1], "timeAdded": now} for each in due if each not in present]
        if taints != before:
            self.cluster.update(node, edited(node, "spec", taints=taints or None))
        self._given[key] = set(due)

    def _pace_zones(self) -> None:
        self.clock.cancel_timer(self, _ZONES)
        if any(zone.size for zone in self._zones.values()) and all(z.down == z.size for z in self._zones.values()):
            self._warnings.add("while every node was down, no pod was evicted for it, as in Kubernetes")
            while self._evicting:
                key = self._evicting.popitem()[0]
                self._zones[_zone_of(self.cluster.all("Node")[key])].waiting[key] = None
                self.wake(key)
        elif turns := [turn for zone in self._zones.values() if (turn := self._take_turn(zone)) is not None]:
            self.clock.set_timer(self, _ZONES, min(turns))

    def _take_turn(self, zone: _Zone) -> int | None:
        """Taint a node if it is time to, and say when the next may be."""
        if not zone.waiting:
            return None
        pace = zone.pace()
        if pace is None:
            self._warnings.add(
                f"while {_UNHEALTHY_SHARE:.0%} or more of a zone of at most {_LARGE_ZONE} nodes was down, "
                "no eviction began there, as in Kubernetes"
            )
            return None
        if zone.last_tainting + pace <= self.clock.now:
            key = next(iter(zone.waiting))
            del zone.waiting[key]
            zone.last_tainting, self._evicting[key] = self.clock.now, None
            self.wake(key)
        return zone.last_tainting + pace if zone.waiting else None

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and (self._given.get(key) or condition_taints(new)):
            self.wake(key)
        before, after = _standing(old), _standing(new)
        if before == after:
            return
        self.wake(_ZONES)
        for standing, step in ((before, -1), (after, 1)):
            if standing:
                name, counts, down, _ = standing
                zone = self._zones.setdefault(name, _Zone())
                zone.size += step * counts
                zone.down += step * (counts and down)
                zone.waiting.pop(key, None)
        if after is None or not after[2] or after[3]:
            self._evicting.pop(key, None)
        elif key not in self._evicting:
            self._zones[after[0]].waiting[key] = None


def _standing(node: Obj | None) -> tuple[str, bool, bool, bool] | None:
    """Its zone, and whether it counts towards the zone's health, is down, and is recorded."""
    if node is None:
        return None
    counts = "node.kubernetes.io/exclude-disruption" not in labels_of(node)
    return _zone_of(node), counts, is_down(node), is_recorded(node)


def _zone_of(node: Obj) -> str:
    labels = labels_of(node)
    return "/".join(
        labels.get(f"failure-domain.beta.kubernetes.io/{level}", labels.get(f"topology.kubernetes.io/{level}", ""))
        for level in ("region", "zone")
    )
