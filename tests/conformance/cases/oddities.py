"""Families of legal but unusual nodes, pods and configurations."""

import json

from tests.conformance.cases import plain, pods, profiles, rules
from tests.conformance.cases.case import HOST, IMAGES, REQUIRED, ZONE, expression, labels_of

FILTERS = ["NodeResourcesFit", "InterPodAffinity", "NodePorts", "PodTopologySpread", "NodeAffinity", "TaintToleration"]
GATE = {"name": "example.test/wait"}


def odd_labels(draw):
    """Topology labels that are missing, empty or shared."""
    case = plain.ordinary(draw)
    for node in draw.nodes:
        for key, other in ((HOST, "shared"), (ZONE, "zone-a"), ("rack", "r1")):
            roll = draw.random()
            if roll < 0.2:
                labels_of(node).pop(key, None)
            elif roll < 0.5:
                labels_of(node)[key] = "" if roll < 0.35 else other
    for probe in case.probes[:5]:
        probe["spec"].pop("topologySpreadConstraints", None)
    for pod in case.all("Pod"):
        if draw.chance(0.1):
            labels_of(pod)[draw.choice(["app", "rev"])] = ""
    return case


def repeats(draw):
    """Terms, tolerations, claims and images that a pod has more than once, as merged templates leave them."""
    case = plain.ordinary(draw)
    for pod in case.all("Pod") + case.probes:
        spec = pod["spec"] = json.loads(json.dumps(pod["spec"]))  # Pods may share their lists.
        _repeat_entries(draw, spec.get("affinity"))
        _repeat_entries(draw, spec.get("tolerations"))
        claims = [volume for volume in spec.get("volumes", ()) if "persistentVolumeClaim" in volume]
        if claims and draw.chance(0.5):
            spec["volumes"].append(claims[0] | {"name": "again"})
        if draw.chance(0.3):
            spec["containers"].append({"name": "again", "image": spec["containers"][0]["image"]})
    return case


def _repeat_entries(draw, value):
    if isinstance(value, dict):
        for key, part in value.items():
            if key not in ("values", "matchLabelKeys", "mismatchLabelKeys"):  # Some of these must not repeat.
                _repeat_entries(draw, part)
    elif isinstance(value, list) and value:
        for entry in value:
            _repeat_entries(draw, entry)
        value += draw.choices(value, k=draw.choice([0, 1, 2]))


