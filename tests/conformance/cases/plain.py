"""Ordinary clusters that exercise the plugins named by the draw's features. Other families start from these."""

from tests.conformance.cases import nodes, pods, profiles, rules, volumes
from tests.conformance.cases.case import APPS, Case


def cluster(draw, node_count=None, pod_count=None):
    """Nodes, bound pods and what they refer to, with no probes yet."""
    config = {"profiles": [profiles.profile(draw)]} if "config" in draw.features else None
    count = node_count or draw.randint(4, 12)
    draw.nodes = [nodes.node(draw, index) for index in range(count)]
    objects = list(draw.nodes)
    if "owners" in draw.features:
        objects += pods.owners(draw)
    if "volumes" in draw.features:
        objects += volumes.storage(draw)
    crowded = "preemption" in draw.features
    pod_count = pod_count or (count * draw.choice([4, 5]) if crowded else draw.randint(count, count * 3))
    objects += [pods.bound_pod(draw, index) for index in range(pod_count)]
    if crowded:
        apps = draw.sample(APPS, draw.randint(0, 3))
        objects += [pods.budget(app, rules.of_app(app), draw.choice([0, 0, 1])) for app in apps]
    return Case(config, objects)


def probes(draw, count=10):
    return [pods.pod(draw, f"probe-{index}") for index in range(count)]


def ordinary(draw, probe_count=10):
    case = cluster(draw)
    case.probes = [*probes(draw, probe_count), _last_probe(draw)]
    return case


def preemption(draw):
    return ordinary(draw, probe_count=2)


def sampling(draw):
    """One probe, since the first moves the place where the search for the second would start."""
    case = cluster(draw, node_count=draw.choice([130, 260]), pod_count=40)
    case.config = {"parallelism": 1}
    case.probes = [_last_probe(draw)]
    return case


def make_preemptor(draw, pod):
    most = max(int(node["status"]["allocatable"]["cpu"].removesuffix("m")) for node in draw.nodes)
    pod["spec"]["priorityClassName"] = draw.choice(["mid", "high", "high"])
    pod["spec"].pop("resources", None)
    pod["spec"]["containers"] = pods.only_container(cpu=f"{most - draw.choice([100, 300, 700, 1100])}m", memory="1Gi")


def _last_probe(draw):
    pod = pods.pod(draw, "probe-last")
    if "preemption" in draw.features:
        make_preemptor(draw, pod)
    if "volumes" in draw.features:
        pod["metadata"]["namespace"] = "default"
        pod["spec"]["volumes"] = pods.claim_volumes(draw.sample(list(volumes.LATE_CLAIMS), draw.choice([1, 2])))
    return pod
