"""Nodes, namespaces and services, and the kinds that set a cluster's policies."""

from seatrial.kube.defaults import core, quotas
from seatrial.kube.field_schema import CountOrPercent, ListOf, MapOf, Record
from seatrial.kube.kinds.common import (
    ANY_TEXT,
    CONDITION,
    EFFECT,
    FLAG,
    INT32,
    INT64,
    LABEL_SELECTOR,
    LABELS,
    PREEMPTION_POLICY,
    QUANTITY,
    RESOURCE_LIST,
    TEXT,
    TEXTS,
    TIME,
    Kind,
    object_of,
)
from seatrial.kube.kinds.pods import TOLERATIONS
from seatrial.kube.objects import Obj

DEFINITION = Kind(
    "CustomResourceDefinition", "apiextensions.k8s.io/v1", namespaced=False, is_checked=False, is_recorded=False
)

_NAMESPACE = object_of(
    spec=Record("", "... finalizers:[key]"), status=Record("", "... conditions:[Condition]", phase=TEXT.kept)
)
NAMESPACE = Kind("Namespace", "v1", _NAMESPACE, core.namespace, namespaced=False, renamed="namespace")

_TAINT = Record("key effect", "", key=TEXT.renamed("key"), value=TEXT, effect=EFFECT, timeAdded=TIME.kept).placing()
_NODE_SPEC = Record(
    "",
    "podCIDR:cidr podCIDRs:[cidr] providerID configSource:NodeConfig externalID",
    unschedulable=FLAG.kept,
    taints=ListOf(_TAINT.rewritten("label-values")).divisible,
).placing()
_NODE_INFO = Record(
    "",
    "... bootID machineID systemUUID osImage kernelVersion containerRuntimeVersion kubeProxyVersion swap:any",
    kubeletVersion=ANY_TEXT.rewritten("minor-version"),
    operatingSystem=ANY_TEXT.rewritten("platform"),
    architecture=ANY_TEXT.rewritten("platform"),
)
_NODE_STATUS = Record(
    "",
    """phase addresses:[NodeAddress] daemonEndpoints:DaemonEndpoints volumesInUse:[text] volumesAttached:[Attached]
    config:NodeConfigStatus runtimeHandlers:[RuntimeHandler] features:NodeFeatures declaredFeatures:elsewhere""",
    capacity=RESOURCE_LIST.divisible,
    allocatable=RESOURCE_LIST.divisible,
    conditions=ListOf(CONDITION.trimmed(but="message")).divisible,
    images=ListOf(Record("", "...", names=TEXTS, sizeBytes=INT64).rewritten("node-image")).divisible,
    nodeInfo=_NODE_INFO.trimmed(),
)
_NODE = object_of(spec=_NODE_SPEC.trimmed().divisible, status=_NODE_STATUS.trimmed().divisible)
NODE = Kind(
    "Node",
    "v1",
    _NODE,
    core.node,
    namespaced=False,
    set_once="spec.podCIDR spec.podCIDRs spec.providerID",
    renamed="node",
)

PRIORITY_CLASS = Kind(
    "PriorityClass",
    "scheduling.k8s.io/v1",
    object_of("", "description", value=INT32.kept, globalDefault=FLAG.kept, preemptionPolicy=PREEMPTION_POLICY),
    core.priority_class,
    namespaced=False,
    immutable="value preemptionPolicy",
    renamed="priority-class",
)

_RUNTIME_CLASS = object_of(
    "",
    "handler!:label=handler",
    overhead=Record("", "", podFixed=RESOURCE_LIST),
    scheduling=Record("", "", nodeSelector=LABELS, tolerations=TOLERATIONS),
)
RUNTIME_CLASS = Kind(
    "RuntimeClass", "node.k8s.io/v1", _RUNTIME_CLASS, namespaced=False, immutable="handler", renamed="runtime-class"
)

