"""Gives new nodes the pods of DaemonSets that the sources show only by their pods."""

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.controllers.workloads.daemon_pods import DaemonTemplate
from seatrial.kube.admission import admit
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import belongs_to_node, target_of
from seatrial.kube.workloads import is_recorded
from seatrial.replay.daemon_drafts import UNKNOWN_NODES, daemon_set_of
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.ports import ClusterStore


class DaemonSetsOfPods:
    def __init__(self, cluster: ClusterStore, workloads: SourceWorkloads, warnings: Warnings) -> None:
        self._cluster = cluster
        self._workloads = workloads
        self._warnings = warnings

    def supply_for(self, joined: list[Obj]) -> None:
        """A pod does not show its template's node affinity, so only a DaemonSet that has had none is supplied."""
        if self._workloads.opening and not any(map(belongs_to_node, self._cluster.all("Pod").values())):
            return  # One look is cheaper than an index that follows every pod.
        for key in self._workloads.dependents.owners("DaemonSet"):
            pods = [pod for pod in self._workloads.dependents.named("Pod", "DaemonSet", key) if is_recorded(pod)]
            if not pods or self._cluster.get("DaemonSet", key):
                continue
            draft = daemon_set_of(max(pods, key=lambda each: each["metadata"]["creationTimestamp"]))
            template, served = DaemonTemplate(draft["spec"]["template"]), set(map(target_of, pods))
            if not any(template.verdict(node)[0] and key_of(node) not in served for node in joined):
                continue
            others = (node for name, node in self._cluster.all("Node").items() if name not in served)
            try:
                if not any(is_recorded(node) and template.verdict(node)[0] for node in others):
                    self._workloads.supply(admit(draft, self._cluster), pods, is_release=False)
                    continue
            except InputError:
                pass  # Its pods were trimmed to less than a template needs.
            self._warnings.add_provisional(UNKNOWN_NODES, "DaemonSet", key)
