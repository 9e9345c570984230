"""What the real backend decides does not depend on how fast the scheduler is."""

import pytest

from seatrial import RealBackend, Simulation
from tests.support.scenes import HOST, avoiding, node, pod, timed, wanting

pytestmark = pytest.mark.real


def on(place, name, cpu=1, labels=None, **spec):
    return pod(name, cpu, labels, nodeSelector={"place": place}, **spec)


def at(place, name, cpu=1):
    return node(name, cpu, {"place": place})


@pytest.fixture(scope="module")
def placed():
    """Each place has nodes and pods of its own, and shows one thing."""
    sources = [
        *(at("whole", name, cpu) for name, cpu in (("whole-small", 2), ("whole-large", 8))),
        timed(pod("leaves-first", 2, on="whole-small"), delete_at=60),
        *(timed(pod(f"leaves-{n}", 1, on="whole-large"), delete_at=60) for n in range(8)),
        on("whole", "sees-all", 2),
        at("order", "order"),
        timed(pod("blocks", on="order"), delete_at=120),
        on("order", "old"),
        timed(on("order", "new-and-urgent", priority=9), create_at=120),
        at("preempt", "preempt", 4),
        *(pod(f"victim-{n}", on="preempt", terminationGracePeriodSeconds=0) for n in range(4)),
        timed(on("preempt", "preemptor", 4, priority=9), create_at=180),
        at("company", "company", 2),
        on("company", "follower", affinity=wanting({"app": "leader"})),
        timed(on("company", "leader", 1, {"app": "leader"}), create_at=240),
        timed(on("company", "latecomer"), create_at=240),
        at("backoff", "backoff", 2),
        timed(on("backoff", "hasty", affinity=wanting({"app": "host"}), preemptionPolicy="Never"), create_at=270),
        timed(on("backoff", "host", 1, {"app": "host"}), create_at=270),
        timed(on("backoff", "fresh", priority=-1), create_at=270),
        at("nominee", "nominee", 3),
        pod("evicted", 3, on="nominee", terminationGracePeriodSeconds=0),
        timed(on("nominee", "nominated", 2, affinity=avoiding({"app": "ready"}), priority=9), create_at=285),
        timed(on("nominee", "greedy", 2), create_at=285),
        timed(on("nominee", "ready", 1, {"app": "ready"}, terminationGracePeriodSeconds=0), create_at=285),
        at("missed", "missed", 2),
        timed(pod("objects", on="missed", affinity=avoiding({"app": "unwelcome"})), delete_at=420),
        timed(pod("unwelcome", 1, {"app": "unwelcome"}, nodeSelector={HOST: "missed"}), create_at=300),
    ]
    with Simulation(sources, backend=RealBackend()) as simulation:
        return {row["name"]: (row["node"], row["scheduled"]) for row in simulation.run().pods}


def test_a_waiting_pod_sees_all_the_room_that_an_instant_frees(placed):
    assert placed["sees-all"] == ("whole-large", 60)


def test_a_new_pod_goes_before_a_waiting_one_of_lower_priority(placed):
    assert (placed["new-and-urgent"], placed["old"]) == (("order", 120), (None, None))


def test_victims_with_no_grace_period_make_room_at_once(placed):
    assert placed["preemptor"] == ("preempt", 180)


def test_a_pod_that_a_binding_helps_keeps_its_place_in_the_queue(placed):
    assert (placed["follower"], placed["latecomer"]) == (("company", 240), (None, None))


def test_a_pod_that_has_just_failed_backs_off_behind_one_of_lower_priority(placed):
    assert (placed["fresh"], placed["hasty"]) == (("backoff", 270), (None, None))


def test_a_nominated_pod_backs_off_behind_those_that_are_ready_and_keeps_its_room(placed):
    assert placed["ready"] == placed["nominated"] == ("nominee", 285)
    assert placed["greedy"] == (None, None)


def test_a_pod_whose_hints_miss_an_event_is_retried_five_virtual_minutes_after_its_last_attempt(placed):
    assert placed["unwelcome"] == ("missed", 600)


def test_a_profile_that_scores_nothing_still_takes_the_first_node_that_fits():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "parallelism": 1}
    config["profiles"] = [{"plugins": {"score": {"disabled": [{"name": "*"}]}}}]
    sources = [*(node(f"n{n}", 8) for n in range(8)), *(timed(pod(f"p{n}"), create_at=n) for n in range(8))]
    with Simulation(sources, scheduler_config=config, backend=RealBackend()) as simulation:
        # Each search goes on from where the last one ended, where a draw among all nodes would repeat some.
        assert len({row["node"] for row in simulation.run().pods}) == 8
