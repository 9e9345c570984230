"""What is kept of each kind."""

import re
from typing import Any

from seatrial.kube.applying import with_applied_spec
from seatrial.kube.kinds import QUOTA, kind_of
from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.workloads import TEMPLATE_HASH
from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names
from seatrial.record.anonymize.pods import (
    ATTRIBUTES_CLASS,
    CLAIM_SPEC,
    CONDITIONS,
    DISKS,
    POD_SPEC,
    POD_STATUS,
    STORAGE_CLASS,
    TOLERATIONS,
    VOLUME_NAME,
    metadata,
)
from seatrial.record.anonymize.quotas import QUOTA_RULE
from seatrial.record.anonymize.rules import (
    AMOUNTS,
    API_VERSION,
    DRIVER,
    KEY,
    LABEL_SELECTOR,
    NAMESPACE,
    NODE,
    NODE_SELECTOR,
    REQUIREMENTS,
    UID,
    Rule,
    among,
    each,
    fixed,
    keyed,
    keyed_by_label,
    labels,
    only,
    plain,
    text,
)
from seatrial.record.anonymize.workloads import WORKLOAD_RULES


def anonymous(names: Names, obj: Obj) -> Obj | None:
    """None for a kind that is not listed."""
    rule = RULES.get(kind_of(obj))
    if rule is None:
        return None
    meta = {"name": names.name(obj["kind"], obj["metadata"]["name"]), **_METADATA(names, obj["metadata"])}
    if obj["kind"] == "Node" and "resourceVersion" in obj["metadata"]:
        meta["resourceVersion"] = "1"  # It tells a node that an API server has stored from one that was written.
    version = API_VERSION(names, obj["apiVersion"]) or f"{obj['apiVersion'].rpartition('/')[0]}/v1"
    new = {"apiVersion": version, "kind": obj["kind"], "metadata": meta, **rule(names, obj)}
    return with_applied_spec(new, obj, lambda manifest: rule(names, manifest))


def note_derived_names(names: Names, obj: Obj) -> None:
    """Some names are made of others, and are looked up that way."""
    kind, meta = kind_of(obj), obj["metadata"]
    if kind not in RULES:
        return
    for each_kind, name in (
        (kind, meta["name"]),
        *((it["kind"], it["name"]) for it in meta.get("ownerReferences", ())),
    ):
        if each_kind == "StatefulSet":
            names.stateful_sets.add(name)
        elif each_kind == "CronJob":
            names.cron_jobs.add(name)
    if code := labels_of(obj).get(TEMPLATE_HASH):
        names.template_hashes.add(code)
    if kind == "StatefulSet":
        for template in obj.get("spec", EMPTY).get("volumeClaimTemplates", ()):
            stem = template.get("metadata", EMPTY).get("name", "")
            names.claim_stems[f"{stem}-{meta['name']}"] = stem, meta["name"]
    elif kind == "Pod":
        for volume in obj.get("spec", EMPTY).get("volumes", ()):
            if "ephemeral" in volume:
                names.ephemeral_claims[f"{meta['name']}-{volume['name']}"] = meta["name"], volume["name"]


def minor_version(names: Names, value: Any) -> str | None:
    """The rest of a version may name a vendor's build."""
    found = re.match(r"v?(\d\.\d{1,3})", str(value))
    return f"v{found[1]}.0" if found else None


def _volume_spec(names: Names, value: Any) -> Any:
    kept = _VOLUME_SPEC(names, value)
    has_source = kept is None or not kept.keys().isdisjoint({"csi", *DISKS})
    return kept if has_source else kept | {"hostPath": {"path": "/volume"}}


def _service_spec(names: Names, value: Any) -> Any:
    """A headless Service needs no ports. Quotas count those that are opened on nodes."""
    kept = only("type allocateLoadBalancerNodePorts", selector=labels, ports=each(only("port protocol nodePort")))(
        names, value
    )
    if kept and "type" in kept:
        return kept | {"ports": [{"name": f"port-{at}", **port} for at, port in enumerate(kept.get("ports", ()), 1)]}
    return {**(only(selector=labels)(names, value) or {}), "clusterIP": "None"}


