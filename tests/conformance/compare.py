"""Puts a record's questions to seatrial, and describes each answer that is not the real scheduler's."""

import json
from datetime import datetime, timedelta

from click.testing import CliRunner

import seatrial
from seatrial.cli.main import cli
from tests.conformance.cases.case import name_of
from tests.conformance.records import probes_of

STEP_SECONDS = 10


def disagreements(record):
    """Through the Python API."""
    if "probes" in record:
        simulation = seatrial.Simulation(record["objects"], scheduler_config=record["config"])
        answers = seatrial.explain_new(simulation, [probe["pod"] for probe in record["probes"]])
    else:
        answers = _scheduling_afresh(record) if record["tie_free"] else _following_real_choices(record)
    return _described(record, answers)


def command_disagreements(record, folder):
    """Through `seatrial explain -f`."""

    def saved(name, content):
        (folder / name).write_text(json.dumps(content))
        return str(folder / name)

    def as_list(items):
        return {"apiVersion": "v1", "kind": "List", "items": items}

    arguments = ["explain", saved("objects.json", as_list(record["objects"])), "-o", "json"]
    arguments += ["-f", saved("pods.json", as_list([probe["pod"] for probe in record["probes"]]))]
    if record["config"]:
        arguments += ["--scheduler-config", saved("config.json", record["config"])]
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return _described(record, json.loads(result.stdout))


def differences(probe, answer):
    expect = probe["expect"]
    found = [
        f"{key}: real {expect.get(key)!r}, ours {answer[key]!r}"
        for key in _keys_to_compare(probe)
        if _normal(expect.get(key)) != _normal(answer[key])
    ]
    return found or _score_differences(expect.get("scores", {}), answer["scores"])


def _keys_to_compare(probe):
    keys = ["feasible", "best", "victims"]
    if not probe["pod"]["spec"].get("schedulingGates"):  # never attempted, so it has no message
        keys.append("message")
    if "nominated" in probe["expect"] or "status" not in probe["pod"]:  # only a new nomination is recorded
        keys.append("nominated")
    return keys


def _normal(value):
    return sorted(value) if isinstance(value, list) and value else value or None


def _score_differences(real, ours):
    return [
        f"{plugin} on {node}: real {real[node].get(plugin)}, ours {ours.get(node, {}).get(plugin)}"
        for node in real
        for plugin in sorted({*real[node], *ours.get(node, {})})
        if real[node].get(plugin) != ours.get(node, {}).get(plugin)
    ]


def _described(record, answers):
    described = []
    for probe, answer in zip(probes_of(record), answers, strict=True):
        found = differences(probe, answer)
        if found and found[0].startswith("best:"):
            found += _score_differences(probe["expect"].get("scores", {}), answer["scores"])
        if found:
            described.append("\n    ".join([f"{record['name']} {name_of(probe['pod'])}", *found[:6]]))
    return described


def _following_real_choices(record):
    """Ties are random, so each pod is put where the real scheduler put it. One run answers all, with warm caches."""
    simulation = seatrial.Simulation(_recording(record, bound=True), scheduler_config=record["config"])
    simulation.advance(STEP_SECONDS / 2)
    answers = []
    for number, step in enumerate(record["steps"], 1):
        if "expect" in step:
            answers += seatrial.explain_new(simulation, [step["pod"]])
        simulation.advance(STEP_SECONDS * (number + 0.5))
    return answers


def _scheduling_afresh(record):
    """The simulation makes every choice itself, so each search must start where the real one did."""
    events = _recording(record, bound=False)
    answers = []
    for probe in probes_of(record):
        simulation = seatrial.Simulation(events, scheduler_config=record["config"])
        answers += seatrial.explain(simulation, f"{probe['stored']['metadata']['namespace']}/{name_of(probe['pod'])}")
    return answers


def _recording(record, bound):
    """The cluster at time 0, then a step every STEP_SECONDS."""
    newest = max(obj["metadata"]["creationTimestamp"] for obj in record["objects"])
    start = datetime.fromisoformat(newest) + timedelta(seconds=1)
    timed = [(0, "Add", obj) for obj in record["objects"]]
    for number, step in enumerate(record["steps"], 1):
        timed += [(number * STEP_SECONDS + delay, *event) for delay, event in enumerate(_events_of(step, bound))]
    created, events = {}, []
    for seconds, event, obj in timed:
        time = f"{start + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
        born = created.setdefault(obj["metadata"]["uid"], time if seconds else obj["metadata"]["creationTimestamp"])
        resource = obj | {"metadata": obj["metadata"] | {"creationTimestamp": born}}
        events.append({"time": time, "event": event, "resource": resource})
    return events


def _events_of(step, bound):
    if "event" in step:
        return [(step["event"], step["resource"])]
    pod = step["stored"]
    if step["node"] is None:
        return [] if bound else [("Add", pod), ("Delete", pod)]
    placed = pod | {"spec": pod["spec"] | {"nodeName": step["node"]}}
    # Without its recorded binding, the pod would be left to simulated eviction, which the oracle does not run.
    return [("Add", placed)] if bound else [("Add", pod), ("Update", placed)]
