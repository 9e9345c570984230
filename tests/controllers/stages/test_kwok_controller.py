"""The same Stages under KWOK's controller and ours. Run this module with `python -m` to record again."""

import json
from pathlib import Path

import pytest

from seatrial.kube.objects import edited
from seatrial.sources.text.documents import read_documents
from tests.support import stage_fields
from tests.support.kwok import outside, under_kwok, under_seatrial
from tests.support.stage_fields import thing
from tests.support.stages import KWOK

HERE = Path(__file__).parent
RECORDED = HERE / "kwok/histories.jsonl"
JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "j"}


def recorded():
    return {row.pop("object"): row for row in map(json.loads, RECORDED.read_text().splitlines())}


def read(*paths):
    return [each for path in paths for _, each in read_documents(path)]


def stock(*sets):
    files = [
        file for name in sets for file in sorted((outside("KWOK_CHECKOUT") / "kustomize/stage" / name).glob("*.yaml"))
    ]
    return [each for each in read(*files) if each["kind"] == "Stage"]


def without_draws(stages):
    fixed = {"durationMilliseconds": 1000}
    return [edited(each, "spec", delay=fixed) if "delay" in each["spec"] else each for each in stages]


def stock_objects():
    two = thing("two", ownerReferences=[JOB])
    (main,) = two["spec"]["containers"]
    parts = {"containers": [main, main | {"name": "side"}], "initContainers": [main | {"name": "init"}]}
    return [
        thing("host", "Node"),
        thing("plain"),
        thing("doomed", labels={"then": "delete"}),
        edited(thing("gated"), "spec", hostNetwork=True, readinessGates=[{"conditionType": "example.com/open"}]),
        edited(two, "spec", **parts),
    ]


def scene(name):
    if name == "chaos":
        failing = thing("failing", labels={f"pod-container-running-failed.{KWOK}": "true"})
        return [*stock("node/fast", "pod/fast", "pod/chaos"), thing("host", "Node"), failing]
    if name == "volume":
        spec = {"storageClassName": "kwok-volume", "accessModes": ["ReadWriteOnce"]}
        spec["resources"] = {"requests": {"storage": "1Gi"}}
        metadata = {"name": "claim", "namespace": "default"}
        return [
            *stock("volume/fast"),
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec},
        ]
    return [*without_draws(stock("node/fast", f"pod/{name}")), *stock_objects()]


def apart(name, documents, copies=1):
    """A case's Stages and pods, kept from those of others by a label. Its Jobs become pods that are bound already."""
    for each in {(each["kind"], each["metadata"]["name"]): each for each in documents}.values():
        own = f"{name}-{each['metadata']['name']}"
        if each["kind"] == "Stage":
            selector = each["spec"].get("selector")
            each = edited(each, "spec", selector=selector and selector | {"matchLabels": {"case": name}})
            yield edited(each, "metadata", name=own)
        elif each["kind"] in ("Job", "Pod"):
            pod, owners = (each["spec"]["template"], [JOB]) if each["kind"] == "Job" else (each, [])
            notes = pod.get("metadata", {}).get("annotations", {})
            for number in range(copies):
                yield thing(f"{own}-{number}", labels={"case": name}, annotations=notes, ownerReferences=owners)


def cases():
    yield from (*stock("node/fast"), thing("host", "Node"))
    for file in sorted((HERE / "cases").glob("[a-l]*-*.yaml")):
        name = file.name.partition("-")[0]
        sets = {"h": ["pod/fast"], "j": [], "k": ["pod/general", "pod/chaos"]}.get(name, ["pod/general"])
        if name not in ("c2", "e1"):  # No API server takes the first, and the second has no Stage for pods.
            yield from apart(name, [*stock(*sets), *read(file)])
    example = json.dumps(read(*sorted((HERE.parents[2] / "examples/stages").glob("*.yaml"))))
    yield from apart("example", json.loads(example.replace('0m"', '0s"').replace("120000", "40000")), copies=10)


def test_every_field_of_a_stage_does_what_it_did_under_kwok():
    ours, warnings = under_seatrial(list(stage_fields.documents()))
    # As the manual says, we keep a field that the API server would drop.
    assert ours["Pod default/patch-unknown-field"]["changes"][-1]["status"].pop("nonsense") == 1
    assert ours == recorded()
    assert any("sees no `.kind`" in each for each in warnings)


@pytest.mark.real
def test_kwok_still_does_what_is_recorded():
    assert under_kwok(list(stage_fields.documents())) == recorded()


@pytest.mark.real
@pytest.mark.parametrize("name", ["fast", "general", "chaos", "volume"])
def test_kwoks_own_stages_do_the_same_under_both(name):
    ours, _ = under_seatrial(scene(name))
    if name == "volume":  # A field that the API server would drop.
        del ours["PersistentVolumeClaim default/claim"]["changes"][-1]["status"]["volumeName"]
    assert ours == under_kwok(scene(name))


@pytest.mark.real
def test_the_cases_and_the_example_differ_only_by_draws():
    theirs, draws = under_kwok(list(cases())), [under_seatrial(list(cases()), seed)[0] for seed in range(3)]
    assert theirs.keys() == draws[0].keys()
    for name, history in theirs.items():
        if name.startswith("Pod default/l-"):  # Any number of notes come before its end.
            assert history["changes"][-1] == draws[0][name]["changes"][-1]
        elif name.startswith("Pod default/example-"):
            pull, run = history["waits"]
            assert (5 <= pull < 15, 30 <= run < 40 or run == 10) == (True, True)
            assert history["changes"][1:] in [each["changes"][1:] for draw in draws for each in draw.values()]
        elif draws[0][name]["waits"] != draws[1][name]["waits"]:
            assert (history["changes"], 1 <= history["waits"][-1] < 5) == (draws[0][name]["changes"], True)
        else:
            assert history == draws[0][name]


if __name__ == "__main__":
    histories = under_kwok(list(stage_fields.documents()))
    RECORDED.write_text("".join(json.dumps({"object": name} | each) + "\n" for name, each in histories.items()))
