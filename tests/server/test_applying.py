"""Create, Edit and Delete say what happened, and do all of a request or none."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.commands import words
from tests.support.manifests import changed, manifest, steps_of
from tests.support.quotas import quota
from tests.support.serving import sized_node, sized_pod

RELEASE = (Path(__file__).parent / "release.yaml").read_text()
MISTAKES = [
    ("kind: Deployment", "kind: Deploymnet", "did you mean Deployment?"),
    ("  replicas: 3", "  replica: 3", "did you mean replicas?"),
    ("          resources:", "          resource:", "did you mean resources?"),
    ("              cpu: 500m", "              cpu: 100m", "above its limit"),
    ("apiVersion: apps/v1", "apiVersion: apps/v2", "write `apiVersion: apps/v1`"),
    ("        - name: exporter", "        - name: nginx # again", "the same as"),
    ("            - name: config", "            - name: conf", "no volume of that name"),
    ('              value: "8080"', "              value: 8080", "put it in quotes"),
    ("  minAvailable: 2", "  minAvailable: most", "percentage"),
    ("      targetPort: http", "      port: 81", "written twice"),
]


def with_field(obj, path, value):
    return changed(obj, steps_of(path), value)


def apply(api, *objects, status=200):
    return [each["result"] for each in api.expect(status, "POST", "/objects?apply=true", json=objects)["objects"]]


def results(api, text, status):
    return [each["result"] for each in api.expect(status, "POST", "/objects?apply=true", content=text)["objects"]]


@pytest.fixture
def shop_api(shop_server):
    shop_server.expect(202, "PUT", "/reset")
    yield shop_server
    shop_server.expect(202, "PUT", "/reset")


def test_a_mistake_is_refused_at_its_line_and_the_corrected_text_is_then_made(sandbox):
    for right, wrong, said in MISTAKES:
        line = RELEASE.splitlines().index(right) + 1
        text = RELEASE.replace(f"\n{right}\n", f"\n{wrong}\n", 1)
        for body in (text.encode(), text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode("utf-16")):
            error = sandbox.expect(400, "POST", "/objects?apply=true", content=body)
            assert (error["line"], said in error["message"]) == (line, True), error
    assert [sandbox.read(f"/objects/{each}", q="store")["total"] for each in ("namespaces", "deployments")] == [0, 0]
    assert results(sandbox, RELEASE, 201) == ["created"] * 7
    assert results(sandbox, RELEASE, 200) == ["unchanged"] * 7
    scaled = results(sandbox, RELEASE.replace("replicas: 3", "replicas: 4"), 200)
    assert (scaled, len(sandbox.placements())) == (["unchanged"] * 2 + ["configured"] + ["unchanged"] * 4, 4)
    assert sandbox.expect(409, "POST", "/objects", content=RELEASE)["line"] == 6


def test_json_has_lines_too_and_may_not_repeat_a_key(sandbox):
    items = [sized_node("a"), with_field(sized_pod("web"), "spec.containers.0.tty", "maybe")]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2)
    line = next(at for at, each in enumerate(text.splitlines(), 1) if "maybe" in each)
    for body in (text, text.replace('"tty"', '"image"')):
        assert sandbox.expect(400, "POST", "/objects", content=body)["line"] == line


def test_mounts_are_merged_by_their_path(sandbox):
    def mounting(deployment, *mounts):
        deployment = with_field(deployment, "spec.template.spec.volumes", [{"name": name} for name in "ab"])
        mounts = [{"name": name, "mountPath": path} for name, path in mounts]
        return with_field(deployment, "spec.template.spec.containers.0.volumeMounts", mounts)

    web = mounting(manifest("deployment", "web"), ("a", "/1"), ("a", "/3"))
    apply(sandbox, web, status=201)
    for added in (("b", "/2"), ("a", "/2")):
        edit = mounting(sandbox.read("/objects/deployments/web"), ("a", "/1"), added, ("a", "/3"))
        sandbox.expect(200, "PUT", "/objects/deployments/web", json=edit)
        assert apply(sandbox, web) == ["unchanged"]


def test_applying_removes_what_the_manifest_dropped_and_keeps_what_others_set(sandbox):
    web = manifest("deployment", "web")
    del web["spec"]["replicas"]
    apply(sandbox, with_field(web, "spec.template.spec.nodeSelector", {"a": "b"}), status=201)
    edit = with_field(with_field(sandbox.read("/objects/deployments/web"), "spec.replicas", 5), "spec.paused", True)
    sandbox.expect(200, "PUT", "/objects/deployments/web", json=edit)
    assert apply(sandbox, web) == ["configured"]
    spec = sandbox.read("/objects/deployments/web")["spec"]
    assert (spec["replicas"], spec["paused"], "nodeSelector" in spec["template"]["spec"]) == (5, True, False)


def test_what_fits_a_quota_only_one_at_a_time_is_refused_whole(sandbox):
    pods = [sized_pod("one"), sized_pod("two")]
    error = sandbox.expect(403, "POST", "/objects", json=[quota({"pods": 1}), *pods])
    assert 'pods "two" is forbidden' in error["message"]
    sandbox.create(quota({"pods": 1}))
    sandbox.expect(403, "POST", "/objects", json=pods)
    assert sandbox.placements() == {}
    assert apply(sandbox, *pods, quota({"pods": 2}), status=201) == ["created", "created", "configured"]
    assert list(sandbox.placements()) == ["one", "two"]


@pytest.mark.parametrize(("resource", "base"), [("deployments", "deployment"), ("nodes", "node"), ("pods", "pod")])
def test_a_stale_edit_is_a_conflict_until_its_version_is_left_out(sandbox, resource, base):
    sandbox.create(manifest(base, "a"))
    path = f"/objects/{resource}/a"
    first = sandbox.get("/views/manifest", params={"kind": base.title(), "key": "a" if base == "node" else "default/a"})
    sandbox.expect(200, "PUT", path, json=with_field(sandbox.read(path), "metadata.labels.by", "second"))
    stale = with_field(yaml.safe_load(first.text), "metadata.labels.by", "first")
    for method, address in (("PUT", path), ("POST", "/objects?apply=true")):
        assert sandbox.expect(409, method, address, json=stale)["reason"] == "Conflict"
    assert sandbox.read(path)["metadata"]["labels"]["by"] == "second"
    saved = sandbox.expect(200, "PUT", path, json=with_field(stale, "metadata.resourceVersion", ""))
    assert saved["metadata"]["labels"]["by"] == "first"


def test_what_the_simulation_wrote_meanwhile_is_no_conflict_and_stays(sandbox):
    sandbox.create(sized_pod("solo"), with_field(manifest("deployment", "web"), "spec.replicas", 1))
    opened = {path: sandbox.read(path) for path in ("/objects/pods/solo", "/objects/deployments/web")}
    sandbox.create(sized_node("a"), manifest("hpa", "web"))
    sandbox.clock(time=60)
    pod, web = (
        sandbox.expect(200, "PUT", path, json=with_field(obj, "metadata.labels.tier", "a"))
        for path, obj in opened.items()
    )
    assert (pod["spec"]["nodeName"], pod["status"]["phase"], web["spec"]["replicas"]) == ("a", "Running", 2)
    assert pod["metadata"]["labels"]["tier"] == web["metadata"]["labels"]["tier"] == "a"


def test_an_edit_that_changes_nothing_says_so(sandbox):
    sandbox.create(sized_node("a"), sized_pod("web"))
    pod = sandbox.read("/objects/pods/web")
    response = sandbox.put("/objects/pods/web", json=with_field(pod, "status.phase", "Failed"))
    assert (response.headers["Seatrial-Result"], response.json()["status"]["phase"]) == ("unchanged", "Running")
    assert "status is the cluster's to set" in json.loads(response.headers["Seatrial-Warnings"])[0]


def test_a_pod_is_resized_only_if_its_node_has_the_room(sandbox):
    sandbox.create(sized_node("a", "4"), sized_pod("web"), sized_pod("db", "2"))
    for cpu, reason in (("100", "Infeasible"), ("3", "Deferred")):
        assert reason in sandbox.expect(422, "PUT", "/objects/pods/web", json=sized_pod("web", cpu))["message"]
    sandbox.expect(200, "PUT", "/objects/pods/web", json=sized_pod("web", "2"))
    sandbox.create(sized_pod("late", "1"))
    assert sandbox.placements() == {"web": "a", "db": "a", "late": None}


@pytest.fixture
def stored(sandbox):
    """A pod on a node, with its claim bound to the volume `disk`."""
    plain = {"accessModes": ["ReadWriteOnce"], "storageClassName": "slow"}
    slow = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "slow"}, "provisioner": "a"}
    volume = {
        **manifest("volume", "disk"),
        "spec": {**plain, "capacity": {"storage": "2Gi"}, "hostPath": {"path": "/"}},
    }
    claim = {**manifest("claim", "data"), "spec": {**plain, "resources": {"requests": {"storage": "2Gi"}}}}
    mounts = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    sandbox.create(sized_node("a"), slow, volume, claim, sized_pod("db", spec=mounts))
    assert sandbox.placements() == {"db": "a"}
    return sandbox


def test_a_bound_claim_never_shrinks_and_grows_if_its_class_allows(stored):
    path = "/objects/persistentvolumeclaims/data"
    small, large = (with_field(stored.read(path), "spec.resources.requests.storage", size) for size in ("1Gi", "3Gi"))
    assert "never shrinks" in stored.expect(422, "PUT", path, json=small)["message"]
    assert "allowVolumeExpansion" in stored.expect(422, "PUT", path, json=large)["message"]
    apply(stored, with_field(stored.read("/objects/storageclasses/slow"), "allowVolumeExpansion", True))
    assert stored.expect(200, "PUT", path, json=large)["status"]["capacity"] == {"storage": "3Gi"}
    assert stored.read("/objects/persistentvolumes/disk")["spec"]["capacity"] == {"storage": "3Gi"}


def test_an_edit_of_a_bound_volume_is_carried_out(stored):
    path = "/objects/persistentvolumes/disk"
    stored.expect(200, "PUT", path, json=with_field(stored.read(path), "spec.persistentVolumeReclaimPolicy", "Delete"))
    for each in ("pods/db", "persistentvolumeclaims/data"):
        stored.expect(200, "DELETE", f"/objects/{each}")
    stored.expect(404, "GET", path)


def test_a_bound_volume_and_a_claim_in_use_stay_until_they_are_free(stored):
    paths = ("/objects/persistentvolumes/disk", "/objects/persistentvolumeclaims/data")
    for path, holder in zip(paths, ("default/data", "default/db"), strict=True):
        answer = stored.expect(200, "DELETE", path)
        assert (answer["objects"][0]["result"], holder in answer["warnings"][0]) == ("terminating", True)
    stored.clock(time=600)
    assert all("deletionTimestamp" in stored.read(path)["metadata"] for path in paths)
    assert stored.expect(200, "DELETE", "/objects/pods/db")["objects"][0]["result"] == "deleted"
    assert [stored.get(path).status_code for path in paths] == [404, 404]


def test_removing_the_finalizer_ends_a_deletion(stored):
    path = "/objects/persistentvolumes/disk"
    stored.expect(200, "DELETE", path)
    stored.expect(200, "PUT", path, json=with_field(stored.read(path), "metadata.finalizers", []))
    stored.expect(404, "GET", path)


def test_a_stateful_set_makes_a_deleted_claim_again_for_its_next_pod(sandbox):
    fast = {**manifest("class", "fast"), "allowedTopologies": []}
    db = with_field(manifest("statefulset", "db"), "spec.volumeClaimTemplates.0.spec.storageClassName", "fast")
    sandbox.create(sized_node("a"), fast, db)
    path = "/objects/persistentvolumeclaims/data-db-0"
    first = sandbox.read(path)["metadata"]["uid"]
    for each in (path, "/objects/pods/db-0"):
        sandbox.expect(200, "DELETE", each)
    sandbox.clock(time=60)
    assert (sandbox.placements(), sandbox.read(path)["metadata"]["uid"] != first) == ({"db-0": "a"}, True)


def test_an_edit_does_not_bring_back_what_was_deleted_before_it(shop_api):
    shop_api.clock(time=60)
    node = shop_api.read("/objects/nodes")["items"][0]
    path = f"/objects/nodes/{node['metadata']['name']}"
    shop_api.expect(200, "PUT", path, json=with_field(node, "spec.unschedulable", True))
    shop_api.clock(time=50)
    shop_api.expect(200, "DELETE", path)
    state = shop_api.clock(time=70)
    shop_api.expect(404, "GET", path)
    assert any("no longer apply" in each for each in state["warnings"])


def test_an_edit_keeps_what_was_edited_before_it_later_on(sandbox):
    sandbox.create(sized_node("a"))
    for moment, field, value in ((60, "spec.unschedulable", True), (50, "metadata.labels.disk", "ssd")):
        sandbox.clock(time=moment)
        sandbox.expect(200, "PUT", "/objects/nodes/a", json=with_field(sandbox.read("/objects/nodes/a"), field, value))
    sandbox.clock(time=70)
    node = sandbox.read("/objects/nodes/a")
    assert (node["spec"]["unschedulable"], node["metadata"]["labels"]["disk"]) == (True, "ssd")


def test_a_recorded_stateful_set_replaces_its_deleted_pod(shop_api):
    shop_api.clock(time=60)
    path = "/objects/pods/db-0?namespace=shop"
    before = shop_api.expect(200, "GET", path)
    shop_api.expect(200, "DELETE", path)
    shop_api.clock(time=70)
    after = shop_api.expect(200, "GET", path)
    assert (after["metadata"]["uid"] != before["metadata"]["uid"], after["status"]["phase"]) == (True, "Running")
    assert shop_api.read("/objects/statefulsets/db", namespace="shop")["status"]["readyReplicas"] == 3


def test_each_kind_of_a_recording_can_be_sent_back_as_it_is_and_with_a_label(shop_api):
    shop_api.clock(time=60)
    for kind in (
        "pods",
        "nodes",
        "deployments",
        "statefulsets",
        "jobs",
        "daemonsets",
        "persistentvolumeclaims",
        "persistentvolumes",
        "priorityclasses",
        "namespaces",
    ):
        for listed in shop_api.read(f"/objects/{kind}", limit=1)["items"]:
            path = f"/objects/{kind}/{listed['metadata']['name']}?namespace={listed['metadata'].get('namespace', '')}"
            obj = shop_api.expect(200, "GET", path)
            for sent, result in ((obj, "unchanged"), (with_field(obj, "metadata.labels.seen", "yes"), "configured")):
                response = shop_api.put(path, json=sent)
                assert response.headers.get("Seatrial-Result") == result, response.text
            assert response.json()["metadata"]["labels"]["seen"] == "yes"


def test_a_whole_release_can_be_asked_about(sandbox):
    sandbox.create(sized_node("a", labels={"topology.kubernetes.io/zone": "a"}))
    (entry,) = sandbox.expect(200, "POST", "/explain", content=RELEASE)
    assert (entry["pod"], entry["node"], sandbox.placements()) == ("store/web", "a", {})
    urgent = with_field(manifest("deployment", "web"), "spec.template.spec.priorityClassName", "urgent")
    (entry,) = sandbox.expect(200, "POST", "/explain", json=[urgent, manifest("priority", "urgent"), sized_node("b")])
    assert entry["notes"] == ["Node b was not applied, so the answer is for the cluster as it is."]
    assert sandbox.expect(400, "POST", "/explain", content=RELEASE.replace("replicas:", "replica:"))["line"] == 35


@pytest.mark.parametrize("number", range(4))
def test_the_command_line_names_the_same_line_and_does_not_pass(tmp_path, number):
    right, wrong, _ = MISTAKES[number]
    (tmp_path / "node.json").write_text(json.dumps(sized_node("a", labels={"topology.kubernetes.io/zone": "a"})))
    (tmp_path / "release.yaml").write_text(RELEASE.replace(f"\n{right}\n", f"\n{wrong}\n", 1))
    done = subprocess.run(
        words("replay", "node.json", "release.yaml", "--check"),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode in (1, 2)
    assert f"release.yaml, line {RELEASE.splitlines().index(right) + 1}" in done.stdout + done.stderr


@pytest.mark.parametrize(("field", "status"), [("replica", 1), ("ofALaterRelease", 0)])
def test_a_misspelling_inside_a_dump_does_not_pass_either(tmp_path, field, status):
    web = with_field(with_field(manifest("deployment", "web"), "metadata.uid", "1"), f"spec.{field}", 9)
    (tmp_path / "dump.json").write_text(json.dumps([sized_node("a"), web]))
    done = subprocess.run(words("replay", "dump.json", "--check"), cwd=tmp_path, capture_output=True, check=False)
    assert (done.returncode, b"did you mean replicas?" in done.stdout + done.stderr) == (status, bool(status))


def test_a_custom_resource_of_any_shape_is_applied(sandbox):
    odd = {"apiVersion": "example.com/v1", "kind": "Odd", "metadata": {"name": "a"}, "spec": 3, "status": 4}
    assert apply(sandbox, odd, status=201) + apply(sandbox, {**odd, "spec": [0]}) == ["created", "configured"]
    assert sandbox.read("/objects/odds/a")["spec"] == [0]


def test_deleting_a_pod_whose_workload_is_in_no_source_says_that_nothing_replaces_it(shop_api):
    shop_api.clock(time=60)
    meta = shop_api.read("/objects/pods", q="/logs-")["items"][0]["metadata"]
    answer = shop_api.expect(200, "DELETE", f"/objects/pods/{meta['name']}?namespace={meta['namespace']}")
    assert answer["warnings"] == ["its DaemonSet logs is not simulated, so nothing replaces the pod"]
