"""The kinds that seatrial knows; the built-in ones in the order in which they are applied."""

import re
from functools import lru_cache
from typing import NamedTuple

from seatrial.kube.objects import Obj


class Kind(NamedTuple):
    name: str
    api_version: str
    plural: str
    namespaced: bool


_IN_ORDER = (
    Kind("CustomResourceDefinition", "apiextensions.k8s.io/v1", "customresourcedefinitions", False),
    Kind("Namespace", "v1", "namespaces", False),
    Kind("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", False),
    Kind("RuntimeClass", "node.k8s.io/v1", "runtimeclasses", False),
    Kind("LimitRange", "v1", "limitranges", True),
    Kind("ResourceQuota", "v1", "resourcequotas", True),
    Kind("StorageClass", "storage.k8s.io/v1", "storageclasses", False),
    Kind("CSIDriver", "storage.k8s.io/v1", "csidrivers", False),
    Kind("CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", True),
    Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", True),
    Kind("Node", "v1", "nodes", False),
    Kind("CSINode", "storage.k8s.io/v1", "csinodes", False),
    Kind("PersistentVolume", "v1", "persistentvolumes", False),
    Kind("VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", False),
    Kind("Service", "v1", "services", True),
    Kind("Deployment", "apps/v1", "deployments", True),
    Kind("ReplicaSet", "apps/v1", "replicasets", True),
    Kind("ReplicationController", "v1", "replicationcontrollers", True),
    Kind("StatefulSet", "apps/v1", "statefulsets", True),
    Kind("DaemonSet", "apps/v1", "daemonsets", True),
    Kind("CronJob", "batch/v1", "cronjobs", True),
    Kind("Job", "batch/v1", "jobs", True),
    Kind("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", True),
    Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", True),
    Kind("Pod", "v1", "pods", True),
)
KINDS = {kind.name: kind for kind in _IN_ORDER}
WORKLOADS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob")
SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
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
ADDED_KINDS = {
    LOAD: Kind("Load", "seatrial.io/v1alpha1", "loads", True),
    OUTAGE: Kind("Outage", "seatrial.io/v1alpha1", "outages", False),
    POD_METRICS: Kind("PodMetrics", "metrics.k8s.io/v1beta1", "pods", True),
    RESOURCE_USAGE: Kind("ResourceUsage", "kwok.x-k8s.io/v1alpha1", "resourceusages", True),
    CLUSTER_RESOURCE_USAGE: Kind("ClusterResourceUsage", "kwok.x-k8s.io/v1alpha1", "clusterresourceusages", False),
    PROPAGATION_POLICY: Kind("PropagationPolicy", "policy.karmada.io/v1alpha1", "propagationpolicies", True),
    CLUSTER_PROPAGATION_POLICY: Kind(
        "ClusterPropagationPolicy", "policy.karmada.io/v1alpha1", "clusterpropagationpolicies", False
    ),
    RESOURCE_BINDING: Kind("ResourceBinding", "work.karmada.io/v1alpha2", "resourcebindings", True),
    MEMBER_CLUSTER: Kind("Cluster", "cluster.karmada.io/v1alpha1", "clusters", False),
    FEDERATED_HPA: Kind("FederatedHPA", "autoscaling.karmada.io/v1alpha1", "federatedhpas", True),
    CRON_FEDERATED_HPA: Kind("CronFederatedHPA", "autoscaling.karmada.io/v1alpha1", "cronfederatedhpas", True),
}
"""Kinds that a plain API server lacks and seatrial acts on, by the name that `kind_of` gives."""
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
    if not group or (known and group in (known.api_version.rpartition("/")[0], "extensions")):
        return kind
    return f"{kind}.{group}"


def plural_of(kind: str) -> str:
    """The name of a kind's resource, where no API server can be asked for it."""
    word = kind.lower()
    if word.endswith("endpoints"):
        return word
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else re.sub(r"(?<![aeiou])y$", "ie", word) + "s"
