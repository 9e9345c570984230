"""A hub, its members and the controllers between them. The loop runs them as it runs a single cluster."""

from collections.abc import Mapping

from seatrial.base.warnings import listed
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.multicluster.central_hpa import central_actors
from seatrial.multicluster.hub.actors import federated_hpa_actors, propagation_actors
from seatrial.multicluster.hub.memory_link import MemoryLink
from seatrial.multicluster.hub.ports import FederationOptions
from seatrial.multicluster.outages import EventBuffer, Outages, OutageTarget
from seatrial.multicluster.warnings import FleetWarnings
from seatrial.results.ledger import Ledger
from seatrial.results.verdict import Verdict, verdict_of
from seatrial.run.cluster import SimulatedCluster
from seatrial.run.fleet.hub import Hub
from seatrial.run.fleet.hub_survey import moved_from, undelivered
from seatrial.run.plan import HUB, Plan
from seatrial.sim.clock import VirtualClock
from seatrial.sim.ports import Actor

_HUB = OutageTarget("hub")
_CONTROLLER = OutageTarget("controller")
_HELD = "events that came while it was down were still waiting when the run ended; give a later --until"
_UNPLACED = "with --as-recorded the hub places nothing, and no member has these"


class Fleet:
    def __init__(
        self,
        plan: Plan,
        hub: Hub,
        clusters: Mapping[str, SimulatedCluster],
        clock: VirtualClock,
        demand: LoadDemand,
        warnings: FleetWarnings,
    ) -> None:
        self._plan = plan
        self._hub = hub
        self._clusters = clusters
        self._clock = clock
        self._demand = demand
        self._warnings = warnings
        self.outages = Outages(clock, hub.timeline.start, warnings, tuple(clusters), self._on_outage)
        if plan.as_recorded:
            warnings.add("with --as-recorded the hub places and scales nothing, and Outages have no effect")
        else:
            self._demand.read_loads(hub.store)
            self.outages.read(hub.store)
            for name, cluster in self._clusters.items():
                self.outages.read(cluster.store, name)
                cluster.observer.replicas.follow_hub(hub.store)
        self._hub_link = MemoryLink(hub.store)
        self._links = {name: MemoryLink(cluster.replay.editing_store) for name, cluster in self._clusters.items()}
        self._hub_buffer = EventBuffer(hub.apply, warnings.of(HUB))
        self._buffers = {
            name: EventBuffer(cluster.apply, warnings.of(name)) for name, cluster in self._clusters.items()
        }
        self._running = dict(self._clusters)
        self._controllers = self._new_controllers()

    def open(self) -> None:
        for cluster in self._clusters.values():
            cluster.open()
        self._hub.open()

    def apply_due(self) -> None:
        self.outages.catch_up()
        now, hub = self._clock.now, self._hub
        if _HUB not in self.outages.down:
            self._hub_buffer.release()
        if hub.timeline.next_time() == now:
            (self._hub_buffer.hold if _HUB in self.outages.down else hub.apply)(hub.timeline.take())
        for name, cluster in self._clusters.items():
            if name in self._running:
                self._buffers[name].release()
                cluster.apply_due()
            elif cluster.timeline.next_time() == now:
                self._buffers[name].hold(cluster.timeline.take())

    def act(self) -> bool:
        """Let the members come to rest, and then the first controller that has work do it. False if none had any."""
        acted, clock = False, self._clock
        for cluster in self._running.values():
            while cluster.act():
                acted = True
                clock.wake_due()
        return acted or any(controller.settle() for controller in self._controllers)

    def verdict(self, ledgers: Mapping[str, Ledger]) -> Verdict:
        down, hub = self.outages.down, self._hub.store
        surveys = {
            name: cluster.survey(ledgers[name], is_down=name not in self._running)
            for name, cluster in self._clusters.items()
        }
        for name in self._clusters.keys() - self._running.keys():
            surveys[name].excuse(moved_from(hub, name))
        members = {name: cluster.store for name, cluster in self._clusters.items()}
        of_hub = undelivered(hub, members, is_idle=_HUB in down or _CONTROLLER in down)
        buffers = {HUB: self._hub_buffer, **self._buffers}
        doubts = [f"{name}: {_HELD}" for name, buffer in buffers.items() if buffer.is_holding]
        if self._plan.as_recorded and of_hub:
            doubts.append(listed(f"{HUB}: {_UNPLACED}", "workload", [each.object for each in of_hub]))
            of_hub = []
        return verdict_of(surveys, self._warnings, of_hub, doubts)

    def _new_controllers(self) -> list[Actor]:
        if self._plan.as_recorded:
            return []
        ports = self._hub_link, self._links, self._clock, self._warnings.of(HUB)
        options = FederationOptions(failover_after=self._plan.failover_after)
        return [
            *propagation_actors(*ports, options),
            *federated_hpa_actors(*ports, options),
            *central_actors(*ports, self._demand),
        ]

    def _on_outage(self, part: OutageTarget, is_down: bool) -> None:
        down, name = self.outages.down, part.member
        if part in (_HUB, _CONTROLLER):
            # A controller that cannot renew its lease on the hub stops too, and starts again with no memory.
            for link in (self._hub_link, *self._links.values()):
                link.forget_watchers()
            self._controllers = [] if _HUB in down or _CONTROLLER in down else self._new_controllers()
        elif part.what == "metrics":
            self._demand.set_metrics_down(name, is_down)
        else:
            self._running = {
                each: cluster for each, cluster in self._clusters.items() if OutageTarget("cluster", each) not in down
            }
            self._links[name].set_reachable(name in self._running and OutageTarget("member", name) not in down)
            if part.what == "cluster":
                self._demand.set_down(name, is_down)
