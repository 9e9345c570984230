"""Which objects exist according to the sources, whatever the simulation has done with them."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import annotated, annotations_of, key_of
from seatrial.kube.pods import RUN_FOR
from seatrial.kube.times import format_duration, parse_written_duration
from seatrial.notices import Notices
from seatrial.trace.event import Event
from seatrial.trace.sharing import share_with_earlier
from seatrial.trace.timeline import Timeline
from seatrial.transfer.foresight import is_another
from seatrial.transfer.workloads import is_edit


class SourceState:
    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        # By kind and key: the stream that showed the object, its UID and its apiVersion.
        self._known: defaultdict[str, dict[str, tuple[str, str | None, str]]] = defaultdict(dict)

    def has(self, kind: str, key: str) -> bool:
        return key in self._known[kind]

    def uid(self, kind: str, key: str) -> str | None:
        known = self._known[kind].get(key)
        return known[1] if known else None

    def expects(self, kind: str, key: str, event: Event) -> bool:
        """False, with a warning, for an Update or Delete of an object that is not there."""
        if event.action == "Add":
            return True
        known = self._known[kind].get(key)
        if known and (event.action == "Update" or not is_another(known[1], event.obj["metadata"].get("uid"))):
            return True
        text = "skipped dangling events, about objects that were never added or already deleted"
        self._notices.count(text, "event", f"{event.where}: {event.action} of {kind} {key}")
        return False

    def note(self, kind: str, key: str, event: Event) -> None:
        if event.action == "Delete":
            self.forget(kind, key)
        else:
            self._known[kind][key] = (event.origin.stream, event.obj["metadata"].get("uid"), event.obj["apiVersion"])

    def forget(self, kind: str, key: str) -> None:
        del self._known[kind][key]

    def with_snapshots_resolved(self, events: Sequence[Event]) -> list[Event]:
        """The events of an instant, with a Delete for each object that a snapshot among them lacks."""
        changes = [event for event in events if event.action != "Snapshot"]
        if len(changes) == len(events):
            return changes
        mentioned = {(kind_of(event.obj), key_of(event.obj)) for event in changes}
        deletions = {
            (kind, key): _deletion(snapshot, api_version, kind, key)
            for snapshot in events
            if snapshot.action == "Snapshot"
            for kind in snapshot.obj["kinds"]
            for key, (stream, _, api_version) in self._known[kind].items()
            if stream == snapshot.origin.stream and (kind, key) not in mentioned
        }
        return [*deletions.values(), *changes]


def state_at(timeline: Timeline, moment: int, notices: Notices) -> list[Event]:
    """Use up the timeline to that moment, and give an Add of each object that exists then.

    Each Add has the latest version of its object, but the time and line of the event that first showed it. A node or
    a workload that is both recorded and hand-written has an Add for each, so that the edit still takes it over.
    """
    state = SourceState(notices)
    adds: dict[tuple[str, str, bool], Event] = {}
    while (time := timeline.next_time()) is not None and time <= moment:
        for event in state.with_snapshots_resolved(timeline.take()):
            kind, key = kind_of(event.obj), key_of(event.obj)
            if not state.expects(kind, key, event):
                continue
            recorded, written = (kind, key, False), (kind, key, True)
            if event.action == "Delete" or is_another(state.uid(kind, key), event.obj["metadata"].get("uid")):
                adds.pop(recorded, None)
            if event.action != "Delete":
                identity = written if (kind == "Node" or kind in WORKLOADS) and is_edit(event) else recorded
                if identity in adds:
                    share_with_earlier(event.obj, adds[identity].obj)
                adds[identity] = replace(adds.get(identity, event), action="Add", obj=event.obj)
            elif edit := adds.get(written):
                if kind in WORKLOADS and not (is_edit(event) or edit.origin.recorded):
                    continue  # Production's deletion of a workload that has been taken over.
                del adds[written]
            state.note(kind, key, event)
    return [rest for add in adds.values() if (rest := _with_rest_of_run(add, moment))]


def _deletion(snapshot: Event, api_version: str, kind: str, key: str) -> Event:
    namespace, _, name = key.rpartition("/")
    meta = {"name": name, "namespace": namespace} if namespace else {"name": name}
    obj = {"apiVersion": api_version, "kind": kind.partition(".")[0], "metadata": meta}
    return replace(snapshot, action="Delete", obj=obj)


def _with_rest_of_run(add: Event, moment: int) -> Event | None:
    """A hand-written pod with a run time is taken to have run since it was created. None if it is over."""
    run_for = annotations_of(add.obj).get(RUN_FOR)
    if run_for is None or add.origin.recorded or kind_of(add.obj) != "Pod":
        return add
    rest = add.time + parse_written_duration(run_for) - moment
    return replace(add, obj=annotated(add.obj, {RUN_FOR: format_duration(rest)})) if rest > 0 else None
