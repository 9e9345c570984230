"""The hub: an API server that holds templates and policies. It runs no workload controller and no scheduler."""

from collections.abc import Sequence

from seatrial.cluster.arrivals import Arrivals
from seatrial.cluster.memory import MemoryCluster
from seatrial.cluster.ports import Clock
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, POD_METRICS, RESOURCE_USAGE, kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.volumes import CLAIM, VOLUME
from seatrial.lifecycle.stages import STAGE
from seatrial.notices import Notices, Unknown
from seatrial.results.observer import Observer
from seatrial.scheduler.plugins.gangs import POD_GROUP
from seatrial.trace.event import Event
from seatrial.trace.timeline import Timeline
from seatrial.transfer.applier import Applier
from seatrial.transfer.hooks import Hook
from seatrial.transfer.source_pods import MirroredPods
from seatrial.transfer.source_state import state_at
from seatrial.transfer.volumes import RecordedVolumes

NOT_AT_A_HUB = "Node", "Pod"
_FOR_MEMBERS = frozenset(
    (
        *("PriorityClass", "RuntimeClass", "LimitRange", "ResourceQuota", "PodDisruptionBudget", "StorageClass"),
        *(CLAIM, VOLUME, STAGE, POD_GROUP, POD_METRICS, RESOURCE_USAGE, CLUSTER_RESOURCE_USAGE),
    )
)
"""They act only where pods run, and no policy takes them there."""


class Hub:
    def __init__(self, timeline: Timeline, clock: Clock, notices: Notices, hooks: Sequence[Hook]) -> None:
        self.timeline = timeline
        self.cluster = cluster = MemoryCluster(clock)
        self._clock = clock
        self._notices = notices
        arrivals = Arrivals(cluster)
        pods = MirroredPods(
            cluster, arrivals, Observer(cluster, clock, arrivals, timeline.start, as_recorded=True), notices
        )
        self.applier = Applier(cluster, pods, RecordedVolumes(cluster), notices, hooks)

    def open(self) -> None:
        """Apply the state that the sources have at the present moment."""
        if self._clock.now > self.timeline.start:
            self.apply(state_at(self.timeline, self._clock.now, self._notices))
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
                self._notices.count(text, "object", f"{event.obj['kind']} {key_of(event.obj)}")
            return True
        if event.action == "Add":
            text = f"a hub runs nothing, so its {kind}s were left out; give them to a member, with --member NAME=SOURCE"
            self._notices.count(Unknown(text) if kind == "Pod" else text, kind.lower(), key_of(event.obj))
        return False
