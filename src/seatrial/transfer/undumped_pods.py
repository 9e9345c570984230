"""A dump may have a workload and a quota that counts its pods, and lack the pods. They must not count twice."""

from collections.abc import Iterable
from contextlib import suppress

from seatrial.cluster.memory import MemoryCluster
from seatrial.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.pods import pod_template_of
from seatrial.kube.workloads import pods_in_status
from seatrial.trace.event import Event
from seatrial.transfer.dependents import Dependents, controller_in


def note_undumped_pods(cluster: MemoryCluster, opening: Iterable[Event], dependents: Dependents) -> None:
    if cluster.quotas is None:
        return
    for dumped in (event.obj for event in opening if event.obj["kind"] in WORKLOADS and event.action == "Add"):
        kind, key, meta = kind_of(dumped), key_of(dumped), dumped["metadata"]
        workload, template = cluster.get(kind, key), pod_template_of(dumped)
        if not (workload and template and "uid" in meta and cluster.quotas.tallies(meta["namespace"])):
            continue
        is_top = kind != "ReplicaSet" or not controller_in(cluster, workload)
        if is_top and (count := pods_in_status(dumped)) and not dependents.pods_of(workload):
            identity = {"name": meta["name"], "namespace": meta["namespace"]}
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": identity, "spec": template["spec"]}
            with suppress(InputError):  # Then no pod of that template will be made either.
                cluster.quotas.undumped[kind, key] = count, admit(pod, cluster)
