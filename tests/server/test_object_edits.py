import json

import pytest

from seatrial.kube.workloads import reference_to
from tests.support.quotas import quota
from tests.support.scenes import bound, stored
from tests.support.serving import api_of, sized_node, sized_pod


def deployment(replicas, name="web"):
    template = {"metadata": {"labels": {"app": name}}, "spec": sized_pod(name, "100m", "1Mi")["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def test_a_new_pod_is_scheduled_while_the_clock_stands(sandbox):
    text = "\ufeff" + "\r\n---\r\n".join(map(json.dumps, (sized_pod("web"), sized_node("a"))))
    assert sandbox.expect(201, "POST", "/objects", content=text)["objects"] == [
        {"kind": "Pod", "namespace": "default", "name": "web", "result": "created"},
        {"kind": "Node", "namespace": None, "name": "a", "result": "created"},
    ]
    assert (sandbox.placements(), sandbox.read("/state")["time"]) == ({"web": "a"}, 0)


@pytest.mark.parametrize(
    ("second", "status", "said"),
    [
        (sized_pod("web", "lots"), 400, "lots"),
        (sized_pod("web", spec={"priorityClassName": "none"}), 400, "none"),
        (sized_node("b"), 400, "twice"),
        (sized_pod("shop/web"), 400, "slash"),
        (sized_pod("X_"), 400, "metadata.name: 'X_' must be"),
        (sized_pod("web", namespace="a.b"), 400, "metadata.namespace"),
        (sized_pod("web", labels={"app": "two words"}), 400, "metadata.labels['app']"),
        (sized_pod("web", annotations={"a/b/c": ""}), 400, "metadata.annotations"),
        (sized_pod("web", annotations={"a": "x" * 2**18}), 400, "262,144 bytes"),
        (deployment(1, "x" * 64), 400, "spec.selector.matchLabels['app']"),
        (sized_node("a"), 409, "already exists"),
        (deployment(2_000_000_000), 400, "over 150,000"),
    ],
)
def test_nothing_is_applied_if_one_document_is_bad(sandbox, second, status, said):
    sandbox.create(sized_node("a"))
    error = sandbox.expect(
        status, "POST", "/objects", content=f"{json.dumps(sized_node('b'))}\n---\n{json.dumps(second)}"
    )
    assert said in error["message"]
    assert error["line"] == 3
    assert sandbox.read("/objects/nodes")["total"] == 1


def test_an_import_keeps_a_name_that_an_api_server_would_refuse_and_it_can_be_edited(sandbox):
    sandbox.expect(200, "POST", "/import", json={"pods": [sized_pod("Job_1")]})
    assert "an API server would refuse" in sandbox.read("/state")["warnings"][0]
    sandbox.expect(200, "PUT", "/objects/pods/Job_1", json=sized_pod("Job_1", labels={"example.com/Tier": "A_1"}))
    sandbox.expect(400, "PUT", "/objects/pods/Job_1", json=sized_pod("Job_1", labels={"tier": "-"}))


def test_a_new_object_goes_to_the_namespace_of_the_address_or_is_refused(sandbox):
    sandbox.expect(201, "POST", "/objects?namespace=shop", json=sized_pod("web"))
    sandbox.expect(400, "POST", "/objects?namespace=shop", json=sized_pod("db", namespace="other"))
    assert list(sandbox.placements(namespace="shop")) == list(sandbox.placements()) == ["web"]


@pytest.mark.parametrize("options", [{"content": "apiVersion: v1kind: Node"}, {"files": {"file": b"{}"}}])
def test_a_body_that_curl_has_changed_names_the_flag_to_use(sandbox, options):
    assert "--data-binary" in sandbox.expect(400, "POST", "/objects", **options)["message"]


def test_a_change_that_fails_halfway_is_undone(sandbox):
    sandbox.create(sized_node("a"), deployment(1))
    other = {**deployment(1, "other"), "metadata": {"name": "web"}}
    assert "selector" in sandbox.expect(400, "POST", "/import", json=[sized_node("b"), other])["message"]
    assert (sandbox.read("/objects/nodes")["total"], list(sandbox.placements().values())) == (1, ["a"])


def test_lists_are_filtered_and_paged(sandbox):
    sandbox.create(sized_node("a"), sized_node("b"), sized_pod("db", spec={"nodeName": "b"}, namespace="shop"))
    sandbox.create(*(sized_pod(f"web-{n}", spec={"nodeName": "a"}, labels={"app": "Front"}) for n in range(3)))
    assert list(sandbox.placements(namespace="shop")) == list(sandbox.placements(node="b")) == ["db"]
    assert list(sandbox.placements(q="app=front", offset=1, limit=1)) == ["web-1"]
    assert sandbox.read("/objects/pods", q="web", limit=0) == {"total": 3, "items": []}
    assert "did you mean pods?" in sandbox.expect(404, "GET", "/objects/pod")["message"]
    assert "limit" in sandbox.expect(400, "GET", "/objects/pods?limit=-1")["message"]
    sandbox.expect(404, "GET", "/objects/pods/db")


def test_an_object_that_was_read_can_be_edited_and_sent_back(sandbox):
    sandbox.create(sized_node("a", labels={"disk": "hdd"}), sized_pod("web", spec={"nodeSelector": {"disk": "ssd"}}))
    text = sandbox.get("/objects/nodes/a", params={"format": "yaml"}).text
    sandbox.expect(200, "PUT", "/objects/nodes/a", content=text.replace("hdd", "ssd"))
    sandbox.clock(time=5)
    pod = sandbox.read("/objects/pods/web")
    pod["metadata"]["labels"] = {"tier": "front"}
    edited = sandbox.expect(200, "PUT", "/objects/pods/web", json=pod)
    assert (edited["spec"]["nodeName"], edited["status"]["phase"]) == ("a", "Running")
    assert edited["metadata"]["labels"] == {"tier": "front"}
    assert edited["metadata"]["annotations"] == pod["metadata"]["annotations"]
    assert sandbox.read("/state")["warnings"] == []


def test_a_pod_takes_only_the_edits_that_an_api_server_would(sandbox):
    sandbox.create(sized_node("a"), sized_pod("web", spec={"schedulingGates": [{"name": "wait"}]}))
    assert sandbox.placements() == {"web": None}
    assert sandbox.expect(200, "PUT", "/objects/pods/web", json=sized_pod("web"))["spec"]["nodeName"] == "a"
    moved = sized_pod("web", spec={"nodeSelector": {"disk": "ssd"}})
    assert (
        "spec.nodeSelector.disk cannot change" in sandbox.expect(422, "PUT", "/objects/pods/web", json=moved)["message"]
    )
    sandbox.expect(400, "PUT", "/objects/pods/web", json=sized_pod("other"))
    sandbox.expect(404, "PUT", "/objects/pods/other", json=sized_pod("other"))


def test_an_edit_that_names_no_namespace_is_for_that_of_the_address(sandbox):
    sandbox.create(sized_pod("web", namespace="shop"))
    edit = sized_pod("web", labels={"tier": "front"})
    assert sandbox.expect(200, "PUT", "/objects/pods/web?namespace=shop", json=edit)["metadata"]["labels"]
    sandbox.expect(400, "PUT", "/objects/pods/web?namespace=shop", json=sized_pod("web", namespace="default"))


def test_a_name_can_be_used_again_however_its_pod_went(sandbox):
    sandbox.create(sized_node("a"), sized_pod("web"))
    sandbox.expect(200, "DELETE", "/objects/pods/web")
    sandbox.expect(404, "DELETE", "/objects/pods/web")
    sandbox.create(sized_pod("web"))
    sandbox.expect(200, "DELETE", "/objects/nodes/a")
    sandbox.clock(time=600)
    assert sandbox.placements() == {}
    sandbox.create(sized_node("a"), sized_pod("web"))
    assert sandbox.placements() == {"web": "a"}
    assert len(sandbox.read("/explain", pod="default/web")) == 3


def test_a_workload_is_scaled_heals_and_takes_its_pods_along(sandbox):
    sandbox.create(sized_node("a"), deployment(2))
    sandbox.expect(200, "PUT", "/objects/deployments/web", json=deployment(3))
    victim = next(iter(sandbox.placements()))
    sandbox.expect(200, "DELETE", f"/objects/pods/{victim}")
    assert victim not in sandbox.placements()
    assert list(sandbox.placements().values()) == ["a"] * 3
    sandbox.expect(200, "DELETE", "/objects/deployments/web")
    sandbox.clock(time=60)
    assert sandbox.placements() == {}


def test_a_recorded_pod_can_be_deleted_once_its_workload_is_taken_over(tmp_path):
    web = stored({**deployment(1), "kind": "ReplicaSet"})
    first = bound(stored(sized_pod("web-1", labels={"app": "web"}, ownerReferences=[reference_to(web)])), "a")
    (tmp_path / "dump").write_text(json.dumps([stored(sized_node("a")), web, first]))
    with api_of("dump", "--paused", cwd=tmp_path) as api:
        api.expect(200, "PUT", "/objects/replicasets/web", json={**deployment(2), "kind": "ReplicaSet"})
        assert "web-1" in api.placements()
        api.expect(200, "DELETE", "/objects/pods/web-1")
        assert ("web-1" in api.placements(), len(api.placements())) == (False, 2)


def test_a_namespace_takes_along_what_is_in_it(sandbox):
    sandbox.create(sized_node("a"), sized_pod("web"), sized_pod("db", namespace="shop"))
    sandbox.expect(200, "DELETE", "/objects/namespaces/shop")
    assert (sandbox.placements(), sandbox.read("/export")["namespaces"]) == ({"web": "a"}, [])


def test_a_custom_kind_is_kept(sandbox):
    sandbox.create({"apiVersion": "example.com/v1", "kind": "Policy", "metadata": {"name": "p"}, "spec": {"size": 1}})
    assert sandbox.read("/objects/policies/p")["spec"] == {"size": 1}
    sandbox.expect(200, "DELETE", "/objects/policies/p")
    assert sandbox.read("/objects/policies")["total"] == 0


def test_endpoints_are_their_own_plural(sandbox):
    sandbox.create({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "web", "namespace": "default"}})
    assert sandbox.read("/objects/endpoints")["total"] == 1


def test_asking_about_a_new_pod_creates_nothing(sandbox):
    sandbox.create(sized_node("small", "1"), sized_node("large"))
    (entry,) = sandbox.expect(200, "POST", "/explain", json=sized_pod("web", "2"))
    assert (entry["node"], entry["filters"]["small"]["reasons"]) == ("large", ["Insufficient cpu"])
    assert sandbox.placements() == {}
    sandbox.expect(400, "POST", "/explain", json=sized_node("other"))
    sandbox.expect(404, "GET", "/explain?pod=default/web")


def test_members_are_chosen_by_name(tmp_path):
    policy = {"apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy", "metadata": {"name": "all"}}
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}]
    files = {
        "hub": [deployment(1), {**policy, "spec": {"resourceSelectors": selectors, "placement": {}}}],
        "east": [sized_node("e")],
        "west": [sized_node("w"), {"apiVersion": "example.com/v1", "kind": "Gateway", "metadata": {"name": "g"}}],
    }
    for name, objects in files.items():
        (tmp_path / name).write_text(json.dumps(objects))
    with api_of("hub", "--member", "east=east", "--member", "west=west", "--paused", cwd=tmp_path) as api:
        assert api.read("/state")["clusters"] == ["east", "west"]
        api.expect(200, "PUT", "/objects/deployments/web?cluster=hub", json=deployment(2))
        api.create(sized_pod("solo"), cluster="west")
        api.clock(time=60)
        assert [list(api.placements(cluster=name).values()) for name in ("east", "west")] == [["e"] * 2, ["w"] * 3]
        assert [(each["cluster"], each["node"]) for each in api.read("/explain", pod="solo")] == [("west", "w")]
        api.expect(404, "GET", "/objects/pods?cluster=north")
        assert api.read("/objects/gateways/g", cluster="west")["kind"] == "Gateway"
        assert api.read("/state")["sources"] == ["hub", "east=east", "west=west"]


