"""One member's part in one federated HPA, as it stands at the start of a reconcile."""

from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of
from seatrial.kube.times import SECOND
from seatrial.multicluster.hub.bindings import Ref, replicas_of
from seatrial.multicluster.hub.copies import is_copy
from seatrial.multicluster.hub.karmada import SHARE
from seatrial.multicluster.hub.member_metrics import replicas_called_for
from seatrial.multicluster.hub.ports import Link
from seatrial.multicluster.hub.records import MemberRecord, Share, read_note
from seatrial.multicluster.hub.replica_estimator import ReplicaEstimator
from seatrial.multicluster.hub.shares import ShareRequest
from seatrial.multicluster.hub.targets import Targets, range_of
from seatrial.multicluster.hub.waiting_pods import WaitingPods

DRAIN_WAIT = 60 * SECOND
"""How long a raise waits for another member's HPA to come down to its lowered maximum."""
BORROW_WAIT = 15 * SECOND
"""One sync period. Members sync at different moments, and the first to see a rush must not take the others' shares."""
FULL_FOR = 300 * SECOND
"""How long a member counts as full before its capacity is looked at again."""


class MemberState:
    def __init__(
        self,
        name: str,
        ref: Ref,
        link: Link | None,
        hpas: Targets | None,
        held: MemberRecord,
        now: int,
        *,
        suspended: bool = False,
    ) -> None:
        """No link is given for a member that only Karmada knows. One that is `suspended` is read, but not written."""
        self.name = name
        self.link = link
        self.reachable = link is not None and link.reachable and not suspended
        self.suspended = suspended
        self.workload = link.get(*ref) if link else None
        found = hpas.scaling(ref) if hpas else []
        self.hpa = next((each for each in found if SHARE in annotations_of(each)), found[0] if found else None)
        self.share = read_note(self.hpa, SHARE, Share)
        self.fits = self.share.fits if self.share else None
        self.full_at = self.share.full_at if self.share else None
        self._now = now
        self._cut_at = held.cut_at
        self.record = held
        self.observe()

    def observe(self) -> None:
        """Bring the record up to what the member shows."""
        held, now = self.record, self._now
        if self.suspended and self.link and self.link.reachable:
            replicas = replicas_of(self.workload) if self.workload else None
            self.record = MemberRecord(max(held.most, self.most), held.grant, replicas)
            return
        if not self.reachable:
            self.record = MemberRecord(
                held.most, held.grant, held.replicas, now if held.lost_at is None else held.lost_at
            )
            return
        most = self.most
        grant = self.share.grant if self.share else 0
        if grant < held.grant:
            most = max(most, held.most)
        replicas = replicas_of(self.workload) if self.workload else None
        cut_at = (now if held.cut_at is None else held.cut_at) if replicas and 0 < most < replicas else None
        is_pressed = self.hpa is not None and self.share is not None and limit_reached(self.hpa)
        pressed_at = (now if held.pressed_at is None else held.pressed_at) if is_pressed else None
        self.record = MemberRecord(most, max(grant, held.grant), replicas, None, cut_at, pressed_at)

    def leave(self) -> None:
        """It has lost its HPA and its place. Its replicas count until the workload has left, or has had time to."""
        replicas, cut_at = self.record.replicas, self._cut_at
        cut_at = (self._now if cut_at is None else cut_at) if replicas else None
        self.record = MemberRecord(0, 0, replicas, None, cut_at)

    @property
    def is_managed(self) -> bool:
        return self.hpa is not None and (is_copy(self.hpa) or SHARE in annotations_of(self.hpa))

    @property
    def most(self) -> int:
        """The maximum that its HPA is seen to have."""
        return range_of(self.hpa)[1] if self.hpa else 0

    @property
    def drained_by(self) -> int | None:
        cut_at = self.record.cut_at
        return cut_at + DRAIN_WAIT if cut_at is not None and self._now < cut_at + DRAIN_WAIT else None

    @property
    def borrows_from(self) -> int | None:
        """When it may begin to borrow, if it is waiting for that."""
        since = self.record.pressed_at
        return since + BORROW_WAIT if since is not None and self._now < since + BORROW_WAIT else None

    @property
    def occupied(self) -> int:
        """How much of the total no other member may be given."""
        return self.record.most if self.drained_by is None else self.record.replicas or 0

    def note_capacity(self, waiting: WaitingPods, estimator: ReplicaEstimator) -> None:
        if self.workload is None or self.link is None:
            self.fits = self.full_at = None
        elif (placed := waiting.placed_if_full(self.workload)) is not None:
            if self.full_at is None or placed != self.fits or self._now >= self.full_at + FULL_FOR:
                self.fits, self.full_at = placed, self._now
        elif self.full_at is not None and self._now >= self.full_at + FULL_FOR:
            # Pods may have come and gone since, so it is the present size that free capacity is measured from.
            has_space = replicas_of(self.workload) + estimator.available_replicas(self.workload) > (self.fits or 0)
            if has_space or not self.link.all("Node"):
                self.fits = self.full_at = None

    def claim(self, own: int, least: int) -> ShareRequest:
        if not self.reachable:
            return ShareRequest(own=own, keeps=self.record.most or own, fixed=True)
        running = self.record.replicas or 0
        if self.hpa is None or self.share is None:
            return ShareRequest(own=own, keeps=max(least, running))
        most = self.share.given[1]
        # The HPA's decision may be seen before the scale that follows from it.
        keeps = min(most, max(running, self.hpa.get("status", EMPTY).get("desiredReplicas", 0)))
        limit = limit_reached(self.hpa)
        afresh = own < self.share.own[1]
        wants = keeps
        if limit or afresh or keeps > own:
            called_for = replicas_called_for(self.hpa)
            if limit == "TooManyReplicas" and called_for is None:
                wants = min(most + 1, running + 1)
            elif limit == "TooManyReplicas":
                wants = called_for or 0
            else:
                wants = min(most if limit else keeps, called_for or 0)
        if self.borrows_from is not None:
            wants = min(wants, max(most, own))
        fits = None if self.fits is None else max(least, self.fits)
        keeps = min(keeps, own) if afresh else keeps
        return ShareRequest(own=own, keeps=max(least, min(keeps, fits or keeps)), wants=wants, fits=fits)

    def settled_at(self, own_least: int) -> int:
        """The highest minimum that would not change its replicas, unless its own minimum is what has changed."""
        running = self.record.replicas
        if not self.reachable or not running:
            return own_least
        if self.share is None:
            return running
        return max(running, self.share.given[0] if self.share.own[0] == own_least else own_least)


def limit_reached(hpa: Obj) -> str:
    """The reason, if the HPA wants more than it may have."""
    condition = condition_of(hpa, "ScalingLimited")
    if condition is None or condition.get("status") != "True":
        return ""
    active = condition_of(hpa, "ScalingActive")
    reason: str = condition.get("reason", "")
    is_stale = active is not None and active.get("status") == "False"
    return reason if reason in ("TooManyReplicas", "ScaleUpLimit") and not is_stale else ""
