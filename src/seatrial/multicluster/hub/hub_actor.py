"""What the hub's actors have in common: conditions, and writes that are tried again without holding up the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj, condition_of
from seatrial.kube.times import SECOND, format_time
from seatrial.multicluster.hub.bindings import Ref
from seatrial.multicluster.hub.ports import Link
from seatrial.multicluster.hub.replica_estimator import ReplicaEstimator
from seatrial.sim.ports import Clock, ConflictError, UnavailableError

FIRST_RETRY = SECOND // 4
LONGEST_RETRY = 30 * SECOND
FIRST_CONTACT = 5 * SECOND
"""How long after starting a decision that depends on all members waits for those that have not been read yet."""
HUB = "the hub"
UNREACHABLE = "it cannot be reached"

_QUIET_CONFLICTS = 2
"""A conflict is routine, so it is reported only after so many tries."""
_AUTHORED = ("labels", "annotations", "finalizers", "deletionTimestamp", "uid")


class Condition(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str


def stamped(conditions: Iterable[Condition], obj: Obj, now: int) -> list[Obj]:
    """As they are to be written in the object's status."""
    written = []
    for kind, holds, reason, message in conditions:
        status, before = str(holds), condition_of(obj, kind)
        since = before.get("lastTransitionTime") if before and before.get("status") == status else None
        time = since or format_time(now)
        written.append(
            {"type": kind, "status": status, "lastTransitionTime": time, "reason": reason, "message": message}
        )
    return written


def by_member(texts: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {text}" for name, text in sorted(texts.items()))


class HubActor(ABC):
    """Its timers are all periodic: it follows what others do, and never keeps a run going by itself."""

    def __init__(self, hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings) -> None:
        self.hub = hub
        self.members = dict(sorted(members.items()))
        self.estimators = {name: ReplicaEstimator(member, clock) for name, member in members.items()}
        self.clock = clock
        self.warnings = warnings
        self.started = clock.now
        self.faults: dict[str, str] = {}
        """By cluster, what has gone wrong in the present reconcile."""
        self._due: dict[str, None] = {}
        self._failures: dict[str, int] = {}
        self._tries = 0
        self._failed = False
        self._again_at: int | None = None
        self._statuses: dict[Ref, tuple[Obj, Obj | None]] = {}
        for link in (hub, *members.values()):
            link.watch_reachability(self.wake_all)

    @abstractmethod
    def reconcile(self, ref: Ref) -> None:
        """Work from the present state, so that a repeated or merged call does no harm."""

    @abstractmethod
    def wake_all(self) -> None: ...

    def wake(self, key: str) -> None:
        self._due[key] = None

    def settle(self) -> bool:
        if not self._due or not self.hub.reachable:
            return False
        due, self._due = self._due, {}
        for key in due:
            self.faults, self._failed, self._again_at = {}, False, None
            self._tries = self._failures.pop(key, 0)
            self.attempt(HUB, self.reconcile, Ref.parse(key))
            if HUB in self.faults:
                self.warnings.add(f"a write to the hub for {key} failed, and is tried again: {self.faults[HUB]}")
            if self._failed:
                self._failures[key] = self._tries + 1
                self.look_again(self.clock.now + min(FIRST_RETRY << min(self._tries, 16), LONGEST_RETRY))
            if self._again_at is None:
                self.clock.cancel_timer(self, key)
            else:
                self.clock.set_timer(self, key, self._again_at, periodic=True)
        return True

    def look_again(self, time: int) -> None:
        """Repeat the present reconcile by then."""
        self._again_at = time if self._again_at is None else min(time, self._again_at)

    def awaits_first_contact(self, names: Iterable[str]) -> bool:
        deadline = self.started + FIRST_CONTACT
        if self.clock.now >= deadline or all(self.members[name].reachable for name in names if name in self.members):
            return False
        self.look_again(deadline)
        return True

    def attempt(self, cluster: str, write: Callable[..., object], *arguments: Any) -> bool:
        try:
            write(*arguments)
        except (ConflictError, UnavailableError, InputError) as error:
            self._failed = True
            if not isinstance(error, ConflictError) or self._tries >= _QUIET_CONFLICTS:
                self.faults[cluster] = str(error)
            return False
        return True

    def report(self, ref: Ref, obj: Obj, status: Obj) -> None:
        """Write a hub object's status, unless it is so already, or is what the server made of the same status."""
        present = obj.get("status")
        if status != (present or {}) and self._statuses.get(ref) != (status, present):
            stored = self.hub.update(obj, {**obj, "status": status}).get("status")
            self._statuses[ref] = (status, stored)

    def forget(self, ref: Ref) -> None:
        self._statuses.pop(ref, None)


def is_edit(old: Obj | None, new: Obj | None) -> bool:
    """Whether more has changed than the status and the server's bookkeeping."""
    if old is None or new is None:
        return True
    before, after = old["metadata"], new["metadata"]
    if before is not after and any(before.get(name) != after.get(name) for name in _AUTHORED):
        return True
    return old.get("spec") is not new.get("spec") and old.get("spec") != new.get("spec")
