"""When a pod that Coscheduling refused before any node was looked at is tried again.

Upstream asks to hear only of pods that get a node and of PodGroups. Freed resources and the end of a backoff go
unnoticed until one of those, or until the scheduler retries the pods that it has not tried for 5 minutes.
"""

import sys
from typing import NamedTuple

from seatrial.kube.objects import Obj
from seatrial.kube.pods import node_of
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.plugin_requests import LONGEST_UNTRIED, UNTRIED, PluginRequest
from seatrial.scheduler.plugins.gangs import POD_GROUP


class _GangRefusal(NamedTuple):
    time: int
    events: int
    """How many there had been."""
    message: str


class GangRetries:
    def __init__(self, cache: Cache, plugin: str) -> None:
        self.unnoticed: dict[str, None] = {}
        """The pods whose reason for a refusal has gone."""
        self._clock = cache.clock
        self._requests = cache.plugin_requests
        self._plugin = plugin
        self._refusals: dict[str, _GangRefusal] = {}
        self._events = self._last_event_time = 0
        cache.watches.add("Pod", self._on_pod, in_snapshots=False)
        cache.watches.add(POD_GROUP, self._on_group, in_snapshots=False)

    def note_refusal(self, key: str, message: str) -> None:
        if not self._requests.asking:
            self.unnoticed.pop(key, None)
            self._refusals.setdefault(key, _GangRefusal(self._clock.now, self._events, message))

    def standing_refusal(self, key: str) -> str | None:
        """For a pod that would now pass: the message with which it waits on, if upstream would not try it yet."""
        refusal, now = self._refusals.get(key), self._clock.now
        if refusal is None or self._requests.asking:
            return refusal.message if refusal and key in self.unnoticed else None
        has_heard = refusal.events != self._events
        last_tried = self._last_event_time if has_heard else refusal.time
        delay = (last_tried - now) % LONGEST_UNTRIED
        if not delay and (has_heard or now > last_tried):
            self.forget(key)
            return None
        self.unnoticed[key] = None
        self._requests.add(PluginRequest("retry", self._plugin, key, UNTRIED, delay or LONGEST_UNTRIED, sys.maxsize))
        return refusal.message

    def forget(self, key: str) -> None:
        self._refusals.pop(key, None)
        self.unnoticed.pop(key, None)

    def _note_event(self, trigger: str) -> None:
        self._events += 1
        self._last_event_time = self._clock.now
        for key in list(self.unnoticed):
            self.forget(key)
            self._requests.add(PluginRequest("activate", self._plugin, key, trigger))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self.forget(key)
        elif self._refusals and node_of(new) and not (old and node_of(old)):
            self.forget(key)
            self._note_event(f"pod {key} was bound to {node_of(new)}")

    def _on_group(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is not None:
            self._note_event(f"PodGroup {key} {'changed' if old else 'was added'}")
