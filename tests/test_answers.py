"""Small inputs on which it is easy to say that everything fits when it does not. Each is run as a user would."""

import json
import os
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.programs import program

CASES = Path(__file__).parent / "cases" / "answers"


@pytest.fixture
def replay(monkeypatch):
    def summary_of(folder, arguments, status=0, env=None):
        monkeypatch.chdir(CASES / folder)
        done = run("replay", *arguments.split(), "--check", "-o", "json", status=status, env=env)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return summary_of


def counts(summary):
    return summary["verdict"], summary["pods"]["total"], summary["pods"]["pending"]


@pytest.mark.parametrize(
    ("folder", "arguments", "verdict", "total", "pending"),
    [
        ("edited-object", "dump.yaml web-30.yaml", "short", 30, 24),
        ("node-lost", "dump.yaml lose.yaml", "short", 2, 1),
        ("rollout-fits", "dump.yaml release.yaml", "fits", 16, 0),
        ("release-again", "dump.yaml release.yaml", "fits", 1, 0),
        ("hpa-minimum", "nodes.csv app.yaml", "short", 6, 2),
        ("hostname-label", "cluster.json", "short", 6, 4),
        ("os-label", "nodes.csv agent.yaml", "fits", 3, 0),
        ("no-kind", "dump", "fits", 1, 0),
        ("jobs-named-total", "nodes.csv jobs.csv", "fits", 3, 0),
    ],
)
def test_the_verdict_and_the_gate(replay, folder, arguments, verdict, total, pending):
    assert counts(replay(folder, arguments, status=int(verdict != "fits"))) == (verdict, total, pending)


def test_two_dumps_of_one_cluster_are_refused_by_name(replay):
    assert "dump.json and dump-later.json show one cluster" in replay("two-dumps", "dump.json dump-later.json", 2)


def test_a_quota_leaves_a_scaled_deployment_short(replay):
    summary = replay("quota", "dump.yaml scale.yaml", 1)
    (lack,) = summary["shortfalls"]
    assert (counts(summary), lack["wanted"], lack["have"]) == (("short", 2, 0), 10, 2)
    assert "exceeded quota: q" in lack["reason"]


def test_a_stateful_pod_is_not_replaced_while_its_node_is_unreachable(replay):
    summary = replay("stateful-node-down", "dump.yaml down.yaml", 1)
    assert (counts(summary), summary["pods"]["scheduled"]) == (("short", 1, 0), 0)
    assert [each["object"] for each in summary["shortfalls"]] == ["StatefulSet default/db"]


def test_a_suspended_job_is_short_and_an_operators_resource_unknown(replay):
    summary = replay("no-pods-made", "node.yaml job.yaml prometheus.yaml", 1)
    assert (summary["verdict"], [each["object"] for each in summary["shortfalls"]]) == ("short", ["Job default/k"])
    assert any("Prometheus" in text for text in summary["unknowns"])


def test_pods_on_nodes_that_no_source_has_are_unknown_until_repacked(replay):
    summary = replay("dump-without-nodes", "nodes.csv all.yaml", 1)
    assert (summary["verdict"], ["--repack" in text for text in summary["unknowns"]]) == ("unknown", [True])
    repacked = replay("dump-without-nodes", "nodes.csv all.yaml --repack")
    assert (counts(repacked), repacked["pods"]["scheduled"]) == (("fits", 2, 0), 2)


@pytest.mark.real
@pytest.mark.parametrize(
    ("folder", "answer"), [("kustomize-replicas", ("short", 6, 2)), ("kustomize-patch", ("fits", 3, 0))]
)
def test_a_kustomization_is_rendered_or_refused_with_the_command(replay, folder, answer):
    path = f"{program('kubectl').parent}{os.pathsep}{os.environ['PATH']}"
    assert counts(replay(folder, "nodes.csv app", int(answer[0] != "fits"), {"PATH": path})) == answer
    assert "kubectl kustomize app" in replay(folder, "nodes.csv app", 2, {"PATH": ""})


def test_a_wait_that_began_before_the_run_is_whole_and_has_clock_times(replay):
    arguments = "rec.jsonl --as-recorded --from 2027-01-02T02:08:00Z"
    assert replay("clipped-wait", arguments)["wait_seconds"]["max"] == 9 * 60
    (answer,) = json.loads(run("explain", *arguments.split(), "--pod", "default/p", "-o", "json").stdout)
    assert [each["clock"] for each in answer["attempts"]] == ["2027-01-02T02:01:00Z", "2027-01-02T02:10:00Z"]
