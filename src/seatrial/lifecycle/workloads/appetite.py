"""How many pods a cluster's workloads ask for together, which is known long before they have all been made."""

from seatrial.cluster.ports import Cluster
from seatrial.kube.kinds import SCALABLE
from seatrial.kube.objects import EMPTY, Obj, controller_of
from seatrial.kube.workloads import is_recorded, job_ending


def pods_asked_for(cluster: Cluster) -> int:
    """At least so many: a DaemonSet counts only if it takes every untainted node."""

    def own(kind: str) -> list[Obj]:
        return [each for each in cluster.all(kind).values() if not is_recorded(each)]

    replicas = sum(each["spec"]["replicas"] for kind in SCALABLE for each in own(kind) if not controller_of(each))
    nodes = sum(not node.get("spec", EMPTY).get("taints") for node in cluster.all("Node").values())
    daemons = sum(
        not any(each["spec"]["template"]["spec"].get(field) for field in ("nodeSelector", "affinity", "nodeName"))
        for each in own("DaemonSet")
    )
    return replicas + daemons * nodes + sum(map(_at_a_time, own("Job")))


def _at_a_time(job: Obj) -> int:
    spec = job["spec"]
    if spec["suspend"] or job_ending(job):
        return 0
    return int(min(spec["parallelism"], spec.get("completions", spec["parallelism"])))
