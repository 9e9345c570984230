"""How many pods a workload wants at the present moment, and what it says of those that it could not make."""

from collections.abc import Collection

from seatrial.controllers.workloads.daemon_pods import DaemonTemplate
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of
from seatrial.kube.workloads import FAILED_CREATE

_JOB_CONTROLLER = "kubernetes.io/job-controller"
_DECIDED = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")


def daemons_wanted(daemon_set: Obj, nodes: Collection[Obj], *, active: int) -> int:
    """No more than its status says, which also counts nodes that are down or have left since."""
    template = daemon_set["spec"].get("template", EMPTY)
    said = daemon_set.get("status", EMPTY).get("desiredNumberScheduled")
    most = said if isinstance(said, int) else len(nodes)
    if most <= active:
        return most
    if "spec" not in template:
        return 0
    daemon = DaemonTemplate(template)
    return min(sum(daemon.verdict(node)[0] for node in nodes), most)


def job_wants(job: Obj, *, active: int, succeeded: int, failed: int) -> int:
    """The counts are of its pods in the cluster, which in a replay may be ahead of its recorded status."""
    spec, status = job["spec"], job.get("status", EMPTY)
    if any((condition_of(job, kind) or EMPTY).get("status") == "True" for kind in _DECIDED):
        return 0
    succeeded, at_a_time = max(succeeded, status.get("succeeded", 0)), spec.get("parallelism", 1)
    if "completions" in spec:
        wanted: int = max(min(at_a_time, spec["completions"] - succeeded), 0)
    else:
        wanted = active if succeeded else at_a_time
    is_between_tries = (failed or status.get("failed")) and not hindrance(job)
    return min(wanted, active) if is_between_tries else wanted


def is_managed_elsewhere(workload: Obj) -> bool:
    spec = workload["spec"]
    return bool(spec.get("managedBy", _JOB_CONTROLLER) != _JOB_CONTROLLER and not spec.get("suspend"))


def hindrance(workload: Obj) -> str:
    """Why its controller makes no more pods. Empty if it does not say."""
    if workload["kind"] == "Job" and workload["spec"].get("suspend"):
        return "the Job is suspended"
    failure = condition_of(workload, "ReplicaFailure") or EMPTY
    return annotations_of(workload).get(FAILED_CREATE) or str(failure.get("message", ""))


def likely_cause(workload: Obj) -> str:
    """Why a simulated workload lacks pods although nothing refused one."""
    if workload["kind"] == "StatefulSet":
        return "its pods start in order, and one is not ready"
    return "the Deployment is paused" if workload["spec"].get("paused") else "its controller has not made them"
