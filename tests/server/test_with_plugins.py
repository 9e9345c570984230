import json

import pytest

from tests.support.serving import api_of, eventually, results_of, sized_node, sized_pod

PLUGIN = """
from seatrial.plugin import score_plugin

@score_plugin
def Favourite(pod, node, resource=""):
    if pod.name == "cursed":
        raise ValueError("no score for this one")
    return 100 if node.name == "a" else 0
"""


def enabling(name, args=None):
    profile = {"plugins": {"multiPoint": {"enabled": [{"name": name, "weight": 9}]}}}
    return {"profiles": [profile | ({"pluginConfig": [{"name": name, "args": args}]} if args else {})]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "favourite.py").write_text(PLUGIN)
    cursed = sized_pod("cursed", annotations={"seatrial.io/create-at": "1h"})
    (folder / "cluster.json").write_text(json.dumps([sized_node("a"), sized_node("b", "64", "256Gi"), cursed]))
    with api_of("cluster.json", "--plugin", "favourite.py", cwd=folder) as api:
        (folder / "favourite.py").write_text("raise SystemExit('the file was read again')")
        yield api


@pytest.fixture
def api(server):
    server.expect(202, "PUT", "/reset")
    return server


def test_a_plugin_from_start_up_is_enabled_by_a_posted_configuration(api):
    assert "take no part" in api.read("/state")["warnings"][0]
    api.expect(202, "POST", "/schedulerconfiguration", json=enabling("Favourite"))
    api.expect(202, "POST", "/schedulerconfiguration", json=api.read("/schedulerconfiguration"))
    assert api.read("/state")["warnings"] == []
    api.create(sized_pod("web"))
    assert results_of(api.read("/objects/pods/web"))["finalscore-result"]["a"]["Favourite"] == "900"
    assert api.read("/explain", pod="web")[0]["node"] == "a"


def test_a_posted_configuration_gives_a_plugin_no_path(api):
    api.expect(403, "POST", "/schedulerconfiguration", json=enabling("Favourite", {"weights": "../weights.csv"}))
    api.expect(202, "POST", "/schedulerconfiguration", json=enabling("Favourite", {"resource": "nvidia.com/gpu"}))


def test_an_edit_on_which_a_plugin_fails_is_undone(api):
    api.expect(202, "POST", "/schedulerconfiguration", json=enabling("Favourite"))
    refused = api.post("/objects", json=sized_pod("cursed", namespace="shop"))
    assert refused.is_client_error
    assert "no score for this one" in refused.json()["message"]
    api.create(sized_pod("web"))
    assert api.placements() == {"web": "a"}


def test_a_run_in_which_a_plugin_fails_stands_until_it_is_taken_back(api):
    api.clock(time=10)
    api.expect(202, "POST", "/schedulerconfiguration", json=enabling("Favourite"))
    assert "Favourite" in eventually(lambda: api.read("/state")["error"])
    assert "no score for this one" in api.put("/clock", json={"time": "2h"}).json()["message"]
    api.expect(409, "POST", "/objects", json=sized_pod("web"))
    api.clock(time=20)
    api.expect(202, "POST", "/schedulerconfiguration", json={"profiles": []})
    assert api.clock(time="2h")["error"] is None
    assert api.placements() == {"cursed": "b"}


def test_the_pods_of_a_gang_get_their_results_once_all_are_there(api):
    group = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "spec": {"minMember": 2}}
    config = enabling("Coscheduling")
    config["profiles"][0]["plugins"]["queueSort"] = {"disabled": [{"name": "PrioritySort"}]}
    api.expect(202, "POST", "/schedulerconfiguration", json=config)
    api.create({**group, "metadata": {"name": "gang", "namespace": "default"}})
    api.create(*(sized_pod(name, labels={"scheduling.x-k8s.io/pod-group": "gang"}) for name in ("one", "two")))
    for name, node in api.placements().items():
        assert node and results_of(api.read(f"/objects/pods/{name}"))["selected-node"] == node
    assert api.read("/objects/podgroups")["total"] == 1
