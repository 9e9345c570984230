"""The fields that seatrial reads, kind by kind."""

from seatrial.kube.autoscaler_fields import AUTOSCALER_SHAPES
from seatrial.kube.field_schema import CountOrPercent, FieldSchema, ListOf, MapOf, OneOf, Record, tell_apart
from seatrial.kube.pod_fields import (
    ACCESS_MODES,
    ANY_TEXT,
    CLAIM_SPEC,
    CONDITIONS,
    COUNT,
    DISKS,
    EFFECT,
    FLAG,
    INT32,
    INT64,
    LABEL_SELECTOR,
    LABELS,
    METADATA,
    NODE_SELECTOR,
    OTHER_DISKS,
    POD_SPEC,
    POD_STATUS,
    PREEMPTION_POLICY,
    QUANTITIES,
    QUANTITY,
    TEXT,
    TEXTS,
    TIME,
    TOLERATIONS,
    VOLUME_MODE,
)
from seatrial.kube.workload_fields import WORKLOAD_SHAPES


def _kind(needs: str = "", others: str = "", /, **fields: FieldSchema) -> Record:
    return Record(f"metadata {needs}", f"apiVersion kind {others}", metadata=METADATA, **fields)


_NODE_SPEC = Record(
    "",
    "podCIDR:cidr podCIDRs:[cidr] providerID configSource:NodeConfig externalID",
    unschedulable=FLAG,
    taints=ListOf(Record("key effect", "", key=TEXT, value=TEXT, effect=EFFECT, timeAdded=TIME).placing()),
).placing()
_NODE_STATUS = Record(
    "",
    """phase addresses:[NodeAddress] daemonEndpoints:DaemonEndpoints volumesInUse:[text] volumesAttached:[Attached]
    config:NodeConfigStatus runtimeHandlers:[RuntimeHandler] features:NodeFeatures declaredFeatures:elsewhere""",
    capacity=QUANTITIES,
    allocatable=QUANTITIES,
    conditions=CONDITIONS,
    images=ListOf(Record("", "...", names=TEXTS, sizeBytes=INT64)),
    nodeInfo=Record("", "... +NodeInfo", kubeletVersion=ANY_TEXT, operatingSystem=ANY_TEXT, architecture=ANY_TEXT),
)
_VOLUME_SPEC = Record(
    "",
    f"{OTHER_DISKS} local:Local mountOptions:[text]",
    capacity=QUANTITIES,
    accessModes=ACCESS_MODES,
    claimRef=Record("", "... apiVersion kind fieldPath resourceVersion", namespace=TEXT, name=TEXT, uid=TEXT),
    storageClassName=TEXT,
    volumeAttributesClassName=ANY_TEXT,
    volumeMode=VOLUME_MODE,
    persistentVolumeReclaimPolicy=TEXT,
    nodeAffinity=Record("", "", required=NODE_SELECTOR),
    csi=Record("driver volumeHandle", "... +Csi +CsiSecrets", driver=TEXT, volumeHandle=TEXT),
    **DISKS,
)
tell_apart(_VOLUME_SPEC, CLAIM_SPEC)
_TOPOLOGY_TERM = Record("", "", matchLabelExpressions=ListOf(Record("key values", "", key=TEXT, values=TEXTS)))
_NODE_DRIVER = Record("name", "nodeID!", name=TEXT, topologyKeys=TEXTS, allocatable=Record("", "", count=COUNT))
_ATTACHMENT_SPEC = Record(
    "attacher nodeName source",
    "",
    attacher=TEXT,
    nodeName=TEXT,
    source=Record("", "", persistentVolumeName=TEXT, inlineVolumeSpec=_VOLUME_SPEC),
)
_LIMIT = Record(
    "type",
    "",
    type=TEXT,
    max=QUANTITIES,
    min=QUANTITIES,
    default=QUANTITIES,
    defaultRequest=QUANTITIES,
    maxLimitRequestRatio=QUANTITIES,
)
_SCOPE_REQUIREMENT = Record("scopeName operator", "", scopeName=TEXT, operator=TEXT, values=TEXTS)
_QUOTA_SPEC = Record(
    "",
    "",
    hard=QUANTITIES,
    scopes=TEXTS,
    scopeSelector=Record("", "", matchExpressions=ListOf(_SCOPE_REQUIREMENT)),
)
_CLAIM_STATUS = Record(
    "",
    "... +ClaimStatus",
    phase=TEXT,
    capacity=QUANTITIES,
    allocatedResources=QUANTITIES,
    currentVolumeAttributesClassName=ANY_TEXT,
    modifyVolumeStatus=Record("", "... status", targetVolumeAttributesClassName=ANY_TEXT),
)
_SERVICE_SPEC = Record(
    "",
    "... +ServiceSpec",
    selector=LABELS,
    type=TEXT,
    ports=ListOf(Record("", "... +ServicePort", nodePort=INT32)),
    allocateLoadBalancerNodePorts=FLAG,
)
_BUDGET_SPEC = Record(
    "",
    "unhealthyPodEvictionPolicy:AlwaysAllow|IfHealthyBudget",
    selector=LABEL_SELECTOR,
    minAvailable=CountOrPercent(0),
    maxUnavailable=CountOrPercent(0),
)
_BUDGET_STATUS = Record(
    "",
    "... conditions:[Condition] observedGeneration:long",
    disruptionsAllowed=INT32,
    currentHealthy=INT32,
    desiredHealthy=INT32,
    expectedPods=INT32,
    disruptedPods=MapOf(TIME),
)

