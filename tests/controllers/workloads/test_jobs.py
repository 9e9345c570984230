import re
from itertools import pairwise

import pytest

from seatrial import Simulation
from seatrial.base.errors import InputError
from seatrial.kube.objects import annotations_of
from tests.support.scenes import node, pod, timed
from tests.support.workloads import NODES, Trial, job, later

INDEX = "batch.kubernetes.io/job-completion-index"


def ending(trial):
    last = trial.status("Job", "work")["conditions"][-1]
    return last["type"], last["reason"]


def test_a_job_runs_its_completions_a_few_at_a_time():
    trial = Trial(NODES, [job(completions=5, parallelism=2)])
    assert trial.column("started", "finished") == [(0, 10), (0, 10), (10, 20), (10, 20), (20, 30)]
    assert ending(trial) == ("Complete", "CompletionsReached")
    assert trial.status("Job", "work")["succeeded"] == 5
    assert all(re.fullmatch("work-[a-z0-9]{5}", name) for name in trial.names())
    assert all(annotations_of(each)["seatrial.io/simulated"] == "true" for each in trial.cluster.all("Pod").values())


def test_a_work_queue_job_starts_no_more_pods_after_one_succeeds():
    trial = Trial([node("a", cpu=2)], [job(parallelism=3)])
    assert trial.column("finished") == [10, 10, 20]
    assert ending(trial)[0] == "Complete"


def test_failures_back_off_twice_as_long_each_time_up_to_ten_minutes():
    trial = Trial(NODES, [job(run_for=1, exit_code=1, backoffLimit=8)])
    created = trial.column("created")
    assert [after - before - 1 for before, after in pairwise(created)] == [*(10, 20, 40, 80, 160, 320, 600, 600)]
    assert ending(trial) == ("Failed", "BackoffLimitExceeded")
    assert trial.status("Job", "work")["failed"] == 9


def test_the_deadline_deletes_the_pods_and_the_job_fails_once_they_are_gone():
    trial = Trial(NODES, [job(run_for=500, parallelism=2, activeDeadlineSeconds=60)], until=89)
    assert ending(trial) == ("FailureTarget", "DeadlineExceeded")
    assert ending(trial.to(None)) == ("Failed", "DeadlineExceeded")
    assert trial.column("finished", "outcome") == [(90, "Deleted")] * 2
    assert trial.status("Job", "work")["failed"] == 2


def test_a_deadline_that_is_not_reached_does_not_extend_the_run():
    assert Trial(NODES, [job(activeDeadlineSeconds=600)]).summary["simulated_seconds"] == 10


def test_suspending_removes_pods_without_failing_them_and_resuming_restarts_the_deadline():
    work = job(run_for=100, activeDeadlineSeconds=150, backoffLimit=0)
    trial = Trial(NODES, [work, later(20, work, suspend=True), later(200, work)])
    assert trial.column("created", "finished", "outcome") == [(0, 50, "Deleted"), (200, 300, "Succeeded")]
    assert trial.status("Job", "work")["startTime"] == "2026-01-01T00:03:20Z"


def test_a_finished_job_and_its_pods_go_after_its_time_to_live():
    trial = Trial(NODES, [job(ttlSecondsAfterFinished=5)], until=14)
    assert len(trial.names()) == 1
    assert (trial.to(15).names("Job"), trial.names(), trial.column("outcome")) == ([], [], ["Succeeded"])


def test_a_later_version_of_a_finished_job_does_not_run_it_again():
    trial = Trial(NODES, [job(), later(60, job())])
    assert (trial.counts["total"], ending(trial)[0]) == (1, "Complete")


def test_an_indexed_job_runs_each_index_once_from_the_lowest():
    trial = Trial(NODES, [job(completionMode="Indexed", completions=5, parallelism=2)])
    assert [annotations_of(each)[INDEX] for each in trial.cluster.all("Pod").values()] == list("01234")
    assert trial.names()[3].startswith("work-3-")
    assert trial.status("Job", "work")["completedIndexes"] == "0-4"


