"""The fields of a pod that seatrial reads, and the parts that other kinds have in common with it."""

from seatrial.kube.field_schema import FieldSchema, Flag, Integer, ListOf, MapOf, OneOf, Quantity, Record, Text, Time

TEXT, ANY_TEXT, TIME, FLAG, QUANTITY = Text(), Text(may_be_empty=True), Time(), Flag(), Quantity()
INT32, COUNT, INT64 = Integer(), Integer(0), Integer(-(2**63), 2**63 - 1)
TEXTS, LABELS, QUANTITIES = ListOf(ANY_TEXT), MapOf(ANY_TEXT), MapOf(QUANTITY)
EFFECT = OneOf("NoSchedule PreferNoSchedule NoExecute")
PREEMPTION_POLICY = OneOf("PreemptLowerPriority Never")
ACCESS_MODES = ListOf(OneOf("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod"))
VOLUME_MODE = OneOf("Filesystem Block")

METADATA = Record(
    "",
    "selfLink managedFields:[ManagedFields] clusterName:elsewhere resourceVersion",
    name=TEXT,
    generateName=TEXT,
    namespace=TEXT,
    uid=TEXT,
    generation=INT64,
    creationTimestamp=TIME,
    deletionTimestamp=TIME,
    deletionGracePeriodSeconds=INT64,
    labels=LABELS,
    annotations=LABELS,
    finalizers=TEXTS,
    ownerReferences=ListOf(
        Record("kind name", "blockOwnerDeletion:flag", apiVersion=TEXT, kind=TEXT, name=TEXT, uid=TEXT, controller=FLAG)
    ),
)
CONDITIONS = ListOf(
    Record("type", "... +ConditionTimes", type=TEXT, status=TEXT, reason=TEXT, message=TEXT, lastTransitionTime=TIME)
)


def _requirements(operators: str) -> FieldSchema:
    requirement = Record("key operator", "", key=TEXT, operator=OneOf(operators), values=TEXTS)
    return ListOf(requirement.placing(operator={"operator": "NotIn", "values": ["not-modelled"]}))


def _weighted(name: str, term: FieldSchema) -> FieldSchema:
    return ListOf(Record(f"weight {name}", "", **{"weight": Integer(1, 100), name: term}).placing())


LABEL_SELECTOR = Record(
    "", "", matchLabels=LABELS, matchExpressions=_requirements("In NotIn Exists DoesNotExist")
).placing()
_NODE_TERM = Record(
    "", "", matchExpressions=_requirements("In NotIn Exists DoesNotExist Gt Lt"), matchFields=_requirements("In NotIn")
).placing()
NODE_SELECTOR = Record("", "", nodeSelectorTerms=ListOf(_NODE_TERM)).placing()
_POD_TERM = Record(
    "topologyKey",
    "",
    topologyKey=TEXT,
    labelSelector=LABEL_SELECTOR,
    namespaces=TEXTS,
    namespaceSelector=LABEL_SELECTOR,
    matchLabelKeys=TEXTS,
    mismatchLabelKeys=TEXTS,
).placing()
_POD_AFFINITY = Record(
    "",
    "",
    requiredDuringSchedulingIgnoredDuringExecution=ListOf(_POD_TERM),
    preferredDuringSchedulingIgnoredDuringExecution=_weighted("podAffinityTerm", _POD_TERM),
).placing()
_NODE_AFFINITY = Record(
    "",
    "",
    requiredDuringSchedulingIgnoredDuringExecution=NODE_SELECTOR,
    preferredDuringSchedulingIgnoredDuringExecution=_weighted("preference", _NODE_TERM),
).placing()
_SPREAD = Record(
    "maxSkew topologyKey whenUnsatisfiable",
    "",
    maxSkew=Integer(1),
    topologyKey=TEXT,
    whenUnsatisfiable=OneOf("DoNotSchedule ScheduleAnyway"),
    labelSelector=LABEL_SELECTOR,
    minDomains=Integer(1),
    nodeAffinityPolicy=OneOf("Honor Ignore"),
    nodeTaintsPolicy=OneOf("Honor Ignore"),
    matchLabelKeys=TEXTS,
).lacking("namespaceSelector", "mismatchLabelKeys")
_TOLERATION = Record(
    "", "", key=TEXT, operator=OneOf("Equal Exists", gated="Gt Lt"), value=TEXT, effect=EFFECT, tolerationSeconds=INT64
)
TOLERATIONS = ListOf(
    _TOLERATION.placing(operator={"operator": "Exists", "value": None}, effect={"tolerationSeconds": None})
)

_RESOURCES = Record("", "claims:[ClaimUse]", requests=QUANTITIES, limits=QUANTITIES).placing()
_PORT_NUMBER = Integer(0, 65535)
_PORT = Record(
    "", "name:portname", containerPort=_PORT_NUMBER, hostPort=_PORT_NUMBER, hostIP=TEXT, protocol=OneOf("TCP UDP SCTP")
)
_CONTAINER = Record(
    "name",
    """command:[text] args:[text] workingDir envFrom:[EnvSource] env:[Variable] resizePolicy:[ResizePolicy]
    restartPolicyRules:[RestartRule] volumeMounts:[Mount] volumeDevices:[Device] livenessProbe:Probe
    readinessProbe:Probe startupProbe:Probe lifecycle:Lifecycle terminationMessagePath
    terminationMessagePolicy:File|FallbackToLogsOnError imagePullPolicy:Always|IfNotPresent|Never
    securityContext:ContainerSecurity stdin:flag stdinOnce:flag tty:flag""",
    name=TEXT,
    image=TEXT,
    resources=_RESOURCES,
    ports=ListOf(_PORT),
    restartPolicy=OneOf("Always OnFailure Never"),
)

