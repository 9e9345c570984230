"""Which objects of other kinds may make pods, through an operator that is not simulated."""

from seatrial.kube.kinds import ADDED_KINDS, KINDS, kind_of
from seatrial.kube.objects import Obj

_SIGNS = frozenset(("containers", "container", "podTemplate", "podSpec", "replicas", "replicaCount", "resources"))
_POD_MAKERS = frozenset(
    (
        *("Cluster.postgresql.cnpg.io", "postgresql.acid.zalan.do", "RabbitmqCluster.rabbitmq.com"),
        *("Elasticsearch.elasticsearch.k8s.elastic.co", "Kibana.kibana.k8s.elastic.co"),
        *("Prometheus.monitoring.coreos.com", "Alertmanager.monitoring.coreos.com"),
        *("MongoDBCommunity.mongodbcommunity.mongodb.com", "InnoDBCluster.mysql.oracle.com"),
        *("OpenTelemetryCollector.opentelemetry.io", "Keycloak.k8s.keycloak.org", "InferenceService.serving.kserve.io"),
        *("SparkApplication.sparkoperator.k8s.io", "FlinkDeployment.flink.apache.org", "Workflow.argoproj.io"),
        *("PipelineRun.tekton.dev", "TaskRun.tekton.dev"),
    )
)
"""Kinds that make pods even if their spec has no such sign."""
_INSTALLERS = frozenset(
    (
        *("HelmRelease.helm.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io"),
        *("Application.argoproj.io", "ApplicationSet.argoproj.io", "HelmChart.helm.cattle.io"),
    )
)
"""They install manifests from elsewhere, and do not own them. What a cluster's have installed is in its dump."""
_ENDED_PHASES = ("Succeeded", "Completed", "Failed", "Error")
_ENDED_CONDITIONS = ("Succeeded", "Complete", "Completed", "Failed")
_PODLESS = frozenset(
    (
        # Kubernetes itself, and its projects.
        *("admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io", "resource.k8s.io", "storage.k8s.io"),
        *("networking.k8s.io", "gateway.networking.k8s.io", "snapshot.storage.k8s.io", "autoscaling.k8s.io"),
        *("metrics.k8s.io", "kwok.x-k8s.io", "scheduling.x-k8s.io", "kueue.x-k8s.io"),
        # Machines.
        *("karpenter.sh", "karpenter.k8s.aws", "cluster.x-k8s.io", "machine.openshift.io"),
        # Policies, networks, certificates and storage.
        *("kyverno.io", "gatekeeper.sh", "policy.karmada.io", "quota.openshift.io", "cilium.io", "projectcalico.org"),
        *("networking.istio.io", "security.istio.io", "cert-manager.io", "external-secrets.io"),
        *("longhorn.io", "velero.io"),
        # Kinds whose group has others that do make pods.
        *("ScaledObject.keda.sh", "ServiceMonitor.monitoring.coreos.com", "PodMonitor.monitoring.coreos.com"),
        *("WorkflowTemplate.argoproj.io", "ClusterWorkflowTemplate.argoproj.io", "AnalysisTemplate.argoproj.io"),
        *("ClusterAnalysisTemplate.argoproj.io", "Task.tekton.dev", "ClusterTask.tekton.dev", "Pipeline.tekton.dev"),
        *("ServingRuntime.serving.kserve.io", "ClusterServingRuntime.serving.kserve.io"),
        *("TrainingRuntime.trainer.kubeflow.org", "ClusterTrainingRuntime.trainer.kubeflow.org"),
    )
)
"""Kinds, and API groups with their subgroups, that are known to make no pods."""


def is_custom(kind: str) -> bool:
    return kind not in KINDS and kind not in ADDED_KINDS


def is_installer(kind: str) -> bool:
    return kind in _INSTALLERS


def may_make_pods(obj: Obj) -> bool:
    """Whether its kind or its spec suggests pods, and it has neither ended nor been scaled to 0."""
    kind, spec = kind_of(obj), obj.get("spec")
    if not is_custom(kind) or not isinstance(spec, dict) or spec.get("replicas") == 0:
        return False
    if is_installer(kind):
        return "uid" not in obj["metadata"]
    parts = kind.split(".")
    if any(".".join(parts[first:]) in _PODLESS for first in range(len(parts))):
        return False
    return (kind in _POD_MAKERS or _has_sign(spec)) and not _has_ended(obj)


def _has_sign(value: object) -> bool:
    if isinstance(value, dict):
        return not _SIGNS.isdisjoint(value) or any(map(_has_sign, value.values()))
    return isinstance(value, list) and any(map(_has_sign, value))


def _has_ended(obj: Obj) -> bool:
    """The status of such a kind has not been checked."""
    status = obj.get("status")
    if not isinstance(status, dict):
        return False
    conditions = status["conditions"] if isinstance(status.get("conditions"), list) else ()
    return status.get("phase") in _ENDED_PHASES or any(
        isinstance(each, dict) and each.get("type") in _ENDED_CONDITIONS and each.get("status") == "True"
        for each in conditions
    )
