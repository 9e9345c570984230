import json
import resource
import signal
import stat
import threading
import time
from collections import Counter
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seatrial import Simulation
from seatrial.client import reflector
from seatrial.client.client import ApiClient, Request
from seatrial.client.kubeconfig import load_connection
from seatrial.kube.objects import edited, key_of
from seatrial.kube.pods import unschedulable_message
from seatrial.record.capture import Capture, Scope
from seatrial.record.recorder import Recorder
from seatrial.record.scoped_reflector import DEFAULT_KINDS
from tests.support.api_stubs import PATIENCE_SECONDS, Tunnel, eventually, kubeconfig
from tests.support.paths import ROOT
from tests.support.plane import Plane, body_of, collection_url
from tests.support.recorded_cluster import (
    LAST_APPLIED,
    MARKER,
    RECORDER,
    audited_plane,
    compact,
    final_objects,
    lines_of,
    make,
    plain_pod,
    recording,
    run,
    secretive_container,
    secretive_objects,
    secretive_status,
    stopped,
    text_of,
    wait_for,
)

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with audited_plane(tmp_path_factory.mktemp("source")) as plane:
        yield plane


@pytest.fixture
def namespace(source, tmp_path):
    name = tmp_path.name.replace("_", "-").lower()
    source.create(make("v1", "Namespace", name))
    return name


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def node(name):
    return make("v1", "Node", name, status={"allocatable": {"cpu": "64", "memory": "64Gi", "pods": "110"}})


def define_trainings(plane):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": "example.test", "scope": "Namespaced", "names": {"kind": "Training", "plural": "trainings"}}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    meta = {"annotations": LAST_APPLIED}
    plane.create(
        make("apiextensions.k8s.io/v1", "CustomResourceDefinition", "trainings.example.test", spec=spec, metadata=meta)
    )
    eventually(lambda: "example.test" in plane.api.get("/apis").text)
    eventually(lambda: "trainings" in plane.api.get("/apis/example.test/v1").text)


def test_the_shipped_identity_records_and_imports_everything_and_writes_nothing(source, namespace, tmp_path):
    path = tmp_path / "recording.jsonl"
    path.write_text("old")
    path.chmod(0o666)
    with recording(source.reader, path, "--force", "-o", "json") as process:
        source.create(plain_pod("later", namespace))
        wait_for(path, "Pod", f"{namespace}/later")
        result = json.loads(stopped(process, signal.SIGINT))
    imported = json.loads(
        run("import", "--kubeconfig", source.reader, "--path", tmp_path / "now.gz", "-o", "json").stdout
    )

    assert result["warnings"] == imported["warnings"] == []
    assert (result["events"], result["bytes"]) == (len(lines_of(path)), path.stat().st_size)
    assert final_objects(path).keys() == final_objects(tmp_path / "now.gz").keys()
    assert mode_of(path) == mode_of(tmp_path / "now.gz") == 0o600
    notes = lines_of(path)[0]["seatrial"]
    assert notes["snapshot"] == {"objects": result["objects"], "kinds": [each.kind for each in DEFAULT_KINDS]}
    assert notes["server"] == source.api.get("/version").json()["gitVersion"]
    assert {json.loads(line)["verb"] for line in source.audit.read_text().splitlines()} == {"get", "list", "watch"}


def test_a_forbidden_or_absent_kind_is_a_warning_now_and_at_replay(source, tmp_path):
    path = tmp_path / "recording.jsonl"
    done = run("record", "--kubeconfig", source.reader, "--path", path, "--duration", "0.5", "--kinds", "cm,nosuch")
    for text in (done.stderr, "\n".join(Simulation(path).run().warnings)):
        assert "ConfigMap" in text and "forbidden" in text and "nosuch" in text


