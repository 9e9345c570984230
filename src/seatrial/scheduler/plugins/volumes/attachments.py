"""The distinct volumes of each CSI driver on each node, and whether a pod's would take it past its limit."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from seatrial.kube.in_tree import (
    BY_PLUGIN,
    PORTWORX,
    InTree,
    csi_handle,
    in_tree_type,
    migrated_plugins,
    translation_fault,
)
from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.volumes import CLAIM, NO_PROVISIONER, VOLUME, class_of, volume_name_of
from seatrial.scheduler.arrays import Ints, Mask, grown
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.signature import PodSignature
from seatrial.scheduler.cache.views import DryRunView, NodeView
from seatrial.scheduler.plugins.volumes.topology import StaleNodes

Read = Callable[[str, str], Obj | None]
_UNLIMITED = 2**31


class Disk(NamedTuple):
    driver: str
    handle: str
    provisioned: bool = True
    """If not, the handle is the key of the claim."""


def disks_of(signature: PodSignature, read: Read, *, with_portworx: bool) -> frozenset[Disk]:
    """In-tree Portworx volumes count only on nodes that have migrated them; other in-tree disks always do."""
    inline = (_in_tree_disk(volume, EMPTY) for volume in signature.volumes)
    claimed = (_claimed_disk(f"{signature.namespace}/{name}", read) for name in signature.claims)
    found = filter(None, (*inline, *claimed))
    return frozenset(disk for disk, in_tree in found if with_portworx or in_tree != PORTWORX)


def _in_tree_disk(source: Obj, labels: dict[str, str]) -> tuple[Disk, InTree | None] | None:
    in_tree = in_tree_type(source)
    if in_tree is None or translation_fault(in_tree, source, labels):
        return None
    return (Disk(in_tree.driver, csi_handle(in_tree, source, labels)), in_tree)


def _claimed_disk(key: str, read: Read) -> tuple[Disk, InTree | None] | None:
    claim = read(CLAIM, key)
    if claim is None:
        return None
    name = volume_name_of(claim)
    if volume := name and read(VOLUME, name):
        if csi := volume["spec"].get("csi"):
            return Disk(csi.get("driver", ""), csi.get("volumeHandle", "")), None
        return _in_tree_disk(volume["spec"], labels_of(volume))
    provisioner = (read("StorageClass", class_of(claim)) or EMPTY).get("provisioner", NO_PROVISIONER)
    if provisioner == NO_PROVISIONER:
        return None
    in_tree = BY_PLUGIN.get(provisioner)
    return Disk(in_tree.driver if in_tree else provisioner, key, provisioned=False), in_tree


def limits_of(csi_node: Obj | None) -> dict[str, int]:
    drivers = (csi_node or EMPTY).get("spec", EMPTY).get("drivers") or ()
    return {each["name"]: each["allocatable"]["count"] for each in drivers if "count" in each.get("allocatable", EMPTY)}


class Driver:
    """Arrays by row."""

    def __init__(self) -> None:
        self.limit: Ints = np.zeros(0, np.int64)
        self.used: Ints = np.zeros(0, np.int64)

    def fit(self, size: int) -> None:
        if len(self.limit) < size:
            self.limit = grown(self.limit, (size,), _UNLIMITED)
            self.used = grown(self.used, (size,))


class NodeDisks:
    def __init__(self, *, with_portworx: bool) -> None:
        self.with_portworx = with_portworx
        self.by_pod: dict[PodInfo, frozenset[Disk]] = {}
        self.mounted: frozenset[Disk] = frozenset()
        self.attached: frozenset[Disk] = frozenset()
        """Those with a VolumeAttachment, which count whether or not a pod mounts them."""


class Attachments:
    """A node is counted again once its pods, or an object that its count was read from, have changed."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self.drivers: dict[str, Driver] = {}
        """Those that have had a limit on some node."""
        self.on_row: dict[int, NodeDisks] = {}
        self.rows_with: dict[Disk, set[int]] = {}
        self._stale = StaleNodes(cache)
        self._readers: dict[tuple[str, str], dict[str, None]] = {}
        self._outdated: set[str] = set()
        self._by_node: dict[str, dict[str, Obj]] = {}
        cache.volume_listeners.append(self._note_pod)
        cache.watches.add("CSINode", self._note_csi_node)
        cache.watches.add("VolumeAttachment", self._note_attachment)
        for kind in (CLAIM, VOLUME, "StorageClass"):
            cache.watches.add(kind, partial(self._note_read_object, kind))

    def was_read(self, kind: str, key: str) -> bool:
        """Whether some node's count may depend on the object."""
        return (kind, key) in self._readers

    def refresh(self) -> None:
        for driver in self.drivers.values():
            driver.fit(self._cache.nodes.size)
        for row in self._stale.take():
            self._count(row)

    def _count(self, row: int) -> None:
        name = self._cache.nodes.names[row]
        csi_node = self._cache.cluster.get("CSINode", name)
        limits = limits_of(csi_node)
        new = NodeDisks(with_portworx=PORTWORX.plugin in migrated_plugins(csi_node).split(","))
        old, self.on_row[row] = self.on_row.get(row), new
        if limits:
            self._fill(new, row, old.by_pod if old and name not in self._outdated else {})
        self._outdated.discard(name)
        self._index(row, old.mounted if old else frozenset(), new.mounted)
        used = Counter(disk.driver for disk in new.mounted | new.attached)
        for driver_name, driver in self.drivers.items():
            driver.limit[row] = limits.get(driver_name, _UNLIMITED)
            driver.used[row] = used[driver_name]

    def _fill(self, node: NodeDisks, row: int, known: dict[PodInfo, frozenset[Disk]]) -> None:
        name = self._cache.nodes.names[row]
        read = partial(self._read, name)
        for pod in self._cache.assigned_pods.on_row.get(row, EMPTY).values():
            if pod.signature.volumes:
                node.by_pod[pod] = known.get(pod) or disks_of(pod.signature, read, with_portworx=node.with_portworx)
        node.mounted = frozenset().union(*node.by_pod.values())
        node.attached = frozenset(self._attached(name, read))

    def _attached(self, node: str, read: Read) -> Iterator[Disk]:
        for spec in self._by_node.get(node, EMPTY).values():
            volume = read(VOLUME, spec.get("source", EMPTY).get("persistentVolumeName", ""))
            if volume and "csi" in volume["spec"]:
                yield Disk(spec.get("attacher", ""), volume["spec"]["csi"].get("volumeHandle", ""))

    def _index(self, row: int, before: frozenset[Disk], after: frozenset[Disk]) -> None:
        for disk in before - after:
            self.rows_with[disk].remove(row)
            if not self.rows_with[disk]:
                del self.rows_with[disk]
        for disk in after - before:
            self.rows_with.setdefault(disk, set()).add(row)

    def _read(self, node: str, kind: str, key: str) -> Obj | None:
        self._readers.setdefault((kind, key), {})[node] = None
        return self._cache.cluster.get(kind, key)

    def _outdate(self, node: str) -> None:
        self._outdated.add(node)
        self._stale.mark(node)

    def _note_pod(self, pod: PodInfo, _: int) -> None:
        self._stale.mark(self._cache.nodes.names[pod.row])

    def _note_read_object(self, kind: str, key: str, *_: Obj | None) -> None:
        for node in self._readers.get((kind, key), ()):
            self._outdate(node)

    def _note_csi_node(self, name: str, _: Obj | None, new: Obj | None) -> None:
        for driver in limits_of(new):
            if driver not in self.drivers:
                self.drivers[driver] = Driver()
        self._outdate(name)

    def _note_attachment(self, name: str, old: Obj | None, new: Obj | None) -> None:
        if old:
            node = old.get("spec", EMPTY).get("nodeName", "")
            del self._by_node[node][name]
            self._stale.mark(node)
        if new:
            spec = new.get("spec", EMPTY)
            self._by_node.setdefault(spec.get("nodeName", ""), {})[name] = spec
            self._stale.mark(spec.get("nodeName", ""))


