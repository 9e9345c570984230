"""A workload that ends for want of its pods is short. A Job that fails by itself is not."""

import pytest

from tests.support.scenes import Run, node, pod, timed
from tests.support.workloads import cron_job, job, workload

A = node("a", 2)
NO_PODS = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": "0"}}}
REFUSAL = "exceeded quota: q, requested: pods=1, used: pods=0, limited: pods=0"
LOSS = "a pod was preempted or evicted, or lost its node"
URGENT = timed(pod("urgent", 2, priority=9), create_at=5, run_for=5)


def lacks(*objects, **options):
    return [tuple(each.values()) for each in Run(list(objects), **options).summary["shortfalls"]]


@pytest.mark.parametrize("more", [{}, {"ttlSecondsAfterFinished": 0}])
def test_a_deadline_that_passes_while_pods_are_refused(more):
    late = job(activeDeadlineSeconds=60, parallelism=2, **more)
    assert lacks(A, NO_PODS, late) == [("Job default/work", 2, 0, f"the Job failed with DeadlineExceeded: {REFUSAL}")]


def test_that_of_a_cron_jobs_job_counts_for_the_cron_job():
    ticks = cron_job("0 1 * * *", jobTemplate={"spec": job(activeDeadlineSeconds=60)["spec"]})
    assert [each[0] for each in lacks(A, NO_PODS, ticks, until="2h")] == ["CronJob default/tick"]


def test_a_deadline_that_a_wait_has_used_up():
    first, reason = timed(pod("first", 2), run_for=55), "the Job failed with DeadlineExceeded: a pod waited for a node"
    assert lacks(A, first, job(activeDeadlineSeconds=60)) == [("Job default/work", 1, 0, reason)]
    assert lacks(A, first, job(activeDeadlineSeconds=70)) == []


@pytest.mark.parametrize("objects", [[A, URGENT], [timed(A, delete_at=5), timed(node("b"), create_at=5)]])
def test_a_lost_pod_that_was_the_jobs_last_try(objects):
    reason = f"the Job failed with BackoffLimitExceeded: {LOSS}"
    assert lacks(*objects, job(run_for=600, backoffLimit=0)) == [("Job default/work", 1, 0, reason)]
    assert lacks(*objects, job(run_for=600, backoffLimit=1)) == []


@pytest.mark.parametrize("failing", [job(exit_code=1, backoffLimit=1), job(activeDeadlineSeconds=5)])
def test_a_job_that_fails_by_itself_fits(failing):
    assert Run([A, failing]).result.verdict == "fits"


def test_a_workload_that_is_deleted_while_its_pods_are_refused():
    web = timed(workload("Deployment", replicas=2), delete_at=60)
    reason = f"removed while its pods were refused: {REFUSAL}"
    assert lacks(A, NO_PODS, web) == [("Deployment default/web", 2, 0, reason)]
    assert lacks(A, timed(NO_PODS, delete_at=30), web) == []