CLAIM_SPEC = Record(
    "",
    "dataSource:DataSource dataSourceRef:DataSourceRef",
    accessModes=ACCESS_MODES,
    selector=LABEL_SELECTOR,
    resources=Record("", "claims:elsewhere", requests=QUANTITIES, limits=QUANTITIES),
    volumeName=TEXT,
    # An empty class name is not an absent one: it turns the default class off.
    storageClassName=ANY_TEXT,
    volumeAttributesClassName=ANY_TEXT,
    volumeMode=VOLUME_MODE,
)
DISKS: dict[str, FieldSchema] = {
    "awsElasticBlockStore": Record("volumeID", "... fsType partition:count", volumeID=TEXT, readOnly=FLAG),
    "azureDisk": Record(
        "diskName diskURI",
        "... fsType cachingMode:None|ReadOnly|ReadWrite kind",
        diskName=TEXT,
        diskURI=TEXT,
        readOnly=FLAG,
    ),
    "azureFile": Record("shareName", "... secretNamespace", shareName=TEXT, secretName=TEXT, readOnly=FLAG),
    "cinder": Record("volumeID", "... fsType secretRef:SecretName", volumeID=TEXT, readOnly=FLAG),
    "gcePersistentDisk": Record("pdName", "... fsType partition:count", pdName=TEXT, readOnly=FLAG),
    "iscsi": Record("iqn", "... +Iscsi", iqn=TEXT, readOnly=FLAG),
    "portworxVolume": Record("volumeID", "... fsType", volumeID=TEXT, readOnly=FLAG),
    "rbd": Record("monitors image", "... +Rbd", monitors=TEXTS, image=TEXT, pool=TEXT, readOnly=FLAG),
    "vsphereVolume": Record("volumePath", "... fsType storagePolicyID storagePolicyName", volumePath=TEXT),
}
OTHER_DISKS = """hostPath:HostPath nfs:Nfs glusterfs:Gluster flexVolume:Flex cephfs:Ceph flocker:Flocker fc:FibreChannel
    quobyte:Quobyte photonPersistentDisk:Photon scaleIO:ScaleIO storageos:StorageOS"""
_VOLUME = Record(
    "name",
    f"""{OTHER_DISKS} emptyDir:EmptyDir gitRepo:GitRepo secret:SecretVolume downwardAPI:DownwardVolume
    configMap:ConfigMapVolume projected:Projected""",
    name=TEXT,
    persistentVolumeClaim=Record("claimName", "", claimName=TEXT, readOnly=FLAG),
    ephemeral=Record(
        "volumeClaimTemplate", "", volumeClaimTemplate=Record("spec", "", metadata=METADATA, spec=CLAIM_SPEC)
    ),
    csi=Record("driver", "... +Csi", driver=TEXT),
    image=Record("", "... pullPolicy:Always|IfNotPresent|Never", reference=TEXT),
    **DISKS,
)

POD_SPEC = Record(
    "containers",
    """ephemeralContainers:[any] dnsPolicy:ClusterFirst|ClusterFirstWithHostNet|Default|None serviceAccountName:domain
    serviceAccount automountServiceAccountToken:flag hostPID:flag hostIPC:flag shareProcessNamespace:flag
    securityContext:PodSecurity imagePullSecrets:[Name] hostname:label subdomain:label hostAliases:[HostAlias]
    dnsConfig:Dns readinessGates:[ReadinessGate] enableServiceLinks:flag setHostnameAsFQDN:flag os:OS hostUsers:flag
    hostnameOverride""",
    containers=ListOf(_CONTAINER, may_be_empty=False),
    initContainers=ListOf(_CONTAINER),
    resources=_RESOURCES,
    overhead=QUANTITIES,
    nodeName=TEXT,
    nodeSelector=LABELS,
    affinity=Record(
        "", "", nodeAffinity=_NODE_AFFINITY, podAffinity=_POD_AFFINITY, podAntiAffinity=_POD_AFFINITY
    ).placing(),
    tolerations=TOLERATIONS,
    topologySpreadConstraints=ListOf(_SPREAD.placing()),
    volumes=ListOf(_VOLUME),
    hostNetwork=FLAG,
    schedulerName=TEXT,
    schedulingGates=ListOf(Record("name", "", name=TEXT)),
    resourceClaims=ListOf(Record("name", "... ^resourceClaimName:domain ^resourceClaimTemplateName:domain", name=TEXT)),
    priority=INT32,
    priorityClassName=TEXT,
    preemptionPolicy=PREEMPTION_POLICY,
    runtimeClassName=TEXT,
    restartPolicy=OneOf("Always OnFailure Never"),
    terminationGracePeriodSeconds=INT64,
    activeDeadlineSeconds=INT64,
).placing()

_CONTAINER_STATE = Record(
    "",
    "...",
    running=Record("", "...", startedAt=TIME),
    waiting=Record("", "... message", reason=TEXT),
    terminated=Record(
        "", "... containerID message signal:int", exitCode=INT32, reason=TEXT, startedAt=TIME, finishedAt=TIME
    ),
)
_CONTAINER_STATUSES = ListOf(
    Record(
        "name",
        "... +ContainerStatus",
        name=TEXT,
        resources=_RESOURCES,
        allocatedResources=QUANTITIES,
        state=_CONTAINER_STATE,
        ready=FLAG,
        restartCount=INT32,
    )
)
POD_STATUS = Record(
    "",
    "... +PodStatus",
    phase=OneOf("Pending Running Succeeded Failed Unknown"),
    conditions=CONDITIONS,
    startTime=TIME,
    nominatedNodeName=TEXT,
    reason=TEXT,
    message=TEXT,
    containerStatuses=_CONTAINER_STATUSES,
    initContainerStatuses=_CONTAINER_STATUSES,
)
