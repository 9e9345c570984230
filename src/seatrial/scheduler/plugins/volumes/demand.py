"""Whether a pod's volumes of one driver would take each node past its limit."""

import numpy as np

from seatrial.scheduler.arrays import Ints, Mask
from seatrial.scheduler.cache.views import DryRunView, NodeView
from seatrial.scheduler.plugins.volumes.attachments import Attachments, Disk, Read, disks_of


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
        exceeded: Mask = (missing > free) & (missing > 0)
        return exceeded


class _DryRunMounts:
    """Who mounts which disk on a trial's nodes. Gathered once, as preemption asks again for each pod it spares."""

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
        """Per node, how many more disks it has in the trial, and how many more of those that the pod wants."""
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
