"""Families about volumes that are attached already, and about claims that wait for their first pod."""

from tests.conformance.cases import plain, pods, volumes
from tests.conformance.cases.case import ZONE, labels_of, manifest, name_of
from tests.conformance.cases.nodes import OLD_ZONE, REGION
from tests.conformance.cases.volumes import DRIVER, STORAGE_API

EBS, GCE = "ebs.csi.aws.com", "pd.csi.storage.gke.io"
MIGRATED = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs,kubernetes.io/gce-pd"}


def attached(draw):
    """Limits per driver, with in-tree, inline and ephemeral volumes, leftover attachments and broken claims."""
    case = plain.cluster(draw, node_count=draw.randint(3, 6))
    case.probes = plain.probes(draw, 12)
    case.objects += [_csi_node(draw, node) for node in draw.nodes if draw.chance(0.85)]
    claims = [f"data-{index}" for index in range(10)]
    for name in claims:
        case.objects += _bound_pair(draw, name)
        if draw.chance(0.4):
            spec = {"attacher": DRIVER, "nodeName": draw.node_name(), "source": {"persistentVolumeName": name}}
            case.objects.append(manifest(STORAGE_API, "VolumeAttachment", name, spec=spec))
    broken = _add_broken_claims(case)
    for pod in case.all("Pod") + case.probes:
        pod["metadata"]["namespace"] = "default"
        names = draw.sample(claims, draw.randint(0, 2)) + draw.sample(broken, draw.choice([0] * 8 + [1, 2]))
        pod["spec"]["volumes"] = pods.claim_volumes(names)
        if draw.chance(0.3):
            pod["spec"]["volumes"].append({"name": "inline", **_in_tree(draw, f"inline-{draw.randint(1, 2)}")})
        if draw.chance(0.2):
            _add_ephemeral(draw, case, pod)
    return case


def unbound(draw):
    """Each probe has classes, claims and volumes of its own, because a pod that fits takes them."""
    case = plain.cluster(draw, node_count=draw.randint(3, 6), pod_count=4)
    case.objects.append(manifest(STORAGE_API, "CSIDriver", DRIVER, spec={"storageCapacity": draw.chance(0.8)}))
    case.objects += [volumes.csi_node(name_of(node), {DRIVER: draw.choice([1, 25, 25])}) for node in draw.nodes]
    case.probes = plain.probes(draw, 6)
    for probe in case.probes:
        class_name = name_of(probe)
        claims = [_waiting_claim(draw, f"{class_name}-{i}", class_name) for i in range(draw.choice([1, 1, 2]))]
        case.objects += [*_class_with_capacity(draw, class_name), *claims]
        case.objects += [_free_volume(draw, index, claims) for index in range(draw.randint(0, 6))]
        probe["metadata"]["namespace"] = "default"
        probe["spec"]["volumes"] = pods.claim_volumes(map(name_of, claims))
    return case


def _csi_node(draw, node):
    limits = {driver: draw.choice([1, 2, 3, 25]) for driver in (DRIVER, EBS, GCE) if draw.chance(0.85)}
    made = volumes.csi_node(name_of(node), limits)
    if draw.chance(0.7):
        made["metadata"]["annotations"] = MIGRATED
        for key in ("topology.ebs.csi.aws.com/zone", "topology.gke.io/zone"):
            labels_of(node)[key] = labels_of(node).get(ZONE, "zone-a") if draw.chance(0.8) else draw.zone()
    return made


def _in_tree(draw, disk):
    read_only = {"readOnly": draw.chance(0.4)}
    if draw.chance(0.5):
        return {"awsElasticBlockStore": {"volumeID": f"vol-{disk}", **read_only}}
    return {"gcePersistentDisk": {"pdName": disk, **read_only}}