def named_nodes(draw):
    """Terms on metadata.name narrow the search before any filter runs, which changes the message."""
    case = plain.ordinary(draw)
    for probe in case.probes:
        terms = [_name_term(draw) for _ in range(draw.choice([1, 1, 2, 3]))]
        probe["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})[REQUIRED] = {"nodeSelectorTerms": terms}
        if draw.chance(0.4):
            plain.make_preemptor(draw, probe)
    return case


def odd_resources(draw):
    """Resizes under way, pod-level requests beside containers' own, and nodes that lack a resource."""
    case = plain.ordinary(draw)
    for node in draw.nodes:
        room = node["status"]["allocatable"]
        resource, roll = draw.choice(["cpu", "memory", "ephemeral-storage", "pods"]), draw.random()
        if roll < 0.2:
            del room[resource]
        elif roll < 0.4:
            room[resource] = "0"
    for pod in case.all("Pod") + case.probes:
        if draw.chance(0.25):
            _request_at_pod_level(draw, pod["spec"])
        elif draw.chance(0.15):
            pod["spec"]["containers"] = pods.only_container()
    for pod in case.all("Pod"):
        if draw.chance(0.5):
            _start_resize(draw, pod)
    return case


def odd_images(draw):
    """An image has one size in the whole cluster, whatever each node reports."""
    case = plain.ordinary(draw)
    names = [*IMAGES, "example.test:5000/tool:latest", "example.test/web@sha256:" + "ab" * 32]
    for node in draw.nodes:
        node["status"]["images"] = [
            {"names": draw.sample(names, draw.choice([1, 1, 2])), "sizeBytes": draw.randint(10, 2500) * 10**6}
            for _ in range(draw.randint(0, 4))
        ]
    for probe in case.probes:
        probe["spec"]["initContainers"] = [pods.container(draw, f"init-{i}", True) for i in range(draw.randint(0, 2))]
        for container in probe["spec"]["containers"] + probe["spec"]["initContainers"]:
            container["image"] = draw.choice([*names, "example.test:5000/tool", "example.test/tool"])
    return case


def several_profiles(draw):
    """Reordered filters change which reason a node gives. Gated pods and other schedulers' pods hold nothing."""
    case = plain.ordinary(draw, probe_count=12)
    names = ["default-scheduler", "second", "third"]
    case.config = {"profiles": [profiles.profile(draw, name) for name in names]}
    for profile in case.config["profiles"][1:]:
        profile["plugins"] = _reordered(draw)
    for probe in case.probes:
        probe["spec"]["schedulerName"] = draw.choice(names)
    for index, spec in enumerate([{"schedulingGates": [GATE]}, {"schedulerName": "someone-else"}]):
        waiting = pods.pod(draw, f"waiting-{index}", probe=False)
        waiting["spec"] = {"containers": pods.only_container(cpu="1500m"), **spec}
        case.objects.append(waiting)
    case.probes[0]["spec"]["schedulingGates"] = [GATE]
    return case


def odd_sampling(draw):
    case = plain.cluster(draw, node_count=draw.randint(101, 220), pod_count=20)
    percentages = [{}, *({"percentageOfNodesToScore": share} for share in (0, 10, 60, 85))]
    profile = {"schedulerName": "default-scheduler", **draw.choice([*percentages, {"plugins": profiles.NO_SCORING}])}
    case.config = {"parallelism": 1, "profiles": [profile], **draw.choice(percentages)}
    case.probes = plain.probes(draw, 1)
    return case


def _name_term(draw):
    if draw.chance(0.1):
        return draw.choice([{}, rules.node_term(draw)])
    names = [draw.node_name(), draw.node_name(), draw.node_name(), "node-gone"]
    fields = [
        expression("metadata.name", draw.choice(["In"] * 5 + ["NotIn"]), draw.choice(names))
        for _ in range(draw.choice([1, 1, 2]))
    ]
    return draw.choice([{}, rules.node_term(draw)]) | {"matchFields": fields}


def _request_at_pod_level(draw, spec):
    for container in spec["containers"] + spec.get("initContainers", []):
        container["resources"] = {"requests": draw.choice([{}, {"cpu": "100m"}, {"memory": "100Mi"}])}
    amounts = draw.choice([{"cpu": "1500m"}, {"memory": "3Gi"}, {"cpu": "700m", "memory": "1Gi"}])
    spec["resources"] = {draw.choice(["requests", "requests", "limits"]): amounts}


def _start_resize(draw, pod):
    def amounts():
        both = {"cpu": draw.choice(["10m", "600m", "2"]), "memory": draw.choice(["32Mi", "2Gi"])}
        return {resource: amount for resource, amount in both.items() if draw.chance(0.8)}

    def status(container):
        fields = {"allocatedResources": amounts(), "resources": {"requests": amounts()}}
        known = {key: value for key, value in fields.items() if draw.chance(0.8)}
        return {"name": container["name"], "image": container["image"], "ready": True, **known}

    pod["status"]["containerStatuses"] = [status(each) for each in pod["spec"]["containers"]]
    pod["status"]["initContainerStatuses"] = [status(each) for each in pod["spec"].get("initContainers", [])]
    if reason := draw.choice([None, "Infeasible", "Deferred"]):
        pod["status"]["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]


def _reordered(draw):
    some = profiles.named(*draw.sample(FILTERS, draw.randint(1, 4)))
    return draw.choice(
        [
            {"filter": {"enabled": some}},
            {"filter": {"enabled": some, "disabled": profiles.named("*")}},
            {"multiPoint": {"enabled": some}},
            {"multiPoint": {"enabled": some, "disabled": some}},
            {"filter": {"enabled": some}, "postFilter": {"disabled": profiles.named("*")}},
            {"preScore": {"disabled": profiles.named("NodeResourcesBalancedAllocation", "NodeAffinity")}},
        ]
    )
