import json
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import pytest

from seatrial import InputError, SeatrialError
from seatrial.analysis import sync
from seatrial.analysis.sync import Follower
from seatrial.client.kubeconfig import load_connection
from seatrial.run.plan import Plan
from tests.support.api_stubs import eventually, kubeconfig
from tests.support.plane import Plane, object_url
from tests.support.scenes import node, pod

pytestmark = pytest.mark.real
PACKING = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [
        {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}]}
    ],
}
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "over quota"}


@pytest.fixture(scope="module")
def running():
    with Plane() as plane:
        yield plane


@pytest.fixture
def plane(running):
    yield running
    running.stop("kube-scheduler")
    running.api.delete("/api/v1/namespaces/default/pods", params={"gracePeriodSeconds": 0})
    running.api.delete("/api/v1/nodes")


class Scene:
    def __init__(self, follower):
        self.follower, self.differences = follower, []

    def until(self, condition):
        return eventually(lambda: self.differences.extend(self.follower.step(0.05)) or condition())

    def row(self, name):
        return next((row for row in self.follower.result().pods if row["name"] == name), {})

    def requested(self, node_name):
        rows = self.follower.result().allocation
        return [row["requested"] for row in rows if (row["node"], row["resource"]) == (node_name, "cpu")]

    def found(self, count):
        self.until(lambda: len(self.differences) >= count)
        return [(each.pod, each.node, each.source_node, each.verdict) for each in self.differences]


@pytest.fixture
def follow(plane):
    with ExitStack() as stack:

        def follow(*objects, namespaces=(), selector=None, hooks=(), **options):
            for obj in objects:
                plane.create(obj)
            connection, plan = load_connection(str(plane.kubeconfig)), Plan(sources=(), hooks=tuple(hooks), **options)
            follower = Follower(connection, plan, namespaces=namespaces, selector=selector)
            return Scene(stack.enter_context(closing(follower)))

        yield follow


def place(plane, obj, node_name):
    """As the source's scheduler would."""
    binding = {"metadata": {"name": obj["metadata"]["name"]}, "target": {"name": node_name}}
    plane.api.post(f"{object_url(obj)}/binding", json=binding).raise_for_status()


def test_repacking_places_the_running_pods_afresh_in_the_copy(follow):
    running = pod("x", on="a"), pod("y", on="b")
    scene = follow(node("a"), node("b"), *running, scheduler_config=PACKING, repack=True)
    assert scene.row("x")["node"] == scene.row("y")["node"] in ("a", "b")


def test_a_pod_that_finishes_in_the_source_frees_its_resources_in_the_copy(plane, follow):
    scene = follow(node("only", cpu=2))
    plane.scheduler()
    first = plane.create(pod("first", cpu=2))
    scene.until(lambda: scene.follower.verdicts["same"] == 1)
    plane.create(pod("second", cpu=1))
    assert "Insufficient cpu" in scene.until(lambda: scene.row("second").get("message"))
    assert scene.requested("only")[-1] == 2000
    plane.patch(first, {"status": {"phase": "Succeeded"}}, "status")
    scene.until(lambda: scene.follower.verdicts["same"] == 2)
    assert (scene.row("first")["outcome"], scene.row("second")["node"]) == ("Succeeded", "only")
    assert scene.requested("only")[-1] == 1000


def test_a_pod_ends_on_our_node_when_it_ends_on_another_in_the_source(plane, follow):
    scene = follow(node("large", cpu=16), node("small", cpu=2))
    place(plane, plane.create(pod("job")), "small")
    assert scene.found(1) == [("default/job", "large", "small", "lower_score")]
    assert scene.requested("large")[-1] == 1000
    plane.patch(pod("job"), {"status": {"phase": "Failed"}}, "status")
    scene.until(lambda: scene.row("job")["outcome"] == "Failed")
    assert (scene.requested("large")[-1], max(scene.requested("small"))) == (0, 0)


def test_a_difference_says_whether_it_was_a_tie_or_a_refusal(plane, follow):
    scene = follow(node("a"), node("b"), node("cordoned", unschedulable=True), pod("old", on="cordoned"))
    plane.create(pod("tied"))
    ours = scene.until(lambda: scene.row("tied").get("node"))
    other = "b" if ours == "a" else "a"
    place(plane, pod("tied"), other)
    place(plane, plane.create(pod("forced")), "cordoned")
    assert scene.found(2) == [("default/tied", ours, other, "tie"), ("default/forced", other, "cordoned", "filtered")]
    assert "NodeUnschedulable: node(s) were unschedulable" in scene.differences[1].detail
    assert sum(scene.follower.verdicts.values()) == 2


def test_a_pod_placed_on_one_side_only_differs_until_the_other_follows(plane, follow, monkeypatch):
    monkeypatch.setattr(sync, "PATIENCE", 0)
    scene = follow(node("a"))
    place(plane, plane.create(pod("huge", cpu=64)), "a")
    plane.patch(plane.create(pod("held")), {"status": {"conditions": [UNSCHEDULABLE]}}, "status")
    assert scene.found(2) == [
        ("default/huge", None, "a", "pending_here"),
        ("default/held", "a", None, "pending_in_source"),
    ]
    assert ["Insufficient cpu" in scene.differences[0].detail, scene.differences[1].detail] == [True, "over quota"]
    place(plane, pod("held"), "a")
    scene.until(lambda: scene.follower.verdicts["same"])
    assert {verdict: n for verdict, n in scene.follower.verdicts.items() if n} == {"same": 1, "pending_here": 1}