def test_a_kind_that_is_allowed_later_is_recorded_from_then_on(source, namespace, tmp_path, monkeypatch):
    def allow():
        source.kubectl("create", "role", "maps", "-n", namespace, "--verb=list,watch", "--resource=configmaps")
        source.kubectl("create", "rolebinding", "maps", "-n", namespace, "--role=maps", f"--user={RECORDER}")

    def has_noticed():
        assert time.monotonic() < deadline, said
        return "ConfigMap is recorded from now on" in said

    monkeypatch.setattr(reflector, "REFUSED_SECONDS", 0.1)
    source.create(make("v1", "ConfigMap", "settings", namespace))
    path, said, deadline = tmp_path / "recording.jsonl", [], time.monotonic() + PATIENCE_SECONDS
    with (
        ApiClient(load_connection(source.reader), read_only=True) as client,
        Capture(client, Scope(["configmaps"], (namespace,)), said.append) as capture,
    ):
        Recorder(capture, path, said.append).run(None, has_noticed, allow)
    assert "ConfigMap" in lines_of(path)[0]["seatrial"]["unreadable"]
    assert ("ConfigMap", f"{namespace}/settings") in final_objects(path)


def test_each_segment_of_an_outage_notes_its_part_of_the_gap(source, tmp_path):
    def gaps():
        lines = [line for path in sorted(folder.glob("*.zst")) for line in lines_of(path)]
        return [gap for line in lines if (gap := line.get("seatrial", {}).get("gap"))]

    folder, user = tmp_path / "recording", {"token": source.token}
    with Tunnel(source.port) as tunnel:
        config = kubeconfig(tmp_path / "config", source.url, user, insecure_skip_tls_verify=True, proxy_url=tunnel.url)
        with recording(config, folder, "--rotate", "1s"):
            tunnel.open = False
            eventually(lambda: len(gaps()) >= 2)
    first, second, *_ = gaps()
    assert first["until"] == second["since"]
    assert any("has gaps" in text for text in Simulation(folder).run().warnings)


def test_a_planted_marker_is_nowhere_and_what_is_left_is_valid(source, namespace, tmp_path):
    define_trainings(source)
    pod, *workloads = secretive_objects(namespace)
    workers = {"workers": [{"template": {"spec": pod["spec"]}}], "launcher": secretive_container("launcher")}
    training = make("example.test/v1", "Training", "secretive", namespace, spec=workers)
    secret = make("v1", "Secret", "secretive", namespace, stringData={"key": MARKER})
    headless = make("v1", "Service", "headless", namespace, spec={"clusterIP": "None"})
    elsewhere = make("v1", "Service", "elsewhere", namespace, spec={"type": "ExternalName", "externalName": "a.test"})
    for obj in (*workloads, training, secret, headless, elsewhere):
        source.create(obj)
    source.create({**node(namespace), "metadata": {"name": namespace, "annotations": LAST_APPLIED}})
    paths = {flag: tmp_path / f"{flag[2:]}.jsonl" for flag in ("--redact", "--minimal", "--no-redact")}
    kinds = "--kinds", "trainings"
    with (
        recording(source.kubeconfig, paths["--redact"], *kinds),
        recording(source.kubeconfig, paths["--minimal"], *kinds, "--minimal"),
        recording(source.kubeconfig, paths["--no-redact"], *kinds, "--kinds", "secrets", "--no-redact"),
    ):
        source.create(pod)
        source.patch(pod, {"status": secretive_status()}, "status")
        debugger = secretive_container("debugger", probed=False)
        source.patch(pod, {"spec": {"ephemeralContainers": [debugger]}}, "ephemeralcontainers")
        source.delete(pod)
        source.create(plain_pod("last", namespace))
        for path in paths.values():
            wait_for(path, "Pod", f"{namespace}/last")

    whole = final_objects(paths.pop("--no-redact"))
    assert ("Secret", f"{namespace}/secretive") in whole and MARKER in str(whole["Job", f"{namespace}/secretive"])
    for path in paths.values():
        assert MARKER not in text_of(path)
        kept = final_objects(path)
        assert ("CustomResourceDefinition", "trainings.example.test") in kept
        assert kept.keys() - whole.keys() == set() and {kind for kind, _ in whole.keys() - kept.keys()} == {"Secret"}
        for line in lines_of(path):
            if line["event"] == "Add" and namespace in key_of(line["resource"]):
                assert_valid(source, line["resource"])
    refused = run("import", "--kubeconfig", source.kubeconfig, "--path", tmp_path / "no", "--kinds", "secret", status=2)
    assert "--no-redact" in refused.stderr


