"""Volumes, claims, and the kinds that say where they can be used."""

from seatrial.kube.defaults import core
from seatrial.kube.field_schema import FieldSchema, ListOf, OneOf, Record, tell_apart
from seatrial.kube.kinds.common import (
    ANY_TEXT,
    COUNT,
    FLAG,
    LABEL_KEYS,
    LABEL_SELECTOR,
    NODE_NAME,
    NODE_SELECTOR,
    QUANTITY,
    RESOURCE_LIST,
    TEXT,
    TEXT_MAP,
    TEXTS,
    Kind,
    object_of,
)

_STORAGE = "storage.k8s.io/v1"
DRIVER_NAME = TEXT.renamed("driver")
_DISK, _CLASS, _ATTRIBUTES_CLASS = (
    TEXT.renamed("disk"),
    TEXT.renamed("storage-class"),
    ANY_TEXT.renamed("attributes-class"),
)
_ACCESS_MODES = ListOf(OneOf("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod").kept)
_VOLUME_MODE = OneOf("Filesystem Block").kept


def _disk(needs: str, others: str, /, **fields: FieldSchema) -> Record:
    return Record(needs, f"... {others}", **fields, readOnly=FLAG.kept)


DISKS: dict[str, FieldSchema] = {
    "awsElasticBlockStore": _disk("volumeID", "fsType partition:count", volumeID=_DISK),
    "azureDisk": _disk(
        "diskName diskURI", "fsType cachingMode:None|ReadOnly|ReadWrite kind=plain", diskName=_DISK, diskURI=_DISK
    ),
    "azureFile": _disk("shareName", "secretNamespace", shareName=_DISK, secretName=TEXT.rewritten("secret")),
    "cinder": _disk("volumeID", "fsType secretRef:SecretName", volumeID=_DISK),
    "gcePersistentDisk": _disk("pdName", "fsType partition:count", pdName=_DISK),
    "iscsi": _disk(
        "iqn",
        """targetPortal!=portal portals:[text] lun:count=plain fsType initiatorName iscsiInterface
        chapAuthDiscovery:flag chapAuthSession:flag secretRef:SecretName""",
        iqn=TEXT.renamed("iqn"),
    ),
    "portworxVolume": _disk("volumeID", "fsType", volumeID=_DISK),
    "rbd": _disk(
        "monitors image",
        "fsType keyring user secretRef:SecretName",
        monitors=ListOf(ANY_TEXT.renamed("monitor")),
        image=_DISK,
        pool=TEXT.renamed("pool"),
    ),
    "vsphereVolume": Record("volumePath", "... fsType storagePolicyID storagePolicyName", volumePath=_DISK),
}
OTHER_DISKS = """hostPath:HostPath nfs:Nfs glusterfs:Gluster flexVolume:Flex cephfs:Ceph flocker:Flocker fc:FibreChannel
    quobyte:Quobyte photonPersistentDisk:Photon scaleIO:ScaleIO storageos:StorageOS"""
VOLUME_SOURCES = ["csi", "local", *(each.partition(":")[0] for each in OTHER_DISKS.split()), *DISKS]

CLAIM_SPEC = Record(
    "",
    "dataSource:DataSource dataSourceRef:DataSourceRef",
    accessModes=_ACCESS_MODES,
    selector=LABEL_SELECTOR,
    resources=Record("", "claims:elsewhere", requests=RESOURCE_LIST, limits=RESOURCE_LIST),
    volumeName=TEXT.renamed("volume"),
    # An empty class name is not an absent one: it turns the default class off.
    storageClassName=ANY_TEXT.renamed("storage-class"),
    volumeAttributesClassName=_ATTRIBUTES_CLASS,
    volumeMode=_VOLUME_MODE,
)
_CLAIM_STATUS = Record(
    "",
    "... accessModes:[text] allocatedResourceStatuses:{text} conditions:[Condition]",
    phase=TEXT.kept,
    capacity=RESOURCE_LIST,
    allocatedResources=RESOURCE_LIST,
    currentVolumeAttributesClassName=_ATTRIBUTES_CLASS,
    modifyVolumeStatus=Record("", "... status", targetVolumeAttributesClassName=_ATTRIBUTES_CLASS),
)
CLAIM = Kind(
    "PersistentVolumeClaim",
    "v1",
    object_of("spec", spec=CLAIM_SPEC, status=_CLAIM_STATUS),
    core.claim,
    immutable="spec.accessModes spec.selector spec.volumeMode spec.dataSource spec.dataSourceRef spec.resources.limits",
    set_once="spec.volumeName spec.storageClassName",
    renamed="claim",
)

