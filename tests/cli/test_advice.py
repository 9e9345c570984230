"""No message speaks of a flag as if it had been given, or advises one that the command lacks."""

import pytest
from click.testing import CliRunner

from seatrial.cli.main import cli
from tests.support.scenes import add, bound, node, pod, stored, timed, update
from tests.support.sources import json_lines
from tests.support.workloads import workload

WEB = stored(pod("web"))
HOURLY = {
    "schedule": "0 * * * *",
    "jobTemplate": {"spec": {"template": {"spec": {**pod("")["spec"], "restartPolicy": "Never"}}}},
}
FILES = {
    "day.jsonl": [*add(0, node("a")), *add(5, WEB), *update(9, bound(WEB, "a"))],
    "cron.json": [{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "hourly"}, "spec": HOURLY}],
    "app.json": [workload("Deployment"), timed(pod("job"), run_for=5)],
    "down.json": [
        {
            "apiVersion": "seatrial.io/v1alpha1",
            "kind": "Outage",
            "metadata": {"name": "x"},
            "spec": {"of": "hub", "from": "1s"},
        }
    ],
}


@pytest.fixture
def said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, values in FILES.items():
        (tmp_path / name).write_bytes(json_lines(*values))
    return lambda words: " ".join(CliRunner().invoke(cli, words.split()).output.split())


@pytest.mark.parametrize(
    ("words", "present", "absent"),
    [
        ("replay day.jsonl cron.json", "--until says how long", "--at"),
        ("explain day.jsonl cron.json --pod web", "--at says how long", "--until"),
        ("replay day.jsonl app.json --as-recorded", "no controller runs with --as-recorded", "verify"),
        ("verify day.jsonl app.json", "no controller runs in verify", "--as-recorded"),
        ("sweep day.jsonl down.json --load 1,2", "sweep has no --member; `seatrial replay` does", "--from"),
        ("replay day.jsonl down.json", "add --member", "has no"),
        ("convert day.jsonl --out x.jsonl --until 2020-01-01T00:00:00Z", "--until is before", "--from"),
        ("serve --scheduler-arg=-v=2", "--scheduler-arg needs --backend real", "--scheduler-binary"),
        ("serve --context prod", "--context names a live cluster", "--kubeconfig"),
    ],
)
def test_only_the_commands_own_flags_are_named(said, words, present, absent):
    text = said(words)
    assert present in text
    assert absent not in text


@pytest.mark.parametrize("words", ["replay", "explain --pod web", "allocation --at 9", "verify"])
def test_a_default_configuration_that_was_asked_for_is_not_assumed(said, words):
    assert "default scheduler configuration assumed" in said(f"{words} day.jsonl")
    text = said(f"{words} day.jsonl --scheduler-config default")
    assert "default scheduler configuration" in text
    assert "assumed" not in text