class AttachmentDemand:
    def __init__(self, attachments: Attachments, read: Read, driver: str, disks: frozenset[Disk]) -> None:
        self.attachments = attachments
        self.read = read
        self.driver = driver
        self.disks = disks
        self.free = attachments.drivers[driver].limit - attachments.drivers[driver].used
        self._missing: Ints = np.full(len(self.free), len(disks))
        for disk in disks:
            if rows := attachments.rows_with.get(disk):
                self._missing[list(rows)] -= 1
        self._mounts: _DryRunMounts | None = None

    def exceeds(self, view: NodeView) -> Mask:
        free, missing = view.pick(self.free), view.pick(self._missing)
        if isinstance(view, DryRunView):
            if self._mounts is None or not self._mounts.describes(view):
                self._mounts = _DryRunMounts(self, view)
            more_used, fewer_missing = self._mounts.changes()
            free, missing = free - more_used, missing - fewer_missing
        # A node that already has all of the pod's volumes takes it even when over its limit.
        return (missing > free) & (missing > 0)


class _DryRunMounts:
    """Who mounts which disk in a dry run. It is gathered once, as preemption asks again for each pod it spares."""

    def __init__(self, demand: AttachmentDemand, dry_run: DryRunView) -> None:
        self._demand = demand
        self._dry_run = dry_run
        self._evicted = dry_run.evicted
        self._numbers: dict[tuple[int, Disk], int] = {}
        self._nodes = [demand.attachments.on_row.get(row) for row in dry_run.rows.tolist()]
        self._of_nominated = np.array(self._nominated_mounts(), np.intp)
        self._of_assigned = np.array(self._assigned_mounts(), np.intp).reshape(-1, 3).T
        facts = [
            (position, disk in node.mounted, disk not in node.attached, disk in demand.disks)
            for position, disk in self._numbers
            if (node := self._nodes[position])
        ]
        self._position, self._mounted, self._detachable, self._wanted = np.array(facts, np.intp).reshape(-1, 4).T

    def describes(self, dry_run: DryRunView) -> bool:
        return dry_run is self._dry_run and dry_run.evicted is self._evicted

    def changes(self) -> tuple[Ints, Ints]:
        """Per node, how many more disks it has in the dry run, and how many more of those that the pod wants."""
        mounted = self._mounted.copy()
        if self._evicted:
            positions, columns, numbers = self._of_assigned
            mounted[numbers] = 0
            mounted[numbers[~self._evicted.chosen[positions, columns]]] = 1
        if self._dry_run.with_nominated:
            mounted[self._of_nominated] = 1
        gained = mounted - self._mounted
        return self._per_node(gained * self._detachable), self._per_node(gained * self._wanted)

    def _per_node(self, amounts: Ints) -> Ints:
        return np.bincount(self._position, amounts, len(self._nodes)).astype(np.int64)

    def _nominated_mounts(self) -> list[int]:
        numbers: list[int] = []
        for position, pod, _ in self._dry_run.nominated_pods.pods(1) if self._dry_run.nominated_pods else ():
            if node := self._nodes[position]:
                disks = disks_of(pod.signature, self._demand.read, with_portworx=node.with_portworx)
                numbers += self._number(position, disks)
        return numbers

    def _assigned_mounts(self) -> list[tuple[int, int, int]]:
        """(position, column, number) for each mount, on the nodes that are near enough to their limit to matter."""
        if not self._evicted:
            return []
        dry_run, mounts = self._dry_run, []
        arriving = np.bincount([position for position, _ in self._numbers], minlength=len(self._nodes))
        tight = dry_run.pick(self._demand.free) < arriving + len(self._demand.disks)
        for position in tight.nonzero()[0].tolist():
            node = self._nodes[position]
            for column, pod in enumerate(self._evicted.table.pods[dry_run.rows[position]].tolist()):
                if node and pod in node.by_pod:
                    mounts += [(position, column, number) for number in self._number(position, node.by_pod[pod])]
        return mounts

    def _number(self, position: int, disks: frozenset[Disk]) -> list[int]:
        numbers, driver = self._numbers, self._demand.driver
        return [numbers.setdefault((position, disk), len(numbers)) for disk in disks if disk.driver == driver]