_VOLUME_SPEC = Record(
    "",
    f"{OTHER_DISKS} local:Local mountOptions:[text]",
    capacity=RESOURCE_LIST,
    accessModes=_ACCESS_MODES,
    claimRef=Record(
        "",
        "... apiVersion kind fieldPath resourceVersion",
        namespace=TEXT.renamed("namespace"),
        name=TEXT.renamed("claim"),
        uid=TEXT.renamed("uid"),
    ),
    storageClassName=_CLASS,
    volumeAttributesClassName=_ATTRIBUTES_CLASS,
    volumeMode=_VOLUME_MODE,
    persistentVolumeReclaimPolicy=TEXT.kept,
    nodeAffinity=Record("", "", required=NODE_SELECTOR),
    csi=Record("driver volumeHandle", "... +Csi +CsiSecrets", driver=DRIVER_NAME, volumeHandle=_DISK),
    **DISKS,
).rewritten("volume-spec")
tell_apart(_VOLUME_SPEC, CLAIM_SPEC)
_VOLUME_STATUS = Record("", "... lastPhaseTransitionTime:time reason message", phase=TEXT.kept)
VOLUME = Kind(
    "PersistentVolume",
    "v1",
    object_of("spec", spec=_VOLUME_SPEC, status=_VOLUME_STATUS),
    core.volume,
    namespaced=False,
    immutable=" ".join(f"spec.{name}" for name in (*VOLUME_SOURCES, "volumeMode")),
    set_once="spec.nodeAffinity",
    renamed="volume",
)

_TOPOLOGY = Record("key values", "", key=TEXT.renamed("key"), values=TEXTS).rewritten("label-values")
_STORAGE_CLASS = object_of(
    "provisioner",
    "mountOptions:[text] allowVolumeExpansion:flag",
    provisioner=DRIVER_NAME,
    parameters=TEXT_MAP,
    reclaimPolicy=TEXT.kept,
    volumeBindingMode=OneOf("Immediate WaitForFirstConsumer").kept,
    allowedTopologies=ListOf(Record("", "", matchLabelExpressions=ListOf(_TOPOLOGY))),
)
STORAGE_CLASS = Kind(
    "StorageClass",
    _STORAGE,
    _STORAGE_CLASS,
    core.storage_class,
    namespaced=False,
    immutable="provisioner parameters reclaimPolicy volumeBindingMode",
    renamed="storage-class",
)

_DRIVER_SPEC = Record(
    "",
    """... fsGroupPolicy:None|File|ReadWriteOnceWithFSType podInfoOnMount:flag requiresRepublish:flag seLinuxMount:flag
    tokenRequests:[TokenRequest] volumeLifecycleModes:[Persistent|Ephemeral] nodeAllocatableUpdatePeriodSeconds:long""",
    attachRequired=FLAG.kept,
    storageCapacity=FLAG.kept,
)
CSI_DRIVER = Kind("CSIDriver", _STORAGE, object_of(spec=_DRIVER_SPEC), namespaced=False, renamed="driver")

_NODE_DRIVER = Record(
    "name", "nodeID!=node", name=DRIVER_NAME, topologyKeys=LABEL_KEYS, allocatable=Record("", "", count=COUNT.kept)
)
_CSI_NODE = object_of(spec=Record("", "", drivers=ListOf(_NODE_DRIVER)))
CSI_NODE = Kind("CSINode", _STORAGE, _CSI_NODE, namespaced=False, renamed="node")

_CAPACITY = object_of(
    "storageClassName",
    storageClassName=_CLASS,
    nodeTopology=LABEL_SELECTOR,
    capacity=QUANTITY.kept,
    maximumVolumeSize=QUANTITY.kept,
)
CAPACITY = Kind(
    "CSIStorageCapacity", _STORAGE, _CAPACITY, immutable="storageClassName nodeTopology", renamed="capacity"
)

_ATTACHED = Record("", "", persistentVolumeName=TEXT.renamed("volume"), inlineVolumeSpec=_VOLUME_SPEC)
_ATTACHMENT = object_of(
    "spec",
    spec=Record("attacher nodeName source", "", attacher=DRIVER_NAME, nodeName=NODE_NAME, source=_ATTACHED),
    status=Record("", "... attachError:any detachError:any attachmentMetadata:{text}", attached=FLAG.kept),
)
ATTACHMENT = Kind("VolumeAttachment", _STORAGE, _ATTACHMENT, namespaced=False, immutable="spec", renamed="attachment")
