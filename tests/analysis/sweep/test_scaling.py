from collections import Counter
from fractions import Fraction

import pytest

from seatrial.analysis.figures import measure
from seatrial.analysis.sweep.grid import parse_nodes
from seatrial.analysis.sweep.node_mix import node_counts
from seatrial.analysis.sweep.run import SweepRun, scaled_engine
from seatrial.analysis.sweep.survey import survey_of
from seatrial.base.errors import InputError
from seatrial.kube.objects import edited
from seatrial.kube.workloads import reference_to
from seatrial.run.plan import Plan
from tests.support.scenes import ZONE, add, avoiding, bound, delete, node, pod, stored, terminating, timed, update


class Scaled:
    def __init__(self, *sources, nodes="1x", load="1", until=None, **options):
        plan = Plan(sources=sources, **options)
        engine = scaled_engine(plan, SweepRun(None, parse_nodes([nodes])[0], Fraction(load), 0, until), survey_of(plan))
        reading = measure(engine, until or None)
        self.figures, self.warnings = reading.figures, "\n".join(reading.summary["warnings"])
        self.all = engine.cluster.store.all
        self.places = {each["metadata"]["name"]: each["spec"].get("nodeName") for each in self.all("Pod").values()}


def workload(kind, name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, "100m")["spec"]}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": {"template": template, **spec}}


