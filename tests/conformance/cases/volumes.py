"""Storage objects, and a random set of them for a cluster."""

from tests.conformance.cases.case import HOST, ZONE, expression, labels_of, manifest, name_of

DRIVER = "disk.csi.example.test"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
STORAGE_API = "storage.k8s.io/v1"
LATE_CLAIMS = {"late-small": ("local", "5Gi"), "late-big": ("local", "20Gi"), "late-zonal": ("zonal", "5Gi")}


def storage(draw):
    objects = [
        storage_class("disk", DRIVER, "Immediate"),
        storage_class("local", NO_PROVISIONER),
        storage_class("zonal", DRIVER) | only_in_zones(draw.zones(2)),
    ]
    for node in map(name_of, draw.nodes):
        objects.append(csi_node(node, {DRIVER: draw.choice([1, 2, 25])}))
        if draw.chance(0.7):
            objects.append(local_volume(f"local-{node}", "local", draw.choice(["4Gi", "10Gi", "50Gi"]), node))
    draw.bound_claims = [f"data-{i}" for i in range(8)]
    for name in draw.bound_claims:
        objects += _zonal_pair(draw, name)
    objects.append(claim("unbound-immediate", "disk"))
    return objects + [claim(name, *wanted) for name, wanted in LATE_CLAIMS.items()]


def storage_class(name, provisioner, mode="WaitForFirstConsumer"):
    return manifest(STORAGE_API, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode)


def only_in_zones(zones):
    return {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}]}


def csi_node(node, limits):
    drivers = [{"name": driver, "nodeID": node, "allocatable": {"count": count}} for driver, count in limits.items()]
    return manifest(STORAGE_API, "CSINode", node, spec={"drivers": drivers})


def claim(name, class_name, size="5Gi", mode="ReadWriteOnce"):
    spec = {"storageClassName": class_name, "accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return manifest("v1", "PersistentVolumeClaim", name, "default", spec=spec)


def local_volume(name, class_name, size, node):
    source = {"local": {"path": "/mnt/disk"}, "nodeAffinity": reachable_from(HOST, node)}
    return _volume(name, class_name, size, "ReadWriteOnce", source) | {"status": {"phase": "Available"}}


def bound_pair(name, mode="ReadWriteOnce", source=None):
    """A volume and the claim bound to it, both of this name."""
    source = source or {"csi": {"driver": DRIVER, "volumeHandle": name}}
    volume = _volume(name, "disk", "5Gi", mode, source | {"claimRef": {"namespace": "default", "name": name}})
    bound = claim(name, "disk", mode=mode)
    bound["spec"]["volumeName"] = name
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [each | {"status": {"phase": "Bound"}} for each in (volume, bound)]


def reachable_from(key, value):
    return {"required": {"nodeSelectorTerms": [{"matchExpressions": [expression(key, "In", value)]}]}}


def _volume(name, class_name, size, mode, more):
    spec = {"storageClassName": class_name, "accessModes": [mode], "capacity": {"storage": size}, **more}
    return manifest("v1", "PersistentVolume", name, spec=spec)


def _zonal_pair(draw, name):
    volume, bound = bound_pair(name, draw.choice(["ReadWriteOnce"] * 5 + ["ReadWriteOncePod"]))
    zone, pin = draw.zone(), draw.random()
    if pin < 0.4:
        volume["spec"]["nodeAffinity"] = reachable_from(ZONE, zone)
    elif pin < 0.7:
        labels_of(volume)[ZONE] = zone
    return [volume, bound]
