"""Random histories, judged by a plain checker that shares no code with the scheduler."""

import random
from collections import Counter

import pytest

from seatrial import Simulation, explain_new
from seatrial.kube.objects import edited
from tests.support.scenes import (
    HOST,
    REQUIRED,
    ZONE,
    add,
    avoiding,
    delete,
    node,
    pod,
    spreading,
    stored,
    timed,
    update,
    wanting,
)

SEEDS = range(60)
APPS = [{"app": name} for name in "abc"]


def random_node(rng, name, cpu):
    labels = {"disk": rng.choice(["ssd", "hdd"]), **({ZONE: rng.choice("xyz")} if rng.random() < 0.9 else {})}
    taints = [{"key": "special", "effect": "NoSchedule"}] * (rng.random() < 0.2)
    return node(name, cpu, labels, taints=taints, unschedulable=rng.random() < 0.1)


def random_pod(rng, name):
    labels, key = rng.choice(APPS), rng.choice([HOST, ZONE])
    rules = [
        {"affinity": avoiding(rng.choice(APPS), key)},
        {"affinity": wanting(rng.choice(APPS), key)},
        {"topologySpreadConstraints": spreading(labels, key)},
        {"nodeSelector": {"disk": "ssd"}},
        {"tolerations": [{"key": "special", "operator": "Exists"}]},
    ]
    spec = {field: value for rule in rng.sample(rules, rng.randint(0, 2)) for field, value in rule.items()}
    spec |= {"priority": rng.choice([0, 0, 0, 5, 9]), "terminationGracePeriodSeconds": rng.choice([0, 3, 30])}
    made = stored(pod(name, rng.randint(1, 3), labels, **spec), owner=rng.choice([None, "ReplicaSet"]))
    if rng.random() < 0.15:
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return timed(made, run_for=rng.choice([None, 4, 20, 60]))


def random_history(seed):
    rng = random.Random(seed)
    sizes = {f"n{i}": rng.randint(2, 6) for i in range(rng.randint(2, 7))}
    events = add(0, *(random_node(rng, name, cpu) for name, cpu in sizes.items()))
    pods, now = {}, 0
    for step in range(120):
        now += rng.choice([0, 0, 1, 5])
        roll = rng.random()
        if roll < 0.6 or not pods:
            pods[step] = random_pod(rng, f"p{step}")
            events += add(now, pods[step])
        elif roll < 0.8:
            events += delete(now, pods.pop(rng.choice(list(pods))))
        elif roll < 0.86:
            events += update(now, edited(rng.choice(list(pods.values())), "metadata", labels=rng.choice(APPS)))
        elif roll < 0.9 and sizes:
            events += delete(now, node(sizes.popitem()[0]))
        else:
            name = rng.choice([*sizes, f"m{step}"])
            events += add(now, random_node(rng, name, sizes.setdefault(name, rng.randint(2, 6))))
    return events


def has_labels(obj, labels):
    return labels.items() <= obj["metadata"]["labels"].items()


def terms(obj, section):
    found = obj["spec"].get("affinity", {}).get(section, {}).get(REQUIRED, [])
    return [(term["labelSelector"]["matchLabels"], term["topologyKey"]) for term in found]