_LIMITS = dict.fromkeys(("max", "min", "default", "defaultRequest", "maxLimitRequestRatio"), RESOURCE_LIST)
_LIMIT_RANGE = object_of(spec=Record("", "", limits=ListOf(Record("type", "", type=TEXT.kept, **_LIMITS))))
LIMIT_RANGE = Kind("LimitRange", "v1", _LIMIT_RANGE, core.limit_range, renamed="limits")

_QUOTA_AMOUNTS = MapOf(QUANTITY.kept).renamed("quota-resource")
_SCOPE = Record(
    "scopeName operator", "", scopeName=TEXT.rewritten("scope"), operator=TEXT.kept, values=ListOf(ANY_TEXT.kept)
)
_QUOTA_SPEC = Record(
    "",
    "",
    hard=_QUOTA_AMOUNTS,
    scopes=ListOf(ANY_TEXT.rewritten("scope")),
    scopeSelector=Record("", "", matchExpressions=ListOf(_SCOPE.rewritten("scope-values"))),
)
_QUOTA = object_of(spec=_QUOTA_SPEC, status=Record("", "...", hard=_QUOTA_AMOUNTS, used=_QUOTA_AMOUNTS))
RESOURCE_QUOTA = Kind("ResourceQuota", "v1", _QUOTA, quotas.resource_quota, renamed="quota")


def _without_address(spec: Obj) -> Obj:
    """Quotas count the ports that a Service opens on nodes. One that may go without an address is made headless."""
    if spec.get("type") in ("NodePort", "LoadBalancer"):
        return {name: value for name, value in spec.items() if name != "clusterIP"}
    kept = {name: value for name, value in spec.items() if name in ("selector", "ports")}
    return kept | {"clusterIP": "None"} if spec.get("clusterIP") == "None" or not spec.get("ports") else kept


_SERVICE_PORT = Record(
    "",
    "... name:label port!:port=plain targetPort:forwarded protocol:TCP|UDP|SCTP=plain appProtocol:key",
    nodePort=INT32.kept,
)
_SERVICE_SPEC = Record(
    "",
    """... clusterIP clusterIPs:[text] externalIPs:[ip] externalName healthCheckNodePort:int
    externalTrafficPolicy:Cluster|Local internalTrafficPolicy:Cluster|Local ipFamilies:[IPv4|IPv6]
    ipFamilyPolicy:SingleStack|PreferDualStack|RequireDualStack loadBalancerClass:key loadBalancerIP
    loadBalancerSourceRanges:[cidr] publishNotReadyAddresses:flag sessionAffinity:None|ClientIP
    sessionAffinityConfig:Affinity trafficDistribution:PreferClose|PreferSameZone|PreferSameNode""",
    selector=LABELS,
    type=TEXT.kept,
    ports=ListOf(_SERVICE_PORT.trimmed(also="name port protocol")),
    allocateLoadBalancerNodePorts=FLAG.kept,
).rewritten("service-spec")
_SERVICE = object_of(
    "", "status:ServiceStatus", spec=_SERVICE_SPEC.trimmed(also="clusterIP").trimmed_by(_without_address)
)
SERVICE = Kind("Service", "v1", _SERVICE.trimmed(also="apiVersion kind"), renamed="service")

_BUDGET_SPEC = Record(
    "",
    "unhealthyPodEvictionPolicy:AlwaysAllow|IfHealthyBudget=plain",
    selector=LABEL_SELECTOR,
    minAvailable=CountOrPercent(0).kept,
    maxUnavailable=CountOrPercent(0).kept,
)
_BUDGET_STATUS = Record(
    "",
    "... conditions:[Condition] observedGeneration:long=plain",
    disruptionsAllowed=INT32.kept,
    currentHealthy=INT32.kept,
    desiredHealthy=INT32.kept,
    expectedPods=INT32.kept,
    disruptedPods=MapOf(TIME.kept).renamed("pod"),
)
_BUDGET = object_of(spec=_BUDGET_SPEC, status=_BUDGET_STATUS)
DISRUPTION_BUDGET = Kind("PodDisruptionBudget", "policy/v1", _BUDGET, core.disruption_budget, renamed="budget")
