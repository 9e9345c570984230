import json

import pytest
import yaml

from seatrial import Simulation
from tests.support.exchanges import differences
from tests.support.paths import data_path
from tests.support.scenes import timed
from tests.support.serving import BINPACK, api_of, results_of, sized_node, sized_pod

LISTS = ["pods", "nodes", "pvs", "pvcs", "storageClasses", "priorityClasses", "namespaces"]
CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
STORAGE = [
    {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local"}}
    | {"provisioner": "kubernetes.io/no-provisioner"},
    {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    | {"spec": {**CLAIM_SPEC, "resources": {"requests": {"storage": "1Gi"}}}},
    {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}}
    | {"spec": {**CLAIM_SPEC, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}},
]
URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}


def without_versions(export):
    for name in (*LISTS, "otherObjects"):
        for obj in export[name]:
            del obj["metadata"]["resourceVersion"]
    return export


def summary(event):
    return event["Kind"], event["EventType"], event["Obj"]["metadata"]["name"]


def test_the_scores_are_those_of_the_published_sample(sandbox):
    """simulator/test_recorded_answers.py does the same in any clone, with answers to our own objects."""
    sample = results_of(
        yaml.safe_load((data_path("kube-scheduler-simulator/pod-results-uneven-nodes.yaml")).read_text())
    )
    low, high = sorted(sample["score-result"], key=lambda node: sample["score-result"][node]["NodeResourcesFit"])
    sandbox.create(sized_node(low, memory="32Gi"), sized_node(high, memory="32Gi"))
    sandbox.create(sized_pod("first", "100m", "16Gi", {"nodeName": low}), sized_pod("web", "100m", "16Gi"))
    ours = results_of(sandbox.read("/objects/pods/web"))
    assert ours.keys() == sample.keys()
    assert ours["selected-node"] == sample["selected-node"]
    for result in ("score-result", "finalscore-result"):
        for plugin in ("NodeResourcesFit", "NodeResourcesBalancedAllocation", "TaintToleration"):
            assert [ours[result][node][plugin] for node in (low, high)] == [
                sample[result][node][plugin] for node in (low, high)
            ]


def test_results_tell_of_each_attempt(sandbox):
    sandbox.create(sized_node("small", "1"), sized_pod("web", "2"))
    assert (
        results_of(sandbox.read("/export")["pods"][0])["filter-result"]["small"]["NodeResourcesFit"]
        == "Insufficient cpu"
    )
    sandbox.create(sized_node("large"))
    sandbox.clock(time=20)
    results = results_of(sandbox.read("/objects/pods/web"))
    selected = [each["kube-scheduler-simulator.sigs.k8s.io/selected-node"] for each in results["result-history"]]
    assert selected == ["", "large"]


def test_results_are_trimmed_to_the_annotation_limit_and_served_whole_elsewhere(sandbox):
    everywhere = {"profiles": [{"percentageOfNodesToScore": 100}]}
    sandbox.expect(202, "POST", "/schedulerconfiguration", json=everywhere)
    sandbox.create(*(sized_node(f"node-{index}") for index in range(600)))
    sandbox.create(sized_pod("web", annotations={"own": "x" * 50_000}))
    pod = sandbox.read("/objects/pods/web")
    annotations = pod["metadata"]["annotations"]
    assert 200_000 < sum(len(name) + len(text) for name, text in annotations.items()) <= 256 * 1024
    assert "of 600 nodes" in annotations["seatrial.io/results-trimmed"]
    assert pod["spec"]["nodeName"] in results_of(pod)["finalscore-result"]
    whole = results_of({"metadata": {"annotations": sandbox.read("/results/default/web")}})
    assert len(whole["finalscore-result"]) == len(whole["filter-result"]) == 600


def test_results_that_were_too_many_to_keep_are_made_again(sandbox):
    sandbox.create(*(sized_node(f"node-{index}", "64", "256Gi") for index in range(100)))
    sandbox.create(*(sized_pod(f"web-{index}") for index in range(900)))
    listed = sandbox.read("/objects/pods", q="web-899")["items"][0]
    assert results_of(listed) == {"selected-node": listed["spec"]["nodeName"]}
    assert "/api/v1/results/default/web-899" in listed["metadata"]["annotations"]["seatrial.io/results-trimmed"]
    results = results_of(sandbox.read("/objects/pods/web-899"))
    assert (len(results["score-result"]), results["selected-node"]) == (100, listed["spec"]["nodeName"])


def test_a_posted_configuration_changes_only_profiles_and_later_pods(sandbox):
    sandbox.create(sized_node("a"), sized_node("b"), sized_pod("first", spec={"nodeName": "a"}), sized_pod("spread"))
    sandbox.create(sized_pod("filler", spec={"nodeName": "a"}))
    assert sandbox.expect(202, "POST", "/schedulerconfiguration", json={**BINPACK, "parallelism": 2}) is None
    sandbox.create(sized_pod("packed"))
    assert sandbox.placements() == {"first": "a", "spread": "b", "filler": "a", "packed": "a"}
    config = sandbox.read("/schedulerconfiguration")
    assert config["parallelism"] == 16
    assert "these stay as they were: parallelism" in sandbox.read("/state")["warnings"][0]
    assert {"name": "NodeResourcesFit", "weight": 10} in config["profiles"][0]["plugins"]["multiPoint"]["enabled"]