def _image(names: Names, value: Any) -> Any:
    used = [name for name in value.get("names", ()) if name in names.images.used]
    return (
        {"names": list(map(names.image, used)), "sizeBytes": names.images.size(value.get("sizeBytes", 0))}
        if used
        else None
    )


_METADATA = metadata()
_PHASE = only("phase", capacity=AMOUNTS)
_CLAIM_STATUS = only(
    "phase",
    capacity=AMOUNTS,
    allocatedResources=AMOUNTS,
    currentVolumeAttributesClassName=ATTRIBUTES_CLASS,
    modifyVolumeStatus=only(targetVolumeAttributesClassName=ATTRIBUTES_CLASS),
)
_VOLUME_SPEC = only(
    "accessModes volumeMode persistentVolumeReclaimPolicy",
    capacity=AMOUNTS,
    claimRef=only(namespace=NAMESPACE, name=text(Names.claim), uid=UID),
    storageClassName=STORAGE_CLASS,
    volumeAttributesClassName=ATTRIBUTES_CLASS,
    nodeAffinity=only(required=NODE_SELECTOR),
    csi=only(driver=DRIVER, volumeHandle=text(Names.disk)),
    **DISKS,
)
_NODE_STATUS = only(
    capacity=AMOUNTS,
    allocatable=AMOUNTS,
    conditions=CONDITIONS,
    images=each(_image),
    nodeInfo=only(
        kubeletVersion=minor_version, **dict.fromkeys(("operatingSystem", "architecture"), among(public.PLATFORMS))
    ),
)
_NODE_DRIVER = only(name=DRIVER, nodeID=NODE, topologyKeys=each(KEY), allocatable=only("count"))
_ATTACHED = only(persistentVolumeName=VOLUME_NAME, inlineVolumeSpec=_volume_spec)
_LIMIT = only("type", **dict.fromkeys(("max", "min", "default", "defaultRequest", "maxLimitRequestRatio"), AMOUNTS))
RULES: dict[str, Rule] = {
    "Pod": only(spec=POD_SPEC, status=POD_STATUS),
    "Node": only(spec=only("unschedulable", taints=each(keyed_by_label("effect timeAdded"))), status=_NODE_STATUS),
    "Namespace": only(status=_PHASE),
    "PersistentVolume": only(spec=_volume_spec, status=_PHASE),
    "PersistentVolumeClaim": only(spec=CLAIM_SPEC, status=_CLAIM_STATUS),
    "StorageClass": only(
        "reclaimPolicy volumeBindingMode",
        provisioner=DRIVER,
        allowedTopologies=each(only(matchLabelExpressions=REQUIREMENTS)),
    ),
    "CSINode": only(spec=only(drivers=each(_NODE_DRIVER))),
    "CSIDriver": only(spec=only("attachRequired storageCapacity")),
    "CSIStorageCapacity": only(
        "capacity maximumVolumeSize", storageClassName=STORAGE_CLASS, nodeTopology=LABEL_SELECTOR
    ),
    "VolumeAttachment": only(spec=only(attacher=DRIVER, nodeName=NODE, source=_ATTACHED), status=only("attached")),
    "PriorityClass": only("value globalDefault preemptionPolicy"),
    "RuntimeClass": only(
        handler=fixed("handler"),
        overhead=only(podFixed=AMOUNTS),
        scheduling=only(nodeSelector=labels, tolerations=TOLERATIONS),
    ),
    "LimitRange": only(spec=only(limits=each(_LIMIT))),
    QUOTA: QUOTA_RULE,
    "Service": only(spec=_service_spec),
    "PodDisruptionBudget": only(
        spec=only("minAvailable maxUnavailable unhealthyPodEvictionPolicy", selector=LABEL_SELECTOR),
        status=only(
            "disruptionsAllowed currentHealthy desiredHealthy expectedPods observedGeneration",
            disruptedPods=keyed(Names.pod, plain),
        ),
    ),
    public.POD_GROUP: only(spec=only("minMember scheduleTimeoutSeconds", minResources=AMOUNTS)),
    **WORKLOAD_RULES,
}
