"""Load must not vanish because the simulated policy differs from production's."""

import pytest

from seatrial.kube.objects import edited
from tests.support.scenes import ZONE, Run, add, avoiding, bound, delete, node, pod, stored, timed, update

WEB = stored(pod("web"), owner="ReplicaSet")
URGENT = pod("urgent", priority=100)


def test_a_preempted_pod_with_a_controller_is_queued_again_in_the_same_row():
    run = Run(add(0, node("a", cpu=1), bound(WEB, "a")), add(10, URGENT), add(100, node("b", cpu=1)))
    assert run.pod("urgent", "node", "scheduled") == ("a", 40)
    assert run.pod("web", "node", "recorded_node", "outcome", "finished") == ("b", "a", "Running", None)
    assert run.counts == {"total": 2, "scheduled": 2, "pending": 0, "preempted": 1, "moved": 1, "displaced": 1}


def test_a_preempted_pod_without_a_controller_ends_after_its_grace_period():
    bare = stored(pod("bare", terminationGracePeriodSeconds=7))
    run = Run(add(0, node("a", cpu=1), bound(bare, "a")), add(10, URGENT), delete(99, bare))
    assert run.pod("bare", "finished", "outcome") == (17, "Preempted")
    assert "default/urgent" in run.pod("bare", "message")
    assert run.pod("urgent", "scheduled") == 17
    assert (run.counts["displaced"], run.result.warnings) == (0, [])


def test_a_displaced_pod_runs_for_the_rest_of_its_run_time():
    opening = add(0, node("a", cpu=1), bound(WEB, "a"))
    run = Run(opening, add(10, URGENT), update(100, bound(WEB, "a", "Succeeded")), delete(200, URGENT))
    assert run.pod("web", "finished", "outcome") == (260, "Succeeded")


def test_a_displaced_pod_still_leaves_when_recorded():
    run = Run(add(0, node("a", cpu=1), bound(WEB, "a")), add(10, URGENT), delete(70, WEB))
    assert run.pod("web", "finished", "outcome") == (70, "Deleted")
    assert (run.counts["pending"], run.result.verdict) == (1, "short")


def test_a_pod_placed_on_a_node_that_the_recording_deletes_is_queued_again():
    events = add(1, WEB), add(2, node("b")), update(3, bound(WEB, "b")), delete(50, node("a"))
    run = Run(add(0, node("a")), *events)
    assert run.pod("web", "node", "scheduled", "outcome") == ("b", 1, "Running")
    assert (run.cpu("a"), run.cpu("b")) == ([(0, 0), (1, 1000), (50, 0)], [(2, 0), (50, 1000)])
    assert run.counts["displaced"] == 1
    assert "2 changes: b joined; a left" in run.warning("nodes came and went")


def test_a_pod_that_lost_its_node_in_production_too_is_not_queued_again():
    run = Run(add(0, node("a"), node("b"), bound(WEB, "a")), delete(50, node("a")), delete(90, WEB))
    assert run.pod("web", "finished", "outcome", "message") == (90, "Deleted", "its node a was deleted")
    assert run.counts["displaced"] == 0


@pytest.mark.parametrize("uid", ["uid", None])
def test_a_pod_that_the_recording_never_removes_outlives_its_node(uid):
    web = edited(WEB, "metadata", uid=uid)
    run = Run(add(0, node("a"), node("b"), bound(web, "a"), pod("bare", on="a")), delete(50, node("a")))
    assert run.pod("web", "node", "outcome") == ("b", "Running")
    assert run.pod("bare", "finished", "outcome") == (50, "Deleted")


def test_a_node_that_a_manifest_takes_from_a_recording_displaces_its_pods():
    recording = add(0, node("a"), node("b"), bound(WEB, "a")), delete(900, WEB)
    run = Run(*recording, [timed(node("a"), delete_at=50)])
    assert run.cpu("b") == [(0, 0), (50, 1000), (900, 0)]


def zone_rivals(*graces):
    nodes = [node(name, labels={ZONE: "one"}) for name in "ab"]
    rivals = [
        stored(pod(f"rival-{grace}", labels={"app": "x"}, on="a", terminationGracePeriodSeconds=grace), owner="Job")
        for grace in graces
    ]
    shy = pod("shy", priority=9, affinity=avoiding({"app": "x"}, ZONE))
    return nodes, rivals, shy


def test_a_preemptor_has_its_turn_before_its_victim_comes_back():
    nodes, rivals, shy = zone_rivals(0)
    run = Run(add(0, *nodes, *rivals), add(10, shy))
    assert (run.pod("shy", "scheduled"), run.counts["preempted"]) == (10, 1)