def test_each_index_has_its_own_failures():
    spec = {"completionMode": "Indexed", "completions": 2, "parallelism": 2, "backoffLimitPerIndex": 2}
    trial = Trial(NODES, [job(exit_code=1, **spec)])
    assert trial.column("created") == [0, 0, 20, 20, 50, 50]
    assert (ending(trial), trial.status("Job", "work")["failedIndexes"]) == (("Failed", "FailedIndexes"), "0,1")
    assert ending(Trial(NODES, [job(exit_code=1, maxFailedIndexes=0, **spec)]))[1] == "MaxFailedIndexesExceeded"


def test_a_success_policy_ends_the_job_early():
    policy = {"rules": [{"succeededIndexes": "0-1"}]}
    trial = Trial(NODES, [job(completionMode="Indexed", completions=9, successPolicy=policy)])
    assert (trial.counts["total"], ending(trial)) == (2, ("Complete", "SuccessPolicy"))


@pytest.mark.parametrize(("code", "pods", "reason"), [(42, 1, "PodFailurePolicy"), (7, 3, "BackoffLimitExceeded")])
def test_a_failure_policy_fails_the_job_on_its_exit_codes(code, pods, reason):
    policy = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}]}
    trial = Trial(NODES, [job(exit_code=code, backoffLimit=2, podFailurePolicy=policy)])
    assert (trial.counts["total"], ending(trial)) == (pods, ("Failed", reason))


@pytest.mark.parametrize(
    ("spec", "replaced", "failed"),
    [
        ({}, 15, 1),
        ({"podReplacementPolicy": "Failed"}, 45, 1),
        (
            {"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}},
            45,
            0,
        ),
    ],
)
def test_a_preempted_pod_is_replaced_as_the_policies_say(spec, replaced, failed):
    urgent = timed(pod("urgent", priority=9), create_at=5, run_for=10)
    trial = Trial([node("a", cpu=1)], [job(run_for=100, **spec), urgent])
    assert trial.column("created", "outcome") == [(0, "Preempted"), (5, "Succeeded"), (replaced, "Succeeded")]
    assert trial.status("Job", "work").get("failed", 0) == failed


def test_failures_that_are_ignored_for_ever_are_stopped():
    policy = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": "NotIn", "values": [0]}}]}
    trial = Trial(NODES, [job(exit_code=1, podFailurePolicy=policy)])
    assert "Job default/work" in trial.warning("might never end")


def test_a_refused_pod_gives_one_warning_and_comes_once_it_would_be_admitted():
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 5}
    work = job(completionMode="Indexed", completions=2, parallelism=2, pods={"priorityClassName": "high"})
    trial = Trial(NODES, [work, timed(high, create_at=30)])
    assert "(1 workload: Job default/work)" in trial.warning("there is no PriorityClass high")
    assert trial.column("created") == [30, 30]


def test_a_job_of_another_controller_gets_no_pods():
    trial = Trial(NODES, [job(managedBy="kueue.x-k8s.io/multikueue")])
    assert trial.counts["total"] == 0
    assert trial.warning("managedBy")


def test_a_job_that_is_too_large_is_refused():
    with pytest.raises(InputError, match=r"Job default/work: spec\.completions is 2,000,000,000, more than 1,000,000"):
        Trial(NODES, [job(completions=2_000_000_000)])


def test_a_checkpoint_goes_on_as_the_run_does():
    trial = Trial(NODES, [job(exit_code=1, completions=4, parallelism=2, completionMode="Indexed")], until=15)
    twin = Simulation.restore(trial.simulation.checkpoint())
    assert list(twin.run().pods) == list(trial.to(None).result.pods)


@pytest.mark.parametrize(("limit", "warned"), [(0, True), (1, False)])
def test_a_job_that_fails_because_its_pod_was_evicted_is_named(limit, warned):
    tainted = later(5, node("a", taints=[{"key": "leave", "effect": "NoExecute"}]))
    result = Simulation([node("a"), later(1, node("b")), job(backoffLimit=limit), tainted]).run()
    assert ["backoffLimit" in text and "default/work" in text for text in result.warnings] == [True] * warned


def test_resource_claims_in_a_template_are_said_not_to_be_modelled():
    claims = [{"name": "gpu", "resourceClaimName": "gpu"}]
    (text,) = Simulation([*NODES, job(completions=2, pods={"resourceClaims": claims})]).run().warnings
    assert "DynamicResources is not modelled" in text and "(2 pods" in text
