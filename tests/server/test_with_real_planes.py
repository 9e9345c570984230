import json
import subprocess

import pytest

from tests.support.plane import Plane
from tests.support.programs import program
from tests.support.scenes import timed
from tests.support.serving import BINPACK, api_of, eventually, results_of, sized_node, sized_pod
from tests.support.workloads import workload

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def plane():
    with Plane() as plane:
        for name in "ab":
            plane.create(sized_node(name, labels={"pool": name}))
        secretive = sized_pod("old", spec={"nodeName": "a"}, namespace="default", labels={"pool": "a"})
        secretive["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
        secretive["metadata"]["annotations"] = {"example.com/check": '{"password": "hunter2"}'}
        plane.create(secretive)
        plane.create(sized_pod("waiting", namespace="default"))
        yield plane


def test_an_import_is_whole_at_the_first_request_and_keeps_the_scheduler_configuration(plane, tmp_path):
    (config := tmp_path / "scheduler.json").write_text(json.dumps(BINPACK))
    variables = {
        "EXTERNAL_IMPORT_ENABLED": "1",
        "KUBECONFIG": str(plane.kubeconfig),
        "KUBE_SCHEDULER_CONFIG_PATH": str(config),
    }
    with api_of(env=variables) as api:
        assert api.placements() == {"old": "a", "waiting": "a"}
        assert api.read("/state")["sources"] == [plane.url]
        assert "hunter2" not in api.get("/export").text
        node = api.read("/objects/nodes/a")
        del node["metadata"]["labels"]["pool"]
        assert "pool" not in api.expect(200, "PUT", "/objects/nodes/a", json=node)["metadata"].get("labels", {})
        api.expect(200, "DELETE", "/objects/pods/old")
        assert api.placements() == {"waiting": "a"}
        api.expect(202, "PUT", "/reset")
        assert api.placements() == {"old": "a", "waiting": "a"}
    assert "nodeName" not in plane.get(sized_pod("waiting", namespace="default"))["spec"]


def test_a_label_selector_limits_the_import(plane, tmp_path):
    settings = {"externalImportEnabled": True, "kubeConfig": str(plane.kubeconfig)}
    settings["resourceImportLabelSelector"] = {"matchLabels": {"pool": "a"}}
    (config := tmp_path / "settings.json").write_text(json.dumps(settings))
    with api_of("--config", config, env={"KUBECONFIG": ""}) as api:
        assert (api.placements(), api.read("/objects/nodes")["total"]) == ({"old": "a"}, 1)


@pytest.mark.parametrize("mode", ["--import", "--sync"])
def test_an_annotation_can_be_kept(plane, mode):
    with api_of(mode, "--kubeconfig", plane.kubeconfig, "--keep-annotation", "example.com/*") as api:
        assert api.get("/export").text.count("hunter2") == 1


def test_sync_follows_the_cluster_and_places_its_new_pods(plane):
    pod = sized_pod("new", spec={"nodeSelector": {"pool": "b"}}, namespace="default")
    with api_of(env={"RESOURCE_SYNC_ENABLED": "true", "KUBECONFIG": str(plane.kubeconfig)}) as api:
        assert api.read("/state")["mode"] == "sync"
        assert "hunter2" not in api.get("/export").text
        with api.watching() as events:
            plane.create(pod)
            ours = (each["Obj"] for each in events if each["Obj"]["metadata"]["name"] == "new")
            assert results_of(next(each for each in ours if "nodeName" in each["spec"]))["selected-node"] == "b"
        assert api.read("/explain", pod="new")[0]["filters"]["a"]["plugin"] == "NodeAffinity"
        api.create(sized_pod("local"))
        late = timed(sized_pod("late"), create_at=60)
        assert "--sync" in api.expect(409, "POST", "/import", json=[late])["message"]
        api.expect(200, "POST", "/import", json=[sized_pod("imported")])
        assert api.placements()["imported"]
        api.expect(409, "PUT", "/clock", json={"time": 0})
        api.expect(202, "PUT", "/reset")
        plane.delete(pod)
        eventually(lambda: api.placements().keys() == {"old", "waiting"})


def test_the_real_backend_serves_kubectl_and_takes_a_new_configuration():
    with api_of("--scheduler-binary", program("kube-scheduler")) as api:

        def kubectl(*args, stdin=None):
            command = [program("kubectl"), "--kubeconfig", api.read("/state")["kubeconfig"], "--cache-dir=", *args]
            return subprocess.run(command, input=stdin, text=True, capture_output=True, check=True).stdout

        api.create(sized_node("a"), sized_node("b"), sized_pod("first", "2", spec={"nodeName": "a"}))
        kubectl("create", "--validate=false", "-f", "-", stdin=json.dumps(sized_pod("spread")))
        results = eventually(lambda: results_of(json.loads(kubectl("get", "pod", "spread", "-o", "json"))))
        assert (results["selected-node"], results["finalscore-result"]["b"]["TaintToleration"]) == ("b", "300")
        assert results_of(api.read("/objects/pods/spread")) == results
        api.expect(400, "POST", "/objects", json=sized_pod("bad", labels={"not a key": "x"}))
        api.create(sized_pod("huge", "9"), sized_pod("other", spec={"schedulerName": "second"}))
        assert results_of(api.read("/objects/pods/huge"))["filter-result"]["a"] == {
            "NodeResourcesFit": "Insufficient cpu"
        }
        second = {"profiles": [{**BINPACK["profiles"][0], "schedulerName": "second"}]}
        api.expect(202, "POST", "/schedulerconfiguration", json=second)
        assert api.placements()["other"] == api.read("/explain", pod="other")[0]["node"] == "a"
        api.expect(409, "PUT", "/clock", json={"time": 0})
        api.create(workload("Deployment", replicas=1, pods={"schedulerName": "second"}))
        export, before = api.read("/export"), api.placements()
        api.expect(202, "PUT", "/reset")
        assert (kubectl("get", "nodes", "-o", "name"), api.read("/state")["error"]) == ("", None)
        api.expect(400, "POST", "/import", json=[sized_node("c"), sized_pod("bad", labels={"not a key": "x"})])
        api.expect(200, "POST", "/import", json=export)
        assert (api.placements(), kubectl("get", "nodes", "-o", "name").split()) == (before, ["node/a", "node/b"])
