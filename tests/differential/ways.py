"""Gives a case to seatrial in one of the ways that users would, and compares the pods with the real cluster's."""

import json
import random

import yaml

from seatrial import Simulation
from seatrial.kube.objects import annotated, controller_of, edited, key_of, owner_key
from seatrial.kube.pods import node_of
from seatrial.kube.workloads import job_ending
from tests.differential.cluster import counts_of, tally
from tests.differential.edits import WORKLOADS, identity
from tests.differential.scenes import SYSTEM

UNTIL = "1h"
LEFT_OUT = {
    "nothing": lambda obj: False,
    "ControllerRevisions": lambda obj: obj["kind"] == "ControllerRevision",
    "ReplicaSets and ControllerRevisions": lambda obj: obj["kind"] != "Pod" and controller_of(obj),
    "workloads but ReplicaSets": lambda obj: obj["kind"] in {*WORKLOADS, "ControllerRevision"} - {"ReplicaSet"},
    "workloads": lambda obj: obj["kind"] in (*WORKLOADS, "ControllerRevision"),
}
SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation")


def disagreements(case, way, folder):
    """Way 0 is the whole dump with no edit, and each other number a draw. Leaves seatrial's sources in `folder`."""
    draw = random.Random(f"{case['name']} {way}")
    edits, expected = (case["edits"], case["pods"]) if way else ([], counts_of(case["dump"]))
    left_out = draw.choices([*LEFT_OUT], [6, 2, 2, 1, 1])[0] if way else "nothing"
    dump = {identity(each): each for each in case["dump"] if not LEFT_OUT[left_out](each)}
    unknowable = _unknowable(case["dump"], dump, edits)
    cuts = left_out == "nothing" and draw.random() < 0.5
    unknowable |= _unknowable_if_cut(case["dump"], edits) if cuts else set()
    unknowable |= {owner for owner in expected if way and owner.split("/")[0] in case.get("overdrawn", ())}
    times = {team: draw.choice([None, None, "1m", "10m"]) for team in sorted({edit["team"] for edit in edits})}
    later = []
    hows = [(cuts and _cut(edit, dump)) or _give(draw, edit, times[edit["team"]], dump, later) for edit in edits]
    given = [f"{edit['what']} ({how})" for edit, how in zip(edits, hows, strict=True)]
    result = Simulation(_files(draw, folder, [*dump.values()], later), seed=way).run(UNTIL)
    living = (row for row in result.pods if row["outcome"] in ("Running", "Pending"))
    ours = tally((row["namespace"], row["name"], row["node"]) for row in living)
    faults = {
        owner: f"[running, pending] is {ours.get(owner, [0, 0])}, really {expected.get(owner, [0, 0])}"
        for owner in {*ours, *expected}
        if ours.get(owner) != expected.get(owner)
    }
    named = {each["object"].split()[-1] for each in result.summary["shortfalls"]}
    known = {**dump, **{identity(edit["manifest"]): edit["manifest"] for edit in edits}}
    known = [each for key, each in known.items() if key not in _deleted(edits)]
    faults = dict.fromkeys(_short(expected, known) - named, "is really short, and no shortfall says so") | faults
    return [
        f"{owner}: {faults[owner]}; the dump lacks {left_out}"
        + "".join(f"; {text}" for text, edit in zip(given, edits, strict=True) if _bears_on(edit, owner.split("/")[0]))
        for owner in sorted(faults.keys() - unknowable)
    ]


def _deleted(edits):
    return {identity(edit["dumped"]) for edit in edits if edit["action"] == "delete"}


def _short(pods, objects):
    """The workloads that have a pending pod, or fewer running ones than replicas."""
    sized = (each for each in objects if each["kind"] in WORKLOADS and not controller_of(each))
    lacking = {key_of(each) for each in sized if pods.get(key_of(each), [0])[0] < each["spec"].get("replicas", 0)}
    return lacking | {owner for owner, (_, pending) in pods.items() if pending}


