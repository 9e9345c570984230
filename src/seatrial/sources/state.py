"""Which objects exist according to the sources, whatever the simulation has done with them."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from seatrial.base.warnings import IfReplayed, Unknown, Warnings
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import key_of
from seatrial.sources.event import Event, Past, is_another, is_edit
from seatrial.sources.interning import share_with_earlier
from seatrial.sources.pod_past import note_version, told_by_itself, with_past
from seatrial.sources.timeline import Timeline


class SourceState:
    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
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
        is_load = event.action == "Update" and (kind == "Pod" or kind in WORKLOADS)
        self._warnings.count(
            Unknown(text) if is_load else text, "event", f"{event.where}: {event.action} of {kind} {key}"
        )
        return False

    def note(self, kind: str, key: str, event: Event) -> None:
        if event.action == "Delete":
            self.forget(kind, key)
        else:
            self._known[kind][key] = (event.origin.stream, event.obj["metadata"].get("uid"), event.obj["apiVersion"])

    def forget(self, kind: str, key: str) -> None:
        del self._known[kind][key]

    def saved(self) -> dict[str, dict[str, str | None]]:
        """The UID of each object, by kind and key."""
        return {kind: {key: each[1] for key, each in known.items()} for kind, known in self._known.items() if known}

    def restore(self, saved: dict[str, dict[str, str | None]]) -> None:
        for kind, uids in saved.items():
            self._known[kind] |= {key: ("", uid, "") for key, uid in uids.items()}

    def rest_of(self, timeline: Timeline) -> Iterator[Event]:
        """The events that are still to come, with Deletes in the place of snapshots. Neither is changed."""
        state, timeline = pickle.loads(pickle.dumps((self, timeline), pickle.HIGHEST_PROTOCOL))
        while timeline.next_time() is not None:
            for event in state.with_snapshots_resolved(timeline.take()):
                kind, key = kind_of(event.obj), key_of(event.obj)
                if event.action == "Add" or state.has(kind, key):
                    state.note(kind, key, event)
                yield event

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


def state_at(timeline: Timeline, moment: int, warnings: Warnings) -> list[Event]:
    """Use up the timeline to that moment, and give the events that make its state in one instant.

    A recorded object has one Add: its latest version, with the time and line of the event that first showed it.
    Each hand-written version has its own, since a later one keeps parts of those before. The only Deletes are those
    of workloads that were taken over, which take production's pods along. A pod's first Add has its past.
    """
    state = SourceState(warnings)
    histories: dict[tuple[str, str], list[Event]] = {}
    pasts: dict[tuple[str, str], Past] = {}
    while (time := timeline.next_time()) is not None and time <= moment:
        for event in state.with_snapshots_resolved(timeline.take()):
            identity = kind, key = kind_of(event.obj), key_of(event.obj)
            if not state.expects(kind, key, event):
                continue
            history = histories.get(identity, [])
            if event.action == "Delete" and kind in WORKLOADS and _is_taken_over(kind, history):
                history += filter(is_edit, [event])  # Production's own is dropped, as in a run.
                continue
            if event.action == "Delete" or _is_replaced(kind, history, event):
                del histories[identity]
                pasts.pop(identity, None)
            if event.action != "Delete":
                _add_version(kind, histories.setdefault(identity, []), event)
                if kind == "Pod":
                    if identity not in pasts:
                        pasts[identity] = _first_known(event, timeline)
                    note_version(pasts[identity], event.obj, time)
            state.note(kind, key, event)
    for (kind, key), history in histories.items():
        if kind == "Job" and history[0].time < moment and all(map(is_edit, history)):
            text = "hand-written Jobs from before --from start afresh, even those that would be over by then"
            warnings.count(IfReplayed(text), "Job", key)
    for identity, past in pasts.items():
        histories[identity] = with_past(histories[identity], past, moment)
    return [event for history in histories.values() for event in history]


def _first_known(add: Event, timeline: Timeline) -> Past:
    is_resumed = add.origin.recorded and add.time in timeline.resumed_at
    return told_by_itself(add.obj, timeline.start, add.time) if is_resumed else Past(add.time)


def _is_taken_over(kind: str, history: list[Event]) -> bool:
    return (kind == "Node" or kind in WORKLOADS) and len(set(map(is_edit, history))) == 2


def _is_replaced(kind: str, history: list[Event], event: Event) -> bool:
    uid = event.obj["metadata"].get("uid")
    differs = uid and any(is_another(each.obj["metadata"].get("uid"), uid) for each in history)
    return bool(differs) and not _is_taken_over(kind, history)


def _add_version(kind: str, history: list[Event], event: Event) -> None:
    if is_edit(event):
        # A recording's versions are whole, even where they have no uid.
        is_superseded = history and is_edit(history[-1]) and history[-1].origin.recorded and event.origin.recorded
        at = len(history) - 1 if is_superseded else None
    elif kind == "Node" or kind in WORKLOADS:
        at = next((at for at, each in enumerate(history) if not is_edit(each)), None)
    else:
        del history[1:]  # Production's next version undoes an edit that takes nothing over.
        at = 0 if history else None
    if at is None:
        history.append(replace(event, action="Add"))
    else:
        share_with_earlier(event.obj, history[at].obj)
        history[at] = replace(history[at], obj=event.obj)


def _deletion(snapshot: Event, api_version: str, kind: str, key: str) -> Event:
    namespace, _, name = key.rpartition("/")
    meta = {"name": name, "namespace": namespace} if namespace else {"name": name}
    obj = {"apiVersion": api_version, "kind": kind.partition(".")[0], "metadata": meta}
    return replace(snapshot, action="Delete", obj=obj)
