"""A dump may have a workload and a quota that counts its pods, and lack some of them. They must not count twice."""

from collections.abc import Sequence
from contextlib import suppress

from seatrial.base.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, WORKLOADS, kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.pods import is_finished
from seatrial.kube.workloads import pod_template_of, pods_in_status
from seatrial.replay.dependents import Dependents, controller_in
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event


def note_undumped_pods(cluster: MemoryStore, opening: Sequence[Event], dependents: Dependents) -> None:
    if cluster.quotas is None:
        return
    cluster.quotas.work_out_unseen()
    cut_sources = set()
    for event in (each for each in opening if each.obj["kind"] in WORKLOADS and each.action == "Add"):
        dumped = event.obj
        kind, key, meta = kind_of(dumped), key_of(dumped), dumped["metadata"]
        workload, template = cluster.get(kind, key), pod_template_of(dumped)
        if not (workload and template and "uid" in meta) or (kind == "ReplicaSet" and controller_in(cluster, workload)):
            continue
        present = sum(not is_finished(pod) for pod in dependents.pods_of(workload))
        if (count := (pods_in_status(dumped) or 0) - present) <= 0:
            continue
        if present and not event.origin.recorded:
            cut_sources.add(event.origin.name)
        if cluster.quotas.tallies(meta["namespace"]):
            identity = {"name": meta["name"], "namespace": meta["namespace"]}
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": identity, "spec": template["spec"]}
            with suppress(InputError):  # Then no pod of that template will be made either.
                cluster.quotas.undumped[kind, key] = count, admit(pod, cluster)
    # Where pods were cut out of a listing, as with their node, whatever else its quotas counted went the same way.
    for event in opening if cut_sources else ():
        if event.obj["kind"] == QUOTA and event.origin.name in cut_sources:
            cluster.quotas.release_unseen_pods(key_of(event.obj))
