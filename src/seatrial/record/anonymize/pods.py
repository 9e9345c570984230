"""What is kept of a pod, and of the parts that other kinds have in common with it."""

from typing import Any

from seatrial.kube.in_tree import BY_PLUGIN, MIGRATED_PLUGINS
from seatrial.kube.kinds import QUOTA
from seatrial.kube.objects import NEWER
from seatrial.kube.pods import SOURCE_NAME
from seatrial.kube.templates.injection import injected_beyond, with_injected
from seatrial.kube.volumes import PROVISIONED_BY, SELECTED_NODE
from seatrial.kube.workloads import INJECTED, REPLICA_FAILURE, refusing_quota
from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names
from seatrial.record.anonymize.rules import (
    AMOUNTS,
    DRIVER,
    KEY,
    LABEL_SELECTOR,
    NAMESPACE,
    NODE,
    NODE_AFFINITY,
    SPREAD,
    UID,
    Rule,
    among,
    each,
    fixed,
    keyed_by_label,
    labels,
    named,
    only,
    plain,
    reference,
    text,
)

STORAGE_CLASS, CONTAINER, MOUNT = named("storage-class"), named("container"), named("mount")
VOLUME_NAME, ATTRIBUTES_CLASS = text(Names.volume), named("attributes-class")
_DISK, _IMAGE = text(Names.disk), text(Names.image)


def _injected(names: Names, old: str) -> str:
    return injected_beyond({"spec": POD_SPEC(names, with_injected({}, old))}, set())


_ANNOTATIONS = only(
    **dict.fromkeys(public.ANNOTATIONS, plain),
    **{
        SOURCE_NAME: text(Names.pod),
        SELECTED_NODE: NODE,
        INJECTED: text(_injected),
        "vpaUpdates": fixed("true"),
        NEWER: fixed("unnamed"),
        PROVISIONED_BY: DRIVER,
        "volume.beta.kubernetes.io/storage-class": STORAGE_CLASS,
        "kubernetes.io/config.mirror": named("hash"),
        MIGRATED_PLUGINS: text(lambda _, listed: ",".join(filter(BY_PLUGIN.__contains__, listed.split(",")))),
    },
)


def _annotations(names: Names, value: Any) -> Any:
    return _ANNOTATIONS(names, value) or None


def metadata(**more: Rule) -> Rule:
    return only(
        "generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds",
        namespace=NAMESPACE,
        uid=UID,
        labels=labels,
        annotations=_annotations,
        ownerReferences=each(reference),
        finalizers=each(among(public.FINALIZERS)),
        **more,
    )


CONDITION_TYPE, _REASON = named("condition", public.CONDITIONS), among(public.REASONS)
_CONDITION = only("status lastTransitionTime lastUpdateTime", type=CONDITION_TYPE, reason=_REASON)


def _condition(names: Names, value: Any) -> Any:
    """A replay reads which quota has refused a workload's pods."""
    kept = _CONDITION(names, value)
    if kept and kept.get("type") == REPLICA_FAILURE and (quota := refusing_quota(str(value.get("message")))):
        kept["message"] = f"a pod is forbidden: exceeded quota: {names.name(QUOTA, quota)}"
    return kept


CONDITIONS = each(_condition)
TOLERATIONS = each(keyed_by_label("operator effect tolerationSeconds"))
_RESOURCES = only(requests=AMOUNTS, limits=AMOUNTS)
CLAIM_SPEC = only(
    "accessModes volumeMode",
    selector=LABEL_SELECTOR,
    resources=_RESOURCES,
    volumeName=VOLUME_NAME,
    storageClassName=STORAGE_CLASS,
    volumeAttributesClassName=ATTRIBUTES_CLASS,
)
DISKS = {
    "awsElasticBlockStore": only("readOnly", volumeID=_DISK),
    "azureDisk": only("readOnly kind", diskName=_DISK, diskURI=_DISK),
    "azureFile": only("readOnly", shareName=_DISK, secretName=fixed("secret")),
    "cinder": only("readOnly", volumeID=_DISK),
    "gcePersistentDisk": only("readOnly", pdName=_DISK),
    "iscsi": only("readOnly lun", iqn=named("iqn"), targetPortal=fixed("192.0.2.1:3260")),
    "portworxVolume": only("readOnly", volumeID=_DISK),
    "rbd": only("readOnly", monitors=each(named("monitor")), image=_DISK, pool=named("pool", ("rbd",))),
    "vsphereVolume": only(volumePath=_DISK),
}
_VOLUME = only(
    name=MOUNT,
    persistentVolumeClaim=only("readOnly", claimName=text(Names.claim)),
    ephemeral=only(volumeClaimTemplate=only(metadata=metadata(), spec=CLAIM_SPEC)),
    csi=only(driver=DRIVER),
    image=only(reference=_IMAGE),
    **DISKS,
)


def _volume(names: Names, value: Any) -> Any:
    """One whose source does not bear on scheduling goes."""
    kept = _VOLUME(names, value)
    return kept if kept and len(kept) > 1 else None


def _resource_claim(names: Names, value: Any) -> Any:
    name = names.of("device", value["name"])
    return {"name": name, "resourceClaimName": name}


_POD_TERM = only(
    topologyKey=KEY,
    labelSelector=LABEL_SELECTOR,
    namespaces=each(NAMESPACE),
    namespaceSelector=LABEL_SELECTOR,
    matchLabelKeys=each(KEY),
    mismatchLabelKeys=each(KEY),
)
_POD_AFFINITY = only(
    requiredDuringSchedulingIgnoredDuringExecution=each(_POD_TERM),
    preferredDuringSchedulingIgnoredDuringExecution=each(only("weight", podAffinityTerm=_POD_TERM)),
)
_PORTS = each(only("containerPort hostPort protocol", hostIP=text(Names.address)))
_CONTAINERS = each(only("restartPolicy", name=CONTAINER, image=_IMAGE, resources=_RESOURCES, ports=_PORTS))
POD_SPEC = only(
    "hostNetwork priority preemptionPolicy restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds",
    containers=_CONTAINERS,
    initContainers=_CONTAINERS,
    resources=_RESOURCES,
    overhead=AMOUNTS,
    nodeName=NODE,
    nodeSelector=labels,
    affinity=only(nodeAffinity=NODE_AFFINITY, podAffinity=_POD_AFFINITY, podAntiAffinity=_POD_AFFINITY),
    tolerations=TOLERATIONS,
    topologySpreadConstraints=each(SPREAD),
    volumes=each(_volume),
    schedulerName=text(Names.scheduler),
    schedulingGates=each(only(name=named("gate"))),
    resourceClaims=each(_resource_claim),
    priorityClassName=text(Names.priority_class),
    runtimeClassName=named("runtime-class"),
)
_STATE = only("exitCode startedAt finishedAt", reason=_REASON)
_CONTAINER_STATUSES = each(
    only(
        "ready restartCount",
        name=CONTAINER,
        resources=_RESOURCES,
        allocatedResources=AMOUNTS,
        state=only(running=_STATE, waiting=_STATE, terminated=_STATE),
    )
)
POD_STATUS = only(
    "phase startTime",
    conditions=CONDITIONS,
    nominatedNodeName=NODE,
    reason=_REASON,
    containerStatuses=_CONTAINER_STATUSES,
    initContainerStatuses=_CONTAINER_STATUSES,
)
