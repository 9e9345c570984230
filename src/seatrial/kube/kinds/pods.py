"""Pods, whose spec is also that of every pod template."""

from seatrial.kube.defaults.pods import admit_pod
from seatrial.kube.field_schema import FieldSchema, Integer, ListOf, OneOf, Record
from seatrial.kube.kinds.common import (
    ANY_TEXT,
    CONDITION,
    CONTAINER_NAME,
    EFFECT,
    FLAG,
    INT32,
    INT64,
    LABEL_KEYS,
    LABEL_SELECTOR,
    LABELS,
    METADATA,
    NODE_NAME,
    NODE_SELECTOR,
    NODE_TERM,
    PREEMPTION_POLICY,
    REASON,
    RESOURCE_LIST,
    TEXT,
    TIME,
    Kind,
    object_of,
)
from seatrial.kube.kinds.storage import CLAIM_SPEC, DISKS, DRIVER_NAME, OTHER_DISKS
from seatrial.kube.objects import Obj


def _weighted(name: str, term: FieldSchema) -> FieldSchema:
    return ListOf(Record(f"weight {name}", "", **{"weight": Integer(1, 100).kept, name: term}).placing()).divisible


_POD_TERM = Record(
    "topologyKey",
    "",
    topologyKey=TEXT.renamed("key"),
    labelSelector=LABEL_SELECTOR,
    namespaces=ListOf(ANY_TEXT.renamed("namespace")),
    namespaceSelector=LABEL_SELECTOR,
    matchLabelKeys=LABEL_KEYS,
    mismatchLabelKeys=LABEL_KEYS,
).placing()
_POD_AFFINITY = Record(
    "",
    "",
    requiredDuringSchedulingIgnoredDuringExecution=ListOf(_POD_TERM).divisible,
    preferredDuringSchedulingIgnoredDuringExecution=_weighted("podAffinityTerm", _POD_TERM),
).placing()
NODE_AFFINITY = Record(
    "",
    "",
    requiredDuringSchedulingIgnoredDuringExecution=NODE_SELECTOR,
    preferredDuringSchedulingIgnoredDuringExecution=_weighted("preference", NODE_TERM),
).placing()
_AFFINITY = Record(
    "",
    "",
    nodeAffinity=NODE_AFFINITY.divisible,
    podAffinity=_POD_AFFINITY.divisible,
    podAntiAffinity=_POD_AFFINITY.divisible,
).placing()
SPREAD = Record(
    "maxSkew topologyKey whenUnsatisfiable",
    "",
    maxSkew=Integer(1).kept,
    topologyKey=TEXT.renamed("key"),
    whenUnsatisfiable=OneOf("DoNotSchedule ScheduleAnyway").kept,
    labelSelector=LABEL_SELECTOR,
    minDomains=Integer(1).kept,
    nodeAffinityPolicy=OneOf("Honor Ignore").kept,
    nodeTaintsPolicy=OneOf("Honor Ignore").kept,
    matchLabelKeys=LABEL_KEYS,
).lacking("namespaceSelector", "mismatchLabelKeys")
_TOLERATION = Record(
    "",
    "",
    key=TEXT.renamed("key"),
    operator=OneOf("Equal Exists", gated="Gt Lt").kept,
    value=TEXT,
    effect=EFFECT,
    tolerationSeconds=INT64.kept,
).placing(operator={"operator": "Exists", "value": None}, effect={"tolerationSeconds": None})
TOLERATIONS = ListOf(_TOLERATION.rewritten("label-values")).divisible

_AMOUNTS = RESOURCE_LIST.divisible
_RESOURCES = Record("", "claims:[ClaimUse]", requests=_AMOUNTS, limits=_AMOUNTS).placing().divisible
_RESTART_POLICY = OneOf("Always OnFailure Never").kept
_PORT_NUMBER = Integer(0, 65535).kept
_PORT = Record(
    "",
    "name:portname",
    containerPort=_PORT_NUMBER,
    hostPort=_PORT_NUMBER,
    hostIP=TEXT.renamed("address"),
    protocol=OneOf("TCP UDP SCTP").kept,
)
_CONTAINER = Record(
    "name",
    """command:[text] args:[text] workingDir envFrom:[EnvSource] env:[Variable] resizePolicy:[ResizePolicy]
    restartPolicyRules:[RestartRule] volumeMounts:[Mount] volumeDevices:[Device] livenessProbe:Probe
    readinessProbe:Probe startupProbe:Probe lifecycle:Lifecycle terminationMessagePath
    terminationMessagePolicy:File|FallbackToLogsOnError imagePullPolicy:Always|IfNotPresent|Never
    securityContext:ContainerSecurity stdin:flag stdinOnce:flag tty:flag""",
    name=CONTAINER_NAME,
    image=TEXT.renamed("image"),
    resources=_RESOURCES,
    ports=ListOf(_PORT).divisible,
    restartPolicy=_RESTART_POLICY,
).trimmed()
_VOLUME = Record(
    "name",
    f"""{OTHER_DISKS} emptyDir:EmptyDir gitRepo:GitRepo secret:SecretVolume downwardAPI:DownwardVolume
    configMap:ConfigMapVolume projected:Projected""",
    name=TEXT.renamed("mount"),
    persistentVolumeClaim=Record("claimName", "", claimName=TEXT.renamed("claim"), readOnly=FLAG.kept),
    ephemeral=Record(
        "volumeClaimTemplate", "", volumeClaimTemplate=Record("spec", "", metadata=METADATA, spec=CLAIM_SPEC)
    ),
    csi=Record("driver", "... +Csi", driver=DRIVER_NAME),
    image=Record("", "... pullPolicy:Always|IfNotPresent|Never", reference=TEXT.renamed("image")),
    **DISKS,
).rewritten("pod-volume")
_READ_SOURCES = _VOLUME.fields.keys() - {"name"}
_RESOURCE_CLAIM = Record(
    "name", "... ^resourceClaimName:domain ^resourceClaimTemplateName:domain", name=TEXT.renamed("device")
)


