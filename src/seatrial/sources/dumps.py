"""Makes one starting state of the sources' first instant, in which dumps may overlap and may have been edited."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.kube.applying import as_replacement
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import EMPTY, HOSTNAME, Obj, controller_of, edited, key_of, labels_of, owner_key
from seatrial.kube.pods import node_of
from seatrial.sources.event import Event

_Identity = tuple[str, str]


def as_one_state(events: list[Event]) -> list[Event]:
    """Each object from a cluster comes once. Whatever else the sources say of it follows, as hand-written edits."""
    stored = [event for event in events if event.action == "Add" and _uid(event.obj)]
    if all(event.origin.recorded for event in stored):
        return events
    _refuse_two_moments(stored)
    originals = _originals(stored)
    copies = _RenamedCopies(originals.values())
    first, later = [], []
    for event in events:
        original = originals.get(_identity(event.obj)) if event.action == "Add" else event
        if event.origin.recorded:
            first.append(event)
        elif original is None or original is event:
            first.append(copies.set_apart(event))
        elif not _uid(event.obj):
            later.append(event)
        elif event.origin.redacted and _version(event.obj) == _version(original.obj):
            continue  # It differs by its redaction, as a dump's own conversion does.
        elif _as_authored(event.obj) != _as_authored(original.obj):
            later.append(event if event.obj["kind"] == "Pod" else replace(event, obj=as_replacement(event.obj)))
    return first + later


def _originals(stored: list[Event]) -> dict[_Identity, Event]:
    """An edit is made to one object or a few, so the original is in the larger source, whichever is named first."""
    sizes = Counter(event.origin.name for event in stored)

    def weight(event: Event) -> tuple[bool, int, bool, bool]:
        origin = event.origin
        return origin.recorded, sizes[origin.name], not origin.redacted, _has_its_replicas(event.obj)

    originals: dict[_Identity, Event] = {}
    for event in stored:
        known = originals.setdefault(identity := _identity(event.obj), event)
        if known is not event and weight(event) > weight(known):
            originals[identity] = event
    return originals


def _has_its_replicas(obj: Obj) -> bool:
    return kind_of(obj) in WORKLOADS and obj["spec"].get("replicas") == obj.get("status", EMPTY).get("replicas", 0)


def _as_authored(obj: Obj) -> Obj:
    """Without what differs between two listings of an object that nobody has changed."""
    meta = obj["metadata"]
    authored = {**obj, "metadata": [meta.get(name) for name in ("labels", "annotations", "deletionTimestamp")]}
    if kind_of(obj) == "Node":
        status = obj.get("status", EMPTY)
        conditions = {each["type"]: each.get("status") for each in status.get("conditions", ())}
        authored["status"] = status.get("allocatable"), status.get("capacity"), conditions
    elif kind_of(obj) != "Pod":
        authored["status"] = None
    return authored


class _RenamedCopies:
    """Finds objects that were copied under a new name, with the original's UID or status left in."""

    def __init__(self, stored: Iterable[Event]) -> None:
        self._by_uid: dict[_Identity, Obj] = {}
        self._owner_names: dict[_Identity, str] = {}
        self._job_versions: set[tuple[object, object]] = set()
        objects = [event.obj for event in stored]
        hosts = {node_of(obj) for obj in objects if kind_of(obj) == "Pod"}
        for obj in objects:
            known = self._by_uid.setdefault(identity := (obj["kind"], _uid(obj)), obj)
            if known is not obj and _is_earlier_name(key_of(obj), known, hosts):
                self._by_uid[identity] = obj
            if owner := controller_of(obj):
                self._owner_names[owner["kind"], owner.get("uid", "")] = owner_key(obj, owner)
            if obj["kind"] == "Job" and all(version := _version(obj)):
                self._job_versions.add(version)

    def set_apart(self, event: Event) -> Event:
        obj = event.obj
        if event.action != "Add" or not self._is_copy(obj):
            return event
        original, copy = self._by_uid.get((obj["kind"], _uid(obj))), as_replacement(obj)
        if original and kind_of(obj) == "Node" and labels_of(obj).get(HOSTNAME) == labels_of(original).get(HOSTNAME):
            copy = edited(copy, "metadata", labels={**labels_of(obj), HOSTNAME: key_of(obj)})  # As its kubelet would.
        return replace(event, obj=copy)

    def _is_copy(self, obj: Obj) -> bool:
        if not _uid(obj):
            return obj["kind"] == "Job" and _version(obj) in self._job_versions
        identity = obj["kind"], _uid(obj)
        if kind_of(obj) in WORKLOADS and identity in self._owner_names:
            return self._owner_names[identity] != key_of(obj)
        original = self._by_uid[identity]
        # Where UIDs were blanked to one value, the objects still differ in these.
        return original is not obj and all(
            own in (None, theirs) for own, theirs in zip(_version(obj), _version(original), strict=True)
        )


