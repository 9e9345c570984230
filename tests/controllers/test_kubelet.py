import subprocess
import sys

import pytest

from seatrial import InputError
from seatrial.kube.objects import annotated
from tests.support.scenes import Run, add, bound, node, pod, stored, timed
from tests.support.stages import KWOK, delays, deployment, job, lives, with_ready

RUN_FOR, EXIT_CODE = "seatrial.io/run-for", "seatrial.io/exit-code"
NODE = [node("a")]


def test_of_two_jobs_the_one_with_a_delay_runs_for_exactly_that_and_the_other_ends_at_once():
    run = Run(NODE, [job("timed", delays(complete="20s")), job("untimed")])
    assert lives(run.result) == [(0, 20, "Succeeded"), (0, 0, "Succeeded")]
    assert run.result.warnings == [run.warning("finish at once")]
    assert "(1 object: Job default/untimed)" in run.warning(RUN_FOR)


@pytest.mark.parametrize(("init", "started"), [([], 11), ([{"name": "init"}], 1111)])
def test_start_delays_add_up_over_the_stages_that_a_pod_passes(init, started):
    notes = delays(create="1s", ready="10s", init_container_running="100s", init_container_completed="1000s")
    run = Run(NODE, [annotated(pod("p", initContainers=init), notes | {RUN_FOR: "1m"})])
    assert lives(run.result) == [(started, started + 60, "Succeeded")]
    assert run.cpu("a")[0] == (0, 1000)


@pytest.mark.parametrize("policy", ["Always", "OnFailure", "Never"])
def test_an_exit_code_fails_a_pod_whatever_its_restart_policy(policy):
    run = Run(NODE, [annotated(pod("p", restartPolicy=policy), {RUN_FOR: "5s", EXIT_CODE: "3"})])
    assert lives(run.result) == [(0, 5, "Failed")]
    assert any("not restarted" in text for text in run.result.warnings) == (policy == "OnFailure")


def test_a_pod_fails_at_its_active_deadline_unless_it_has_ended():
    pods = [pod("endless", activeDeadlineSeconds=30), timed(pod("quick", activeDeadlineSeconds=30), run_for=10)]
    assert lives(Run(NODE, pods).result) == [(0, 30, "Failed"), (0, 10, "Succeeded")]


def test_a_recorded_pod_never_ends_by_itself():
    recorded = stored(annotated(pod("p", activeDeadlineSeconds=5), delays(complete="1s")), owner="Job")
    run = Run(add(0, node("a"), bound(recorded, "a")), until="1h")
    assert lives(run.result) == [(0, None, "Running")]


def test_a_deployment_whose_pods_end_does_not_keep_the_run_alive():
    sources = [*NODE, deployment("web", {RUN_FOR: "1m"})]
    assert Run(sources).summary["simulated_seconds"] == 0
    assert Run(sources).warning("replaced for ever")
    run = Run(sources, until=130)
    assert lives(run.result) == [(0, 60, "Succeeded"), (60, 120, "Succeeded"), (120, None, "Running")]
    assert run.result.warnings == []


def test_a_pod_on_a_failed_node_starts_when_the_node_is_back():
    back = timed(with_ready(node("a"), "True"), create_at=50)
    run = Run([with_ready(node("a"), "False"), back, timed(pod("p", on="a"), run_for=10)])
    assert lives(run.result) == [(50, 60, "Succeeded")]


def test_an_evicted_pod_is_gone_only_when_its_node_is_back():
    failed, back = (timed(with_ready(node("a"), ready), create_at=at) for ready, at in (("False", 10), ("True", 1000)))
    assert lives(Run([node("a"), node("b"), failed, back, pod("p", on="a")]).result) == [(0, 1030, "Deleted")]


def test_a_recorded_node_that_is_not_ready_holds_nothing_back():
    sick = stored(with_ready(node("a"), "False"))
    run = Run(add(0, sick, timed(pod("p", on="a"), run_for=10)), add(5, sick))
    assert lives(run.result) == [(0, 10, "Succeeded")]


@pytest.mark.parametrize(
    ("notes", "fragment"),
    [
        ({"seatrial.io/runFor": "5s"}, f"did you mean {RUN_FOR}"),
        ({EXIT_CODE: "1"}, "never ends"),
        (delays(complete="20000"), "write 20s or 20000ms"),
        ({f"pod-complete.{KWOK}/dealy": "5s"}, f"did you mean pod-complete.{KWOK}/delay"),
        (delays(complete="5s") | {f"pod-complete.{KWOK}/jitter-delay": "9s"}, "jitter-delay is ignored"),
        (delays(complete="5s") | {RUN_FOR: "9s"}, "keep one"),
    ],
)
def test_an_annotation_without_its_effect_is_named(notes, fragment):
    assert "Pod default/p" in Run(NODE, [annotated(pod("p"), notes)]).warning(fragment)


def test_a_mistake_is_counted_once_for_all_pods_of_a_job():
    assert "(1 object: Job default/j)" in Run(NODE, [job("j", completions=5, parallelism=2)]).warning("at once")


@pytest.mark.parametrize("notes", [{RUN_FOR: "90"}, {RUN_FOR: "-1s"}, {RUN_FOR: "1s", EXIT_CODE: "failed"}])
def test_an_unreadable_run_time_or_exit_code_is_refused(notes):
    with pytest.raises(InputError, match=r"Job default/j: annotation seatrial\.io/"):
        Run(NODE, [job("j", notes)])


def test_without_a_stage_no_library_of_stages_is_imported():
    code = f"import sys, seatrial; seatrial.Simulation({[*NODE, job('j', delays(complete='1s'))]}).run(); "
    code += "print({'jq', 'seatrial.controllers.stages.sprig', 'celpy', 'jsonpatch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
