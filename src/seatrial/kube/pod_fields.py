"""The fields of a pod that seatrial reads, and the parts that other kinds have in common with it."""

from seatrial.kube.shapes import Choice, Flag, Integer, ListOf, MapOf, Quantity, Record, Shape, Text, Time

TEXT, ANY_TEXT, TIME, FLAG, QUANTITY = Text(), Text(may_be_empty=True), Time(), Flag(), Quantity()
INT32, COUNT, INT64 = Integer(), Integer(0), Integer(-(2**63), 2**63 - 1)
TEXTS, LABELS, QUANTITIES = ListOf(ANY_TEXT), MapOf(ANY_TEXT), MapOf(QUANTITY)
EFFECT = Choice("NoSchedule PreferNoSchedule NoExecute")
PREEMPTION_POLICY = Choice("PreemptLowerPriority Never")
ACCESS_MODES = ListOf(Choice("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod"))
VOLUME_MODE = Choice("Filesystem Block")

METADATA = Record(
    "",
    "selfLink managedFields clusterName resourceVersion",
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
        Record("kind name", "blockOwnerDeletion", apiVersion=TEXT, kind=TEXT, name=TEXT, uid=TEXT, controller=FLAG)
    ),
)
CONDITIONS = ListOf(Record("type", type=TEXT, status=TEXT, reason=TEXT, message=TEXT, lastTransitionTime=TIME))


def _requirements(operators: str) -> Shape:
    return ListOf(Record("key operator", "", key=TEXT, operator=Choice(operators), values=TEXTS))


def _weighted(name: str, term: Shape) -> Shape:
    return ListOf(Record(f"weight {name}", "", **{"weight": Integer(1, 100), name: term}))


LABEL_SELECTOR = Record("", "", matchLabels=LABELS, matchExpressions=_requirements("In NotIn Exists DoesNotExist"))
_NODE_TERM = Record(
    "", "", matchExpressions=_requirements("In NotIn Exists DoesNotExist Gt Lt"), matchFields=_requirements("In NotIn")
)
NODE_SELECTOR = Record("", "", nodeSelectorTerms=ListOf(_NODE_TERM))
_POD_TERM = Record(
    "topologyKey",
    "",
    topologyKey=TEXT,
    labelSelector=LABEL_SELECTOR,
    namespaces=TEXTS,
    namespaceSelector=LABEL_SELECTOR,
    matchLabelKeys=TEXTS,
    mismatchLabelKeys=TEXTS,
)
_POD_AFFINITY = Record(
    "",
    "",
    requiredDuringSchedulingIgnoredDuringExecution=ListOf(_POD_TERM),
    preferredDuringSchedulingIgnoredDuringExecution=_weighted("podAffinityTerm", _POD_TERM),
)
_NODE_AFFINITY = Record(
    "",
    "",
    requiredDuringSchedulingIgnoredDuringExecution=NODE_SELECTOR,
    preferredDuringSchedulingIgnoredDuringExecution=_weighted("preference", _NODE_TERM),
)
_SPREAD = Record(
    "maxSkew topologyKey whenUnsatisfiable",
    "",
    maxSkew=Integer(1),
    topologyKey=TEXT,
    whenUnsatisfiable=Choice("DoNotSchedule ScheduleAnyway"),
    labelSelector=LABEL_SELECTOR,
    minDomains=Integer(1),
    nodeAffinityPolicy=Choice("Honor Ignore"),
    nodeTaintsPolicy=Choice("Honor Ignore"),
    matchLabelKeys=TEXTS,
).lacking("namespaceSelector", "mismatchLabelKeys")
TOLERATIONS = ListOf(
    Record("", "", key=TEXT, operator=Choice("Equal Exists"), value=TEXT, effect=EFFECT, tolerationSeconds=INT64)
)

_RESOURCES = Record("", "claims", requests=QUANTITIES, limits=QUANTITIES)
_PORT_NUMBER = Integer(0, 65535)
_PORT = Record(
    "", "name", containerPort=_PORT_NUMBER, hostPort=_PORT_NUMBER, hostIP=TEXT, protocol=Choice("TCP UDP SCTP")
)
_CONTAINER = Record(
    "name",
    """command args workingDir envFrom env resizePolicy restartPolicyRules volumeMounts volumeDevices livenessProbe
    readinessProbe startupProbe lifecycle terminationMessagePath terminationMessagePolicy imagePullPolicy
    securityContext stdin stdinOnce tty""",
    name=TEXT,
    image=TEXT,
    resources=_RESOURCES,
    ports=ListOf(_PORT),
    restartPolicy=Choice("Always OnFailure Never"),
)

