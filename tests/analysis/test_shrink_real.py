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


def test_the_pod_that_kills_a_binary_is_found(tmp_path):
    binary = written(tmp_path / "dying", DYING.format(python=sys.executable, scheduler=str(program("kube-scheduler"))))
    (tmp_path / "dying").chmod(0o755)
    flags = "--crash", "--scheduler-binary", binary, "--max-runs", 3
    report = shrunk(tmp_path, background() + add(3, pod("poison")), *flags)
    assert report["pod"] == "default/poison"
    assert "panic: nil map" in report["reasons"]
    assert report["objects"] < 10
