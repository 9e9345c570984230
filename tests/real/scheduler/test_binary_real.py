"""The user's own scheduler binary, for which the stock one stands in, and clusters that it must not reach."""

import csv
import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import seatrial
from seatrial import InputError, RealBackend, SeatrialError, Simulation
from seatrial.client.client import ApiClient
from tests.support.api_stubs import ScriptedServer, kubeconfig
from tests.support.commands import run, words
from tests.support.plane import Plane, body_of
from tests.support.programs import program
from tests.support.scenes import node, pod, stored, timed

pytestmark = pytest.mark.real
HEADER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
PACKING = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
SCENE = [node("a"), node("b", cpu=8), node("c"), pod("resident", 2, on="c"), pod("first")]
SCENE += [timed(pod("second"), create_at=3600), timed(pod("third"), create_at=7200)]


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """An API server that notes each request made with its kubeconfig."""
    folder = tmp_path_factory.mktemp("audit")
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": ["admin"]}]}
    (folder / "policy.json").write_text(json.dumps(policy))
    with Plane([f"--audit-policy-file={folder}/policy.json", f"--audit-log-path={folder}/audit.log"]) as plane:
        plane.requests = lambda: [json.loads(line) for line in (folder / "audit.log").read_text().splitlines()]
        yield plane


@pytest.fixture
def scene(tmp_path):
    path = tmp_path / "scene.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": SCENE}))
    return path


@pytest.fixture
def binary(tmp_path):
    """It leaves its process id and its environment beside itself."""
    path = tmp_path / "my-scheduler"
    path.write_text(f'#!/bin/sh\necho $$ > "$0.pid"\nenv > "$0.env"\nexec {program("kube-scheduler")} "$@"\n')
    path.chmod(0o755)
    return path


