"""The references for a snapshot are a new scheduler on the changed cluster, and a run that was asked nothing."""

import random

import numpy as np
import pytest

from seatrial import Simulation
from seatrial.analysis.decisions import describe
from seatrial.kube.admission import admit
from seatrial.kube.kinds import apply_rank
from seatrial.kube.objects import edited, key_of
from seatrial.kube.pods import node_of
from seatrial.plugin import Plugin, PluginError
from seatrial.run.simulation import engine_of
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.snapshot import ClusterSnapshot
from seatrial.sim.ports import ConflictError
from tests.conformance import records
from tests.conformance.cases.volumes import claim, local_volume
from tests.scheduler.plugins.test_coscheduling import LABEL, group
from tests.support import storage
from tests.support.plugins import enabling, noted
from tests.support.scenes import ZONE, add, avoiding, delete, node, pod, spreading, stored, timed, wanting

FIRST_OF_EACH_FAMILY = {
    record["name"].rpartition("-")[0]: record
    for record in reversed(records.corpus())
    if "probes" in record and len(record["objects"]) < 150
}


class Cards(Plugin):
    """What a pod holds depends on the pods before it, so measuring it again would give another answer."""

    usage_shape = (2,)

    def setup(self):
        self.pods = {}

    def usage(self, pod, node):
        return np.eye(2, dtype=int)[node.usage.argmin()] * int(pod.annotations.get("share", 0))

    def pod_added(self, pod, node):
        self.pods[node.name] = self.pods.get(node.name, 0) + 1

    def pod_removed(self, pod, node):
        self.pods[node.name] -= 1

    def filter(self, pod, node):
        return node.usage.min() + int(pod.annotations.get("share", 0)) <= 100 and self.pods.get(node.name, 0) < 5

    def score(self, pod, node):
        return (int(node.usage[0]) + sum(len(each.name) for each in node.pods[:1])) % 100


def opened(objects, **options):
    simulation = Simulation(objects, **options)
    simulation.run(0)
    cluster = engine_of(simulation).cluster
    return cluster.scheduler, cluster.store


def answers(snapshot, pods):
    """Without the draws among ties, which follow the numbers that pods and nodes came with."""
    asked = (describe(snapshot.ask(each, everywhere=True), snapshot.nodes) for each in pods)
    return [{key: each[key] for key in ("feasible", "best", "filters", "scores", "message")} for each in asked]


def change_at_random(snapshot, rng, new_pods):
    nodes, pods = snapshot.all("Node"), snapshot.all("Pod")
    name, choice = f"what-if-{rng.randrange(10**6)}", rng.randrange(6)
    some_node, new_pod = nodes[rng.choice(list(nodes))], edited(rng.choice(new_pods), "metadata", name=name, uid=name)
    if choice == 0 and len(nodes) > 2:
        snapshot.remove("Node", key_of(some_node))
    elif choice == 1:
        labels = {**some_node["metadata"].get("labels", {}), "kubernetes.io/hostname": name}
        snapshot.add(edited(some_node, "metadata", name=name, uid=name, labels=labels))
    elif choice == 2 and pods:
        snapshot.remove("Pod", rng.choice(list(pods)))
    elif choice == 3 and pods:
        snapshot.add(edited(pods[rng.choice(list(pods))], "spec", nodeName=key_of(some_node)))
    elif choice == 4:
        snapshot.add(edited(new_pod, "spec", nodeName=key_of(some_node), schedulingGates=None))
    else:
        snapshot.schedule_pod(new_pod)


@pytest.mark.parametrize("family", FIRST_OF_EACH_FAMILY)
def test_a_fork_answers_as_a_new_scheduler_on_the_changed_cluster_and_then_as_before(family):
    record, rng = FIRST_OF_EACH_FAMILY[family], random.Random(family)
    # An image's size is that of the first node to report it, so a new scheduler need not agree on that.
    objects = [edited(each, "status", images=None) if each["kind"] == "Node" else each for each in record["objects"]]
    options = {"scheduler_config": record["config"], "as_recorded": True}
    scheduler, cluster = opened(objects, **options)
    probes = [admit(each["pod"], cluster) for each in record["probes"][:6]]
    with ClusterSnapshot(scheduler) as snapshot:
        before = answers(snapshot, probes)
        snapshot.fork()
        for _ in range(15):
            change_at_random(snapshot, rng, probes)
        in_fork = answers(snapshot, probes)
        changed = [each for kind in sorted(cluster.kinds(), key=apply_rank) for each in snapshot.all(kind).values()]
        snapshot.revert()
        assert answers(snapshot, probes) == before != in_fork
    with ClusterSnapshot(opened(changed, **options)[0]) as fresh:
        assert answers(fresh, probes) == in_fork