def test_no_canary_of_the_credentials_case_is_recorded(source, namespace, tmp_path):
    case = ROOT / "tests" / "cases" / "answers" / "credentials" / "objects.json"
    pod, *storage = json.loads(case.read_text())["items"]
    for obj in storage:
        source.create(obj)
    flags = {"plain": (), "minimal": ("--minimal",), "kept": ("--keep-annotation", "ad.datadoghq.com/*")}
    with ExitStack() as stack:
        processes = [stack.enter_context(recording(source.reader, tmp_path / name, *flags[name])) for name in flags]
        source.create(edited(pod, "metadata", namespace=namespace))
        for name, process in zip(flags, processes, strict=True):
            wait_for(tmp_path / name, "Pod", f"{namespace}/leak")
            assert "workflows.argoproj.io/template" in stopped(process)
    assert [text_of(tmp_path / name).count("CANARY") for name in flags] == [0, 0, 1]
    for name in flags:
        notes = [line.get("seatrial", {}).get("removedKeys", {}) for line in lines_of(tmp_path / name)]
        assert "restuserkey" in notes[0]["fields"] and "workflows.argoproj.io/template" in str(notes[1:])
        for obj in final_objects(tmp_path / name).values():
            if obj["metadata"]["name"] in ("leak", "g", "smb"):
                assert_valid(source, obj)


def assert_valid(plane, obj):
    """The server validates before it finds that the name is taken."""
    meta = {name: value for name, value in obj["metadata"].items() if name != "resourceVersion"}
    fresh = {**obj, "metadata": meta}
    if obj["kind"] == "Job":
        fresh["spec"] = {**obj["spec"], "manualSelector": True}
    answer = plane.api.post(collection_url(obj), json=fresh, params={"dryRun": "All", "fieldValidation": "Strict"})
    assert answer.status_code in (201, 409) or "already allocated" in answer.text, answer.text


