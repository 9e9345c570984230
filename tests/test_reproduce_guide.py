"""The commands of docs/guides/reproduce.md print what it shows, and show what it claims.

Those that run the Go example need SEATRIAL_TEST_GO_PLUGIN, the folder of its two builds, which `make test-go` sets.
"""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from seatrial.kube.quantity import amount
from tests.support.commands import run
from tests.support.go_plugin import EXAMPLE, RECORD_FLAGS, record_production
from tests.support.recorded_cluster import lines_of
from tests.test_docs import ROOT, commands_in, examples_in, one_line

GUIDE = ROOT / "docs" / "guides" / "reproduce.md"
BUILDS = os.environ.get("SEATRIAL_TEST_GO_PLUGIN")
POD = re.search(r"shop/(report-\d+-\w+)", GUIDE.read_text())[1]
PILED_UP = {f"report-{number}" for number in (*range(12, 26), 27, 28, 29)}
"""The pods that went to a node whose memory was overcommitted already."""
BY_CHANCE = re.compile(r"Pod shop/\S+|(?<=\d)-[a-z0-9]{5}\b|\d[\d.m]*s\b|line \d+|\d+ (events|objects)")
"""What differs between two recordings of the same load: names, times, and what is shrunk away."""


def follow_guide(folder, *, with_binaries, fresh=False):
    """Run its commands in the present folder, and compare what they print."""
    shutil.copy(EXAMPLE / "prod.yaml", folder)
    names = (line["resource"]["metadata"]["name"] for line in _recorded(folder) if "resource" in line)
    pod = next(name for name in names if _unnumbered(name) == _unnumbered(POD))
    ran = []
    for script, shown in examples_in(GUIDE):
        commands = [words for words in commands_in(script) if words[0] not in ("record", "serve")]
        if not commands or (not with_binaries and "--scheduler-binary" in script):
            continue
        printed = ""
        for words in commands:
            if fresh and words[0] == "convert":
                words = _cut_like(words, folder)
            done = run(*(word.replace(POD, pod) for word in words), env={"COLUMNS": "100"})
            printed += done.stderr + done.stdout
            ran.append(words[0])
        plain = (lambda text: one_line(BY_CHANCE.sub("", text))) if fresh else one_line
        missing = [line for line in shown.splitlines() if line.strip() != "..." and plain(line) not in plain(printed)]
        assert missing == [], printed
    return ran


def _recorded(folder):
    return [line for segment in sorted((folder / "recording").glob("*.zst")) for line in lines_of(segment)]


def _cut_like(words, folder):
    """From when the Job was made, to the end."""
    job = next(line for line in _recorded(folder) if line.get("resource", {}).get("kind") == "Job")
    return [*words[:2], "--from", job["time"], *words[words.index("--out") :]]


def _unnumbered(name):
    return name.removeprefix("shop/").rpartition("-")[0]


def findings(*flags):
    report = json.loads(
        run("verify", "incident.jsonl.gz", "--scheduler-config", "prod.yaml", *flags, "-o", "json").stdout
    )
    return sorted(report["findings"], key=lambda each: -each["behind"])


def test_the_steps_that_need_no_go_find_the_pile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLE / "recording", "recording")
    assert follow_guide(tmp_path, with_binaries=False) == ["convert", "verify", "replay", "explain"]
    far_behind = {_unnumbered(each["pod"]) for each in findings("--skip-unknown-plugins") if each["behind"] > 10}
    assert far_behind <= PILED_UP and len(far_behind) >= 12


def test_the_guide_records_as_the_test_does():
    (words,) = (words for script, _ in examples_in(GUIDE) for words in commands_in(script) if words[0] == "record")
    assert tuple(words[5:]) == RECORD_FLAGS


@pytest.mark.real
@pytest.mark.skipif(not BUILDS, reason="`make test-go` builds the example and sets SEATRIAL_TEST_GO_PLUGIN")
@pytest.mark.parametrize("recording", ["committed", "fresh"])
def test_the_bug_is_found_reproduced_shrunk_and_mended(recording, tmp_path, monkeypatch):
    for name in ("my-scheduler", "my-fixed-scheduler"):
        (tmp_path / name).symlink_to((Path(BUILDS) / name).resolve(strict=True))
    monkeypatch.chdir(tmp_path)
    if recording == "fresh":
        record_production(tmp_path / "my-scheduler", "recording")
    else:
        shutil.copytree(EXAMPLE / "recording", "recording")
    assert {"verify", "shrink", "compare"} < set(follow_guide(tmp_path, with_binaries=True, fresh=recording == "fresh"))

    with Path("replayed/pods.csv").open() as file:
        replayed = [row for row in csv.DictReader(file) if row["name"].startswith("report-")]
    assert len(replayed) == 30
    assert [row["name"] for row in replayed if row["node"] != row["recorded_node"]] == []

    small = [line["resource"] for line in lines_of("small.jsonl")]
    assert len(small) <= 10
    (node,) = (obj for obj in small if obj["metadata"]["name"] == "node-4")
    pods = [obj["spec"] for obj in small if obj["kind"] == "Pod" and obj["spec"].get("nodeName") == "node-4"]
    claimed = sum(amount("memory", spec["containers"][0]["resources"]["limits"]["memory"]) for spec in pods)
    assert claimed > amount("memory", node["status"]["allocatable"]["memory"])
