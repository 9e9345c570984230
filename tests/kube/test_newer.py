"""Objects that a newer API server has stored."""

import json
from pathlib import Path

import pytest

from seatrial import InputError, Simulation
from seatrial.kube.objects import NEWER, annotations_of, edited
from seatrial.kube.schema import checked
from seatrial.kube.templates.revisions import revision_template
from seatrial.kube.validation import REQUIRED
from seatrial.record.storing import Detail
from tests.support.commands import run

CASES = Path(__file__).parent / "newer"
GREATER = {"key": "sla", "operator": "Gt", "value": "900", "effect": "NoSchedule"}
SPEC = {"containers": [{"name": "c", "image": "x", "resources": {"requests": {"cpu": "1"}}}]}


def stored(kind, name, spec, version="v1", **more):
    meta = {"name": name, "uid": f"u-{name}", "creationTimestamp": "2026-05-01T00:00:00Z"}
    return {"apiVersion": version, "kind": kind, "metadata": meta, "spec": spec, **more}


def node(name="a", **spec):
    return stored("Node", name, spec, status={"allocatable": {"cpu": "4", "pods": "110"}})


def pod(**spec):
    return stored("Pod", "p", SPEC | spec, status={"phase": "Pending"})


def deployment(**spec):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": SPEC | spec}
    whole = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    return stored("Deployment", "web", whole, "apps/v1")


def requiring(**term):
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}


def outcome(*objects):
    result = Simulation(list(objects)).run()
    return result.summary["verdict"], [row["node"] for row in result.pods], " ".join(result.summary["unknowns"])


@pytest.mark.parametrize("name", ["dump.json", "r.jsonl"])
def test_a_running_pod_with_a_newer_toleration_keeps_its_room(name):
    result = Simulation([CASES / name]).run()
    assert {row["name"]: row["node"] or None for row in result.pods} == {"sla": "a", "g": None}
    assert result.summary["verdict"] == "short"


@pytest.mark.parametrize(("operator", "chosen"), [("Gt", "n950"), ("Lt", "n850")])
@pytest.mark.parametrize(("make", "count"), [(pod, 1), (deployment, 2)])
def test_tolerations_compare_numbers(make, count, operator, chosen):
    taints = [{"key": "sla", "value": value, "effect": "NoSchedule"} for value in ("850", "900", "950", "high")]
    nodes = [node(f"n{taint['value']}", taints=[taint]) for taint in taints]
    assert outcome(*nodes, make(tolerations=[{**GREATER, "operator": operator}])) == ("fits", [chosen] * count, "")


NEWER_SPECS = [
    ({"schedulingGroup": {"podGroupName": "x"}}, "spec.schedulingGroup"),
    ({"affinity": {"rackAffinity": {"rack": "1"}}}, "spec.affinity.rackAffinity"),
    ({"tolerations": [{"expression": "true", "operator": "Exists"}]}, "tolerations[0].expression"),
    ({"tolerations": [{**GREATER, "operator": "SemverGt"}]}, "tolerations[0].operator=SemverGt"),
    ({"tolerations": [{"key": "a", "effect": "NoStay", "tolerationSeconds": 1}]}, "effect=NoStay"),
    (requiring(matchExpressions=[{"key": "v", "operator": "SemverGt", "values": ["1.2"]}]), "operator=SemverGt"),
    ({"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "z", "whenUnsatisfiable": "Wait"}]}, "=Wait"),
    ({"restartPolicy": "OnRule"}, "restartPolicy=OnRule"),
]


@pytest.mark.parametrize(("spec", "words"), NEWER_SPECS)
@pytest.mark.parametrize(("make", "count"), [(pod, 1), (deployment, 2)])
def test_what_is_not_modelled_is_run_and_doubted(make, count, spec, words):
    verdict, nodes, unknowns = outcome(node(), make(**spec))
    assert (verdict, nodes) == ("unknown", ["a"] * count)
    assert words in unknowns
    once = checked(make(**spec), may_be_newer=True)
    assert checked(once, may_be_newer=True) == checked(once) == once


def test_a_taint_of_a_newer_effect_is_doubted_when_an_update_brings_it(tmp_path):
    tainted = node(taints=[{"key": "k", "effect": "NoStay"}])
    events = [("Add", node()), ("Update", tainted), ("Add", pod())]
    lines = [{"time": f"2026-06-01T00:00:0{at}Z", "event": e, "resource": obj} for at, (e, obj) in enumerate(events)]
    (tmp_path / "r.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    verdict, nodes, unknowns = outcome(tmp_path / "r.jsonl")
    assert (verdict, nodes) == ("unknown", ["a"])
    assert "Node a: spec.taints[0].effect=NoStay" in unknowns


def test_a_field_that_is_empty_or_elsewhere_is_no_doubt():
    plain = edited(pod(schedulingGroup={}), "status", newerCount=1)
    plain["spec"]["containers"] = [{**SPEC["containers"][0], "newerProbe": {"port": 1}}]
    assert outcome(node(), plain) == ("fits", ["a"], "")


def test_the_doubt_outlasts_a_minimal_recording_and_anonymizing(tmp_path):
    grouped = pod(schedulingGroup={"podGroupName": "payroll"})
    cut = Detail.MINIMAL.applied(grouped)
    assert ("schedulingGroup" in cut["spec"], annotations_of(cut)) == (False, {NEWER: "spec.schedulingGroup"})
    assert outcome(node(), cut)[0] == "unknown"
    (tmp_path / "dump.json").write_text(json.dumps([node(), grouped]))
    run("convert", tmp_path / "dump.json", "--anonymize", "--out", tmp_path / "anonymous.jsonl")
    assert "payroll" not in (tmp_path / "anonymous.jsonl").read_text()
    assert outcome(tmp_path / "anonymous.jsonl")[0] == "unknown"


def test_a_revision_with_a_newer_toleration_has_its_template():
    template = deployment(tolerations=[GREATER])["spec"]["template"]
    revision = stored("ControllerRevision", "r", None, "apps/v1", data={"spec": {"template": template}})
    assert revision_template(revision) == template


@pytest.mark.parametrize(
    "mistaken",
    [
        edited(pod(tolerations=[GREATER]), "metadata", uid=None),
        edited(pod(restartPolicy="OnRule"), "metadata", uid=None),
        pod(restartPolicy="never"),
        pod(restartPolicy="NEVER"),
        pod(restartPolicy=["Never"]),
    ],
)
def test_mistakes_are_still_refused(mistaken):
    with pytest.raises(InputError, match="must be one of"):
        outcome(node(), mistaken)