@pytest.mark.parametrize("wanted", [3, 6, 9, 12, 21, 27, 54])
def test_shapes_and_zones_keep_their_shares(wanted):
    names = [f"{cpu}-{zone}-{index}" for cpu, each in ((4, 4), (16, 2)) for zone in "abc" for index in range(each)]
    counts = node_counts({name: node(name, name.split("-")[0], {ZONE: name.split("-")[1]}) for name in names}, wanted)
    made = [name.split("-") for name in Counter(counts).elements()]
    assert Counter(each[0] for each in made) == {"4": wanted * 2 // 3, "16": wanted // 3}
    assert Counter(each[1] for each in made) == dict.fromkeys("abc", wanted // 3)


def test_pools_keep_their_shares_whatever_else_the_labels_name():
    labels = [{"pool": "batch" if index < 20 else "web", "serial": str(index)} for index in range(100)]
    counts = node_counts({f"n{index}": node(f"n{index}", labels=each) for index, each in enumerate(labels)}, 10)
    assert (sum(counts[f"n{index}"] for index in range(20)), sum(counts.values())) == (2, 10)


def test_a_removed_node_takes_its_daemon_pod_along_and_its_other_pods_are_placed_afresh():
    pods = [stored(bound(pod(f"agent-{on}"), on), owner="DaemonSet") for on in "ab"] + [stored(bound(pod("web"), "b"))]
    events = add(0, stored(node("a")), stored(node("b")), *pods, stored(bound(pod("done"), "b", "Succeeded")))
    fewer, more = Scaled(*events, nodes="1"), Scaled(*events, nodes="3")
    assert (fewer.places["web"], "agent-b" in fewer.places, fewer.figures["pods.pending"]) == ("a", False, 0)
    assert (more.places["web"], more.places["agent-a-copy1"]) == ("b", "a-copy1")
    assert Scaled(*events, load="3").figures["pods.total"] == 6


def test_a_pod_that_was_taken_off_its_node_does_not_return_to_it_as_it_ends():
    foreign = bound(stored(pod("foreign", schedulerName="volcano")), "b")
    events = [*add(0, stored(node("a")), stored(node("b")), foreign), *update(60, terminating(foreign, 90))]
    assert Scaled(*events, nodes="1", until=61).places.get("foreign") is None
    assert Scaled(*events, load="2", until=61).places.get("foreign-copy1") is None


def test_copied_nodes_are_hosts_of_their_own_and_copied_pods_keep_apart():
    apart = pod("web", labels={"app": "web"}, affinity=avoiding({"app": "web"}))
    assert Scaled(node("a"), apart, load="3").figures["pods.pending"] == 2
    assert set(Scaled(node("a"), apart, load="3", nodes="3x").places.values()) == {"a", "a-copy1", "a-copy2"}


def test_recorded_churn_is_scaled_too():
    events = [*add(0, stored(node("a"))), *add(10, stored(node("b"))), *delete(20, node("a"))]
    assert sorted(Scaled(*events, nodes="2").all("Node")) == ["b", "b-copy1"]


@pytest.mark.parametrize("start_from", [None, "20s"])
def test_a_copy_runs_as_long_as_its_original(start_from):
    job = stored(pod("job", 4))
    events = [*add(0, stored(node("a"))), *add(5, job), *update(10, bound(job, "a"))]
    events += [*update(40, bound(job, "a", "Succeeded")), *delete(41, job)]
    run = Scaled(*events, load="2", start_from=start_from)
    assert (run.figures["wait_seconds.max"], run.figures["pods.pending"], run.places) == (
        20 if start_from else 30,
        0,
        {},
    )
    assert run.figures["simulated_seconds"] == (40 if start_from else 65)


@pytest.mark.parametrize(("load", "each"), [("0.5", 5), ("1.5", 15), ("0.1", 1)])
def test_each_size_of_job_in_a_table_gets_its_share(tmp_path, load, each):
    lines = [f"j{index},{index}s,1h,{1 + index % 2}" for index in range(20)]
    (tmp_path / "jobs.csv").write_text("\n".join(["name,submit_time,duration,cpu", *lines]))
    figures = Scaled(node("a", 100), tmp_path / "jobs.csv", load=load).figures
    assert (figures["pods.total"], figures["allocation.cpu.peak"]) == (2 * each, pytest.approx(3 * each / 100))


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job"])
@pytest.mark.parametrize(("load", "pods"), [("0.5", 5), ("1.5", 15)])
def test_rounding_does_not_add_up_over_workloads(kind, load, pods):
    workloads = [workload(kind, f"w{index}") for index in range(10)]
    assert len(Scaled(node("a"), workload("DaemonSet", "agent"), *workloads, load=load).places) == pods + 1


def test_demand_and_the_bounds_of_an_autoscaler_grow_together(shop):
    once, thrice = (Scaled(shop.parent / "autoscale", nodes="10x", load=load, until="30m") for load in "13")
    assert thrice.all("HorizontalPodAutoscaler")["shop/checkout"]["spec"]["maxReplicas"] == 90
    assert thrice.figures["allocation.cpu.peak"] == pytest.approx(3 * once.figures["allocation.cpu.peak"], rel=0.15)


@pytest.mark.parametrize("provisioner", ["disk.example.com", "kubernetes.io/no-provisioner"])
def test_a_copy_gets_a_claim_of_its_own_if_one_can_be_provisioned(provisioner):
    def made(kind, name, **fields):
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}

    asked = {"accessModes": ["ReadWriteOncePod"], "storageClassName": "disk"}
    size = {"storage": "1Gi"}
    run = Scaled(
        node("a"),
        made("StorageClass", "disk", apiVersion="storage.k8s.io/v1", provisioner=provisioner),
        made("PersistentVolume", "old", spec={**asked, "capacity": size, "hostPath": {"path": "/data"}}),
        made("PersistentVolumeClaim", "data", spec={**asked, "resources": {"requests": size}, "volumeName": "old"}),
        pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
        load="2",
    )
    assert run.places == {"db": "a", "db-copy1": "a"}
    can = provisioner == "disk.example.com"
    assert (len(run.all("PersistentVolumeClaim")), "without the claims" in run.warnings) == (1 + can, not can)


@pytest.mark.parametrize("prefix", ["storageclass.kubernetes.io", "storageclass.beta.kubernetes.io"])
@pytest.mark.parametrize(("value", "claims"), [("true", 2), ("false", 1)])
def test_a_claim_without_a_class_is_copied_if_there_is_a_default_one(prefix, value, claims):
    marked = {"name": "disk", "annotations": {f"{prefix}/is-default-class": value}}
    asked = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    run = Scaled(
        node("a"),
        {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": marked, "provisioner": "example.com"},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": asked},
        pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
        load="2",
    )
    assert (len(run.all("PersistentVolumeClaim")), "without the claims" in run.warnings) == (claims, claims == 1)


def test_a_gang_is_copied_or_left_out_whole(shop):
    version, label = "scheduling.x-k8s.io/v1alpha1", "scheduling.x-k8s.io/pod-group"
    group = {"apiVersion": version, "kind": "PodGroup", "metadata": {"namespace": "default"}, "spec": {"minMember": 3}}
    gangs = [edited(group, "metadata", name=name) for name in "gh"]
    gangs += [pod(f"{name}{index}", labels={label: name}) for name in "gh" for index in range(3)]
    for load, pods in (("0.5", 3), ("1.5", 9)):
        run = Scaled(node("a", 16), *gangs, load=load, scheduler_config=shop.parent / "plugins" / "coscheduling.yaml")
        assert list(run.places.values()) == ["a"] * pods


@pytest.mark.parametrize("lacking", [{}, {"jobTemplate": {}}])
def test_a_cron_job_without_a_template_is_refused_as_in_a_replay(lacking):
    broken = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}}
    with pytest.raises(InputError, match=r"CronJob default/c: spec\.jobTemplate"):
        Scaled(node("a"), broken | {"spec": {"schedule": "@daily", **lacking}}, load="2")


def owned(obj, owner, name):
    return stored(edited(obj, "metadata", name=name, ownerReferences=[reference_to(owner)], labels={"app": "web"}))


def test_a_deployment_that_is_taken_over_keeps_the_copies_of_its_pods():
    web = workload("Deployment", "web", replicas=1)
    its_set = owned(workload("ReplicaSet", "web", replicas=1), stored(web), "web-abc")
    recording = add(0, stored(node("a")), stored(web), its_set, bound(owned(pod("p"), its_set, "first"), "a"))
    run = Scaled(*recording, timed(web, create_at=10), load="2")
    assert (sorted(run.places), run.figures["pods.total"]) == (["first", "first-copy1"], 2)


def test_a_stateful_set_that_is_taken_over_has_no_more_pods_than_replicas():
    web = workload("StatefulSet", "web", replicas=1, podManagementPolicy="Parallel")
    recording = add(0, stored(node("a")), stored(web), bound(owned(pod("p"), stored(web), "web-0"), "a"))
    assert sorted(Scaled(*recording, timed(web, create_at=10), load="2").places) == ["web-0", "web-1"]