@pytest.mark.parametrize(
    "plugins",
    [
        {},
        {"multiPoint": {"disabled": [{"name": "ImageLocality"}], "enabled": [{"name": "ImageLocality", "weight": 7}]}},
        {"score": {"disabled": [{"name": "*"}], "enabled": [{"name": "TaintToleration"}]}},
    ],
)
def test_the_defaulted_configuration_can_be_posted_back(sandbox, plugins):
    def scores():
        return sandbox.expect(200, "POST", "/explain", json=sized_pod("web"))[0]["scores"]

    sandbox.create(sized_node("a"), sized_node("b", "8"))
    sandbox.expect(202, "POST", "/schedulerconfiguration", json={"kind": "", "profiles": [{"plugins": plugins}]})
    config, before = sandbox.read("/schedulerconfiguration"), scores()
    as_yaml = sandbox.get("/schedulerconfiguration", params={"format": "yaml"}).text
    sandbox.expect(202, "POST", "/schedulerconfiguration", content=as_yaml)
    assert (sandbox.read("/schedulerconfiguration"), scores()) == (config, before)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('{"profile": []}', "did you mean profiles?"),
        ('{"profiles": [{"plugins": {"score": {"enabled": [{"name": "Nonesuch"}]}}}]}', "Nonesuch"),
        ('{"extenders": 3}', "extenders must be"),
        ("kind: Pod", "not a KubeSchedulerConfiguration"),
        ("profiles:\n\t- x", "line 2"),
        ("config.yaml", "one map"),
    ],
)
def test_a_bad_configuration_is_refused_and_the_last_one_stays(sandbox, body, said):
    before = sandbox.read("/schedulerconfiguration")
    assert said in sandbox.expect(400, "POST", "/schedulerconfiguration", content=body)["message"]
    assert sandbox.read("/schedulerconfiguration") == before


def test_export_then_import_on_a_fresh_server_gives_the_same_objects(sandbox):
    sandbox.expect(202, "POST", "/schedulerconfiguration", json=BINPACK)
    uses = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    urgent = sized_pod("urgent", spec={"priorityClassName": "urgent"}, namespace="shop")
    sandbox.create(sized_node("a"), sized_node("b"), *STORAGE, URGENT, sized_pod("web", spec=uses), urgent)
    sandbox.create(sized_pod("huge", "99"))
    sandbox.clock(time=5)
    exported = sandbox.read("/export")
    assert list(exported) == [*LISTS, "schedulerConfig", "otherObjects", "laterEvents", "simulation"]
    assert [len(exported[name]) for name in LISTS] == [3, 2, 1, 1, 1, 1, 1]
    with api_of("--paused") as fresh:
        assert fresh.expect(200, "POST", "/import", json=exported) is None
        again = without_versions(fresh.read("/export"))
        fresh.create(sized_node("c"), sized_node("d"))
        uids = [node["metadata"]["uid"] for node in fresh.read("/objects/nodes")["items"]]
    assert not (found := differences(again, without_versions(exported))), found
    assert len(set(uids)) == 4


@pytest.mark.parametrize(
    ("name", "volumes"),
    [
        ("twins/simulator/export", 1),
        ("kube-scheduler-simulator/import-volumes", 1),
        ("kube-scheduler-simulator/export-volumes", 2),
        ("kube-scheduler-simulator/export-initial", 0),
    ],
)
def test_the_published_bodies_load(sandbox, name, volumes):
    body = data_path(f"{name}.json").read_bytes()
    for _ in range(2):
        sandbox.expect(200, "POST", "/import", content=body)
    exported = sandbox.read("/export")
    assert [each["spec"] for each in exported["pvs"]] == [each["spec"] for each in json.loads(body)["pvs"]]
    assert [each["status"]["phase"] for each in exported["pvcs"]] == ["Bound"] * min(volumes, 1)
    assert {"name": "TaintToleration", "weight": 1} in exported["schedulerConfig"]["profiles"][0]["plugins"]["score"][
        "enabled"
    ]


def test_an_imported_claim_that_waits_is_bound_by_a_later_volume(sandbox):
    sandbox.create(*STORAGE[:2])
    exported = sandbox.read("/export")
    sandbox.expect(202, "PUT", "/reset")
    sandbox.expect(200, "POST", "/import", json=exported)
    sandbox.create(STORAGE[2])
    assert sandbox.read("/objects/persistentvolumeclaims/data")["spec"]["volumeName"] == "disk"


