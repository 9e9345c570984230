"""The table of kinds: for each, its fields, its defaults, what may change, and what a recording keeps of it.

Checking, admission, recording, `--minimal`, `--anonymize` and shrinking are all derived from it. To add a kind,
describe it as a `Kind` in a module here, and list it below. What uses the table belongs elsewhere.
"""

from functools import lru_cache

from seatrial.kube.defaults.autoscalers import SCALABLE as SCALABLE
from seatrial.kube.kinds import autoscalers, cluster, others, pods, storage, workloads
from seatrial.kube.objects import Obj

_IN_ORDER = (
    cluster.DEFINITION,
    cluster.NAMESPACE,
    cluster.PRIORITY_CLASS,
    cluster.RUNTIME_CLASS,
    cluster.LIMIT_RANGE,
    cluster.RESOURCE_QUOTA,
    storage.STORAGE_CLASS,
    storage.CSI_DRIVER,
    storage.CAPACITY,
    storage.CLAIM,
    cluster.NODE,
    storage.CSI_NODE,
    storage.VOLUME,
    storage.ATTACHMENT,
    cluster.SERVICE,
    workloads.DEPLOYMENT,
    workloads.REPLICA_SET,
    workloads.REPLICATION_CONTROLLER,
    workloads.STATEFUL_SET,
    workloads.DAEMON_SET,
    workloads.CRON_JOB,
    workloads.JOB,
    autoscalers.HPA,
    cluster.DISRUPTION_BUDGET,
    pods.POD,
)
_ADDED = (
    autoscalers.LOAD,
    others.OUTAGE,
    autoscalers.POD_METRICS,
    autoscalers.USAGE,
    autoscalers.CLUSTER_USAGE,
    *others.KARMADA,
    autoscalers.FEDERATED_HPA,
    autoscalers.CRON_FEDERATED_HPA,
)
_OTHERS = (others.REVISION, others.POD_GROUP, *others.IN_RELEASES)

KINDS = {kind.name: kind for kind in _IN_ORDER}
"""The built-in kinds that seatrial acts on, in the order in which they are applied."""
ADDED_KINDS = {f"{kind.name}.{kind.group}": kind for kind in _ADDED}
"""Kinds that a plain API server lacks and seatrial acts on, by the name that `kind_of` gives."""
ALL_KINDS = KINDS | ADDED_KINDS | {f"{kind.name}.{kind.group}".rstrip("."): kind for kind in _OTHERS}
"""Also those that are otherwise treated like any custom resource."""
SCHEMAS = {name: kind.schema for name, kind in ALL_KINDS.items() if kind.is_checked}

WORKLOADS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob")
HPA = "HorizontalPodAutoscaler"
QUOTA = "ResourceQuota"
LOAD = "Load.seatrial.io"
OUTAGE = "Outage.seatrial.io"
REVISION = "ControllerRevision.apps"
STAGE = "Stage.kwok.x-k8s.io"
POD_METRICS = "PodMetrics.metrics.k8s.io"
RESOURCE_USAGE = "ResourceUsage.kwok.x-k8s.io"
CLUSTER_RESOURCE_USAGE = "ClusterResourceUsage.kwok.x-k8s.io"
PROPAGATION_POLICY = "PropagationPolicy.policy.karmada.io"
CLUSTER_PROPAGATION_POLICY = "ClusterPropagationPolicy.policy.karmada.io"
OVERRIDE_POLICIES = ("OverridePolicy.policy.karmada.io", "ClusterOverridePolicy.policy.karmada.io")
RESOURCE_BINDING = "ResourceBinding.work.karmada.io"
MEMBER_CLUSTER = "Cluster.cluster.karmada.io"
FEDERATED_HPA = "FederatedHPA.autoscaling.karmada.io"
CRON_FEDERATED_HPA = "CronFederatedHPA.autoscaling.karmada.io"
OTHERS_IN_NAMESPACES = frozenset(
    (
        *("ConfigMap", "Secret", "ServiceAccount", "Endpoints", "PodTemplate", "Lease.coordination.k8s.io"),
        *("Ingress.networking.k8s.io", "NetworkPolicy.networking.k8s.io", "EndpointSlice.discovery.k8s.io"),
        *("Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io", "ScaledObject.keda.sh"),
        *("ResourceClaim.resource.k8s.io", "ResourceClaimTemplate.resource.k8s.io"),
    )
)
"""Kinds that a release often holds, and of which only the scope is known here. A quota may count them."""
_RANKS = {kind.name: 2 * position for position, kind in enumerate(_IN_ORDER)}


def kind_of(obj: Obj) -> str:
    """The name that a cluster files an object under: `Node`, but `Node.longhorn.io` in any other API group."""
    kind: str = obj["kind"]
    return kind if obj["apiVersion"] == "v1" else _qualified(obj["apiVersion"], kind)


def apply_rank(kind: str) -> int:
    """Lower ranks are applied first. Unknown kinds come just before pods, which may depend on them."""
    return _RANKS.get(kind, _RANKS["Pod"] - 1)


@lru_cache(maxsize=1024)
def _qualified(api_version: str, kind: str) -> str:
    group = api_version.rpartition("/")[0]
    known = KINDS.get(kind)
    if not group or (known and group in (known.group, "extensions")):
        return kind
    return f"{kind}.{group}"
