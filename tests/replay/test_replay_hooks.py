from seatrial import Simulation
from seatrial.kube.objects import edited
from tests.support.scenes import Run, add, bound, delete, node, pod, stored, update

JOB = stored(pod("job", cpu=4))
HIDDEN_JOB = edited(JOB, "metadata", labels={"hide": "yes"})
BLOCKED_UNTIL_50 = [*add(0, node("a"), stored(pod("blocker", cpu=4, on="a"))), *delete(50, pod("blocker"))]


def hiding(obj):
    return None if "hide" in obj["metadata"].get("labels", {}) else obj


def hiding_finished(obj):
    return None if obj.get("status", {}).get("phase") == "Succeeded" else obj


def in_order(*parts):
    return sorted((event for part in parts for event in part), key=lambda event: event["time"])


def ran_for_20(job):
    return [*update(10, bound(job, "a")), *update(30, bound(job, "a", "Succeeded")), *delete(40, job)]


def test_a_pod_that_is_left_out_leaves_no_row_and_no_dangling_event():
    run = Run(add(0, node("a"), HIDDEN_JOB), ran_for_20(HIDDEN_JOB), hooks=[hiding])
    assert run.result.pods == []
    assert run.warning("hooks left objects out") == "hooks left objects out (1 object: Pod default/job)"
    assert not any("dangling" in text for text in run.result.warnings)


def test_a_pod_that_passes_late_keeps_its_run_time():
    run = Run(in_order(BLOCKED_UNTIL_50, add(1, HIDDEN_JOB), update(5, JOB), ran_for_20(JOB)), hooks=[hiding])
    assert run.pod("job", "created", "scheduled", "finished", "outcome") == (5, 50, 70, "Succeeded")


def test_a_pod_that_stops_passing_goes_at_once():
    events = in_order(add(0, node("a"), JOB), ran_for_20(JOB)[:1], update(15, bound(HIDDEN_JOB, "a")))
    run = Run(events, ran_for_20(HIDDEN_JOB)[1:], hooks=[hiding])
    assert run.pod("job", "finished", "outcome") == (15, "Deleted")


def test_leaving_out_finished_pods_does_not_cut_a_run_short():
    run = Run(in_order(BLOCKED_UNTIL_50, add(1, JOB), ran_for_20(JOB)), hooks=[hiding_finished])
    assert run.pod("job", "scheduled", "finished", "outcome") == (50, 70, "Succeeded")


def test_from_a_later_moment_hooks_see_the_state_at_that_moment():
    other = stored(pod("other", cpu=0))
    changes = update(3, JOB), update(4, edited(other, "metadata", labels={"hide": "yes"})), delete(20, other)
    events = in_order(BLOCKED_UNTIL_50, add(1, HIDDEN_JOB, other), *changes, ran_for_20(JOB))
    run = Run(events, hooks=[hiding], start_from=5)
    assert [row["name"] for row in run.result.pods] == ["blocker", "job"]
    assert run.pod("job", "scheduled", "finished") == (50, 70)
    assert not any("dangling" in text for text in run.result.warnings)


def test_a_run_with_hooks_goes_on_alike_from_a_checkpoint():
    events = in_order(BLOCKED_UNTIL_50, add(1, HIDDEN_JOB), update(5, JOB), ran_for_20(JOB))
    simulation = Simulation(events, hooks=[hiding])
    simulation.advance(2)
    restored = Simulation.restore(simulation.checkpoint())
    assert restored.run().pods == simulation.run().pods
    assert [row["finished"] for row in restored.result().pods] == [50, 70]
