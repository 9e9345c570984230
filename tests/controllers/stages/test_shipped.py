"""KWOK's own Stages: its golden outputs, and what those do not cover."""

import json

import pytest
import yaml

from seatrial import Simulation
from seatrial.controllers.stages import templates, writes
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.stage import Stage, candidates
from seatrial.kube.objects import annotated, condition_of, edited
from seatrial.kube.times import parse_time
from seatrial.sources.text.documents import read_documents
from tests.support.paths import data_path
from tests.support.scenes import Run, node, pod, timed
from tests.support.stages import KWOK, job, lives, stored_object

PATCH_TYPES = {"strategic": "merge-patch+json", "merge": "merge-patch+json", "apply": "apply-patch+yaml"}


@pytest.fixture(params=["twins/stages", "kwok/stage"])
def shipped(request):
    folder = data_path(request.param)
    return lambda *sets: [path for name in sets for path in sorted((folder / name).glob("*.yaml"))]


@pytest.fixture
def placeholders(monkeypatch):
    """The golden files were made with functions that only spell out their call."""

    def call(name, arguments):
        return f"{name}({', '.join(map(json.dumps, arguments))})" if arguments else name

    names = ("Now", "Version", "NodeIP", "NodeName", "NodePort", "NodeIPWith", "PodIPWith")
    stubs = {name: lambda *given, name=name: f"<{call(name, given)}>" for name in names}
    for name in ("NodeIPsWith", "PodIPsWith"):
        stubs[name] = lambda *given, name=name: [f"<{number} of {call(name, given)}>" for number in (0, 1)]
    stubs = {name: ("a*", stub) for name, stub in stubs.items()}
    functions_for = templates.functions_for
    monkeypatch.setattr(templates, "functions_for", lambda kind: functions_for(kind) | stubs)
    templates.template.cache_clear()
    yield
    templates.template.cache_clear()


def actions(stage, obj, context):
    for step in stage.steps:
        if "event" in step:
            yield {"kind": "event", **step["event"]}
        if step.get("delete"):
            yield {"kind": "delete"}
        for action in step.keys() & {"patch", "apply"}:
            spec = step[action]
            style, body = writes.patch_of(
                {"type": "apply"} | spec if action == "apply" else spec, stage.kind, obj, context
            )
            where = {"subresource": spec["subresource"]} if spec.get("subresource") else {}
            yield {"kind": action, "type": f"application/{PATCH_TYPES[style]}", "data": body, **where}


def test_all_golden_outputs_are_reproduced(placeholders):
    """test_kwok_controller.py does the same in any clone, with KWOK's answers to our own Stages."""
    inputs = sorted((data_path("kwok/stage")).glob("**/*.input.yaml"))
    assert len(inputs) == 16
    context = EvalContext(parse_time("2006-01-02T15:04:05Z"), 0, None, 0, "", 0)
    for file in inputs:
        ((_, obj),) = read_documents(file)
        written = [each for path in sorted(file.parents[1].glob("*.yaml")) for _, each in read_documents(path)]
        stages = [Stage(each) for each in written if each["kind"] == "Stage"]
        matched = [stage for stage in stages if stage.kind == obj["kind"] and stage.matches(obj, context)]
        found = []
        for stage, _ in candidates(matched, obj, context, pytest.fail):
            entry = {"stage": stage.name, "weight": stage.weight(obj, context, pytest.fail)}
            if "delay" in stage.spec:
                entry["delay"] = list(dict.fromkeys(stage.delay(obj, context, pytest.fail)))
            found.append(entry | {"next": list(actions(stage, obj, context))})
        assert found == yaml.safe_load(file.with_name(file.name.replace("input", "output")).read_text())["stages"], file


@pytest.mark.parametrize(("name", "earliest", "latest"), [("pod/fast", 0, 0), ("pod/general", 4, 20)])
def test_a_pod_with_an_init_container_starts(shipped, name, earliest, latest):
    run = Run(shipped(name), [node("a"), pod("p", initContainers=[{"name": "init", "image": "i"}])])
    assert earliest <= run.pod("p", "started") <= latest
    assert run.result.warnings == []


def test_a_stored_pod_has_no_nulls_and_keeps_its_scheduled_condition(shipped):
    simulation = Simulation([*shipped("pod/general", "node/fast"), node("a", podCIDR="10.9.0.0/24"), pod("p")])
    simulation.run()
    stored = stored_object(simulation, "Pod", "default/p")
    assert "null" not in json.dumps(stored)
    assert condition_of(stored, "PodScheduled")["status"] == "True"
    assert condition_of(stored, "Ready").keys() == {"type", "status", "lastTransitionTime"}
    assert (stored["status"]["podIP"], len(stored["status"]["startTime"])) == ("10.9.0.1", 20)


def test_the_chaos_label_fails_a_pod(shipped):
    doomed = pod("p", labels={f"pod-container-running-failed.{KWOK}": "true"})
    assert lives(Run(shipped("pod/fast", "pod/chaos"), [node("a"), doomed]).result) == [(0, 1, "Failed")]


def test_a_node_that_chaos_fails_stays_not_ready_and_the_run_ends(shipped):
    doomed = annotated(node("a", labels={f"node-not-ready.{KWOK}": "true"}), {f"node-not-ready.{KWOK}/delay": "1s"})
    simulation = Simulation([*shipped("node/fast", "node/heartbeat", "node/chaos"), doomed])
    assert simulation.run().summary["simulated_seconds"] == 1
    simulation.advance("149d")
    assert condition_of(stored_object(simulation, "Node", "a"), "Ready")["reason"] == "nodeFailed"


@pytest.mark.parametrize("name", ["node/heartbeat", "node/heartbeat-with-lease"])
def test_heartbeats_take_no_steps(shipped, name):
    running = edited(node("b"), "status", phase="Running", conditions=[{"type": "Ready", "status": "True"}])
    sources = [*shipped("node/fast", name), node("a"), running]
    assert Simulation(sources).run().summary["simulated_seconds"] == 0
    simulation = Simulation([*sources, timed(pod("late"), create_at=149 * 86400)])
    assert sum(simulation.step() for _ in range(10)) == 3


def test_two_heartbeats_together_neither_extend_a_run_nor_take_steps(shipped):
    sources = [*shipped("node/fast", "node/heartbeat", "node/heartbeat-with-lease"), node("a")]
    result = Simulation(sources).run()
    assert (result.summary["simulated_seconds"], result.warnings) == (0, [])
    simulation = Simulation([*sources, timed(pod("late"), create_at=149 * 86400)])
    assert sum(simulation.step() for _ in range(100)) < 20


def test_the_volume_stages_provision_a_claim(shipped):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "c"}, "spec": spec}
    user = pod("p", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}])
    simulation = Simulation([*shipped("volume/fast"), node("a"), claim, user])
    result = simulation.run()
    assert (lives(result), result.warnings) == ([(0, None, "Running")], [])
    name = stored_object(simulation, "PersistentVolumeClaim", "default/c")["spec"]["volumeName"]
    volume = stored_object(simulation, "PersistentVolume", name)
    assert (volume["status"]["phase"], "hostPath" in volume["spec"]) == ("Bound", True)


def test_a_run_goes_on_alike_from_a_checkpoint(shipped):
    sources = [
        *shipped("pod/general", "node/fast", "node/heartbeat"),
        node("a"),
        job("j", completions=9, parallelism=3),
    ]
    simulation = Simulation(sources)
    simulation.advance(7)
    restored = Simulation.restore(simulation.checkpoint())
    assert lives(restored.run()) == lives(simulation.run()) == lives(Run(sources).result)
