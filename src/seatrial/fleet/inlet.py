"""Where a cluster's events wait while it is down."""

from collections.abc import Callable, Sequence

from seatrial.kube.kinds import LOAD, OUTAGE, kind_of
from seatrial.kube.objects import key_of
from seatrial.notices import Notices
from seatrial.trace.event import Event


class Inlet:
    def __init__(self, apply: Callable[[Sequence[Event]], None], notices: Notices) -> None:
        self._apply = apply
        self._notices = notices
        self._waiting: list[list[Event]] = []

    def hold(self, events: Sequence[Event]) -> None:
        """Keep the events of an instant. Loads and Outages are no writes to the cluster, so they never wait."""
        writes, others = [], []
        for event in events:
            if event.action == "Snapshot":
                writes.append(event)
            elif (kind := kind_of(event.obj)) in (LOAD, OUTAGE):
                others.append(event)
            else:
                writes.append(event)
                text = "events that come while it is down wait until it is back"
                self._notices.count(text, "event", f"{event.where}: {kind} {key_of(event.obj)}")
        if writes:
            self._waiting.append(writes)
        if others:
            self._apply(others)

    @property
    def is_holding(self) -> bool:
        return bool(self._waiting)

    def release(self) -> None:
        waiting, self._waiting = self._waiting, []
        for events in waiting:
            self._apply(events)