CLAIM_SPEC = Record(
    "",
    "dataSource dataSourceRef",
    accessModes=ACCESS_MODES,
    selector=LABEL_SELECTOR,
    resources=_RESOURCES,
    volumeName=TEXT,
    # An empty class name is not an absent one: it turns the default class off.
    storageClassName=ANY_TEXT,
    volumeAttributesClassName=ANY_TEXT,
    volumeMode=VOLUME_MODE,
)
DISKS: dict[str, Shape] = {
    "awsElasticBlockStore": Record("volumeID", volumeID=TEXT, readOnly=FLAG),
    "azureDisk": Record("diskName diskURI", diskName=TEXT, diskURI=TEXT, readOnly=FLAG),
    "azureFile": Record("shareName", shareName=TEXT, secretName=TEXT, readOnly=FLAG),
    "cinder": Record("volumeID", volumeID=TEXT, readOnly=FLAG),
    "gcePersistentDisk": Record("pdName", pdName=TEXT, readOnly=FLAG),
    "iscsi": Record("iqn", iqn=TEXT, readOnly=FLAG),
    "portworxVolume": Record("volumeID", volumeID=TEXT, readOnly=FLAG),
    "rbd": Record("monitors image", monitors=TEXTS, image=TEXT, pool=TEXT, readOnly=FLAG),
    "vsphereVolume": Record("volumePath", volumePath=TEXT),
}
OTHER_DISKS = "hostPath nfs glusterfs flexVolume cephfs flocker fc quobyte photonPersistentDisk scaleIO storageos"
_VOLUME = Record(
    "name",
    f"{OTHER_DISKS} emptyDir gitRepo secret downwardAPI configMap projected",
    name=TEXT,
    persistentVolumeClaim=Record("claimName", "", claimName=TEXT, readOnly=FLAG),
    ephemeral=Record(
        "volumeClaimTemplate", "", volumeClaimTemplate=Record("spec", "", metadata=METADATA, spec=CLAIM_SPEC)
    ),
    csi=Record("driver", driver=TEXT),
    image=Record(reference=TEXT),
    **DISKS,
)

POD_SPEC = Record(
    "containers",
    """ephemeralContainers dnsPolicy serviceAccountName serviceAccount automountServiceAccountToken hostPID hostIPC
    shareProcessNamespace securityContext imagePullSecrets hostname subdomain hostAliases dnsConfig readinessGates
    enableServiceLinks setHostnameAsFQDN os hostUsers hostnameOverride""",
    containers=ListOf(_CONTAINER, may_be_empty=False),
    initContainers=ListOf(_CONTAINER),
    resources=_RESOURCES,
    overhead=QUANTITIES,
    nodeName=TEXT,
    nodeSelector=LABELS,
    affinity=Record("", "", nodeAffinity=_NODE_AFFINITY, podAffinity=_POD_AFFINITY, podAntiAffinity=_POD_AFFINITY),
    tolerations=TOLERATIONS,
    topologySpreadConstraints=ListOf(_SPREAD),
    volumes=ListOf(_VOLUME),
    hostNetwork=FLAG,
    schedulerName=TEXT,
    schedulingGates=ListOf(Record("name", "", name=TEXT)),
    resourceClaims=ListOf(Record("name", name=TEXT)),
    priority=INT32,
    priorityClassName=TEXT,
    preemptionPolicy=PREEMPTION_POLICY,
    runtimeClassName=TEXT,
    restartPolicy=Choice("Always OnFailure Never"),
    terminationGracePeriodSeconds=INT64,
    activeDeadlineSeconds=INT64,
)

_CONTAINER_STATE = Record(
    running=Record(startedAt=TIME),
    waiting=Record(reason=TEXT),
    terminated=Record(exitCode=INT32, reason=TEXT, startedAt=TIME, finishedAt=TIME),
)
_CONTAINER_STATUSES = ListOf(
    Record(
        "name",
        name=TEXT,
        resources=_RESOURCES,
        allocatedResources=QUANTITIES,
        state=_CONTAINER_STATE,
        ready=FLAG,
        restartCount=INT32,
    )
)
POD_STATUS = Record(
    phase=Choice("Pending Running Succeeded Failed Unknown"),
    conditions=CONDITIONS,
    startTime=TIME,
    nominatedNodeName=TEXT,
    reason=TEXT,
    message=TEXT,
    containerStatuses=_CONTAINER_STATUSES,
    initContainerStatuses=_CONTAINER_STATUSES,
)
