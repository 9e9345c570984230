"""How many more of a workload's pods fit in a member. Mirrors Karmada's pkg/estimator/server/estimate.go."""

from functools import cached_property

from seatrial.base.warnings import Warnings
from seatrial.kube.defaults.omissions import with_requests
from seatrial.kube.node_health import is_down
from seatrial.kube.objects import Obj
from seatrial.kube.resources import requests_of
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.config.loader import load_config
from seatrial.scheduler.snapshot import ClusterSnapshot
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import Clock, ClusterStore

_PLUGINS = ("PrioritySort", "NodeUnschedulable", "TaintToleration", "NodeAffinity", "DefaultBinder")
"""Karmada's estimator has these filters alone, whatever the member's own scheduler runs."""
_FILTERED_ON = ("nodeSelector", "affinity", "tolerations")
_IDENTITY = {"namespace": "default", "name": "replica"}


class ReplicaEstimator:
    def __init__(self, member: ClusterStore, clock: Clock) -> None:
        self._member = member
        self._clock = clock

    def available_replicas(self, workload: Obj) -> int:
        spec = workload["spec"]["template"]["spec"]
        wanted = requests_of({"spec": {**spec, "containers": [with_requests(each) for each in spec["containers"]]}})
        rules = {field: spec[field] for field in _FILTERED_ON if field in spec}
        with ClusterSnapshot(self._scheduler) as snapshot:
            rows = snapshot.feasible_rows({"metadata": _IDENTITY, "spec": {**rules, "containers": []}})
            nodes = snapshot.nodes
            return sum(
                max(0, min(nodes.free[resource].item(row) // size for resource, size in wanted.items()))
                for row in rows.tolist()
                if not is_down(nodes.objects[row] or {})
            )

    @cached_property
    def _scheduler(self) -> BuiltinScheduler:
        """It follows the member only from the first estimate on, which most policies never ask for."""
        plugins = {"multiPoint": {"enabled": [{"name": name} for name in _PLUGINS], "disabled": [{"name": "*"}]}}
        member, unheard = self._member, Warnings()
        config = load_config({"profiles": [{"plugins": plugins}]}, unheard)
        scheduler = BuiltinScheduler(member, self._clock, Arrivals(member), config, unheard, seed=0, passive=True)
        scheduler.catch_up()
        return scheduler
