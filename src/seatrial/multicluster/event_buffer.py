"""Where a cluster's events wait while it is down."""

from collections.abc import Callable, Sequence

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import LOAD, OUTAGE, kind_of
from seatrial.kube.objects import key_of
from seatrial.sources.event import Event


class EventBuffer:
    def __init__(self, apply: Callable[[Sequence[Event]], None], warnings: Warnings) -> None:
        self._apply = apply
        self._warnings = warnings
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
                self._warnings.count(text, "event", f"{event.where}: {kind} {key_of(event.obj)}")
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
