"""The ResourceQuota controller: it writes each quota's status, and wakes those that waited for quota.

Mirrors pkg/controller/resourcequota/resource_quota_controller.go.
"""

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import QUOTA
from seatrial.kube.objects import annotations_of
from seatrial.kube.workloads import RECURRING
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sim.quotas import Quotas


class QuotaController:
    """It wakes one waiter in a turn, so that the next is woken only if that one has left room."""

    def __init__(self, cluster: MemoryStore, clock: Clock, warnings: Warnings) -> None:
        self._cluster = cluster
        self._clock = clock
        self._warnings = warnings
        self._timer: tuple[int, bool] | None = None

    def settle(self) -> bool:
        quotas = self._cluster.quotas
        if quotas is None:
            return False
        self._await_overdue(quotas)
        return self._wake_waiters(quotas) or self._report(quotas)

    def wake(self, key: str) -> None:
        self._timer = None

    def _await_overdue(self, quotas: Quotas) -> None:
        """A pod that is stuck terminating frees its quota in the end. That extends a run only if one waits for it."""
        timer = None
        if overdue := quotas.next_overdue():
            time, pod = overdue
            is_awaited = any(tally.waiting for tally in quotas.tallies(pod["metadata"]["namespace"]).values())
            timer = time, not is_awaited or RECURRING in annotations_of(pod)
        if timer != self._timer:
            self._timer = timer
            self._clock.cancel_timer(self, "")
            if timer:
                self._clock.set_timer(self, "", timer[0], periodic=timer[1])

    def _wake_waiters(self, quotas: Quotas) -> bool:
        if not quotas.released and not quotas.freed:
            return False
        waiters, quotas.released = quotas.released, []
        for tally in list(quotas.freed):
            if waiter := tally.waiting.take(tally.free):
                waiters.append(waiter)
            else:
                del quotas.freed[tally]
        for actor, key in waiters:
            actor.wake(key)
        return bool(waiters)

    def _report(self, quotas: Quotas) -> bool:
        if not quotas.changed:
            return False
        changed, quotas.changed = quotas.changed, {}
        for key in changed:
            if quota := self._cluster.get(QUOTA, key):
                status = quotas.tallies(quota["metadata"]["namespace"])[key].status()
                if status != quota.get("status"):
                    quotas.own_status = status
                    self._cluster.update(quota, {**quota, "status": status})
                    quotas.own_status = None
        return True