def _bound_pair(draw, name):
    same_disk_through_csi = {"csi": {"driver": EBS, "volumeHandle": "vol-inline-1"}}
    source = draw.choice([None, None, _in_tree(draw, name), _in_tree(draw, name), same_disk_through_csi])
    volume, claim = volumes.bound_pair(name, source=source)
    pins = [{ZONE: draw.zone()}, {OLD_ZONE: draw.zone()}, {REGION: "east"}]
    if "gcePersistentDisk" not in volume["spec"]:  # a regional disk needs zones named as Google names them
        pins.append({ZONE: "__".join(draw.zones(2))})
    if draw.chance(0.4):
        labels_of(volume).update(draw.choice(pins))
    elif draw.chance(0.2):
        volume["spec"]["nodeAffinity"] = volumes.reachable_from(ZONE, draw.zone())
    return [volume, claim]


def _add_broken_claims(case):
    names = ["leaving", "lost", "orphan", "half-bound"]
    leaving, lost, orphan, half_bound = (volumes.bound_pair(name) for name in names)
    leaving[1]["terminating"] = True
    leaving[1]["metadata"]["finalizers"] = ["example.test/hold"]
    lost[1]["status"] = {"phase": "Lost"}
    del half_bound[1]["metadata"]["annotations"], half_bound[1]["status"]
    case.objects += [*leaving, lost[1], orphan[1], half_bound[1], volumes.claim("classless", "absent")]
    return [*names, "classless", "missing"]


def _add_ephemeral(draw, case, pod):
    volume, claim = volumes.bound_pair(f"{name_of(pod)}-scratch")
    template = {"spec": volumes.claim("", "disk")["spec"]}
    pod["spec"]["volumes"].append({"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}})
    case.objects.append(volume)
    state = draw.choice(["owned"] * 4 + ["foreign", "absent"]) if pod in case.probes else "owned"
    if state == "owned":
        case.claims_of[name_of(pod)] = [claim]
    elif state == "foreign":
        case.objects.append(claim)


def _waiting_claim(draw, name, class_name):
    claim = volumes.claim(name, class_name, draw.choice(["2Gi", "5Gi", "20Gi"]))
    if draw.chance(0.2):
        claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": draw.node_name()}
    variants = [{"selector": {"matchLabels": {"speed": "fast"}}}, {"volumeMode": "Block"}]
    claim["spec"] |= draw.choice([*[{}] * 6, *variants, {"accessModes": ["ReadWriteMany"]}])
    return claim


def _class_with_capacity(draw, name):
    if draw.chance(0.5):
        return [volumes.storage_class(name, volumes.NO_PROVISIONER)]
    made = [volumes.storage_class(name, DRIVER) | draw.choice([{}, volumes.only_in_zones(draw.zones(2))])]
    for index in range(draw.randint(0, 3)):
        capacity = manifest(STORAGE_API, "CSIStorageCapacity", f"{name}-{index}", "default", storageClassName=name)
        capacity["capacity"] = draw.choice(["3Gi", "10Gi", "100Gi"])
        capacity |= draw.choice([{}, {}, {"maximumVolumeSize": "4Gi"}])
        if draw.chance(0.9):
            capacity["nodeTopology"] = {"matchLabels": draw.choice([{}, {ZONE: draw.zone()}, {"disk": "ssd"}])}
        made.append(capacity)
    return made


def _free_volume(draw, index, claims):
    class_name = claims[0]["spec"]["storageClassName"]
    size = draw.choice(["4Gi", "10Gi", "50Gi"])
    volume = volumes.local_volume(f"{class_name}-free-{index}", class_name, size, draw.node_name())
    labels_of(volume)["speed"] = draw.choice(["fast", "slow"])
    variants = [
        {"volumeMode": "Block"},
        {"accessModes": ["ReadWriteOnce", "ReadWriteMany"]},
        {"nodeAffinity": volumes.reachable_from(ZONE, draw.zone())},
        {"claimRef": {"namespace": "default", "name": "someone-else"}},
    ]
    volume["spec"] |= draw.choice([*[{}] * 4, *variants])
    if index == 0 and draw.chance(0.3):
        volume["spec"]["claimRef"] = {"namespace": "default", "name": name_of(claims[0])}
    if draw.chance(0.1):
        volume["status"] = {"phase": "Released"}
    return volume