def _cut(edit, dump):
    kind, key = identity(edit["dumped"])
    if edit["action"] != "delete" or kind not in ("Node", "Pod"):
        return None
    dump.pop((kind, key), None)
    for pod in [each for each in dump.values() if each["kind"] == "Pod" and node_of(each) == key]:
        del dump[identity(pod)]
    return "cut out of the dump"


def _unknowable_if_cut(dump, edits):
    """Nothing says that a Job's missing pods failed, or that a quota counted a bare pod which is no longer there."""
    deleted = _deleted(edits)
    gone = [each for each in dump if each["kind"] == "Pod" and {identity(each), ("Node", node_of(each))} & deleted]
    limited = {each["metadata"]["namespace"] for each in dump if each["kind"] == "ResourceQuota"}
    teams = {pod["metadata"]["namespace"] for pod in gone if not controller_of(pod)} & limited
    jobs = {owner_key(pod, owner) for pod in gone if (owner := controller_of(pod)) and owner["kind"] == "Job"}
    return jobs | {
        key_of(each) for each in dump if each["kind"] in WORKLOADS and each["metadata"]["namespace"] in teams
    }


def _give(draw, edit, time, dump, later):
    """Puts the edit into the dump or among the later objects, and says how."""
    form = draw.choice(["dumped", "manifest"])
    obj, is_copy = edit[form], edit["action"] == "copy"
    inside = (is_copy or identity(obj) in dump) and (is_copy or form == "dumped") and draw.random() < 0.5
    if is_copy and form == "dumped" and draw.random() < 0.5:
        form, obj = "dumped, with no UID", _cleaned(obj)
    if edit["action"] == "delete":
        obj = annotated(obj, {"seatrial.io/delete-at": time or "5m"})
    elif time:
        obj, inside = annotated(obj, {"seatrial.io/create-at": time}), inside and is_copy
    if inside and obj["spec"].get("unschedulable") is False:
        obj = edited(obj, "spec", unschedulable=None)
    if inside:
        dump[identity(obj)] = obj
    else:
        later.append(obj)
    return f"{form}, {'inside the dump' if inside else 'in another file'}{f', at {time}' if time else ''}"


def _cleaned(obj):
    meta = {key: value for key, value in obj["metadata"].items() if key not in SERVER_SET}
    return {key: value for key, value in obj.items() if key != "status" or obj["kind"] == "Node"} | {"metadata": meta}


def _files(draw, folder, dump, later):
    folder.mkdir(parents=True, exist_ok=True)
    whole = {"apiVersion": "v1", "items": dump, "kind": "List", "metadata": {"resourceVersion": ""}}
    texts = {"dump.yaml": _yaml([whole])} if draw.random() < 0.3 else {"dump.json": json.dumps(whole, indent=4)}
    texts |= {draw.choice(["edits.yaml"] * 5 + ["changes-first.yaml"]): _yaml(later)} if later else {}
    for name, text in texts.items():
        (folder / name).write_text(text)
    return sorted(folder / name for name in texts)


def _yaml(documents):
    # The round through JSON parts shared values, which YAML would write as aliases.
    return yaml.dump_all(json.loads(json.dumps(documents)), Dumper=yaml.CSafeDumper)


def _unknowable(whole, dump, edits):
    """Workloads that no source holds, if an edit bears on them: nothing says how many pods they want, or where."""
    given = {*dump, *(identity(edit["manifest"]) for edit in edits if _tells_all(edit))}
    return {
        key_of(each)
        for each in whole
        if each["kind"] in WORKLOADS and not controller_of(each) and identity(each) not in given
        if any(_bears_on(edit, each["metadata"]["namespace"]) for edit in edits)
    }


def _tells_all(edit):
    """A manifest cannot tell of limits that were set on the live workload, or that a Job has ended."""
    has_more = '"limits"' in json.dumps(edit["dumped"]["spec"]) or job_ending(edit["dumped"])
    return edit["action"] != "delete" and not has_more


def _bears_on(edit, team):
    return edit["team"] == team or (team == SYSTEM and edit["manifest"]["kind"] == "Node")