def test_a_pod_that_is_still_waited_for_differs_when_it_goes_or_at_the_end(plane, follow, monkeypatch):
    monkeypatch.setattr(sync, "PATIENCE", 10**15)
    scene = follow(node("a"))
    for name in ("stays", "goes"):
        place(plane, plane.create(pod(name, cpu=64)), "a")
    plane.delete(pod("goes"))
    assert scene.found(1) == [("default/goes", None, "a", "pending_here")]
    assert [each.pod for each in scene.follower.step(0, final=True)] == ["default/stays"]


def test_hooks_and_filters_shape_the_copy(plane, follow):
    def without_spare(obj):
        return None if obj["metadata"]["name"] == "spare" else obj

    scene = follow(node("spare", cpu=64), node("a"), pod("other", on="a"), hooks=[without_spare], selector="app=web")
    place(plane, plane.create(pod("web", labels={"app": "web"})), "spare")
    assert scene.found(1) == [("default/web", "a", "spare", "unchecked")]
    assert scene.row("other") == {}
    assert any("nodes look emptier" in text for text in scene.follower.warnings)
    assert any("no namespace defualt" in text for text in follow(namespaces=["defualt"]).follower.warnings)
    with pytest.raises(InputError, match="does not accept --selector"):
        follow(selector="app in web")


def test_the_copy_catches_up_after_the_server_was_killed(plane, follow):
    scene = follow(node("a"), pod("old", on="a"))
    scene.follower.step(0)
    plane.apiserver()
    plane.delete(pod("old"))
    scene.until(lambda: scene.row("old")["outcome"] == "Deleted")
    assert any("out of sight" in text for text in scene.follower.warnings)


def test_an_identity_needs_nodes_and_pods_and_no_right_to_write(plane, tmp_path):
    user = {"token": plane.token, "as": "follower"}
    connection = load_connection(kubeconfig(tmp_path / "config", plane.url, user, insecure_skip_tls_verify=True))
    with pytest.raises(SeatrialError, match=r"without its Nodes: .*forbidden"):
        Follower(connection, Plan(sources=()))
    plane.kubectl("create", "clusterrole", "follower", "--verb=list,watch", "--resource=nodes,pods")
    plane.kubectl("create", "clusterrolebinding", "follower", "--clusterrole=follower", "--user=follower")
    eventually(lambda: plane.api.get("/api/v1/nodes", headers={"Impersonate-User": "follower"}).is_success)
    plane.create(node("a"))
    with closing(Follower(connection, Plan(sources=()))) as follower:
        scene = Scene(follower)
        plane.create(pod("web"))
        assert scene.until(lambda: scene.row("web").get("node")) == "a"
    assert "nodeName" not in plane.get(pod("web"))["spec"]
    assert any(text.startswith("StorageClass objects could not be followed") for text in follower.warnings)


@contextmanager
def command(plane, folder, *arguments):
    words = [sys.executable, "-m", "seatrial", "sync", "--kubeconfig", plane.kubeconfig, *arguments]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith(f"Following {plane.url}")
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_where_packing_differs_from_the_real_scheduler(plane, tmp_path, ending):
    (tmp_path / "packing.json").write_text(json.dumps(PACKING))
    for obj in (node("busy"), node("idle"), pod("old", cpu=2, on="busy")):
        plane.create(obj)
    plane.scheduler()
    with command(plane, tmp_path, "--scheduler-config", "packing.json", "--out", "out", "-o", "json") as process:
        plane.create(pod("new"))
        difference = json.loads(process.stdout.readline())
        process.send_signal(ending)
        summary = json.loads(process.stdout.read())
        assert process.wait() == 0
    expected = {"type": "difference", "pod": "default/new", "node": "busy", "source_node": "idle"}
    assert difference.items() >= {**expected, "verdict": "lower_score"}.items()
    assert (summary["type"], summary["verdicts"]["lower_score"], summary["pods"]["moved"]) == ("summary", 1, 1)
    assert "default,new,busy," in (tmp_path / "out/pods.csv").read_text()


def test_the_command_ends_after_its_duration_and_runs_hook_files(plane, tmp_path):
    (tmp_path / "hook.py").write_text("def hook(obj):\n    return None if obj['kind'] == 'Node' else obj\n")
    for obj in (node("a"), pod("waiting")):
        plane.create(obj)
    with command(plane, tmp_path, "--hook", "hook.py", "--duration", "0.3", "--out", "out") as process:
        assert "compared 0 placements" in process.stdout.read()
        assert process.wait() == 0
    assert "no nodes available" in (tmp_path / "out/pods.csv").read_text()


def test_as_recorded_mirrors_the_source_and_says_so(plane, tmp_path):
    for obj in (node("a"), pod("waiting")):
        plane.create(obj)
    with command(plane, tmp_path, "--as-recorded", "--duration", "0.3", "--out", "out") as process:
        assert "As recorded" in process.stdout.read()
        assert process.wait() == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["mode"], summary["pods"]["pending"]) == ("as-recorded", 1)