def test_filters_narrow_the_pods_and_keep_what_they_need(source, namespace, tmp_path):
    service = make("v1", "Service", "web", namespace, spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    pods = (
        plain_pod("web", namespace, app="web"),
        plain_pod("db", namespace),
        plain_pod(namespace, "default", app="web"),
    )
    for obj in (node(namespace), service, *pods):
        source.create(obj)
    (tmp_path / "hook.py").write_text("def hook(obj):\n    return None if obj['kind'] == 'PriorityClass' else obj\n")
    path = tmp_path / "now.jsonl"
    words = "import", "--kubeconfig", source.reader, "--path", path, "-n", namespace
    assert "--selector" in run(*words, "-l", "app in (", status=2).stderr
    assert not path.exists()
    run(*words, "-l", "app=web", "--hook", tmp_path / "hook.py")

    kept = final_objects(path)
    assert {each for each in kept if "/" in each[1]} == {("Pod", f"{namespace}/web"), ("Service", f"{namespace}/web")}
    assert {kind for kind, key in kept if "/" not in key} >= {"Node", "Namespace"}
    assert "PriorityClass" not in {kind for kind, _ in kept}
    warnings = "\n".join(Simulation(path).run().warnings)
    assert namespace in warnings and "app=web" in warnings and "hook.py" in warnings


def test_heartbeats_are_dropped_and_real_changes_kept(source, namespace, tmp_path):
    path, beating = tmp_path / "recording.jsonl.zst", source.create(node(namespace))
    with recording(source.reader, path) as process:
        for second, ready in enumerate(["True", "True", "True", "False", "False"]):
            condition = {"type": "Ready", "status": ready, "lastHeartbeatTime": f"2026-01-01T00:00:0{second}Z"}
            source.patch(beating, {"status": {"conditions": [condition]}}, "status")
        source.create(node(f"{namespace}-last"))
        wait_for(path, "Node", f"{namespace}-last")
        stopped(process)
    updates = [line["resource"] for line in lines_of(path) if line["event"] == "Update"]
    assert [each["status"]["conditions"][0]["status"] for each in updates] == ["True", "False"]
    assert not [text for text in Simulation(path).run().warnings if "cut off" in text]


@pytest.mark.parametrize("name", ["recording.jsonl", "recording.jsonl.gz"])
def test_after_kill_9_the_file_replays_with_all_that_was_flushed(source, namespace, tmp_path, name):
    path = tmp_path / name
    with recording(source.reader, path, "-n", namespace) as process:
        made = []
        # Changes never pause here, and come to far less than a buffer: only a flush by the clock can show the first.
        while not made or ("Pod", made[0]) not in final_objects(path):
            made.append(key_of(source.create(plain_pod(f"pod-{len(made)}", namespace))))
            assert len(made) < 500
        flushed = {key for kind, key in final_objects(path) if kind == "Pod"}
        process.kill()
        process.wait()
    replayed = [f"{namespace}/{row['name']}" for row in Simulation(path, as_recorded=True).run().pods]
    assert replayed == made[: len(replayed)] and flushed <= set(replayed)


def test_a_disk_that_fills_ends_the_recording_in_whole_lines(source, namespace, tmp_path):
    path = tmp_path / "recording.jsonl"
    with recording(source.reader, path) as process:
        room = path.stat().st_size + 3000
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        for number in range(10):
            source.create(plain_pod(f"pod-{number}", namespace))
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "can be replayed" in errors and "Traceback" not in errors
    assert path.read_bytes().endswith(b"}\n") and lines_of(path)


def test_segments_rotate_resume_with_a_gap_and_expire(source, namespace, tmp_path):
    folder = tmp_path / "recording"
    early, stays = source.create(plain_pod("early", namespace)), source.create(plain_pod("stays", namespace))
    always_on = source.reader, folder, "-n", namespace, "--rotate", "1s"
    with recording(*always_on) as process:
        second = run("record", "--kubeconfig", source.reader, "--path", folder, "--rotate", "1h", status=2)
        eventually(lambda: len(list(folder.glob("*.zst"))) >= 2)
        process.kill()
    source.delete(early)
    with recording(*always_on) as process:
        source.create(plain_pod("late", namespace))
        wait_for(folder, "Pod", f"{namespace}/late")
        stopped(process)

    assert "another recorder" in second.stderr
    assert mode_of(folder) == 0o700 and {mode_of(path) for path in folder.iterdir()} == {0o600}
    result = Simulation(folder, as_recorded=True).run()
    assert [(row["name"], row["outcome"]) for row in result.pods] == [
        ("early", "Deleted"),
        ("stays", "Pending"),
        ("late", "Pending"),
    ]
    assert [text for text in result.warnings if "1 gap" in text and "recorder was not running" in text]

    before = set(folder.iterdir())
    (folder / "notes.md").write_text("mine")
    with recording(*always_on, "--keep", "1s") as process:
        eventually(lambda: not before & set(folder.iterdir()))
        stopped(process)
    assert (folder / "notes.md").exists() and ("Pod", key_of(stays)) in final_objects(min(folder.glob("*.zst")))


@pytest.mark.long
def test_a_busy_cluster_is_recorded_through_a_crash_and_a_compaction(tmp_path):
    def deployment(name, replicas):
        spec = {"containers": [{"name": "app", "image": name}], "terminationGracePeriodSeconds": 0}
        template = {"metadata": {"labels": {"app": name}}, "spec": spec}
        whole = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
        return make("apps/v1", "Deployment", name, "default", spec=whole)

    def bound_by_app():
        pods = body_of(plane.api.get("/api/v1/namespaces/default/pods"))["items"]
        apps = Counter(pod["metadata"]["name"].partition("-")[0] for pod in pods)
        return all("nodeName" in pod["spec"] for pod in pods) and apps

    def wait_for_bound(**counts):
        """A total would also be met midway, and a crash during a deletion leaves the pod terminating for good."""
        eventually(lambda: bound_by_app() == counts)

    def start_actors():
        plane.scheduler()
        plane.controllers(["deployment-controller", "replicaset-controller"])

    path, web, api = tmp_path / "recording.jsonl.gz", deployment("web", 20), deployment("api", 15)
    reborn, doomed = plain_pod("reborn", "default"), node("doomed") | {"spec": {"unschedulable": True}}
    picky = edited(plain_pod("picky", "kube-public"), "spec", nodeSelector={"disk": "none"})
    with Plane() as plane:
        start_actors()
        for obj in (node("a"), node("b"), doomed, web, reborn, picky):
            plane.create(obj)
        with recording(plane.kubeconfig, path) as process:
            wait_for_bound(web=20, reborn=1)
            plane.create(api)
            plane.stop("kube-apiserver")
            assert "interrupted" in process.stderr.readline()
            process.send_signal(signal.SIGSTOP)  # So that what follows is certain to be compacted before it is seen.
            plane.apiserver()
            start_actors()
            plane.delete(doomed)
            plane.delete(reborn)
            plane.create(reborn)
            plane.patch(web, {"spec": {"replicas": 5}})
            wait_for_bound(web=5, api=15, reborn=1)
            compact(plane)
            plane.apiserver()  # Its watch cache would still have the history.
            start_actors()
            process.send_signal(signal.SIGCONT)
            plane.patch(api, {"spec": {"replicas": 30}})
            wait_for_bound(web=5, api=30, reborn=1)
            plane.stop("kube-controller-manager")
            actual = {
                (each.kind, key_of(obj)): without_controllers_messages(obj)
                for each in DEFAULT_KINDS
                for obj in body_of(plane.api.get(each.path()))["items"]
            }
            eventually(lambda: contents(final_objects(path)) == contents(actual))
            stopped(process)

    simulation = Simulation(path, as_recorded=True)
    warnings = simulation.run().warnings
    cluster = simulation._engine.cluster.store
    replayed = {(each.kind, key): obj for each in DEFAULT_KINDS for key, obj in cluster.all(each.kind).items()}
    assert contents(replayed) == contents(actual)
    assert "didn't match Pod's node affinity/selector" in unschedulable_message(replayed["Pod", "kube-public/picky"])
    assert [text for text in warnings if "gap" in text] and not [text for text in warnings if "dangling" in text]


def without_controllers_messages(obj):
    """Redaction keeps only the scheduler's."""
    conditions = [
        {name: part for name, part in each.items() if name != "message" or each["type"] == "PodScheduled"}
        for each in obj.get("status", {}).get("conditions", ())
    ]
    return edited(obj, "status", conditions=conditions) if conditions else obj


def contents(objects):
    return {name: (obj["metadata"]["uid"], obj.get("spec"), obj.get("status")) for name, obj in objects.items()}


class Throttling(BaseHTTPRequestHandler):
    """Passes requests on to the plane, but answers the third for pods as the server's `third` says."""

    def do_GET(self):
        server = self.server
        server.pages += self.path.startswith("/api/v1/pods")
        if self.path.startswith("/api/v1/pods") and server.pages == 3:
            status, body = server.third, b'{"kind": "Status", "message": "not now"}'
        else:
            answer = server.plane.api.get(self.path)
            status, body = answer.status_code, answer.content
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.long
def test_4000_pods_are_imported_through_paging_and_a_429(tmp_path):
    names = {f"pod-{number}" for number in range(4_000)}
    out = tmp_path / "out"
    out.mkdir()
    with Plane() as plane, ThreadingHTTPServer(("127.0.0.1", 0), Throttling) as proxy:
        with ApiClient(load_connection(str(plane.kubeconfig)), read_only=False) as client:
            url = "/api/v1/namespaces/default/pods"
            client.request_all(Request("POST", url, None, plain_pod(name, "default")) for name in sorted(names))
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        config = kubeconfig(tmp_path / "config", f"http://127.0.0.1:{proxy.server_port}")
        try:
            proxy.plane, proxy.pages, proxy.third = plane, 0, 401
            run("import", "--kubeconfig", config, "--path", out / "failed.jsonl", status=1)
            assert not list(out.iterdir())
            proxy.pages, proxy.third = 0, 429
            run("import", "--kubeconfig", config, "--path", out / "all.jsonl.zst")
        finally:
            proxy.shutdown()
    assert proxy.pages == 4_000 // 500 + 1
    pods = [line["resource"] for line in lines_of(out / "all.jsonl.zst") if line["resource"]["kind"] == "Pod"]
    assert sorted(pod["metadata"]["name"] for pod in pods) == sorted(names)


def test_the_shipped_identity_imports_quotas_with_their_use(source, namespace, tmp_path):
    quota = source.create(make("v1", "ResourceQuota", "q", namespace, spec={"hard": {"secrets": "3"}}))
    status = {"hard": {"secrets": "3"}, "used": {"secrets": "2"}}
    source.patch(quota, {"status": status}, "status")
    run("import", "--kubeconfig", source.reader, "--path", tmp_path / "now.jsonl")
    assert final_objects(tmp_path / "now.jsonl")["ResourceQuota", f"{namespace}/q"]["status"] == status
