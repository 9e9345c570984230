import pytest

from seatrial.analysis.lint import lint
from seatrial.kube.objects import annotated, edited
from tests.support.scenes import Run, node, pod, timed
from tests.support.stages import KWOK, delays, job, lives, stage

RUN_FOR, CREATE_AT = "seatrial.io/run-for", "seatrial.io/create-at"
NODE = [node("a")]
WORK = job("j", {RUN_FOR: "10s"})
CHAOS = {f"node-not-ready.{KWOK}": "true"}


@pytest.mark.parametrize(
    ("objects", "fragment"),
    [
        ([job("j", {RUN_FOR: "10s", CREATE_AT: "5s"})], "no effect in a pod template"),
        ([edited(WORK, "metadata", labels={CREATE_AT: "5s"})], "no effect as a label"),
        ([pod("p", labels={CREATE_AT: "5s"})], "no effect as a label"),
        ([annotated(timed(pod("p"), delete_at=9), delays(delete="5s"))], "when the pod is gone"),
        ([WORK, timed(WORK, create_at=60)], "does not run again"),
        ([WORK, job("j", {RUN_FOR: "20s"})], "does not run again"),
        ([node("b", labels=CHAOS)], "no node Stage loaded"),
        ([timed(node("b"), run_for=5)], "no effect on a node"),
    ],
)
def test_a_run_and_lint_both_name_what_has_no_effect(objects, fragment):
    assert [fragment in text for text in Run(NODE, objects).result.warnings] == [True]
    assert [fragment in finding.message for finding in lint(NODE + objects)] == [True]


@pytest.mark.parametrize(
    "objects",
    [
        [WORK, timed(edited(WORK, "spec", parallelism=2), create_at=5)],
        [edited(WORK, "spec", suspend=True), timed(job("j", {RUN_FOR: "20s"}), create_at=5)],
        [edited(WORK, "spec", ttlSecondsAfterFinished=0), timed(job("j", {RUN_FOR: "20s"}), create_at=60)],
        [timed(WORK, delete_at=30), timed(WORK, create_at=60)],
        [WORK, WORK],
    ],
)
def test_an_edit_of_a_job_or_a_job_that_follows_a_deleted_one_is_no_mistake(objects):
    assert Run(NODE, objects).result.warnings == lint(NODE + objects) == []


def test_a_node_label_that_a_stage_reads_is_no_mistake():
    ready = stage("s", kind="Node", status='conditions: [{type: Ready, status: "True"}]')
    ready["spec"]["selector"] = {"matchLabels": CHAOS}
    assert Run([node("a", labels=CHAOS), ready]).result.warnings == []


def test_a_cron_job_is_named_once_for_all_its_jobs():
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": job("j")["spec"]}}
    cron_job = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "a-b"}, "spec": spec}
    run = Run(NODE, [cron_job], until=200)
    assert len(lives(run.result)) == 3
    assert "(1 object: CronJob default/a-b)" in run.warning("finish at once")