def test_every_listed_pod_of_a_table_is_explained(tmp_path):
    (tmp_path / "node").write_text(json.dumps(sized_node("a")))
    (tmp_path / "jobs.csv").write_text("name,duration,cpu,count\nTrain_A,1m,1,1\netl,1m,2,2\n")
    with api_of("node", "jobs.csv", cwd=tmp_path) as api:
        placements = api.placements()
        assert placements == {"train-a.r1": "a", "etl-0.r2": "a", "etl-1.r2": None}
        assert {name: api.read("/explain", pod=name)[0]["node"] for name in placements} == placements


def test_a_recorded_workload_takes_its_pods_along(tmp_path):
    web = stored({**deployment(1), "kind": "ReplicaSet"})
    first = bound(stored(sized_pod("web-1", labels={"app": "web"}, ownerReferences=[reference_to(web)])), "a")
    (tmp_path / "dump").write_text(json.dumps([stored(sized_node("a")), web, first]))
    with api_of("dump", "--paused", cwd=tmp_path) as api:
        api.expect(200, "DELETE", "/objects/replicasets/web")
        api.clock(time=60)
        assert api.placements() == {}


def test_a_pod_over_quota_is_forbidden_and_the_quota_shows_its_use(sandbox):
    sandbox.create(quota({"pods": 1}))
    sandbox.create(sized_pod("one"))
    error = sandbox.expect(403, "POST", "/objects", content=json.dumps(sized_pod("two")))
    assert 'pods "two" is forbidden: exceeded quota: q, requested: pods=1, used: pods=1' in error["message"]
    assert '"used": {"pods": "1"}' in json.dumps(sandbox.read("/objects/resourcequotas/q", namespace="default"))
