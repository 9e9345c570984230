"""What kube-apiserver does to a new object, wherever scheduling or a pod's life can notice it."""

from collections.abc import Callable

from seatrial.base.errors import InputError
from seatrial.kube import autoscaler_defaults, defaults, quota_rules, workload_defaults
from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA, HPA, LOAD, kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pod_admission import admit_pod

_BY_KIND: dict[str, Callable[[Obj, defaults.Lookup], Obj]] = {
    "LimitRange": defaults.limit_range,
    "Namespace": defaults.namespace,
    "Node": defaults.node,
    "PersistentVolume": defaults.volume,
    "PersistentVolumeClaim": defaults.claim,
    "Pod": admit_pod,
    "PodDisruptionBudget": defaults.disruption_budget,
    "PriorityClass": defaults.priority_class,
    "ResourceQuota": quota_rules.resource_quota,
    "StorageClass": defaults.storage_class,
    "CronJob": workload_defaults.cron_job,
    "DaemonSet": workload_defaults.daemon_set,
    "Deployment": workload_defaults.deployment,
    "Job": workload_defaults.job,
    "ReplicaSet": workload_defaults.replica_set,
    "ReplicationController": workload_defaults.replication_controller,
    "StatefulSet": workload_defaults.stateful_set,
    HPA: autoscaler_defaults.autoscaler,
    FEDERATED_HPA: autoscaler_defaults.autoscaler,
    CRON_FEDERATED_HPA: autoscaler_defaults.cron_autoscaler,
    LOAD: autoscaler_defaults.load,
}


def admit(obj: Obj, cluster: defaults.Lookup) -> Obj:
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
