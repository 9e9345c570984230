"""Keeps every ResourceQuota's tally up to date, change by change."""

from collections import defaultdict
from collections.abc import Mapping
from heapq import heappop, heappush

from seatrial.kube.kinds import KINDS, QUOTA, kind_of
from seatrial.kube.kinds.common import plural_of
from seatrial.kube.objects import EMPTY, Obj, controller_of, key_of, owner_key
from seatrial.kube.pods import is_finished
from seatrial.kube.quota_usage import ObjectUsage, is_of_pods, uncounted_from, usage_of, uses_the_same
from seatrial.sim.ports import Clock
from seatrial.sim.quotas.usage import QuotaError, QuotaUsage
from seatrial.sim.quotas.waiting import Waiter

_NEVER_COUNTED = ("Event", "Event.events.k8s.io")
_DEFINITIONS = "CustomResourceDefinition"


class _Namespace:
    def __init__(self) -> None:
        self.tallies: dict[str, QuotaUsage] = {}
        """By the quota's key, in that order."""
        self.usages: dict[tuple[str, str], ObjectUsage | None] = {}
        """Of each object, by kind and key. None until the namespace has a quota."""
        self.added: set[tuple[str, str]] = set()
        """The objects that were admitted here, and not in a source cluster."""


class Quotas:
    def __init__(self, objects: Mapping[str, Mapping[str, Obj]], clock: Clock) -> None:
        """`objects` is the store itself, by kind and key."""
        self.changed: dict[str, None] = {}
        """The keys of quotas whose status may be out of date. The controller empties it."""
        self.freed: dict[QuotaUsage, None] = {}
        """Those with waiters for whom there may be room."""
        self.released: list[Waiter] = []
        """The waiters of quotas that were edited or deleted."""
        self.own_status: Obj | None = None
        """The one that the controller is writing."""
        self.undumped: dict[tuple[str, str], tuple[int, Obj]] = {}
        """By a workload's kind and key: how many of its pods the sources lack, and one like them."""
        self._objects = objects
        self._clock = clock
        self._namespaces: defaultdict[str, _Namespace] = defaultdict(_Namespace)
        self._resources: dict[str, str] = {}
        self._first_keys: dict[str, str] = {}
        """By uid. A copy of a dumped quota still has the original's uid and status."""
        self._overdue: list[tuple[int, str]] = []
        """A heap of when terminating pods stop counting. Most will have gone by then."""
        self._admitted: tuple[str, str, Obj | None, ObjectUsage] | None = None
        for kind in sorted(objects, key=lambda kind: kind == QUOTA):
            for key, obj in objects[kind].items():
                self.note(kind, key, None, obj)

    def tallies(self, namespace: str) -> Mapping[str, QuotaUsage]:
        return self._namespaces[namespace].tallies

    def check(self, obj: Obj, old: Obj | None = None) -> None:
        """QuotaError if the API server would refuse to create the object, or to put it in place of `old`."""
        owned: Obj | None = obj if self.undumped and obj["kind"] == "Pod" else None
        for _ in range(2):  # Its owner, and the Deployment of that.
            if owned and (owner := controller_of(owned)):
                self._release_undumped(owner["kind"], key := owner_key(owned, owner))
                owned = self._objects.get(owner["kind"], EMPTY).get(key)
        usage = self._checked(obj, old)
        if usage and old is None:
            self._admitted = kind_of(obj), key_of(obj), obj.get("spec"), usage

    def refusal(self, obj: Obj) -> QuotaError | None:
        """For an object that is only asked about."""
        try:
            self._checked(obj, None)
        except QuotaError as error:
            return error
        return None

    def claim_unseen(self, obj: Obj) -> bool:
        """Take the object for one of those that the source cluster counted and the sources lack, if it can be."""
        usage = self._usage(kind_of(obj), obj)
        tallies = [each for each in self.tallies(obj["metadata"]["namespace"]).values() if each.covers(usage)]
        if not all(tally.may_have_counted(usage) for tally in tallies):
            return False
        for tally in tallies:
            tally.take_unseen(usage.amounts)
        return True

    def work_out_unseen(self) -> None:
        """Now, since what the simulation removes first would pass for something that the sources lack."""
        for tally in (each for space in self._namespaces.values() for each in space.tallies.values()):
            for resource in list(tally.reported):
                tally.used(resource)

    def release_unseen_pods(self, key: str) -> None:
        """The sources have all the pods that this quota is to count."""
        if tally := self.tallies(key.partition("/")[0]).get(key):
            tally.take_unseen({resource: tally.used(resource) for resource in tally.hard if is_of_pods(resource)})
            self._note_release(tally)

    def _release_undumped(self, kind: str, key: str) -> None:
        """The workload has gone, or the simulation makes its pods afresh."""
        if (kind, key) in self.undumped:
            count, pod = self.undumped.pop((kind, key))
            usage = self._usage("Pod", pod)
            for tally in self.tallies(pod["metadata"]["namespace"]).values():
                if tally.covers(usage):
                    tally.take_unseen({resource: count * size for resource, size in usage.amounts.items()})
                    self._note_release(tally)

    def _checked(self, obj: Obj, old: Obj | None) -> ObjectUsage | None:
        tallies = self.tallies(obj["metadata"].get("namespace", "")).values()
        kind = kind_of(obj)
        if not tallies or kind in _NEVER_COUNTED or (old and kind == "Pod" and uses_the_same(old, obj)):
            return None
        usage, before = self._usage(kind, obj), self._usage(kind, old) if old else None
        subject = f'{self._resource(kind)} "{obj["metadata"]["name"]}"'
        covering = [tally for tally in tallies if tally.covers(usage)]
        if kind == "Pod" and before != usage:
            for tally in covering:
                tally.check_containers(obj, subject)
        for tally in covering:
            amounts = usage.amounts
            if before and tally.covers(before):
                growth = ((resource, size - before.amounts.get(resource, 0)) for resource, size in amounts.items())
                amounts = {resource: size for resource, size in growth if size > 0}
            tally.check(kind, obj, subject, amounts)
        return usage

    def note(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        """The store has changed."""
        name, is_namespaced, _ = key.partition("/")
        if not is_namespaced or kind in _NEVER_COUNTED:
            return
        space = self._namespaces[name]
        if not space.tallies:
            space.usages[kind, key] = None
        elif not (old and new and _is_idle_change(kind, old, new)):
            self._recount(space, kind, key, old, new)
        if new is None:
            del space.usages[kind, key]
            space.added.discard((kind, key))
            self._release_undumped(kind, key)
        if kind == QUOTA and (new is None or self.own_status is None):
            self._note_quota(space, key, old, new)

    def next_overdue(self) -> tuple[int, Obj] | None:
        """Stop counting the pods that are overdue. Gives the next time for that, and its pod."""
        while self._overdue:
            time, key = self._overdue[0]
            pod, space = self._objects["Pod"].get(key), self._namespaces[key.partition("/")[0]]
            stands = pod is not None and uncounted_from(pod) == time
            if pod and stands and time > self._clock.now:
                return time, pod
            heappop(self._overdue)
            if stands and space.tallies:
                self._recount(space, "Pod", key, pod, pod)
        return None

    def _recount(self, space: _Namespace, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        before, after = space.usages.get((kind, key)), None
        admitted, self._admitted = self._admitted, None
        if new and old is None and admitted and admitted[:3] == (kind, key, new.get("spec")):
            after = admitted[3]
            space.added.add((kind, key))
        elif new:
            after = self._usage(kind, new)
        if new and kind == "Pod" and (time := uncounted_from(new)) and time > self._clock.now:
            heappush(self._overdue, (time, key))
        space.usages[kind, key] = after
        if before == after:
            return
        added = (kind, key) in space.added
        for tally in space.tallies.values():
            if old and before and tally.count(kind, old, before, -1, added=added):
                self._note_release(tally)
            if new and after and tally.count(kind, new, after, 1, added=added):
                self.changed[tally.key] = None

    def _note_release(self, tally: QuotaUsage) -> None:
        self.changed[tally.key] = None
        if tally.waiting:
            self.freed[tally] = None

    def _note_quota(self, space: _Namespace, key: str, old: Obj | None, new: Obj | None) -> None:
        tally = earlier = space.tallies.get(key)
        if earlier and (old is None or new is None or old.get("spec") != new.get("spec")):
            self.released += space.tallies.pop(key).waiting.take_all()
            tally = None
        if new is None:
            return
        tally = tally or self._new_tally(space, new, earlier)
        is_copy = self._first_keys.setdefault(new["metadata"]["uid"], key) != key
        if "status" in new and not is_copy and (old is None or new["status"] is not old.get("status")):
            tally.hear(new["status"], _is_simulated)
        self._note_release(tally)

    def _new_tally(self, space: _Namespace, quota: Obj, earlier: QuotaUsage | None) -> QuotaUsage:
        for kind, key in [each for each, usage in space.usages.items() if usage is None or not space.tallies]:
            self._recount(space, kind, key, self._objects[kind][key], self._objects[kind][key])
        tally = QuotaUsage(quota)
        if earlier:
            tally.inherit(earlier)
        for (kind, key), usage in space.usages.items():
            assert usage is not None
            tally.count(kind, self._objects[kind][key], usage, 1, added=(kind, key) in space.added)
        space.tallies = dict(sorted({**space.tallies, tally.key: tally}.items()))
        return tally

    def _usage(self, kind: str, obj: Obj) -> ObjectUsage:
        ended = kind == "Pod" and (is_finished(obj) or (uncounted_from(obj) or float("inf")) <= self._clock.now)
        return usage_of(kind, self._resource(kind), obj, ended=ended)

    def _resource(self, kind: str) -> str:
        """As in `jobs.batch`."""
        if kind not in self._resources:
            self._resources[kind] = _BUILT_IN.get(kind) or self._custom_resource(kind)
        return self._resources[kind]

    def _custom_resource(self, kind: str) -> str:
        name, dot, group = kind.partition(".")
        for key, definition in self._objects.get(_DEFINITIONS, EMPTY).items():
            match definition:
                case {"spec": {"names": {"kind": defined}}} if defined == name and key.partition(".")[2] == group:
                    return str(key)
        return f"{plural_of(name)}{dot}{group}"


_BUILT_IN = {name: each.resource for name, each in KINDS.items()}


def _is_simulated(resource: str) -> bool:
    """False for the count of a kind that only the sources change, if they have it at all."""
    if resource.startswith("count/"):
        return resource.removeprefix("count/") in _BUILT_IN.values()
    return resource not in ("configmaps", "secrets")


def _is_idle_change(kind: str, old: Obj, new: Obj) -> bool:
    if kind != "Pod":
        return kind not in ("PersistentVolumeClaim", "Service")
    same_stage = is_finished(old) == is_finished(new) and uncounted_from(old) == uncounted_from(new)
    return same_stage and uses_the_same(old, new)
