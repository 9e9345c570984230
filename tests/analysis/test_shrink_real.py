"""`seatrial shrink` with a scheduler binary. Each run starts a control plane, so these use few."""

import json
import sys

import pytest

from tests.support.commands import run
from tests.support.programs import program
from tests.support.scenes import add, avoiding, node, pod
from tests.support.sources import json_lines, written

pytestmark = [pytest.mark.real, pytest.mark.long]
DYING = """#!{python}
import subprocess, sys
child = subprocess.Popen([{scheduler!r}, *sys.argv[1:]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
for line in child.stdout:
    if b'"poison"' in line:
        child.kill()
        print("panic: nil map\\n\\ngoroutine 1 [running]:\\nmain.Filter()\\n\\t/src/plugin.go:40 +0x1d", flush=True)
        sys.exit(2)
    sys.stdout.buffer.write(line)
    sys.stdout.flush()
"""
OWN_RULE = """#!{python}
import json, os, sys
path = sys.argv[1].removeprefix("--config=")
term = {{"matchExpressions": [{{"key": "pool", "operator": "In", "values": ["edge"]}}]}}
args = {{"addedAffinity": {{"requiredDuringSchedulingIgnoredDuringExecution": {{"nodeSelectorTerms": [term]}}}}}}
config = json.load(open(path)) | {{"profiles": [{{"pluginConfig": [{{"name": "NodeAffinity", "args": args}}]}}]}}
with open(path, "w") as file:
    json.dump(config, file)
os.execv({scheduler!r}, [{scheduler!r}, *sys.argv[1:]])
"""


def shrunk(folder, events, *flags):
    source = written(folder / "in.jsonl", json_lines(*events))
    return json.loads(run("shrink", source, *flags, "--out", folder / "small.jsonl", "-o", "json").stdout)


def background():
    return add(0, *(node(f"n{at}") for at in range(4))) + add(1, *(pod(f"p{at}", "100m") for at in range(6)))


def test_a_pending_pod_takes_four_runs_and_its_anonymous_form_is_valid(tmp_path):
    stuck = pod("stuck", nodeSelector={"pool": "edge"}, affinity=avoiding({"app": "db"}))
    planted = add(2, node("edge", labels={"pool": "edge"}), pod("db", 1, {"app": "db"}, on="edge")) + add(3, stuck)
    flags = "--pending", "stuck", "--anonymize", "--scheduler-binary", program("kube-scheduler")
    report = shrunk(tmp_path, background() + planted, *flags)
    assert (report["objects"], report["runs"], report["verified"]) == (4, 4, True)
    assert any("anti-affinity" in reason for reason in report["reasons"])


@pytest.mark.parametrize(
    ("symptom", "kept"),
    [(("--pending", "stuck"), {"edge", "db", "stuck"}), (("--on-node", "drawn=edge"), {"edge", "drawn"})],
)
def test_what_the_built_in_scheduler_cannot_rehearse_is_asked_of_one_running_scheduler(tmp_path, symptom, kept):
    """The binary keeps pods to one pool, as a plugin of its own might."""
    binary = written(tmp_path / "own", OWN_RULE.format(python=sys.executable, scheduler=str(program("kube-scheduler"))))
    (tmp_path / "own").chmod(0o755)
    edge = node("edge", 8, labels={"pool": "edge"})
    planted = add(0, edge, node("spare", 64, labels={"pool": "spare"}), pod("db", 1, {"app": "db"}, on="edge"))
    planted += add(3, pod("drawn", "100m")) + add(4, pod("stuck", 1, affinity=avoiding({"app": "db"})))
    report = shrunk(
        tmp_path, sorted(planted + background(), key=lambda each: each["time"]), *symptom, "--scheduler-binary", binary
    )
    names = {each["name"].removeprefix("default/") for each in report["kept"]}
    assert report["verified"] and report["runs"] <= 7
    assert kept <= names and len(names) == len(kept) + 1


def test_the_pod_that_kills_a_binary_is_found(tmp_path):
    binary = written(tmp_path / "dying", DYING.format(python=sys.executable, scheduler=str(program("kube-scheduler"))))
    (tmp_path / "dying").chmod(0o755)
    flags = "--crash", "--scheduler-binary", binary, "--max-runs", 3
    report = shrunk(tmp_path, background() + add(3, pod("poison")), *flags)
    assert report["pod"] == "default/poison"
    assert "panic: nil map" in report["reasons"]
    assert report["objects"] < 10
