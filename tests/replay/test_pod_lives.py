"""How long a recorded pod lives, and when it counts as a new one."""

import pytest

from seatrial.kube.objects import edited
from tests.support.scenes import Run, add, bound, delete, node, pod, stored, terminating, timed, update

ONE_NODE = add(0, node("a", cpu=1))
JOB = stored(pod("job"), owner="Job")
BLOCKER = stored(pod("blocker"))
BLOCKED_UNTIL_100 = add(0, bound(BLOCKER, "a")), delete(100, BLOCKER)


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_a_pod_that_completed_keeps_its_run_time_when_bound_earlier(phase):
    run = Run(ONE_NODE, add(10, JOB), update(40, bound(JOB, "x")), update(65, bound(JOB, "x", phase)))
    assert run.pod("job", "scheduled", "recorded_scheduled", "finished", "outcome") == (10, 40, 35, phase)
    assert run.cpu("a") == [(0, 0), (10, 1000), (35, 0)]


def test_the_deletion_of_a_completed_pod_waits_for_its_run_time():
    done = bound(JOB, "x", "Succeeded")
    recorded = add(10, JOB), update(11, bound(JOB, "x")), update(31, done), update(40, terminating(done, 40))
    run = Run(ONE_NODE, BLOCKED_UNTIL_100[0], *recorded, delete(41, JOB), BLOCKED_UNTIL_100[1])
    assert run.pod("job", "scheduled", "finished", "outcome") == (100, 120, "Succeeded")
    assert run.summary["simulated_seconds"] == 120


def test_a_pod_that_came_bound_finishes_when_recorded():
    run = Run(ONE_NODE, add(0, bound(JOB, "a")), update(7.25, bound(JOB, "a", "Succeeded")))
    assert run.pod("job", "scheduled", "finished", "outcome") == (None, 7.25, "Succeeded")


@pytest.mark.parametrize("as_recorded", [False, True])
def test_a_final_phase_during_deletion_is_no_completion(as_recorded):
    dying = terminating(bound(JOB, "a", "Failed"), 20)
    events = add(1, JOB), update(2, bound(JOB, "a")), update(20, dying), delete(23, JOB)
    assert Run(ONE_NODE, *events, as_recorded=as_recorded).pod("job", "finished", "outcome") == (23, "Deleted")


@pytest.mark.parametrize("gone", [22, 500])
def test_a_recorded_deletion_holds_resources_until_its_recorded_end_whatever_the_grace_period(gone):
    events = add(0, bound(JOB, "a")), add(5, pod("next")), update(20, terminating(bound(JOB, "a"), 20))
    assert Run(ONE_NODE, *events, delete(gone, JOB)).pod("next", "scheduled") == gone


def test_a_waiting_pod_is_not_scheduled_once_its_recorded_deletion_has_begun():
    events = add(5, JOB), update(6, bound(JOB, "x")), update(90, terminating(bound(JOB, "x"), 90))
    run = Run(ONE_NODE, BLOCKED_UNTIL_100[0], *events, BLOCKED_UNTIL_100[1], delete(110, JOB))
    assert run.pod("job", "node", "finished", "outcome") == (None, 110, "Deleted")
    assert (run.counts["pending"], run.summary["wait_seconds"]["max"]) == (1, 105)


def test_a_pod_that_was_finished_when_first_seen_holds_nothing():
    run = Run(ONE_NODE, add(0, bound(JOB, "a", "Succeeded"), pod("next")))
    assert run.pod("job", "outcome") == "Succeeded"
    assert run.cpu("a") == [(0, 1000)]


def test_an_object_seen_again_is_an_update():
    run = Run(ONE_NODE, add(1, JOB), add(2, JOB))
    assert run.counts["total"] == 1


@pytest.mark.parametrize(
    "second_coming",
    [add(50, stored(JOB, "new")), update(50, stored(JOB, "new")), delete(50, JOB) + add(50, JOB)],
    ids=["new uid", "new uid in an update", "add after delete"],
)
def test_a_new_pod_of_the_same_name_has_its_own_row(second_coming):
    rows = Run(ONE_NODE, add(1, JOB), second_coming).result.pods
    assert [(row["name"], row["scheduled"], row["outcome"]) for row in rows] == [
        ("job", 1, "Deleted"),
        ("job", 50, "Running"),
    ]


def test_an_earlier_pod_of_the_same_name_lives_on_beside_the_new_one():
    first = add(10, JOB), update(11, bound(JOB, "x")), update(31, bound(JOB, "x", "Succeeded")), delete(32, JOB)
    again = stored(JOB, "new")
    second = add(40, again), update(41, bound(again, "y")), update(46, bound(again, "y", "Failed")), delete(47, JOB)
    rows = Run(ONE_NODE, BLOCKED_UNTIL_100[0], *first, *second, BLOCKED_UNTIL_100[1]).result.pods[1:]
    assert [(row["name"], row["recorded_node"], row["scheduled"], row["finished"], row["outcome"]) for row in rows] == [
        ("job", "x", 100, 120, "Succeeded"),
        ("job", "y", 120, 125, "Failed"),
    ]


def test_productions_victims_leave_when_recorded_and_are_not_counted_as_preempted():
    mark = [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]
    victim = bound(JOB, "a", conditions=mark)
    run = Run(
        ONE_NODE, add(0, bound(JOB, "a")), update(9, victim), update(9.1, terminating(victim, 9)), delete(12, JOB)
    )
    assert run.pod("job", "finished", "outcome") == (12, "Deleted")
    assert (run.counts["preempted"], run.counts["displaced"]) == (0, 0)
    assert "1 pod: default/job" in run.warning("preemption victims")


def test_a_wait_runs_from_ungating():
    gated = edited(JOB, "spec", schedulingGates=[{"name": "quota"}])
    run = Run(ONE_NODE, BLOCKED_UNTIL_100[0], add(10, gated), update(70, JOB), BLOCKED_UNTIL_100[1])
    assert run.pod("job", "created", "scheduled") == (10, 100)
    assert run.summary["wait_seconds"]["max"] == 30


def test_a_pod_that_never_gets_a_node_waits_to_the_end_of_the_run():
    run = Run(ONE_NODE, add(10, pod("huge", cpu=9)), until="1h")
    assert run.summary["wait_seconds"]["max"] == 3590
    assert run.pod("huge", "message").startswith("0/1 nodes are available: 1 Insufficient cpu.")


def test_a_deletion_whose_end_the_source_lacks_ends_at_its_deadline_if_the_run_lasts():
    dump = add(0, terminating(bound(BLOCKER, "a"), -10), pod("next"))
    assert Run(ONE_NODE, dump).pod("next", "scheduled") is None
    run = Run(ONE_NODE, dump, until="1h")
    assert run.pod("next", "scheduled") == 20
    assert "default/blocker" in run.warning("deadline")


def test_the_name_that_a_second_pod_is_given_may_be_taken_too():
    first = add(10, JOB, pod("job.3", cpu=9)), update(11, bound(JOB, "x")), update(31, bound(JOB, "x", "Succeeded"))
    run = Run(ONE_NODE, BLOCKED_UNTIL_100[0], *first, add(40, stored(JOB, "new")))
    assert [row["name"] for row in run.result.pods] == ["blocker", "job", "job.3", "job"]


def test_starting_later_leaves_hand_written_pods_the_rest_of_their_run_time():
    run = Run([node("a"), timed(pod("over"), run_for=10), timed(pod("going"), run_for=100)], start_from=60)
    assert [(row["name"], row["finished"]) for row in run.result.pods] == [("going", 100)]
