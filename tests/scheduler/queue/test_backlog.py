"""The backlog only spares attempts that would fail, so the plain queue is its reference."""

import random

import pytest

from seatrial import Simulation
from seatrial.run.simulation import engine_of
from seatrial.scheduler.plugins.node_resources import NodeResourcesFit
from tests.support.scenes import add, delete, node, pod, stored, timed


def crowd(seed):
    """Far more pods than fit, nearly all of different sizes.

    None preempts: that makes two rounds of one instant, which count twice towards backoff only in the backlog.
    """
    rng = random.Random(seed)
    events = add(0, *(node(f"n{i}", rng.randint(4, 9), {"pool": "ab"[i % 2]}) for i in range(5)))
    now = 0
    for number in range(150):
        now += rng.choice([0, 0, 1, 2])
        spec = {"priority": rng.choice([0, 0, 0, 5]), "preemptionPolicy": "Never"}
        spec |= {"nodeSelector": {"pool": rng.choice("ab")}} if rng.random() < 0.3 else {}
        made = stored(pod(f"p{number}", f"{rng.randrange(500, 5000, 50)}m", **spec))
        events += add(now, timed(made, run_for=rng.randint(1, 40)))
        if rng.random() < 0.03:
            events += add(now, node(f"m{number}", rng.randint(1, 6), {"pool": "a"}))
    return events


def placements(events):
    return [(row["name"], row["node"], row["scheduled"], row["outcome"]) for row in Simulation(events).run().pods]


def attempts(events):
    simulation, tried = Simulation(events), []
    engine_of(simulation).cluster.scheduler.subscribe(lambda info, *_: tried.append(info.key))
    return simulation.run(), tried


@pytest.mark.parametrize("seed", range(8))
def test_pods_are_placed_as_if_each_were_asked_about_every_departure(seed, monkeypatch):
    events = crowd(seed)
    with_backlog = placements(events)
    monkeypatch.setattr(NodeResourcesFit, "needs", lambda *_: None)
    assert with_backlog == placements(events)
    assert sum(scheduled > 100 for _, _, scheduled, _ in with_backlog if scheduled) > 20


@pytest.mark.parametrize(
    "waiting",
    [
        lambda number: pod(f"w{number}", f"{9000 + number}m"),
        lambda number: pod(f"w{number}", f"{6000 + number}m", priority=5),
        lambda number: pod(f"w{number}", f"{1000 + number}m", nodeSelector={"pool": "full"}),
    ],
    ids=["too large", "too large even if others were evicted", "wants another pool"],
)
def test_a_pod_is_not_tried_again_for_room_that_it_cannot_use(waiting):
    nodes = node("busy", 8), node("full", 12, {"pool": "full"})
    residents = pod("anchor", 3, on="busy", priority=9), pod("hog", 12, on="full", priority=9), pod("low", 1, on="busy")
    events = add(0, *nodes, *residents, *map(waiting, range(10)))
    for number in range(1, 20):
        events += add(10 * number, timed(pod(f"short{number}", 2), run_for=5))
        events += add(10 * number + 6, node("tiny", "100m")) + delete(10 * number + 7, node("tiny"))
    result, tried = attempts(events)
    assert result.summary["pods"]["pending"] == 10
    assert sorted(key for key in tried if "/w" in key) == [f"default/w{number}" for number in range(10)]
    assert all(row["message"].startswith("0/2 nodes") for row in result.pods if row["name"][0] == "w")


def test_a_waiting_pod_preempts_once_a_departure_makes_that_enough():
    events = add(0, node("a", 4), pod("low", 2, on="a"), timed(pod("peer", 2, on="a", priority=5), run_for=20))
    events += add(1, pod("large", 4, priority=5))
    assert ("large", "a", 50, "Running") in placements(events)


def test_a_node_that_loses_its_taint_is_no_longer_passed_over():
    taint = [{"key": "closed", "effect": "NoSchedule"}]
    events = add(0, node("a", 2), node("b", 2, taints=taint), pod("hog", 2, on="a"), pod("late", 2))
    events += add(0, timed(pod("resident", 2, on="b"), run_for=20)) + add(10, node("b", 2))
    assert ("late", "b", 20, "Running") in placements(events)
