"""The timelines of a hub and its members."""

from seatrial.multicluster.warnings import FleetWarnings
from seatrial.run.plan import HUB, Plan
from seatrial.sources.timeline import Timeline


class Timelines:
    def __init__(self, plan: Plan, warnings: FleetWarnings) -> None:
        groups = [(sources, warnings.of(name)) for name, sources in {HUB: plan.sources, **plan.members}.items()]
        self._all = Timeline.with_one_start(groups, plan.start_from, plan.namespace)
        self.hub = self._all[0]
        self.members = dict(zip(plan.members, self._all[1:], strict=True))
        self.start = self.hub.start
        named = (f"{name}={source}" for name, timeline in self.members.items() for source in timeline.names)
        self.names = (*self.hub.names, *named)

    def next_time(self) -> int | None:
        return min((time for timeline in self._all if (time := timeline.next_time()) is not None), default=None)

    def progress(self) -> float:
        return min(timeline.progress() for timeline in self._all)
