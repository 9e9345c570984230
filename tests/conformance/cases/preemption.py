"""Families about nominated pods, and about preemption for reasons other than CPU."""

from tests.conformance.cases import plain, pods, rules, volumes
from tests.conformance.cases.case import APPS, HOST, REQUIRED, ZONE, labels_of, manifest, name_of

PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}


def nominees(draw):
    """Other pods wait for nodes. Only the last probe preempts, as that takes nominations away."""
    case = _gathered(plain.cluster(draw, node_count=draw.randint(3, 6), pod_count=draw.randint(6, 14)))
    for index, node in enumerate(draw.sample(draw.nodes, draw.randint(2, 3))):
        case.objects += _nominees_behind_a_victim(draw, node, index)
    case.probes = plain.probes(draw, 12)
    for probe in case.probes:
        probe["metadata"]["namespace"] = "default"
        probe["spec"]["priorityClassName"] = draw.choice(["low-polite", "mid-polite", "high-polite"])
        if draw.chance(0.4):
            _keep_apart(draw, probe, draw.choice(["podAffinity", "podAntiAffinity"]))
    plain.make_preemptor(draw, case.probes[-1])
    pods.drop_clashing_ports(case.all("Pod"))
    return case


def nominated_probes(draw):
    """The probe's nominated node is tried first, and a victim that is still leaving it stops further preemption."""
    case = plain.cluster(draw, node_count=draw.randint(3, 6))
    for pod in draw.sample(case.all("Pod"), 4):
        pod["terminating"] = True
        if draw.chance(0.7):
            pod["status"]["conditions"] = [PREEMPTED | draw.choice([{}, {}, {"reason": "EvictionByEvictionAPI"}])]
    case.probes = plain.probes(draw, 8)
    for probe in case.probes:
        probe["status"] = {"nominatedNodeName": draw.node_name() if draw.chance(0.9) else "node-gone"}
        if draw.chance(0.6):
            plain.make_preemptor(draw, probe)
    pods.drop_clashing_ports(case.all("Pod"))
    return case


def for_affinity(draw):
    case = _contested(draw)
    for pod in case.all("Pod"):
        if draw.chance(0.15):
            _keep_apart(draw, pod)
    for probe in case.probes:
        _keep_apart(draw, probe, selector=draw.choice([None, _of_a_revision(draw), _of_a_revision(draw)]))
        if draw.chance(0.3):
            _keep_apart(draw, probe, "podAffinity")
    return case


def for_spread(draw):
    case = _contested(draw)
    for pod in case.all("Pod"):
        if draw.chance(0.15):
            pod["terminating"] = True
    for probe in case.probes:
        keys = draw.choice([[HOST], [HOST], [ZONE], ["rack"], [ZONE, HOST]])
        probe["spec"]["topologySpreadConstraints"] = [_tight_spread(draw, key, probe) for key in keys]
        if draw.chance(0.4):
            probe["spec"]["nodeSelector"] = {"disk": draw.choice(["ssd", "hdd"])}
        if draw.chance(0.5):
            probe["spec"]["containers"] = pods.only_container(cpu="3500m")
    return case


def for_ports_and_slots(draw):
    case = _contested(draw)
    for pod in case.all("Pod") + case.probes:
        if draw.chance(0.7):
            pod["spec"]["containers"][0]["ports"] = [pods.host_port(draw)]
    pods.drop_clashing_ports(case.all("Pod"))
    for node in draw.nodes:
        held = sum(pod["spec"]["nodeName"] == name_of(node) for pod in case.all("Pod"))
        node["status"]["allocatable"]["pods"] = str(max(1, held - draw.choice([0, 1, 2, -1])))
    return case


