"""What kube-apiserver does to a new object, wherever scheduling or a pod's life can notice it."""

from collections.abc import Callable

from seatrial.base.errors import InputError
from seatrial.kube.defaults import autoscalers, core, quotas, workloads
from seatrial.kube.defaults.pods import admit_pod, check_pod_spec
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA, HPA, LOAD, kind_of
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.kube.workloads import pod_template_of

_BY_KIND: dict[str, Callable[[Obj, core.Lookup], Obj]] = {
    "LimitRange": core.limit_range,
    "Namespace": core.namespace,
    "Node": core.node,
    "PersistentVolume": core.volume,
    "PersistentVolumeClaim": core.claim,
    "Pod": admit_pod,
    "PodDisruptionBudget": core.disruption_budget,
    "PriorityClass": core.priority_class,
    "ResourceQuota": quotas.resource_quota,
    "StorageClass": core.storage_class,
    "CronJob": workloads.cron_job,
    "DaemonSet": workloads.daemon_set,
    "Deployment": workloads.deployment,
    "Job": workloads.job,
    "ReplicaSet": workloads.replica_set,
    "ReplicationController": workloads.replication_controller,
    "StatefulSet": workloads.stateful_set,
    HPA: autoscalers.autoscaler,
    FEDERATED_HPA: autoscalers.autoscaler,
    CRON_FEDERATED_HPA: autoscalers.cron_autoscaler,
    LOAD: autoscalers.load,
}


def admit(obj: Obj, cluster: core.Lookup) -> Obj:
    """The object as it would be stored, or InputError. Its fields must already have the right types.

    Unlike the API server, this keeps a status, priority or overhead that the author wrote.
    """
    rule = _BY_KIND.get(kind_of(obj))
    if rule is None:
        return obj
    try:
        return rule(obj, cluster)
    except InputError as error:
        raise type(error)(f"{obj['kind']} {key_of(obj)}: {error}").at(error.field) from None


def check_template(workload: Obj) -> None:
    """The API server refuses the workload itself, and not only its pods."""
    spec = (pod_template_of(workload) or EMPTY).get("spec")
    try:
        if spec:
            check_pod_spec(spec)
    except InputError as error:
        holder = "spec.jobTemplate.spec" if workload["kind"] == "CronJob" else "spec"
        text = f"{workload['kind']} {key_of(workload)}: {error}"
        raise InputError(text).at(f"{holder}.template.spec.{error.field}") from None
