"""Random nodes."""

from tests.conformance.cases.case import GPU, HOST, IMAGES, ZONE, labels_of, manifest

TAINT_KEYS = ("dedicated", "spot", "maintenance")
REGION = "topology.kubernetes.io/region"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
OLD_REGION = "failure-domain.beta.kubernetes.io/region"


def node(draw, index):
    made = manifest("v1", "Node", f"node-{index:03}")
    cores = draw.choice([2, 4, 4, 8] if "preemption" in draw.features else [2, 4, 8, 16, 48])
    labels_of(made).update({HOST: made["metadata"]["name"], **_labels(draw)})
    room = _room(draw, cores)
    made["spec"] = _spec(draw)
    made["status"] = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    if "images" in draw.features:
        made["status"]["images"] = images(draw)
    if "old-zones" in draw.features:
        _mix_zone_labels(draw, labels_of(made))
    return made


def taint(draw, key):
    value = draw.choice(["", "yes", "ml"])
    effect = draw.choice(["NoSchedule", "PreferNoSchedule", "PreferNoSchedule", "NoExecute"])
    return {"key": key, "value": value, "effect": effect}


def images(draw):
    return [{"names": [name], "sizeBytes": size} for name, size in IMAGES.items() if draw.chance(0.4)]


def _labels(draw):
    labels = {"disk": draw.choice(["ssd", "hdd"]), "generation": str(draw.randint(3, 8))}
    if draw.chance(0.92):
        labels[ZONE] = draw.zone()
    if draw.chance(0.7):
        labels["rack"] = f"r{draw.randint(1, 4)}"
    return labels


def _room(draw, cores):
    room = {
        "cpu": f"{cores * 1000 - draw.choice([0, 70, 90])}m",
        "memory": f"{cores * draw.choice([2, 4, 8]) * 1048576 - draw.randint(0, 600000)}Ki",
        "pods": str(draw.choice([3, 8, 110, 110, 110]) if "resources" in draw.features else 110),
        "ephemeral-storage": str(draw.randint(20, 90) * 10**9),
    }
    if draw.maybe("resources", 0.4):
        room[GPU] = str(draw.choice([1, 4, 8]))
    if draw.maybe("resources", 0.3):
        room["hugepages-2Mi"] = "1Gi"
    return room


def _spec(draw):
    spec = {}
    if keys := [key for key in TAINT_KEYS if draw.maybe("taints", 0.2)]:
        spec["taints"] = [taint(draw, key) for key in keys]
    if draw.maybe("taints", 0.08):
        spec["unschedulable"] = True
    return spec


def _mix_zone_labels(draw, labels):
    """The order in which nodes are tried depends on region and zone, and the deprecated labels win."""
    if draw.chance(0.3):
        labels[OLD_ZONE] = draw.zone()
    if draw.chance(0.3):
        labels[draw.choice([REGION, OLD_REGION])] = draw.choice(["east", "west"])
    if draw.chance(0.1):
        labels[REGION] = "east"
    if draw.chance(0.1):
        labels.pop(ZONE, None)
