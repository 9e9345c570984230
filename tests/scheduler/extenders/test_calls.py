import base64
import json
import threading
from contextlib import suppress

import pytest
import yaml

import seatrial
from seatrial import Simulation
from seatrial.base import limits
from tests.analysis.test_trace import traces
from tests.support.api_stubs import serving_tls
from tests.support.commands import run
from tests.support.config_cases import configuration
from tests.support.paths import data_path
from tests.support.plugins import extender, noted, offered, passing, priority_class
from tests.support.scenes import Run, node, pod, timed

OBJECTS = [node("a", cpu=8), node("b"), node("c"), pod("p")]


def using(*entries):
    return {"scheduler_config": configuration(extenders=list(entries)), "allow_extenders": True}


def not_a(request):
    return passing(request, {"b", "c"}, FailedNodes={"a": "no licence"})


def likes_c(request):
    return [{"host": name, "score": 7 * (name == "c")} for name in offered(request)]


@pytest.mark.parametrize("caches_nodes", [False, True])
def test_answers_decide_and_are_explained_without_asking_twice(caches_nodes):
    with extender(filter=not_a, prioritize=likes_c, bind=lambda _: {}) as server:
        options = using(server.entry | {"weight": 2, "nodeCacheCapable": caches_nodes})
        simulation = Simulation(OBJECTS, **options)
        simulation.run()
        (entry,) = seatrial.explain(Simulation.restore(simulation.checkpoint()), "p")
        assert [verb for verb, _ in server.requests] == ["filter", "prioritize", "bind"]
        assert traces(OBJECTS, **options)["default/p"]["extenders"]["bind"] == {server.url: {"node": "c"}}
    assert (server.requests[0][1]["Nodes"] is None) == caches_nodes
    assert (entry["node"], entry["scores"]["c"][server.url]) == ("c", 140)
    assert entry["filters"] == {"a": {"plugin": server.url, "reasons": ["no licence"]}}
    assert entry["extenders"][1] == {"extender": server.url, "verb": "prioritize", "scores": {"b": 0, "c": 7}}


def test_the_command_calls_it_only_with_the_flag(tmp_path):
    (objects := tmp_path / "objects.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": OBJECTS})
    )
    with extender(filter=not_a, prioritize=likes_c) as server:
        entry = server.entry | {"urlPrefix": server.url.replace("//", "//me:secret@")}
        (config := tmp_path / "config.json").write_text(json.dumps(configuration(extenders=[entry])))
        words = "explain", objects, "--pod", "p", "--scheduler-config", config
        assert "--allow-extenders" in run(*words).stderr
        assert server.requests == []
        text = run(*words, "--allow-extenders", env={"http_proxy": "http://127.0.0.1:1", "no_proxy": ""}).stdout
    assert "passed 2 nodes; refused a (no licence)" in text
    assert "c 7, b 0" in text
    assert "secret" not in text
    assert server.headers["Authorization"] == f"Basic {base64.b64encode(b'me:secret').decode()}"


def test_it_is_asked_only_about_pods_with_its_resources():
    wants = pod("wants")
    wants["spec"]["containers"][0]["resources"]["limits"] = {"a.io/disk": "1"}
    managed = {"managedResources": [{"name": "a.io/disk", "ignoredByScheduler": True}]}
    with extender(filter=not_a, prioritize=likes_c) as server:
        result = Run([*OBJECTS, wants], **using(server.entry | managed))
    assert (result.pod("p", "node"), result.pod("wants", "node")) == ("a", "c")


def test_pods_of_one_shape_are_each_asked_about_again():
    def by_name(request):
        return passing(request, {request["Pod"]["metadata"]["annotations"]["node"]})

    pods = [noted(pod(f"to-{name}"), node=name) for name in "xb"]
    with extender(filter=by_name) as server:
        result = Run([node("a"), *pods, timed(node("b"), 5)], **using(server.entry))
    assert result.pod("to-b", "node", "scheduled") == ("b", 5)
    assert result.pod("to-x", "message").startswith("0/2 nodes are available: no new claims")


def status(code, **headers):
    def respond(handler):
        handler.send_response(code)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()

    return respond


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"Error": "out of order"}, "out of order"),
        (status(500), "code 500"),
        (status(307, Location="/scheduler/other"), "code 307"),
        (b"<html>", "is not JSON"),
        (b" " * 100_000, "is over"),
        ({"NodeNames": "a"}, "NodeNames is not a list"),
        ({"NodeNames": ["z"]}, 'claims a filtered node "z"'),
    ],
    ids=range(7),
)
def test_a_failure_fails_the_attempt_unless_it_is_ignorable(answer, message, monkeypatch):
    monkeypatch.setattr(limits.EXTENDER_ANSWER_SIZE, "most", 1000)
    with extender(filter=lambda _: answer) as server:
        entry = server.entry | {"nodeCacheCapable": True}
        result = Run(OBJECTS, **using(entry))
        assert (result.pod("p", "node"), len(server.requests)) == (None, 6)
        assert message in result.pod("p", "message")
        result = Run(OBJECTS, **using(entry | {"ignorable": True}))
    assert result.pod("p", "node") == "a"
    assert message in result.warning("passed over")
    assert result.summary["unknowns"] == [result.warning("passed over")]


