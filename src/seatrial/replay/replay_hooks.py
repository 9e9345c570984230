"""Hooks in a replay, where run times were found in the sources before any hook saw them."""

from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.base.warnings import AboutHooks, Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.pods import is_finished
from seatrial.replay.source_pods import SourcePods
from seatrial.sources.event import Event, is_another
from seatrial.sources.hooks import Hook, Hooks


class ReplayHooks:
    def __init__(self, hooks: Sequence[Hook], pods: SourcePods, warnings: Warnings) -> None:
        self._hooks = Hooks(hooks)
        self._pods = pods
        self._warnings = warnings
        self._left_out: dict[tuple[str, str], tuple[str | None, int, int]] = {}
        """The UID of each object that is left out, with the time and line by which its run time is known."""

    def apply(self, events: Sequence[Event]) -> list[Event]:
        return [hooked for event in events if (hooked := self._hooked(event))]

    def _hooked(self, event: Event) -> Event | None:
        hooked = self._hooks.apply_to(event)
        if event.action == "Snapshot":
            return hooked
        kind, key, uid = kind_of(event.obj), key_of(event.obj), event.obj["metadata"].get("uid")
        first = self._left_out.pop((kind, key), None)
        if event.action == "Delete":
            return hooked
        if first and is_another(first[0], uid):
            first = None
        if hooked and hooked.action != "Delete":
            return replace(hooked, time=first[1], line=first[2]) if first else hooked
        self._left_out[kind, key] = first or (uid, event.time, event.line)
        if not first:
            self._warnings.count(AboutHooks("hooks left objects out"), "object", f"{kind} {key}")
        if hooked and kind == "Pod" and not is_finished(event.obj):
            self._pods.forget_run_time(key)
        return hooked
