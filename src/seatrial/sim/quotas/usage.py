"""One ResourceQuota: how much of it is used, and what it refuses."""

from collections.abc import Callable

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.kube.quantity import Quantity, canonical, nanos
from seatrial.kube.quota_usage import ObjectUsage, meets, notation_of, requirements_of, unspecified
from seatrial.kube.resources import Amounts
from seatrial.sim.ports import Actor
from seatrial.sim.quotas.waiting import QuotaWaiters


class QuotaError(InputError):
    """A ResourceQuota refuses the object. The text is the API server's."""

    status = 403

    def __init__(self, subject: str, reason: str, tally: "QuotaUsage", lacking: list[str], needs: Amounts) -> None:
        super().__init__(f"{subject} is forbidden: {reason}")
        self.reason = reason
        self.tally = tally
        self.lacking = lacking
        """The resources that would be exceeded. Empty if the fault is that containers do not name one."""
        self.needs = needs

    @property
    def summary(self) -> str:
        """The same for every object that is refused for this cause."""
        if self.lacking:
            is_unseen = any(map(self.tally.unseen.get, self.lacking))
            note = ", of which objects that are not in the sources use some" if is_unseen else ""
            return f"ResourceQuota {self.tally.key} allows {self.tally.limits(self.lacking)}{note}"
        return f"ResourceQuota {self.tally.key} requires each container to name what it limits"

    def wake_later(self, actor: Actor, key: str) -> None:
        """Have the actor woken, once, when this quota may take the object."""
        self.tally.waiting.add((actor, key), self.needs)


class QuotaUsage:
    def __init__(self, quota: Obj) -> None:
        self.key = key_of(quota)
        self.name: str = quota["metadata"]["name"]
        self.written: Obj = quota.get("spec", EMPTY).get("hard", EMPTY)
        self.hard = {resource: nanos(quantity) for resource, quantity in self.written.items()}
        self.waiting = QuotaWaiters(self.hard)
        self.unseen: Amounts = {}
        """What the source cluster had used for objects that are not in the sources."""
        self.reported: Amounts = {}
        """The source cluster's totals, from which `unseen` is worked out once the instant's objects are there."""
        self.by_hand = True
        """The limits are not the source cluster's."""
        self.added = dict.fromkeys(self.hard, 0)
        """What the objects use that the source cluster never had."""
        self._seen = dict.fromkeys(self.hard, 0)
        self._requirements = requirements_of(quota)
        self._notations: dict[str, Quantity] = {}

    def covers(self, usage: ObjectUsage) -> bool:
        return not self._requirements or all(meets(usage, each) for each in self._requirements)

    def count(self, kind: str, obj: Obj, usage: ObjectUsage, sign: int, *, added: bool) -> bool:
        """Add or subtract an object's usage. True if that changed anything."""
        shared = self.hard.keys() & usage.amounts.keys()
        if not shared or not self.covers(usage):
            return False
        for resource in shared:
            if not self._seen[resource] and not self.unseen.get(resource):
                self._notations[resource] = notation_of(kind, obj, resource, usage.amounts[resource])
            self._seen[resource] += sign * usage.amounts[resource]
            if added:
                self.added[resource] += sign * usage.amounts[resource]
        return True

    def hear(self, status: Obj, is_simulated: Callable[[str], bool]) -> None:
        """Take in a source cluster's status.

        For a kind that is simulated, a later total can only lower what is unseen: it runs ahead of the objects and
        lags behind them, and they may live for another time here.
        """
        used, enforced = status.get("used", EMPTY), status.get("hard", self.written)
        self.by_hand = self.hard != {resource: nanos(quantity) for resource, quantity in enforced.items()}
        for resource in self.hard.keys() & used.keys():
            self.reported[resource] = nanos(used[resource])
            if resource not in self.unseen:
                self._notations[resource] = used[resource]
            if not is_simulated(resource):
                self.unseen.pop(resource, None)

    def inherit(self, earlier: "QuotaUsage") -> None:
        """From the quota's version before an edit."""
        if earlier._requirements == self._requirements:
            self.unseen = {resource: size for resource, size in earlier.unseen.items() if resource in self.hard}
            self.reported = {resource: size for resource, size in earlier.reported.items() if resource in self.hard}
            self._notations |= earlier._notations

    def used(self, resource: str) -> int:
        if resource in self.reported:
            rest = max(self.reported.pop(resource) - self._seen[resource] + self.added[resource], 0)
            self.unseen[resource] = min(rest, self.unseen.get(resource, rest))
        return self._seen[resource] + self.unseen.get(resource, 0)

    def free(self, resource: str) -> int:
        return self.hard[resource] - self.used(resource)

    def may_have_counted(self, usage: ObjectUsage) -> bool:
        """Whether each of the amounts fits either in what is free or in what is unseen."""
        limited = ((resource, size) for resource, size in usage.amounts.items() if resource in self.hard)
        return all(size <= max(self.free(resource), self.unseen.get(resource, 0)) for resource, size in limited)

    def take_unseen(self, amounts: Amounts) -> None:
        for resource in amounts.keys() & self.hard.keys():
            if self.used(resource) and resource in self.unseen:
                self.unseen[resource] = max(self.unseen[resource] - amounts[resource], 0)

    def check(self, kind: str, obj: Obj, subject: str, amounts: Amounts) -> None:
        """`amounts` are what the object would use in addition."""
        needs = {resource: size for resource, size in amounts.items() if resource in self.hard}
        if over := sorted(resource for resource, size in needs.items() if size > self.free(resource)):
            notations = {each: notation_of(kind, obj, each, needs[each]) for each in over}
            requested = _listed({each: canonical(needs[each], notations[each]) for each in over})
            used = _listed({each: self._used_text(each) for each in over})
            reason = f"exceeded quota: {self.name}, requested: {requested}, used: {used}, limited: {self.limits(over)}"
            raise QuotaError(subject, reason, self, over, needs)

    def check_containers(self, pod: Obj, subject: str) -> None:
        if lacks := unspecified(pod, self.hard):
            raise QuotaError(subject, f"failed quota: {self.name}: must specify {lacks}", self, [], {})

    def limits(self, resources: list[str]) -> str:
        return _listed({each: self._hard_text(each) for each in resources})

    def status(self) -> Obj:
        return {
            "hard": {each: self._hard_text(each) for each in self.hard},
            "used": {each: self._used_text(each) for each in self.hard},
        }

    def _hard_text(self, resource: str) -> str:
        return canonical(self.hard[resource], self.written[resource])

    def _used_text(self, resource: str) -> str:
        return canonical(self.used(resource), self._notations.get(resource, ""))


def _listed(quantities: dict[str, str]) -> str:
    return ",".join(f"{resource}={quantity}" for resource, quantity in quantities.items())
