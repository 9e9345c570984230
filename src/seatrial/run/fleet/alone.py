"""A cluster without a hub: it can lose only its metrics, and objects meant for a hub do nothing in it."""

from seatrial.base.warnings import Warnings
from seatrial.kube import kinds
from seatrial.kube.objects import Obj
from seatrial.multicluster.outages import Outages, OutageTarget
from seatrial.run.cluster import SimulatedCluster
from seatrial.sim.ports import Clock

_OF_A_HUB = (kinds.PROPAGATION_POLICY, kinds.CLUSTER_PROPAGATION_POLICY, kinds.FEDERATED_HPA, kinds.CRON_FEDERATED_HPA)


class Alone:
    """It only watches, so it costs a run without such objects nothing."""

    def __init__(self, cluster: SimulatedCluster, clock: Clock, warnings: Warnings, *, as_recorded: bool) -> None:
        self._cluster = cluster
        self._warnings = warnings
        self.outages = Outages(clock, cluster.timeline.start, warnings, (), self._on_outage)
        if as_recorded:
            cluster.store.watch(kinds.OUTAGE, self._on_idle_outage)
        else:
            self.outages.read(cluster.store)
        for kind in _OF_A_HUB:
            cluster.store.watch(kind, self._on_hub_object)

    def _on_outage(self, metrics: OutageTarget) -> None:
        self._cluster.demand.set_metrics_down(self._cluster.name, metrics in self.outages.down)

    def _on_idle_outage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._warnings.add("with --as-recorded, Outages have no effect")

    def _on_hub_object(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and not old:
            text = "only a hub acts on these, so they have no effect; give its clusters with --member NAME=SOURCE"
            self._warnings.count(text, "object", f"{new['kind']} {key}")