def test_an_answer_that_trickles_is_cut_off():
    over = threading.Event()

    def trickle(handler):
        status(200)(handler)
        with suppress(OSError):
            while not over.wait(0.01):
                handler.wfile.write(b" ")

    with extender(prioritize=lambda _: trickle) as server:
        result = Run(OBJECTS, **using(server.entry | {"httpTimeout": "100ms"}))
        over.set()
    assert "no answer within 0.1s" in result.warning("failed at prioritize")


def test_a_failed_binding_is_retried_after_the_backoff():
    answers = [{"Error": "busy"}, {"Error": "busy"}, {}]
    with extender(bind=lambda _: answers.pop(0)) as server:
        assert Run(OBJECTS, **using(server.entry)).pod("p", "node", "scheduled") == ("a", 3)


@pytest.mark.parametrize("kept", ["a", "b", None])
def test_it_chooses_among_the_candidates_for_preemption(kept):
    def preempt(request):
        victims = request["NodeNameToMetaVictims"]
        assert sorted(victims) == ["a", "b"]
        return {"NodeNameToMetaVictims": {name: each for name, each in victims.items() if name == kept}}

    residents = [pod(f"on-{name}", 4, on=name) for name in "ab"]
    objects = [node("a"), node("b"), priority_class("high", 9), *residents, pod("p", priorityClassName="high")]
    with extender(preempt=preempt) as server:
        result = Run(objects, **using(server.entry | {"nodeCacheCapable": True}))
    assert result.pod("p", "node") == kept
    assert kept or result.pod("p", "message").endswith("preemption: no candidate node for preemption")


def test_a_certificate_is_checked_against_the_given_authority(tmp_path):
    context, certificate = serving_tls(tmp_path, "gpu", "DNS:gpu")
    trusted = {"tlsConfig": {"caFile": certificate, "serverName": "gpu"}}
    with extender(context, filter=lambda request: passing(request, {"b"})) as server:
        results = [Run(OBJECTS, **using(server.entry | fields)) for fields in (trusted, {"enableHTTPS": True}, {})]
    assert [result.pod("p", "node") for result in results] == ["b", "b", None]
    assert "certificate verify failed" in results[2].pod("p", "message")


def test_a_certificate_that_has_the_name_only_as_its_common_name_is_refused(tmp_path):
    context, certificate = serving_tls(tmp_path, "gpu", None)
    with extender(context, filter=lambda request: passing(request, {"b"})) as server:
        result = Run(OBJECTS, **using(server.entry | {"tlsConfig": {"caFile": certificate, "serverName": "gpu"}}))
    assert (result.pod("p", "node"), server.requests) == (None, [])
    assert "not its Common Name" in result.pod("p", "message")


def test_an_answer_is_read_as_far_as_go_reads_it():
    answer = b' {"NodeNames": ["c"], "FailedNodes": {"a": "caf\xe9"}}\n{"Error": "written twice"}'
    with extender(filter=lambda _: answer) as server:
        assert Run(OBJECTS, **using(server.entry | {"nodeCacheCapable": True})).pod("p", "node") == "c"


@pytest.mark.parametrize(
    ("path", "resource", "verbs"),
    [
        ("twins/configs/extender-v1beta2.yaml", "example.com/card", ["filter", "bind"]),
        ("scheduler-configs/gpushare-extender-v1beta2.yaml", "aliyun.com/gpu-mem", ["filter", "bind"]),
        ("scheduler-configs/topolvm-extender.yaml", "topolvm.io/capacity", ["predicate", "prioritize"]),
        ("kube-scheduler-simulator/scheduler-extender.yaml", None, ["always_true", "zero_score"] * 2),
    ],
)
def test_published_configurations_work_with_a_test_copy_of_their_extender(path, resource, verbs):
    config = yaml.safe_load((data_path(path)).read_text())
    objects = [node("a"), node("b"), node("c", cpu=8), pod("plain"), pod("p")]
    if resource:
        objects[-1]["spec"]["containers"][0]["resources"]["limits"] = {resource: "1"}
    for each in objects[:3]:
        each["status"]["allocatable"]["aliyun.com/gpu-mem"] = "8"
    filters = dict.fromkeys(("filter", "predicate", "always_true"), lambda request: passing(request, {"a", "b"}))
    scorers = dict.fromkeys(("prioritize", "zero_score"), lambda _: [])
    with extender(**filters, **scorers, bind=lambda _: {}) as server:
        (entry,) = config["extenders"]
        entry["urlPrefix"] = server.url
        result = Run(objects, scheduler_config=config, allow_extenders=[server.url])
    assert result.pod("p", "node") in ("a", "b")
    assert [verb for verb, _ in server.requests] == verbs
