import copy
import json
import subprocess

import pytest

from seatrial.kube.patches import json_patch, merge_patch, strategic_patch
from tests.support.programs import program

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "p", "labels": {"a": "1"}, "finalizers": ["x", "y"]},
    "spec": {"containers": [{"name": "one", "image": "1", "ports": [{"containerPort": 80}]}, {"name": "two"}]},
    "status": {
        "conditions": [{"type": name, "status": "True"} for name in "ABC"],
        "containerStatuses": [{"name": "one"}],
    },
}
PATCHES = [
    ("strategic", {"status": {"conditions": [{"type": "N", "status": "True"}, {"type": "B", "status": None}]}}),
    ("strategic", {"status": {"conditions": [{"type": "C", "reason": "r"}, {"type": "A", "reason": "s"}]}}),
    (
        "strategic",
        {"status": {"conditions": [{"type": "B", "$patch": "delete"}], "containerStatuses": [{"name": "two"}]}},
    ),
    ("strategic", {"status": {"conditions": [{"$patch": "replace"}, {"type": "N"}]}}),
    ("strategic", {"status": {"$setElementOrder/conditions": [{"type": "C"}, {"type": "A"}, {"type": "B"}]}}),
    ("strategic", {"status": {"conditions": [{"type": "B", "reason": "r"}, {"type": "B", "$patch": "delete"}]}}),
    ("strategic", {"status": {"$retainKeys": ["conditions", "phase"], "phase": "Running"}}),
    ("strategic", {"metadata": {"finalizers": ["z"], "labels": {"a": None, "b": "2"}}}),
    (
        "strategic",
        {"metadata": {"$deleteFromPrimitiveList/finalizers": ["x"], "labels": {"$patch": "replace", "c": "3"}}},
    ),
    ("strategic", {"spec": {"containers": [{"name": "one", "ports": [{"containerPort": 81}]}]}}),
    ("merge", {"metadata": {"labels": {"a": None, "b": "2"}}, "status": {"conditions": [{"type": "N"}]}}),
    ("json", [{"op": "move", "from": "/metadata/labels/a", "path": "/metadata/labels/b~1c"}]),
    ("json", [{"op": "add", "path": "/metadata/finalizers/1", "value": "z"}, {"op": "remove", "path": "/status"}]),
]


@pytest.mark.real
@pytest.mark.parametrize(("style", "patch"), PATCHES)
def test_patches_give_what_kubectl_gives_and_change_nothing_in_place(style, patch):
    command = [
        program("kubectl"),
        "patch",
        "--local",
        "-f",
        "-",
        "-o",
        "json",
        "--type",
        style,
        "-p",
        json.dumps(patch),
    ]
    expected = subprocess.run(command, input=json.dumps(POD), capture_output=True, text=True, check=True, env={}).stdout
    before = copy.deepcopy((POD, patch))
    assert {"strategic": strategic_patch, "merge": merge_patch, "json": json_patch}[style](POD, patch) == json.loads(
        expected
    )
    assert (POD, patch) == before