def _is_earlier_name(name: str, twin: Obj, hosts: set[str]) -> bool:
    """Of two nodes with one UID, the original is the one that pods or the other's label name."""
    return kind_of(twin) == "Node" and (name in hosts or labels_of(twin).get(HOSTNAME) == name)


def _refuse_two_moments(stored: Sequence[Event]) -> None:
    """Dumps do not say when they were taken, and both a pod and its replacement would count."""
    by_source: dict[str, list[Event]] = {}
    for event in stored:
        by_source.setdefault(event.origin.stream, []).append(event)
    if len(by_source) < 2:
        return
    listings = [_Listing(events) for events in by_source.values()]
    by_mark: dict[object, list[_Listing]] = {}
    for listing in listings:
        for mark in listing.marks if listing.pods else ():
            by_mark.setdefault(mark, []).append(listing)
    groups = dict.fromkeys(tuple(each) for each in by_mark.values() if len(each) > 1)
    for one, other in (pair for group in groups for pair in combinations(group, 2)):
        if not (one.origin.recorded and other.origin.recorded) and (pods := one.pods_apart_from(other)):
            raise InputError(
                f"{one.origin.name} and {other.origin.name} show one cluster at two moments: only the first has "
                f"the pod {pods[0]}, and only the second has {pods[1]}. Give one of them; "
                "to replay a change over time, use `seatrial record`"
            )


class _Listing:
    """What one source holds."""

    def __init__(self, events: list[Event]) -> None:
        self.origin = events[0].origin
        self.pods: dict[str, dict[tuple[str, str], None]] = {}
        """The key and UID of each, by namespace."""
        self.marks: dict[object, None] = {}
        """Sources that only divide a cluster's objects between them have none of these in common."""
        for obj in (event.obj for event in events):
            self.marks[*_identity(obj), _uid(obj)] = None
            if kind_of(obj) == "Pod":
                self.pods.setdefault(obj["metadata"]["namespace"], {})[key_of(obj), _uid(obj)] = None
                # A file with one pod is a part of a dump that has a file for each object.
                if (owner := controller_of(obj)) and node_of(obj) and len(events) > 1:
                    self.marks[owner.get("uid"), node_of(obj)] = None

    def pods_apart_from(self, other: "_Listing") -> tuple[str, str] | None:
        """A pod of each that the other lacks, in a namespace that both cover. A copy does not count."""
        for namespace, own in self.pods.items():
            theirs = other.pods.get(namespace, {})
            if (one := _lacking(own, theirs)) and (another := _lacking(theirs, own)):
                return one, another
        return None


def _lacking(pods: dict[tuple[str, str], None], others: dict[tuple[str, str], None]) -> str | None:
    uids = {uid for _, uid in others}
    return next((key for key, uid in pods if uid not in uids), None)


def _identity(obj: Obj) -> _Identity:
    return kind_of(obj), key_of(obj)


def _uid(obj: Obj) -> str:
    return str(obj["metadata"].get("uid", ""))


def _version(obj: Obj) -> tuple[object, object]:
    return obj["metadata"].get("resourceVersion"), obj["metadata"].get("creationTimestamp")