def any_node(rng, name):
    made = node(name, rng.randint(3, 6), {ZONE: rng.choice("abc")})
    return edited(
        made, "status", images=[{"names": ["app:1"], "sizeBytes": rng.randint(1, 30) * 10**8}][: rng.random() < 0.5]
    )


def any_pod(rng, name):
    labels = {"app": rng.choice("xyz")}
    spec = {"priority": rng.choice([0, 0, 0, 5]), "terminationGracePeriodSeconds": rng.choice([0, 3])} | rng.choice(
        [
            {},
            {},
            {"affinity": avoiding(labels)},
            {"affinity": wanting(labels, ZONE)},
            {"topologySpreadConstraints": spreading(labels)},
            {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": f"c{rng.randrange(6)}"}}]},
        ]
    )
    made = pod(name, f"{rng.randrange(500, 2500, 250)}m", labels | ({LABEL: "g"} if rng.random() < 0.2 else {}), **spec)
    if rng.random() < 0.15:
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return noted(timed(stored(made), run_for=rng.randint(2, 15)), share=rng.choice([0, 30, 60]))


def busy_minute(rng, node_count):
    nodes = [any_node(rng, f"n{number}") for number in range(node_count)]
    volumes = [local_volume(f"v{number}", "local", "5Gi", f"n{number % 4}") for number in range(6)]
    events = add(0, *nodes, storage.LOCAL, *volumes, *(claim(f"c{n}", "local") for n in range(6)), group("g", 2))
    for second in range(1, 30):
        events += add(second, *(any_pod(rng, f"p{second}{'x' * number}") for number in range(rng.randint(1, 3))))
        if second % 6 == 0:
            events += delete(second, nodes.pop()) if rng.random() < 0.4 else add(second, any_node(rng, f"m{second}"))
    return events


@pytest.mark.parametrize(
    ("node_count", "options"),
    [
        (5, {}),
        (130, {}),
        (5, {"plugins": [Cards], "scheduler_config": enabling("Cards")}),
        (5, {"scheduler_config": enabling("Coscheduling", sorts=True)}),
    ],
    ids=["crowded", "only some nodes are scored", "a Python plugin", "gangs"],
)
@pytest.mark.parametrize("seed", range(2))
def test_forks_leave_the_tables_of_the_run_unchanged(seed, node_count, options):
    rng = random.Random(seed)
    events = busy_minute(rng, node_count)
    wanted = Simulation(events, **options).run(60)
    simulation = Simulation(events, **options)
    cluster = engine_of(simulation).cluster
    for second in range(30):
        simulation.advance(second)
        new_pods = [admit(any_pod(rng, "new"), cluster.store) for _ in range(3)]
        with ClusterSnapshot(cluster.scheduler) as snapshot:
            for end in (snapshot.revert, snapshot.commit):
                snapshot.fork()
                for _ in range(4):
                    change_at_random(snapshot, rng, new_pods)
                end()
    result = simulation.run(60)
    assert (list(result.pods), list(result.allocation)) == (list(wanted.pods), list(wanted.allocation))


def test_a_commit_lasts_until_the_fork_around_it_is_reverted():
    scheduler, cluster = opened([node("a"), pod("p", on="a")])
    with ClusterSnapshot(scheduler) as snapshot:
        snapshot.fork()
        snapshot.fork()
        snapshot.add(admit(node("b"), cluster))
        snapshot.remove("Node", "a")
        snapshot.commit()
        assert (list(snapshot.all("Node")), len(snapshot.all("Pod")), list(cluster.all("Node"))) == (["b"], 0, ["a"])
        snapshot.revert()
        assert [key_of(each) for each in snapshot.pods_on("a")] == ["default/p"]
        assert snapshot.get("Node", "b") is None


def test_a_pod_that_is_scheduled_in_a_fork_takes_its_volume():
    objects = [
        node("a"),
        storage.LOCAL,
        local_volume("v", "local", "5Gi", "a"),
        claim("x", "local"),
        claim("y", "local"),
    ]
    scheduler, cluster = opened(objects)
    first, second = (admit(storage.pod(name, name), cluster) for name in "xy")
    with ClusterSnapshot(scheduler) as snapshot:
        assert len(snapshot.feasible_rows(second)) == 1
        snapshot.schedule_pod(first)
        assert "didn't find available persistent volumes" in snapshot.schedule_pod(second).message
        with pytest.raises(ConflictError):
            snapshot.schedule_pod(first)
    assert "claimRef" not in cluster.get("PersistentVolume", "v")["spec"]


def test_a_pod_of_the_cluster_moves_to_the_node_that_is_left():
    scheduler, _ = opened([node("a"), node("b"), pod("p", 3, on="a"), pod("q", 3, on="a")])
    with ClusterSnapshot(scheduler) as snapshot:
        snapshot.add(edited(snapshot.get("Node", "a"), "spec", unschedulable=True))
        snapshot.schedule_pod("default/p")
        assert snapshot.schedule_pod("default/q").row == NOWHERE
        assert [node_of(each) for each in snapshot.all("Pod").values()] == ["b", "a"]


def test_a_python_plugin_sees_a_fork_in_its_usage_and_in_its_own_state():
    crowd = [pod(f"p{number}", 0, on="a") for number in range(5)]
    holders = [noted(pod(f"h{number}", on="b"), share=60) for number in range(2)]
    scheduler, cluster = opened(
        [node("a"), node("b"), *crowd, *holders], plugins=[Cards], scheduler_config=enabling("Cards")
    )
    new = admit(noted(pod("new"), share=60), cluster)
    with ClusterSnapshot(scheduler) as snapshot:
        found = [snapshot.feasible_rows(new).tolist()]
        for key in ("default/p0", "default/h0"):
            snapshot.remove("Pod", key)
            found.append(snapshot.feasible_rows(new).tolist())
    assert found == [[], [0], [0, 1]]


@pytest.mark.parametrize("method", ["pod_added", "pod_removed"])
def test_a_plugin_that_fails_in_a_fork_leaves_the_cache_as_it_was(method):
    failing = type("Failing", (Plugin,), {method: lambda self, *_: 1 / (not self.cluster.asking)})
    scheduler, cluster = opened([node("a"), pod("p", on="a")], plugins=[failing], scheduler_config=enabling("Failing"))
    with pytest.raises(PluginError), ClusterSnapshot(scheduler) as snapshot:
        snapshot.remove("Node", "a")
    cache = scheduler.cache
    assert (cache.nodes.free["cpu"][0], list(cache.assigned_pods.on_row[0]), cache.cluster) == (
        3000,
        ["default/p"],
        cluster,
    )


def test_a_revert_restores_what_depends_on_the_order_of_arrival():
    first, second = (
        edited(node(name), "status", images=[{"names": ["app:1"], "sizeBytes": size}])
        for name, size in (("a", 9 * 10**8), ("b", 10**8))
    )
    scheduler, cluster = opened([first, second, pod("p", on="a"), pod("q", on="a")])
    new = [admit(pod("new"), cluster)]
    with ClusterSnapshot(scheduler) as snapshot:
        before = answers(snapshot, new), snapshot.pods_on("a")
        snapshot.fork()
        for kind, key in (("Pod", "default/p"), ("Node", "a"), ("Node", "b")):
            snapshot.remove(kind, key)
        snapshot.revert()
        assert (answers(snapshot, new), snapshot.pods_on("a")) == before


def test_a_volume_in_a_fork_has_no_waiting_pod_tried_again():
    scheduler, cluster = opened([node("a"), storage.LOCAL, claim("x", "local"), storage.pod("p", "x")])
    with ClusterSnapshot(scheduler) as snapshot:
        snapshot.add(edited(admit(local_volume("v", "local", "5Gi", "a"), cluster), "status", phase="Available"))
        assert len(snapshot.feasible_rows("default/p")) == 1
    assert not scheduler.settle()