def test_an_import_takes_items_without_kinds_and_is_all_or_nothing(sandbox):
    node, pod = (
        {name: obj[name] for name in obj.keys() - {"kind", "apiVersion"}} for obj in (sized_node("a"), sized_pod("web"))
    )
    bad = {"metadata": {"name": "bad"}, "spec": {**pod["spec"], "priorityClassName": "none"}}
    before = sandbox.read("/export")
    sandbox.expect(400, "POST", "/import", json={"nodes": [node], "pods": [pod, bad], "schedulerConfig": BINPACK})
    misspelt = {"node": [node], "pods": [pod], "schedulerConfig": None}
    assert "did you mean nodes?" in sandbox.expect(400, "POST", "/import", json=misspelt)["message"]
    assert sandbox.read("/export") == before
    sandbox.expect(200, "POST", "/import", json={"nodes": [node], "pods": [pod], "pvs": None, "schedulerConfig": None})
    assert sandbox.placements() == {"web": "a"}


def test_reset_restores_what_there_was_at_start_up(tmp_path):
    (source := tmp_path / "cluster.json").write_text(json.dumps([sized_node("a"), sized_pod("web")]))
    with api_of(source, "--paused") as api:
        before = without_versions(api.read("/export"))
        api.expect(200, "DELETE", "/objects/pods/web")
        api.create(sized_node("b"))
        api.expect(202, "POST", "/schedulerconfiguration", json=BINPACK)
        source.unlink()
        assert api.expect(202, "PUT", "/reset") is None
        assert without_versions(api.read("/export")) == before
        assert api.read("/explain", pod="web")[0]["node"] == "a"


def test_the_stream_lists_and_then_follows(sandbox):
    sandbox.create(sized_node("a"))
    with sandbox.watching() as events:
        assert [summary(next(events)) for _ in range(2)] == [
            ("namespaces", "ADDED", "default"),
            ("nodes", "ADDED", "a"),
        ]
        sandbox.create(sized_pod("web"))
        added, bound = next(events), next(events)
        assert (summary(added), summary(bound)) == (("pods", "ADDED", "web"), ("pods", "MODIFIED", "web"))
        assert (results_of(added["Obj"]), results_of(bound["Obj"])["selected-node"]) == ({}, "a")
        assert int(added["Obj"]["metadata"]["resourceVersion"]) < int(bound["Obj"]["metadata"]["resourceVersion"])
        sandbox.expect(202, "PUT", "/reset")
        deleted = (summary(event) for event in events if event["EventType"] == "DELETED")
        assert [next(deleted), next(deleted)] == [("pods", "DELETED", "web"), ("nodes", "DELETED", "a")]


def test_the_stream_resumes_each_kind_from_its_version(sandbox):
    sandbox.create(sized_node("a"), sized_node("b"), sized_node("c"))
    version = max(int(node["metadata"]["resourceVersion"]) for node in sandbox.read("/objects/nodes")["items"])
    sandbox.expect(200, "DELETE", "/objects/nodes/b")
    sandbox.create(URGENT)
    with sandbox.watching(nodesLastResourceVersion=version, namespaceLastResourceVersion=version) as events:
        assert [summary(next(events)) for _ in range(2)] == [
            ("nodes", "DELETED", "b"),
            ("priorityclasses", "ADDED", "urgent"),
        ]
    sandbox.expect(410, "GET", "/listwatchresources", params={"podsLastResourceVersion": 10**12})
    sandbox.expect(400, "GET", "/listwatchresources", params={"podsLastResourceVersion": "latest"})


def test_openapi_describes_the_routes_and_no_page_loads_scripts_for_it(sandbox):
    paths = sandbox.read("/openapi.json")["paths"]
    assert {"/api/v1/import", "/api/v1/clock", "/api/v1/objects/{resource}/{name}", "/api/v1/explain"} <= paths.keys()
    assert "202" in paths["/api/v1/reset"]["put"]["responses"]
    assert sandbox.get(sandbox.base_url.copy_with(path="/docs")).status_code == 404


def test_an_export_as_a_source_opens_with_the_objects_that_came_late(tmp_path):
    late = [timed(sized_node("a"), create_at=10), timed(sized_pod("web"), create_at=20, delete_at=90)]
    (tmp_path / "late.json").write_text(json.dumps(late))
    with api_of("late.json", cwd=tmp_path) as api:
        api.clock(time=60)
        export, before = api.read("/export"), api.read("/objects/pods")
        api.expect(200, "POST", "/import", json=export)
        assert api.read("/objects/pods") == before
    (tmp_path / "export.json").write_text(json.dumps(export))
    (row,) = Simulation(tmp_path / "export.json").run().pods
    assert (row["created"], row["node"], row["outcome"], row["finished"]) == (0, "a", "Deleted", 30)


def test_an_export_as_a_source_runs_its_pods_for_the_rest_of_their_time(tmp_path):
    pods = [timed(sized_pod(name, cpu="4"), create_at=10, run_for=100) for name in ("running", "waiting")]
    (tmp_path / "jobs.json").write_text(json.dumps([sized_node("a"), *pods]))
    with api_of("jobs.json", cwd=tmp_path) as api:
        api.clock(time=70)
        export, before = api.read("/export"), api.read("/objects/pods/running")
        api.expect(200, "POST", "/import", json=export)
        assert api.read("/objects/pods/running") == before
    assert [row["finished"] for row in Simulation(export).run().pods] == [40, 140]
