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
        self.room = attachments.drivers[driver].limit - attachments.drivers[driver].used
        self._missing: Ints = np.full(len(self.room), len(disks))
        for disk in disks:
            if rows := attachments.rows_with.get(disk):
                self._missing[list(rows)] -= 1
        self._mounts: _DryRunMounts | None = None

    def exceeds(self, view: NodeView) -> Mask:
        room, missing = view.pick(self.room), view.pick(self._missing)
        if isinstance(view, DryRunView):
            if self._mounts is None or not self._mounts.describes(view):
                self._mounts = _DryRunMounts(self, view)
            more_used, fewer_missing = self._mounts.changes()
            room, missing = room - more_used, missing - fewer_missing
        # A node that already has all of the pod's volumes takes it even when over its limit.
        exceeded: Mask = (missing > room) & (missing > 0)
        return exceeded


class _DryRunMounts:
    """Who mounts which disk on a trial's nodes. Gathered once, as preemption asks again for each pod it spares."""

    def __init__(self, demand: AttachmentDemand, trial: DryRunView) -> None:
        self._demand = demand
        self._trial = trial
        self._evicted = trial.evicted
        self._numbers: dict[tuple[int, Disk], int] = {}
        self._nodes = [demand.attachments.on_row.get(row) for row in trial.rows.tolist()]
        self._of_nominees = np.array(self._nominee_mounts(), np.intp)
        self._of_residents = np.array(self._resident_mounts(), np.intp).reshape(-1, 3).T
        facts = [
            (position, disk in node.mounted, disk not in node.attached, disk in demand.disks)
            for position, disk in self._numbers
            if (node := self._nodes[position])
        ]
        self._position, self._mounted, self._detachable, self._wanted = np.array(facts, np.intp).reshape(-1, 4).T

    def describes(self, trial: DryRunView) -> bool:
        return trial is self._trial and trial.evicted is self._evicted

    def changes(self) -> tuple[Ints, Ints]:
        """Per node, how many more disks it has in the trial, and how many more of those that the pod wants."""
        mounted = self._mounted.copy()
        if self._evicted:
            positions, columns, numbers = self._of_residents
            mounted[numbers] = 0
            mounted[numbers[~self._evicted.chosen[positions, columns]]] = 1
        if self._trial.with_nominees:
            mounted[self._of_nominees] = 1
        gained = mounted - self._mounted
        return self._per_node(gained * self._detachable), self._per_node(gained * self._wanted)

    def _per_node(self, amounts: Ints) -> Ints:
        return np.bincount(self._position, amounts, len(self._nodes)).astype(np.int64)

    def _nominee_mounts(self) -> list[int]:
        numbers: list[int] = []
        for position, pod, _ in self._trial.nominees.pods(1) if self._trial.nominees else ():
            if node := self._nodes[position]:
                disks = disks_of(pod.shape, self._demand.read, with_portworx=node.with_portworx)
                numbers += self._number(position, disks)
        return numbers

    def _resident_mounts(self) -> list[tuple[int, int, int]]:
        """(position, column, number) for each mount, on the nodes that are near enough to their limit to matter."""
        if not self._evicted:
            return []
        trial, mounts = self._trial, []
        arriving = np.bincount([position for position, _ in self._numbers], minlength=len(self._nodes))
        tight = trial.pick(self._demand.room) < arriving + len(self._demand.disks)
        for position in tight.nonzero()[0].tolist():
            node = self._nodes[position]
            for column, pod in enumerate(self._evicted.table.pods[trial.rows[position]].tolist()):
                if node and pod in node.by_pod:
                    mounts += [(position, column, number) for number in self._number(position, node.by_pod[pod])]
        return mounts

    def _number(self, position: int, disks: frozenset[Disk]) -> list[int]:
        numbers, driver = self._numbers, self._demand.driver
        return [numbers.setdefault((position, disk), len(numbers)) for disk in disks if disk.driver == driver]