def cpu(obj):
    return int(obj["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def broken_rules(cluster, new, target):
    """The required rules that binding the pod to that node would break."""
    nodes = cluster.all("Node")
    others = [
        (other, nodes[other["spec"]["nodeName"]])
        for other in cluster.all("Pod").values()
        if other["spec"].get("nodeName") in nodes
        and other["status"]["phase"] != "Succeeded"
        and other["metadata"]["name"] != new["metadata"]["name"]
    ]
    here, spec = target["metadata"]["labels"], new["spec"]
    neighbours = [other for other, host in others if host is target]

    def near(key):
        return [other for other, host in others if key in here and host["metadata"]["labels"].get(key) == here[key]]

    def lacks_company(labels, key):
        first = has_labels(new, labels) and not any(
            has_labels(other, labels) and key in host["metadata"]["labels"] for other, host in others
        )
        return key not in here or not (first or any(has_labels(other, labels) for other in near(key)))

    def skewed(constraint):
        key, labels = constraint["topologyKey"], constraint["labelSelector"]["matchLabels"]
        eligible = [n for n in nodes.values() if key in n["metadata"]["labels"]]
        eligible = [n for n in eligible if has_labels(n, spec.get("nodeSelector", {}))]
        counts = Counter({n["metadata"]["labels"][key]: 0 for n in eligible})
        for other, host in others:
            if host in eligible and has_labels(other, labels) and "deletionTimestamp" not in other["metadata"]:
                counts[host["metadata"]["labels"][key]] += 1
        return key not in here or counts[here[key]] + has_labels(new, labels) - min(counts.values(), default=0) > 1

    rules = {
        "cpu": sum(map(cpu, [new, *neighbours])) > int(target["status"]["allocatable"]["cpu"]),
        "cordon": target["spec"]["unschedulable"],
        "taint": target["spec"]["taints"] and "tolerations" not in spec,
        "selector": not has_labels(target, spec.get("nodeSelector", {})),
        "port": "ports" in spec["containers"][0] and any("ports" in p["spec"]["containers"][0] for p in neighbours),
        "affinity": any(lacks_company(*term) for term in terms(new, "podAffinity")),
        "anti-affinity": any(has_labels(p, labels) for labels, key in terms(new, "podAntiAffinity") for p in near(key)),
        "others' anti-affinity": any(
            has_labels(new, labels) and p in near(key) for p, _ in others for labels, key in terms(p, "podAntiAffinity")
        ),
        "spread": any(map(skewed, spec.get("topologySpreadConstraints", []))),
    }
    return [name for name, broken in rules.items() if broken]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_binding_overcommits_a_node_or_breaks_a_required_rule(seed):
    simulation = Simulation(random_history(seed), seed=seed)
    cluster = simulation._engine.cluster.store
    verdicts = []

    def judge(key, old, new):
        if old and new and "nodeName" in new["spec"] and "nodeName" not in old["spec"]:
            verdicts.append((key, broken_rules(cluster, new, cluster.get("Node", new["spec"]["nodeName"]))))

    cluster.watch("Pod", judge)
    result = simulation.run()
    assert len(verdicts) == result.summary["pods"]["scheduled"] > 0
    assert [verdict for verdict in verdicts if verdict[1]] == []
    assert all(row["requested"] <= row["allocatable"] for row in result.allocation)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_pod_that_would_fit_is_left_pending_beyond_the_periodic_retry(seed):
    simulation = Simulation(random_history(seed), seed=seed)
    cluster = simulation._engine.cluster.store
    queue, fits_since = simulation._engine.cluster.scheduler.queue, {}
    while simulation.step():
        waiting = {key: each for key, each in cluster.all("Pod").items() if "nodeName" not in each["spec"]}
        promised = {each["status"].get("nominatedNodeName") for each in waiting.values()}
        open_nodes = [each for name, each in cluster.all("Node").items() if name not in promised]
        fitting = [key for key in waiting if any(not broken_rules(cluster, waiting[key], n) for n in open_nodes)]
        fits_since = {key: fits_since.get(key, simulation.now) for key in fitting}
        for key, since in fits_since.items():
            # Upstream's hints miss only what bears on rules between pods.
            assert queue.entries[key].group.plugins & {"InterPodAffinity", "PodTopologySpread"}
            assert simulation.now < since + 300
    assert not fits_since


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_one_seed_gives_one_result_even_across_a_checkpoint(seed):
    events = random_history(seed)
    straight = Simulation(events, seed=seed).run()
    simulation = Simulation(events, seed=seed)
    simulation.advance(70)
    resumed = Simulation.restore(simulation.checkpoint()).run()
    assert (resumed.pods, resumed.allocation) == (straight.pods, straight.allocation)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_answers_from_warm_caches_equal_those_of_a_fresh_scheduler(seed):
    simulation = Simulation(random_history(seed), seed=seed)
    cluster = simulation._engine.cluster.store
    rng = random.Random(seed)
    probes = [edited(random_pod(rng, f"probe-{i}"), "spec", priority=0) for i in range(6)]
    fields = ("feasible", "filters", "scores", "message")
    for moment in range(10, 200, 20):
        warm = explain_new(simulation, probes, at=moment)
        fresh = explain_new(
            Simulation([*cluster.all("Node").values(), *cluster.all("Pod").values()] or [probes[0]], as_recorded=True),
            probes,
        )
        assert [[each[field] for field in fields] for each in warm] == [
            [each[field] for field in fields] for each in fresh
        ]