def for_volumes(draw):
    case = _contested(draw)
    case.objects += [volumes.csi_node(name_of(node), {volumes.DRIVER: draw.randint(1, 3)}) for node in draw.nodes]
    claims = [f"data-{index}" for index in range(12)]
    for name in claims:
        case.objects += volumes.bound_pair(name, draw.choice(["ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"]))
    for pod in case.all("Pod") + case.probes:
        if draw.chance(0.6) or pod in case.probes:
            pod["spec"]["volumes"] = pods.claim_volumes(draw.sample(claims, draw.choice([1, 1, 2])))
    return case


def _gathered(case):
    """Rules bite harder when all pods share a namespace."""
    for pod in case.all("Pod") + case.probes:
        pod["metadata"]["namespace"] = "default"
    return case


def _contested(draw):
    count = draw.randint(3, 5)
    case = plain.cluster(draw, node_count=count, pod_count=count * 5)
    for node in draw.nodes:
        node["status"]["allocatable"].update(cpu=f"{draw.randint(4, 7)}000m", memory="32Gi")
    case.probes = plain.probes(draw, 10)
    for probe in case.probes:
        probe["spec"]["priorityClassName"] = draw.choice(["low", "mid", "mid", "high", "high", "high", "high-polite"])
    case.objects += [_overlapping_budget(draw, index, case.all("Pod")) for index in range(draw.randint(0, 3))]
    return _gathered(case)


def _overlapping_budget(draw, index, bound):
    namespace = draw.choice(["default"] * 5 + ["shop"])
    made = pods.budget(f"budget-{index}", rules.selector(draw), draw.choice([0, 1, 2]), namespace)
    if draw.chance(0.4):
        made["status"]["disruptedPods"] = {name_of(pod): pods.start_time(0) for pod in draw.sample(bound, 5)}
    return made


def _of_a_revision(draw):
    """Half of all pods, so that every node has one."""
    return {"matchLabels": {"rev": draw.choice("12")}}


def _keep_apart(draw, pod, kind="podAntiAffinity", selector=None):
    key = draw.choice([HOST] * 5 + [ZONE, "rack"])
    term = {"labelSelector": selector or rules.selector(draw), "topologyKey": key}
    pod["spec"].setdefault("affinity", {}).setdefault(kind, {})[REQUIRED] = [term]


def _tight_spread(draw, key, probe):
    own = rules.of_app(labels_of(probe)["app"])
    return {
        "maxSkew": draw.choice([1, 1, 2]),
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": draw.choice([own, {}, _of_a_revision(draw), _of_a_revision(draw), rules.selector(draw)]),
        **draw.choice([{}, {"minDomains": 3}, {"minDomains": 9}, {"minDomains": 9}]),
        **draw.choice([{}, {}, {"nodeAffinityPolicy": "Ignore"}]),
    }


def _nominees_behind_a_victim(draw, node, index):
    """They stay pending because they need the node's one slot, which a victim that is still terminating holds."""
    slot = {f"example.test/slot-{index}": "1"}
    node["status"]["allocatable"].update(slot)
    containers = [{"name": "main", "image": "example.test/web:1", "resources": {"limits": slot}}]
    victim = manifest("v1", "Pod", f"victim-{index}", "default", terminating=True)
    victim["spec"] = {"nodeName": name_of(node), "containers": containers}
    victim["status"] = {"phase": "Running", "startTime": pods.start_time(1000 + index), "conditions": [PREEMPTED]}
    made = [victim]
    for number in range(draw.choice([1, 1, 2])):
        nominee = manifest("v1", "Pod", f"nominee-{index}-{number}", "default")
        labels_of(nominee).update(app=draw.choice(APPS), rev=draw.choice("12"))
        [main] = pods.only_container(cpu=draw.choice(["100m", "1", "1800m"]))
        main["resources"]["limits"] = slot
        if draw.chance(0.5):
            main["ports"] = [pods.host_port(draw)]
        nominee["spec"] = {"containers": [main], "priorityClassName": draw.choice(["low", "mid", "high"])}
        if draw.chance(0.4):
            _keep_apart(draw, nominee)
        made.append(nominee | {"status": {"nominatedNodeName": name_of(node)}})
    return made
