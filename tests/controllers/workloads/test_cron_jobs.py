import pytest

from tests.support.scenes import node, pod, timed
from tests.support.workloads import NODES, Trial, cron_job, later


def test_jobs_come_on_schedule_and_only_the_latest_are_kept():
    trial = Trial(NODES, [cron_job("*/2 * * * *")], until=615)
    assert trial.column("created") == [120, 240, 360, 480, 600]
    assert trial.names("Job") == ["tick-29453766", "tick-29453768", "tick-29453770"]
    assert len(trial.names()) == 3
    assert trial.status("CronJob", "tick")["lastSuccessfulTime"] == "2026-01-01T00:10:10Z"
    assert len(Trial(NODES, [cron_job(exit_code=1)], until=615).names("Job")) == 1


def test_it_runs_beside_other_work_but_never_extends_the_run():
    trial = Trial(NODES, [cron_job(run_for=90), timed(pod("long"), run_for=200)])
    assert (trial.summary["simulated_seconds"], trial.column("created")) == (200, [0, 60, 120, 180])
    assert "default/tick" in trial.warning("--until")


@pytest.mark.parametrize(("priority", "bound_at"), [(0, 110), (5, 100)])
def test_a_pod_that_the_runs_end_leaves_waiting_for_its_room_is_named(priority, bound_at):
    trial = Trial([node("a", 1)], [cron_job(run_for=50), timed(pod("late", priority=priority), 70)])
    assert trial.warning("the run ended while these waited").endswith("(1 pod: default/late)")
    assert trial.to(115).pod("late", "scheduled") == bound_at
    assert not any("the run ended" in text for text in trial.result.warnings)


@pytest.mark.parametrize(
    ("spec", "created"),
    [
        ({}, [60, 120, 180, 240]),
        ({"concurrencyPolicy": "Forbid"}, [60, 150, 240]),
        ({"concurrencyPolicy": "Forbid", "startingDeadlineSeconds": 20}, [60, 180]),
    ],
)
def test_a_job_that_is_still_running_delays_or_drops_the_next(spec, created):
    assert Trial(NODES, [cron_job(run_for=90, **spec)], until=250).column("created") == created


def test_replace_deletes_the_job_that_is_still_running():
    trial = Trial(NODES, [cron_job(run_for=500, concurrencyPolicy="Replace")], until=170)
    assert trial.column("finished", "outcome") == [(150, "Deleted"), (None, "Running")]


def test_resuming_makes_up_for_the_latest_time_only():
    trial = Trial(NODES, [cron_job(suspend=True), later(200, cron_job())], until=250)
    assert trial.column("created") == [200, 240]


def test_the_time_zone_moves_the_hour():
    assert Trial(NODES, [cron_job("0 9 * * *", timeZone="Asia/Kolkata")], until="1d").column("created") == [12600]