ANY_KIND = Record("metadata", metadata=METADATA)
SHAPES = {
    "Pod": _kind("spec", spec=POD_SPEC, status=POD_STATUS),
    "Node": _kind(spec=_NODE_SPEC, status=_NODE_STATUS),
    "Namespace": _kind(
        spec=Record("", "... finalizers:[key]"), status=Record("", "... conditions:[Condition]", phase=TEXT)
    ),
    "PersistentVolume": _kind("spec", spec=_VOLUME_SPEC, status=Record("", "... +VolumeStatus", phase=TEXT)),
    "PersistentVolumeClaim": _kind("spec", spec=CLAIM_SPEC, status=_CLAIM_STATUS),
    "StorageClass": _kind(
        "provisioner",
        "mountOptions:[text] allowVolumeExpansion:flag",
        provisioner=TEXT,
        parameters=LABELS,
        reclaimPolicy=TEXT,
        volumeBindingMode=OneOf("Immediate WaitForFirstConsumer"),
        allowedTopologies=ListOf(_TOPOLOGY_TERM),
    ),
    "CSINode": _kind(spec=Record("", "", drivers=ListOf(_NODE_DRIVER))),
    "CSIDriver": _kind(spec=Record("", "... +DriverSpec", attachRequired=FLAG, storageCapacity=FLAG)),
    "CSIStorageCapacity": _kind(
        "storageClassName",
        storageClassName=TEXT,
        nodeTopology=LABEL_SELECTOR,
        capacity=QUANTITY,
        maximumVolumeSize=QUANTITY,
    ),
    "VolumeAttachment": _kind("spec", spec=_ATTACHMENT_SPEC, status=Record("", "... +AttachmentStatus", attached=FLAG)),
    "PriorityClass": _kind("", "description", value=INT32, globalDefault=FLAG, preemptionPolicy=PREEMPTION_POLICY),
    "RuntimeClass": _kind(
        "",
        "handler!:label",
        overhead=Record("", "", podFixed=QUANTITIES),
        scheduling=Record("", "", nodeSelector=LABELS, tolerations=TOLERATIONS),
    ),
    "LimitRange": _kind(spec=Record("", "", limits=ListOf(_LIMIT))),
    "ResourceQuota": _kind(spec=_QUOTA_SPEC, status=Record("", "...", hard=QUANTITIES, used=QUANTITIES)),
    "Service": _kind("", "status:ServiceStatus", spec=_SERVICE_SPEC),
    "PodDisruptionBudget": _kind(spec=_BUDGET_SPEC, status=_BUDGET_STATUS),
    **{kind: _kind("spec", spec=spec, status=status) for kind, (spec, status) in WORKLOAD_SHAPES.items()},
    **AUTOSCALER_SHAPES,
}
