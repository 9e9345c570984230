"""The hub: an API server that holds templates and policies. It runs no workload controller and no scheduler."""

from collections.abc import Sequence

from seatrial.base.warnings import Unknown, Warnings
from seatrial.controllers.stages import STAGE
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, POD_METRICS, RESOURCE_USAGE, kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.volumes import CLAIM, VOLUME
from seatrial.replay.applier import Applier
from seatrial.replay.source_pods import MirroredPods
from seatrial.replay.volumes import RecordedVolumes
from seatrial.results.observer import Observer
from seatrial.scheduler.plugins.gangs import POD_GROUP
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sources.event import Event
from seatrial.sources.hooks import Hook
from seatrial.sources.state import state_at
from seatrial.sources.timeline import Timeline

NOT_AT_A_HUB = "Node", "Pod"
_FOR_MEMBERS = frozenset(
    (
        *("PriorityClass", "RuntimeClass", "LimitRange", "ResourceQuota", "PodDisruptionBudget", "StorageClass"),
        *(CLAIM, VOLUME, STAGE, POD_GROUP, POD_METRICS, RESOURCE_USAGE, CLUSTER_RESOURCE_USAGE),
    )
)
"""They act only where pods run, and no policy takes them there."""


class Hub:
    def __init__(self, timeline: Timeline, clock: Clock, warnings: Warnings, hooks: Sequence[Hook]) -> None:
        self.timeline = timeline
        self.store = store = MemoryStore(clock)
        self._clock = clock
        self._warnings = warnings
        arrivals = Arrivals(store)
        pods = MirroredPods(
            store, arrivals, Observer(store, clock, arrivals, timeline.start, is_simulated=False), warnings
        )
        self.applier = Applier(store, pods, RecordedVolumes(store), warnings, hooks)

    def open(self) -> None:
        """Apply the state that the sources have at the present moment."""
        if self._clock.now > self.timeline.start:
            self.apply(state_at(self.timeline, self._clock.now, self._warnings))
        elif self.timeline.next_time() == self._clock.now:
            self.apply(self.timeline.take())

    def apply(self, events: Sequence[Event]) -> None:
        self.applier.apply([event for event in events if self._belongs(event)])

    def _belongs(self, event: Event) -> bool:
        if event.action == "Snapshot":
            return True
        if (kind := kind_of(event.obj)) not in NOT_AT_A_HUB:
            if kind in _FOR_MEMBERS and event.action == "Add" and "uid" not in event.obj["metadata"]:
                text = "these reach no member from the hub; give them to each member, with --member NAME=SOURCE"
                self._warnings.count(text, "object", f"{event.obj['kind']} {key_of(event.obj)}")
            return True
        if event.action == "Add":
            text = f"a hub runs nothing, so its {kind}s were left out; give them to a member, with --member NAME=SOURCE"
            self._warnings.count(Unknown(text) if kind == "Pod" else text, kind.lower(), key_of(event.obj))
        return False
