"""Tries the Job of a CronJob that is not yet due, without changing the cluster."""

from seatrial.base.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.objects import Obj, annotations_of, key_of
from seatrial.kube.pods import node_of, pod_made_by
from seatrial.kube.templates.injection import with_injected
from seatrial.kube.workloads import INJECTED
from seatrial.results.reasons import gist
from seatrial.scheduler.builtin import BuiltinScheduler
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.snapshot import ClusterSnapshot
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.quotas import QuotaError


def doubt_about(cron_job: Obj, cluster: MemoryStore, scheduler: BuiltinScheduler) -> str:
    """Why its Job might not run if it started now. Empty if it would."""
    spec = cron_job["spec"]["jobTemplate"]["spec"]
    identity = {name: cron_job["metadata"][name] for name in ("name", "namespace")}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": identity, "spec": spec}
    if min(at_a_time := spec.get("parallelism", 1), spec.get("completions", at_a_time)) > 1:
        return "it runs several pods at a time"
    if spec.get("suspend") or "managedBy" in spec:
        return "it leaves its Jobs to another controller"
    pod = pod_made_by(job, spec["template"])
    if sidecars := annotations_of(cron_job).get(INJECTED):
        pod["spec"] = with_injected(pod["spec"], sidecars)
    if node_of(pod) or pod["spec"].get("resourceClaims"):
        return "its pod names a node or claims devices"
    try:
        cluster.check_quota(job)
        cluster.check_quota(pod := admit(pod, cluster))
    except QuotaError as error:
        return error.reason
    except InputError as error:
        return str(error).removeprefix(f"Pod {key_of(pod)}: ")
    with ClusterSnapshot(scheduler) as snapshot:
        decision = snapshot.ask(pod)
    if decision.row == NOWHERE:
        return gist(decision.message)
    return "a plugin may hold its pod back" if decision.profile and decision.profile.permit_plugins else ""
