"""One cluster at the present moment: the status that the page shows for an object, and the pods that it has had."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from seatrial.kube.node_health import is_down
from seatrial.kube.objects import EMPTY, Obj, is_terminating
from seatrial.kube.pods import is_finished, node_of, phase_of
from seatrial.multicluster.outages import OutageTarget
from seatrial.results.ledger import NEVER, Preemption
from seatrial.results.pod_states import PodStates
from seatrial.results.survey import Shortfall
from seatrial.results.units import seconds
from seatrial.server.run import EditedRun


class Statuses:
    """Those of one cluster at the present moment. One that is down still holds its objects as they were."""

    def __init__(self, run: EditedRun, cluster: str | None) -> None:
        self.cluster = run.cluster(cluster)
        self.is_down = OutageTarget("cluster", self.cluster.name) in run.engine.outages.down

    def of_node(self, node: Obj) -> str:
        if self.is_down:
            return "Down"
        if is_down(node):
            return "Not ready"
        return "Cordoned" if node.get("spec", EMPTY).get("unschedulable") else "Ready"

    def of_pod(self, pod: Obj) -> str:
        """Pending means that it has no node."""
        phase, name = phase_of(pod), node_of(pod)
        if is_finished(pod):
            return phase
        if is_terminating(pod):
            return "Terminating"
        if not name:
            return phase
        if self.is_down:
            return "Cluster down"
        if (node := self.cluster.store.get("Node", name)) and is_down(node):
            return "Node down"
        return "Starting" if phase == "Pending" else phase


class PodRows:
    """The pods that a cluster has had so far, by their rows in the ledger. Several may share a name."""

    def __init__(self, run: EditedRun, cluster: str | None) -> None:
        self.statuses = Statuses(run, cluster)
        self.cluster = self.statuses.cluster
        ledger = self.cluster.observer.ledger
        self.pods = ledger.pods
        self.states = PodStates(ledger, self._shortfalls, as_recorded=not self.cluster.is_simulated)
        self._run = run

    def rows(self, state: str) -> list[int]:
        """Only a pod that still waits is pending."""
        rows = self.states.rows(state)
        return [row for row in rows if self.pods.finished[row] == NEVER] if state == "pending" else rows

    def key(self, row: int) -> str:
        return self.present_key(row) or self._source_key(row)

    def present_key(self, row: int) -> str | None:
        """In the cluster, where a pod whose name was taken has another. None if it is gone."""
        key = self._source_key(row)
        if self.cluster.store.get("Pod", key) and self.cluster.arrivals.number(key) == row:
            return key
        return self._keys.get(row) if self.pods.finished[row] == NEVER else None

    def status(self, row: int) -> str:
        key = self.present_key(row)
        return self.statuses.of_pod(self.cluster.store.all("Pod")[key]) if key else self.states.outcome(row)

    def link(self, row: int, moment: int | None = None) -> dict[str, Any]:
        """Where a later pod has the name, `t` is a moment at which this one had it: the given one, or its first."""
        if self.present_key(row) or not self._has_namesake(row):
            return {"pod": self.key(row)}
        return {"pod": self.key(row), "t": seconds(max(self.pods.created[row], NEVER if moment is None else moment))}

    def preemption(self, preemption: Preemption) -> dict[str, Any]:
        time, victim, node, preemptor = preemption
        return {
            "time": None if time == NEVER else seconds(time),
            "node": node,
            # One with no grace period is gone by the end of that instant.
            "victim": self.link(victim, None if self.pods.finished[victim] == time else time),
            "preemptor": None if preemptor == NEVER else self.link(preemptor, time),
        }

    def _source_key(self, row: int) -> str:
        return f"{self.pods.namespace[row]}/{self.pods.name[row]}"

    def _shortfalls(self) -> list[Shortfall]:
        return self._run.engine.verdict().shortfalls_in(self.cluster.name)

    def _has_namesake(self, row: int) -> bool:
        later = row
        with suppress(ValueError):
            while True:
                later = self.pods.name.index(self.pods.name[row], later + 1)
                if self.pods.namespace[later] == self.pods.namespace[row]:
                    return True
        return False

    @cached_property
    def _keys(self) -> dict[int, str]:
        return {self.cluster.arrivals.number(key): key for key in self.cluster.store.all("Pod")}