def processes():
    """The group of each living process, by id."""
    listed = subprocess.run(["ps", "-A", "-o", "pid=,pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return {int(pid): int(group) for pid, group, state in map(str.split, listed.splitlines()) if state[0] != "Z"}


def children_of(parent):
    listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    return {int(pid) for pid, ppid in map(str.split, listed.splitlines()) if int(ppid) == parent}


def onto(plane, **options):
    return RealBackend(target_kubeconfig=plane.kubeconfig, **options)


def pid_of(binary):
    return int(Path(f"{binary}.pid").read_text())


def test_a_binary_explains_its_scores_and_never_reaches_the_cluster_in_its_configuration(other, scene, binary):
    config = scene.with_name("production.json")
    connection = {"clientConnection": {"kubeconfig": str(other.kubeconfig)}, "leaderElection": {"leaderElect": True}}
    config.write_text(json.dumps({**HEADER, **connection, "profiles": [{"pluginConfig": [PACKING]}]}))
    env = {"KUBECONFIG": str(other.kubeconfig), "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    env["KUBERNETES_SERVICE_PORT"] = str(other.port)
    before = {each["auditID"] for each in other.requests()}
    question = ["explain", scene, "--pod", "first", "--scheduler-config", config, "-o", "json"]

    (real,) = json.loads(run(*question, "--scheduler-binary", binary, env=env).stdout)

    (built_in,) = json.loads(run(*question).stdout)
    assert (real["node"], real["scheduler"]) == ("c", str(binary))
    assert len(real["scores"]) == 3
    assert all(real[key] == built_in[key] for key in ("node", "feasible", "best", "scores", "filters"))
    other.api.get("/api/v1/nodes")
    assert {each["requestURI"] for each in other.requests() if each["auditID"] not in before} == {"/api/v1/nodes"}
    assert not {line.partition("=")[0] for line in Path(f"{binary}.env").read_text().splitlines()} & env.keys()
    assert pid_of(binary) not in processes()


@pytest.mark.parametrize(("sent", "said"), [("SIGKILL", "was ended by signal 9"), ("SIGSTOP", "seems to hang")])
def test_a_scheduler_that_fails_leaves_its_log_the_last_event_and_the_results(other, scene, binary, sent, said):
    hook, out = scene.with_name("hook.py"), scene.with_name("out")
    hook.write_text(
        "import os, signal\n"
        "def hook(obj):\n"
        "    if obj['metadata']['name'] == 'second':\n"
        f"        os.kill(int(open('{binary}.pid').read()), signal.{sent})\n"
        "    return obj\n"
    )
    flags = ["--target-kubeconfig", other.kubeconfig, "--scheduler-timeout", 8, "--hook", hook, "--out", out]

    done = run("replay", scene, "--scheduler-binary", binary, *flags, status=1)

    assert said in done.stderr
    assert ".go:" in done.stderr.partition("The end of its log:")[2]
    assert "The last event applied: Add Pod default/second" in done.stderr
    rows = csv.DictReader((out / "pods.csv").read_text().splitlines())
    assert {row["name"]: bool(row["node"]) for row in rows} == {"resident": True, "first": True, "second": False}
    assert any("The run stopped at" in text for text in json.loads((out / "summary.json").read_text())["unknowns"])
    assert pid_of(binary) not in processes()


def test_a_pod_that_always_meets_an_error_does_not_hold_up_the_run(other):
    config = {**HEADER, "extenders": [{"urlPrefix": f"{other.url}/untrusted", "filterVerb": "filter"}]}
    backend = onto(other, allow_extenders=True)
    with Simulation([node("a"), pod("unlucky")], scheduler_config=config, backend=backend) as simulation:
        (entry,) = seatrial.explain(simulation, "unlucky")
        (warning,) = (text for text in simulation.run().warnings if "scheduler error" in text)
    assert warning.endswith("(1 pod: default/unlucky)")
    assert (entry["node"], entry["filters"]) == (None, {})
    assert "certificate" in entry["message"]


def test_nothing_is_left_after_seatrial_is_killed(scene, binary):
    command = words("replay", scene, "--scheduler-binary", binary, "--pause", "end")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        folder = Path(process.stderr.readline().partition("--kubeconfig ")[2].split()[0]).parent
        assert any("still up" in line for line in process.stderr)
        children, mode = children_of(process.pid), folder.stat().st_mode
        process.send_signal(signal.SIGKILL)
    assert pid_of(binary) in children
    assert len(children) == 7  # With etcd and the API server, a keeper for each, and one for the folder.
    assert mode & 0o077 == 0
    deadline = time.monotonic() + 60
    while (children & processes().keys() or folder.exists()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not children & processes().keys()
    assert not folder.exists()


def test_the_programs_have_gone_when_seatrial_ends_on_sigterm(scene):
    command = words("replay", scene, "--backend", "real", "--pause", "start")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        folder = Path(process.stderr.readline().partition("--kubeconfig ")[2].split()[0]).parent
        process.terminate()
        assert (process.wait(), folder.exists()) == (143, False)


def refusal(plane, sources):
    before = {each["auditID"] for each in plane.requests()}
    with Simulation(sources, backend=onto(plane)) as simulation, pytest.raises(InputError) as refused:
        simulation.run()
    assert {each["verb"] for each in plane.requests() if each["auditID"] not in before} == {"get", "list"}
    return str(refused.value)


def test_a_target_that_is_the_source_is_refused_before_any_write(other):
    system = body_of(other.api.get("/api/v1/namespaces/kube-system"))
    assert "the cluster that the sources came from" in refusal(other, [system, *SCENE])


def test_a_target_with_other_nodes_is_used_only_by_force_and_they_are_left_alone(other):
    theirs = other.create(node("theirs", cpu=64))
    try:
        assert "such as theirs" in refusal(other, SCENE)
        sources = [node("a"), pod("wide", 32), stored(pod("ranked", priority=7, priorityClassName="unknown"))]
        with Simulation(sources, backend=onto(other, force=True)) as simulation:
            result = simulation.run()
        assert {row["name"]: row["node"] for row in result.pods}["wide"] == "theirs"
        assert other.get(pod("ranked"))["spec"]["priority"] == 7
        assert any("changed the stored priorityClassName" in text for text in result.warnings)
        assert other.get(theirs) == theirs
    finally:
        other.delete(theirs)


def test_a_pod_waits_until_the_admission_of_a_target_knows_its_new_class(other, monkeypatch):
    request = ApiClient.request

    def late_for_classes(client, method, path, **options):
        """Admission reads classes from a cache, which lags only on a busy machine."""
        if method == "POST" and path.endswith("/priorityclasses"):
            threading.Timer(0.5, request, (client, method, path), options).start()
            return options["body"]
        return request(client, method, path, **options)

    monkeypatch.setattr(ApiClient, "request", late_for_classes)
    sources = [node("a"), stored(pod("early", priority=8, priorityClassName="unknown"))]
    with Simulation(sources, backend=onto(other)) as simulation:
        assert [row["node"] for row in simulation.run().pods] == ["a"]
    assert other.get(pod("early"))["spec"]["priority"] == 8


def test_a_target_s_own_scheduler_places_the_pods_unless_another_is_asked_for(other, binary):
    other.scheduler(verbosity=3)
    try:
        while "Handlers synced" not in other.log("kube-scheduler").read_text():
            assert other.running("kube-scheduler")
            time.sleep(0.05)
        with Simulation(SCENE, backend=onto(other)) as simulation:
            rows = {row["name"]: row["scheduled"] for row in simulation.run().pods}
        assert rows == {"resident": None, "first": 0, "second": 3600, "third": 7200}
        assert seatrial.explain(simulation, "first")[0]["scores"] == {}
        with Simulation(SCENE, backend=onto(other, scheduler_binary=binary)) as simulation:  # noqa: SIM117
            with pytest.raises(InputError, match="would compete with yours"):
                simulation.run()
    finally:
        other.stop("kube-scheduler")


def test_no_scheduler_is_started_with_a_kubeconfig_that_has_come_to_name_another_server(other, tmp_path):
    copy = tmp_path / "kubeconfig"
    copy.write_text(other.kubeconfig.read_text())
    with ScriptedServer() as elsewhere, Simulation(SCENE, backend=RealBackend(target_kubeconfig=copy)) as simulation:
        kubeconfig(copy, elsewhere.url)
        with pytest.raises(SeatrialError, match=f"now leads to {elsewhere.url}"):
            simulation.run()
    assert elsewhere.asked == []


def test_a_binary_refuses_a_field_that_it_does_not_know_in_its_own_words(scene, binary):
    config = scene.with_name("newer.json")
    config.write_text(json.dumps({**HEADER, "profiles": [{"plugins": {"placementScore": {}}}]}))
    result = run("replay", scene, "--scheduler-config", config, "--scheduler-binary", binary, status=1)
    assert "strict decoding error" in result.stderr
    assert "FLAG" not in result.stderr
    assert "placementScore" in result.stderr
