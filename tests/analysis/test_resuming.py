"""`explain` from a kept state gives the answer of a run from the start."""

import json
import os
import random

import pytest
from click.testing import CliRunner

from seatrial import Simulation, explain
from seatrial.analysis.explain.resuming import seeker
from seatrial.cli.main import cli
from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.sim import checkpoints
from tests.support.scenes import add, node, pod, timed
from tests.support.workloads import cron_job


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Every run counts as long, and saving as nearly free."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(seeker, "LEAST_WORK_BETWEEN", 0)
    monkeypatch.setattr(seeker, "WORK_PER_COST", 1)
    return tmp_path / "cache" / "seatrial" / "runs"


@pytest.fixture
def openings(monkeypatch):
    """A run that begins from the start makes an Engine."""
    made, make = [], Engine.__init__
    monkeypatch.setattr(Engine, "__init__", lambda self, plan: made.append(plan) or make(self, plan))
    return made


@pytest.fixture
def recording(tmp_path):
    events = add(0, node("n", 2), pod("stuck", 9))
    for number in range(200):
        events += add(10 * number + 1, timed(pod(f"p{number}"), run_for=5))
    path = tmp_path / "run.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def answer(*args):
    done = CliRunner().invoke(cli, ["explain", *map(str, args), "-o", "json"], catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


@pytest.mark.parametrize("mode", [(), ("--as-recorded",)])
def test_any_order_of_questions_gets_the_answers_of_a_run_from_the_start(mode, shop, tmp_path, cache):
    rows, draw = Simulation(shop).run().pods, random.Random(1)
    eventful = [row for row in rows if row["scheduled"] != row["created"] and row["created"]]
    (tmp_path / "new.json").write_text(json.dumps(pod("new")))
    asks = [("--pod", f"{row['namespace']}/{row['name']}") for row in draw.sample(eventful, 4) + draw.sample(rows, 3)]
    for ask in [*asks, ("-f", tmp_path / "new.json"), ("-f", tmp_path / "new.json"), asks[0]]:
        args = (shop, *mode, *ask, *draw.choice([(), ("--at", draw.choice(["70s", "100s", "1h"]))]))
        assert answer(*args) == answer(*args, "--no-cache")
    assert any(cache.glob("*/*.state"))


@pytest.mark.parametrize("second", ["stuck", "p190"])
def test_a_late_moment_is_not_replayed_from_the_start_twice(second, recording, openings):
    assert answer(recording, "--pod", "stuck", "--at", "1950s")[0] == 0
    again = answer(recording, "--pod", second, "--at", "1950s")
    assert len(openings) == 1
    assert again == answer(recording, "--pod", second, "--at", "1950s", "--no-cache")


def test_a_changed_file_or_flag_is_run_afresh(recording, openings):
    answer(recording, "--pod", "stuck")
    answer(recording, "--pod", "stuck", "--seed", "2")
    before = recording.stat()
    recording.write_text(recording.read_text().replace('"9"', '"1"'))
    os.utime(recording, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert json.loads(answer(recording, "--pod", "stuck")[1])[0]["node"] == "n"
    assert len(openings) == 3


def test_a_change_in_a_linked_folder_is_noticed(tmp_path):
    linked, source = tmp_path / "linked", tmp_path / "source"
    for folder in (linked, source):
        folder.mkdir()
    (source / "link").symlink_to(linked)
    (source / "pod.json").write_text(json.dumps(pod("large", 9)))
    for size, placed in ((2, None), (16, "n")):
        (linked / "node.json").write_text(json.dumps(node("n", size)))
        assert json.loads(answer(source, "--pod", "large")[1])[0]["node"] == placed


def test_two_states_of_one_moment_never_turn_the_clock_back(recording, monkeypatch):
    monkeypatch.setattr(checkpoints.CheckpointStore, "is_due", lambda *_: False)
    seekers = [seeker.Seeker(Plan(sources=(str(recording),)), key) for key in ("default/p5", "default/p6")]
    for each in seekers:
        each.go("1950s")
    ends, advance = [], Engine.advance
    monkeypatch.setattr(
        Engine, "advance", lambda self, until, *rest: ends.append(until - self.clock.now) or advance(self, until, *rest)
    )
    for name in ("p5", "p6"):
        answer(recording, "--pod", name, "--at", "1950s")
    assert ends == [0, 0]


def test_a_state_from_a_run_with_an_end_hides_no_warning_of_one_without(recording, tmp_path):
    ticking, new = tmp_path / "ticking.json", tmp_path / "new.json"
    ticking.write_text(json.dumps(cron_job()))
    new.write_text(json.dumps(pod("new")))
    answer(recording, ticking, "-f", new, "--at", "1950s")
    resumed = answer(recording, ticking, "-f", new)
    assert "--at says how long" in resumed[2]
    assert resumed == answer(recording, ticking, "-f", new, "--no-cache")


def test_a_damaged_state_is_passed_over(recording, cache):
    first = answer(recording, "--pod", "p190")
    for path in cache.glob("*/*.state"):
        path.write_bytes(path.read_bytes()[:-9])
    assert answer(recording, "--pod", "p190") == first


def test_a_folder_that_others_can_write_to_is_not_used(recording, cache, openings):
    answer(recording, "--pod", "p190")
    cache.chmod(0o777)
    status, _, warnings = answer(recording, "--pod", "p190")
    assert (status, len(openings)) == (0, 2)
    assert "could not be kept" in warnings


def test_the_cache_stays_within_its_size(recording, cache, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BYTES_IN_FOLDERS", 60_000)
    answer(recording, "--pod", "stuck")
    assert 0 < sum(path.stat().st_size for path in cache.glob("*/*.state")) <= 60_000


def test_only_a_sample_of_very_many_futile_rounds_is_asked_about():
    events = add(0, node("n", 2), pod("stuck", 9))
    for number in range(400):
        events += add(10 * number + 1, timed(pod(f"p{number}"), run_for=5))
    (entry,) = explain(Simulation(events), "stuck")
    assert "only a sample" in entry["notes"][0]
    assert entry["message"].startswith("0/1 nodes are available")


def test_a_kept_state_does_not_skip_a_pod_that_is_asked_for_by_its_object_s_name(tmp_path):
    rows = "".join(f"Job_{number},{10 * number}s,5s,1\n" for number in range(200))
    (tmp_path / "jobs.csv").write_text(f"name,submit_time,duration,cpu\n{rows}")
    (tmp_path / "node.json").write_text(json.dumps(node("n")))
    for name in ("Job_199", "Job_20", "job-100.r101"):
        args = (tmp_path / "node.json", tmp_path / "jobs.csv", "--pod", name)
        assert json.loads((kept := answer(*args))[1])[0]["node"] == "n"
        assert kept == answer(*args, "--no-cache")
