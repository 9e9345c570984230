"""verify on what the real control plane has just done, and with the real scheduler as the one that is asked."""

import json

import pytest

from tests.support import recorded_cluster
from tests.support.api_stubs import eventually
from tests.support.commands import run
from tests.support.plane import Plane, body_of
from tests.support.programs import program
from tests.support.scenes import ZONE, add, avoiding, bound, node, pod, spreading, stored, update
from tests.support.sources import json_lines, written

pytestmark = [pytest.mark.real, pytest.mark.long]
LAST = ("Pod", "default/last")
TAINT = {"key": "dedicated", "effect": "NoSchedule"}


def deployment(name, replicas, cpu, **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, cpu, terminationGracePeriodSeconds=0, **spec)["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return recorded_cluster.make("apps/v1", "Deployment", name, "default", spec=spec)


def record_bursts(plane, path, nodes, scale):
    """Workloads that start together, then shrink while others grow, and last a preemption."""

    def placed(app):
        items = body_of(plane.api.get("/api/v1/pods", params={"labelSelector": f"app={app}"}))["items"]
        return sum("nodeName" in each["spec"] for each in items)

    def wait_for(**counts):
        eventually(lambda: all(placed(app) == count for app, count in counts.items()))

    for index in range(nodes):
        plane.create(node(f"node-{index:03}", (8, 16, 12)[index % 3], {ZONE: f"zone-{index % 4}"}))
    plane.create(node("tainted", 64, {ZONE: "zone-0", "pool": "own"}, taints=[TAINT]))
    plane.create(recorded_cluster.make("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000))
    plane.controllers(["deployment", "replicaset"])
    with recorded_cluster.recording(plane.kubeconfig, path) as recorder:
        own = {"nodeSelector": {"pool": "own"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}
        web = deployment("web", 3 * scale, 0.5, topologySpreadConstraints=spreading({"app": "web"}))
        batch = deployment("batch", 2 * scale, 2)
        cache = deployment("cache", nodes // 2, 1, affinity=avoiding({"app": "cache"}))
        for each in (web, batch, cache, deployment("filler", 1, 60, **own)):
            plane.create(each)
        wait_for(web=3 * scale, batch=2 * scale, cache=nodes // 2, filler=1)
        plane.patch(batch, {"spec": {"replicas": scale // 2}})
        plane.patch(web, {"spec": {"replicas": 4 * scale}})
        plane.create(deployment("api", 2 * scale, 1))
        plane.create(deployment("urgent", 1, 60, priorityClassName="urgent", **own))
        wait_for(web=4 * scale, batch=scale // 2, api=2 * scale, urgent=1)
        plane.create(pod("last", 0.1, {"app": "last"}))
        eventually(lambda: "nodeName" in recorded_cluster.final_objects(path).get(LAST, {"spec": {}})["spec"])
        recorded_cluster.stopped(recorder)


def test_a_fresh_recording_of_the_real_scheduler_is_verified_and_a_moved_binding_is_found(shop, tmp_path):
    path = tmp_path / "fresh.jsonl"
    with Plane() as plane:
        plane.scheduler()
        record_bursts(plane, path, nodes=24, scale=20)
    report = json.loads(run("verify", path, "-o", "json").stdout)
    assert report["checked"] == 175
    assert report["infeasible"] == 0
    assert report["best"] >= 0.97 * report["checked"], report["findings"]

    packed = json.loads(run("verify", path, "--scheduler-config", shop.parent / "binpack.yaml", "-o", "json").stdout)
    assert (packed["infeasible"], packed["trust"]["level"]) == (0, "low")

    lines = recorded_cluster.lines_of(path)
    versions = [each["resource"] for each in lines if each["resource"]["metadata"].get("labels") == {"app": "last"}]
    for version in versions:
        if "nodeName" in version["spec"]:
            version["spec"]["nodeName"] = "tainted"
    moved = json.loads(
        run("verify", written(tmp_path / "moved.jsonl", json_lines(*lines)), "-o", "json", status=1).stdout
    )
    assert [each["pod"] for each in moved["findings"] if each["verdict"] == "infeasible"] == ["default/last"]


def test_a_scheduler_binary_gives_the_grades_from_its_own_log(tmp_path):
    events = add(0, *map(stored, (node("small", 4), node("large", 16), node("tainted", 64, taints=[TAINT]))))
    for time, name in enumerate(("large", "small", "tainted"), 1):
        new = stored(pod(f"on-{name}", 2))
        events += add(10 * time, new) + update(10 * time + 1, bound(new, name))
    path = written(tmp_path / "three.jsonl", json_lines(*events))
    built_in = json.loads(run("verify", path, "-o", "json", status=1).stdout)
    binary = program("kube-scheduler")
    report = json.loads(run("verify", path, "--scheduler-binary", binary, "-o", "json", status=1).stdout)
    assert (report["scheduler"], report["best"], report["lower"], report["infeasible"]) == (str(binary), 1, 1, 1)
    assert report["findings"] == built_in["findings"]