def _read_volumes(volumes: list[Obj]) -> list[Obj]:
    return [volume for volume in volumes if not _READ_SOURCES.isdisjoint(volume)]


def _read_conditions(conditions: list[Obj]) -> list[Obj]:
    unread = ("Initialized", "ContainersReady", "PodReadyToStartContainers")
    return [each for each in conditions if each.get("type") not in unread]


_SPEC = Record(
    "containers",
    """ephemeralContainers:[any] dnsPolicy:ClusterFirst|ClusterFirstWithHostNet|Default|None serviceAccountName:domain
    serviceAccount automountServiceAccountToken:flag hostPID:flag hostIPC:flag shareProcessNamespace:flag
    securityContext:PodSecurity imagePullSecrets:[Name] hostname:label subdomain:label hostAliases:[HostAlias]
    dnsConfig:Dns readinessGates:[ReadinessGate] enableServiceLinks:flag setHostnameAsFQDN:flag os:OS hostUsers:flag
    hostnameOverride""",
    containers=ListOf(_CONTAINER.divisible, may_be_empty=False).divisible,
    initContainers=ListOf(_CONTAINER.divisible).divisible,
    resources=_RESOURCES,
    overhead=RESOURCE_LIST,
    nodeName=NODE_NAME,
    nodeSelector=LABELS.divisible,
    affinity=_AFFINITY.divisible,
    tolerations=TOLERATIONS,
    topologySpreadConstraints=ListOf(SPREAD.placing()).divisible,
    volumes=ListOf(_VOLUME).trimmed_by(_read_volumes).divisible,
    hostNetwork=FLAG.kept,
    schedulerName=TEXT.renamed("scheduler"),
    schedulingGates=ListOf(Record("name", "", name=TEXT.renamed("gate"))),
    resourceClaims=ListOf(_RESOURCE_CLAIM.rewritten("resource-claim")),
    priority=INT32.kept,
    priorityClassName=TEXT.renamed("priority-class"),
    preemptionPolicy=PREEMPTION_POLICY,
    runtimeClassName=TEXT.renamed("runtime-class"),
    restartPolicy=_RESTART_POLICY,
    terminationGracePeriodSeconds=INT64.kept,
    activeDeadlineSeconds=INT64.kept,
).placing()
POD_SPEC = _SPEC.trimmed().divisible

_TERMINATED = Record(
    "",
    "... containerID message signal:int",
    exitCode=INT32.kept,
    reason=REASON,
    startedAt=TIME.kept,
    finishedAt=TIME.kept,
)
_CONTAINER_STATE = Record(
    "",
    "...",
    running=Record("", "...", startedAt=TIME.kept),
    waiting=Record("", "... message", reason=REASON),
    terminated=_TERMINATED.trimmed(),
)
_CONTAINER_STATUS = Record(
    "name",
    """... containerID image imageID started:flag stopSignal lastState:any user:any volumeMounts:[any]
    allocatedResourcesStatus:[any]""",
    name=CONTAINER_NAME,
    resources=_RESOURCES,
    allocatedResources=RESOURCE_LIST,
    state=_CONTAINER_STATE,
    ready=FLAG.kept,
    restartCount=INT32.kept,
).trimmed()
_STATUS = Record(
    "",
    """... hostIP hostIPs:[Address] podIP podIPs:[Address] qosClass resize observedGeneration:long
    ephemeralContainerStatuses:[any] resourceClaimStatuses:[any] extendedResourceClaimStatus:any""",
    phase=OneOf("Pending Running Succeeded Failed Unknown").kept,
    conditions=ListOf(CONDITION.trimmed()).trimmed_by(_read_conditions).divisible,
    startTime=TIME.kept,
    nominatedNodeName=NODE_NAME,
    reason=REASON,
    message=TEXT,
    containerStatuses=ListOf(_CONTAINER_STATUS),
    initContainerStatuses=ListOf(_CONTAINER_STATUS),
).trimmed(also="resourceClaimStatuses")

POD = Kind("Pod", "v1", object_of("spec", spec=POD_SPEC, status=_STATUS.divisible), admit_pod, renamed="pod")
"""All of its spec is immutable, but for `kube.pods.mutable_fields`."""
