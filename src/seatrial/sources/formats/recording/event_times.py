"""When a recording's events count as happening: the opening snapshot is one instant, and time never goes back."""

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.times import SECOND, format_duration, parse_time
from seatrial.sources.event import Event

_MOMENT = SECOND


class EventTimes:
    def __init__(self, warnings: Warnings, start: int | None = None) -> None:
        self.start = start
        self._warnings = warnings
        self._latest = start or 0
        self._in_snapshot = True
        self._undecided: list[Event] = []

    def begin_at(self, start: int) -> None:
        """The recording states its start and its snapshot, so nothing is guessed."""
        self.start = self._latest = start
        self._in_snapshot = False

    def retimed(self, events: list[Event], *, last: bool) -> list[Event]:
        """The events whose time is settled; some may be held back until the next call, unless this is the last."""
        if self._in_snapshot:
            events = self._with_snapshot(events, last=last)
        latest = self._latest
        for event in events:
            if event.time >= latest:
                latest = event.time
                continue
            if latest - event.time > _MOMENT:
                text = "Times go backwards in a recording; such events were given the time of the one before"
                self._warnings.count(text, "event", f"{event.where}, by {format_duration(latest - event.time)}")
            event.time = latest
        self._latest = latest
        return events

    def _with_snapshot(self, events: list[Event], *, last: bool) -> list[Event]:
        """Objects that are created while a cluster is being listed turn up amid the old ones.

        So a new object ends the snapshot only if no old one follows within a moment.
        """
        settled: list[Event] = []
        undecided = self._undecided
        for position, event in enumerate(events):
            if self.start is None:
                self.start = self._latest = event.time
            if event.time == self.start and event.action == "Add" and not undecided:
                settled.append(event)
                continue
            created = _creation_time(event.obj) if event.action == "Add" else None
            if created is None or (undecided and event.time - undecided[0].time > _MOMENT):
                self._in_snapshot, self._undecided = False, []
                return settled + undecided + events[position:]
            undecided.append(event)
            if _is_old(event.obj, created, self.start):
                for member in undecided:
                    member.time = self.start
                settled += undecided
                undecided.clear()
        if last:
            settled += undecided
            undecided.clear()
        return settled


def _creation_time(obj: Obj) -> int | None:
    try:
        return parse_time(obj["metadata"]["creationTimestamp"])
    except (KeyError, TypeError, AttributeError, InputError):
        return None


def _is_old(obj: Obj, created: int, start: int) -> bool:
    """`created` has whole seconds only. Within the start's own second, a pod that has no node yet is taken as new."""
    if created + SECOND <= start:
        return True
    spec = obj.get("spec")
    return created < start and (obj.get("kind") != "Pod" or (isinstance(spec, dict) and bool(spec.get("nodeName"))))
