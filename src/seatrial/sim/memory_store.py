"""A cluster in memory. It does what an API server does, and nothing that a kubelet or controller does."""

from collections import defaultdict
from collections.abc import Mapping

from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, WORKLOADS, kind_of
from seatrial.kube.objects import Obj, conditions_with, edited, key_of
from seatrial.kube.pods import DEFAULT_GRACE_SECONDS, is_finished, node_of
from seatrial.kube.times import SECOND, format_time
from seatrial.kube.uids import minted, number_of
from seatrial.sim.ports import Clock, ConflictError, Watcher
from seatrial.sim.quotas import Quotas

_CENTURY = 100 * 365 * 86400
"""In seconds. A longer grace period would end at a time that cannot be written."""


class MemoryStore:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._objects: defaultdict[str, dict[str, Obj]] = defaultdict(dict)
        self._watchers: defaultdict[str, list[Watcher]] = defaultdict(list)
        self.last_uid = 0
        """The number of the highest that it has minted or reserved."""
        self._workload_uids: set[str] = set()
        self.quotas: Quotas | None = None
        """Kept from the first ResourceQuota on."""

    def get(self, kind: str, key: str) -> Obj | None:
        return self._objects[kind].get(key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        return self._objects[kind]

    def kinds(self) -> list[str]:
        """Among them, all of which there are or have been objects."""
        return list(self._objects)

    def watch(self, kind: str, watcher: Watcher) -> None:
        self._watchers[kind].append(watcher)

    def discard(self) -> None:
        """Let go of every object and watcher, and tell nobody."""
        for objects in self._objects.values():
            objects.clear()
        self._watchers.clear()

    def create(self, obj: Obj, *, stored: bool = False) -> Obj:
        if not stored:
            obj = admit(obj, self)
        kind, key = kind_of(obj), key_of(obj)
        if key in self._objects[kind]:
            raise ConflictError(f"{kind} {key} already exists")
        if self.quotas and not stored:
            self.quotas.check(obj)
        if "uid" in obj["metadata"]:
            obj = self._with_free_uid(kind, obj)
        meta = obj["metadata"]
        if "uid" not in meta or "creationTimestamp" not in meta:
            self.last_uid += 1
            uid = minted(self.last_uid)
            obj = {**obj, "metadata": {"uid": uid, "creationTimestamp": self._timestamp(), **meta}}
        self._store(kind, key, None, obj)
        if kind in WORKLOADS:
            self._workload_uids.add(obj["metadata"]["uid"])
        return obj

    def dry_run(self, obj: Obj) -> None:
        """InputError if a new, admitted object would be refused. In memory, admission has made every check."""

    def check_quota(self, obj: Obj, old: Obj | None = None) -> None:
        """QuotaError unless the admitted object may be created, or replace `old`. Only `create` asks for itself."""
        if self.quotas:
            self.quotas.check(obj, old)

    def _with_free_uid(self, kind: str, obj: Obj) -> Obj:
        """A copy of a dumped workload may still have the original's UID, by which its pods would be taken for those."""
        uid = obj["metadata"]["uid"]
        self.reserve_uid(uid)
        return edited(obj, "metadata", uid=None) if kind in WORKLOADS and uid in self._workload_uids else obj

    def reserve_uid(self, uid: str) -> None:
        """Never mint this one, which another simulation may have given to an object that is brought in."""
        self.last_uid = max(self.last_uid, number_of(uid))

    def update(self, old: Obj, new: Obj) -> Obj:
        kind, key = kind_of(old), key_of(old)
        if self._objects[kind].get(key) is not old:
            raise ConflictError(f"{kind} {key} has changed since it was read")
        meta = new["metadata"]
        released = meta is not old["metadata"] and old["metadata"].get("finalizers") and not meta.get("finalizers")
        self._store(kind, key, old, None if released and meta.get("deletionGracePeriodSeconds") == 0 else new)
        return new

    def bind(self, pod: Obj, node: str) -> None:
        if "nodeName" in pod["spec"]:
            raise ConflictError(f"Pod {key_of(pod)} is already on {node_of(pod)}")
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": self._timestamp()}
        status = {**pod["status"], "conditions": conditions_with(pod, scheduled)}
        status.pop("nominatedNodeName", None)
        self.update(pod, {**pod, "spec": {**pod["spec"], "nodeName": node}, "status": status})

    def delete(self, kind: str, key: str, grace_seconds: int | None = None) -> None:
        obj = self._objects[kind].get(key)
        if obj is None:
            return
        meta = obj["metadata"]
        grace = _grace_period(obj, grace_seconds) if kind == "Pod" else 0
        if not grace and not meta.get("finalizers"):
            self._store(kind, key, obj, None)
        elif "deletionTimestamp" not in meta or grace < meta.get("deletionGracePeriodSeconds", 0):
            deadline = format_time(self._clock.now + min(grace, _CENTURY) * SECOND)
            marked = edited(obj, "metadata", deletionTimestamp=deadline, deletionGracePeriodSeconds=grace)
            self._store(kind, key, obj, marked)

    def _timestamp(self) -> str:
        return format_time(self._clock.now)

    def _store(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            gone = self._objects[kind].pop(key)
            if kind in WORKLOADS:
                self._workload_uids.discard(gone["metadata"]["uid"])
        else:
            self._objects[kind][key] = new
        if self.quotas:
            self.quotas.note(kind, key, old, new)
        elif kind == QUOTA:
            self.quotas = Quotas(self._objects, self._clock)
        for watcher in self._watchers[kind]:
            watcher(key, old, new)


def _grace_period(pod: Obj, requested: int | None) -> int:
    if not node_of(pod) or is_finished(pod):
        return 0
    own: int = pod["spec"].get("terminationGracePeriodSeconds", DEFAULT_GRACE_SECONDS)
    seconds = own if requested is None else requested
    return 1 if seconds < 0 else seconds
