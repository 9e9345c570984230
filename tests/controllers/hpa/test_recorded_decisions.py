"""First reconciles of the real Kubernetes 1.34.3 controller, asked again through `seatrial autoscale`."""

import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from seatrial.cli.main import cli

CASES = [
    json.loads(line) for line in gzip.decompress(Path(__file__).with_name("hpa.jsonl.gz").read_bytes()).splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_decision_is_the_real_controllers(case, tmp_path):
    file = tmp_path / "objects.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": case["objects"]}))
    arguments = ["autoscale", str(file), "--at", case["now"]]
    done = CliRunner().invoke(cli, [*arguments, "-o", "json"], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    (found,) = json.loads(done.stdout)
    assert {name: found[name] for name in case["expect"]} == case["expect"]
    text = " ".join(CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout.split())
    assert all(f"{kind}: {reason}" in text for kind, reason in case["expect"]["conditions"].items())
