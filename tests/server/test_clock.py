import json

import pytest

import seatrial
from tests.support.serving import BINPACK, api_of, eventually, results_of, sized_node, sized_pod

URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}


def timed(name, at, cpu="1"):
    return sized_pod(name, cpu, annotations={"seatrial.io/create-at": f"{at}s", "seatrial.io/run-for": "100s"})


@pytest.fixture(scope="module")
def day_server(tmp_path_factory):
    source = tmp_path_factory.mktemp("day") / "day.json"
    source.write_text(json.dumps([sized_node("a"), timed("first", 10, "3"), timed("second", 20, "3")]))
    with api_of(source) as api:
        yield api


@pytest.fixture
def day(day_server):
    day_server.expect(202, "PUT", "/reset")
    return day_server


def known_end(api):
    return eventually(lambda: (state := api.read("/state"))["end_known"] and state)["end"]


def test_a_replay_starts_paused_and_its_end_is_worked_out_ahead(day):
    assert known_end(day) == 210
    state = day.read("/state")
    assert (state["mode"], state["time"], state["playing"], state["can_rewind"]) == ("replay", 0, False, True)


def test_steps_go_from_change_to_change_both_ways(day):
    assert [day.clock(step=1)["time"] for _ in range(5)] == [10, 20, 110, 210, 210]
    assert [day.clock(step=-1)["time"] for _ in range(5)] == [110, 20, 10, 0, 0]


def test_playing_stops_at_the_end(day):
    day.clock(playing=True, speed=1000)
    assert eventually(lambda: not (state := day.read("/state"))["playing"] and state)["time"] == 210


def test_an_edit_is_there_from_its_moment_on_and_changes_the_future(day):
    day.clock(time="50s")
    assert day.placements() == {"first": "a", "second": None}
    day.create(sized_node("b"))
    assert known_end(day) == 150
    day.clock(time=49)
    assert (day.placements()["second"], day.read("/objects/nodes")["total"]) == (None, 1)
    assert day.read("/explain", pod="second")[0]["node"] is None
    day.clock(time="2026-01-01T00:01:00Z")
    assert day.placements()["second"] == results_of(day.read("/objects/pods/second"))["selected-node"] == "b"
    attempts = day.read("/explain", pod="second")[0]["attempts"]
    assert [(each["time"], each["node"]) for each in attempts] == [(20, None), (50, "b")]


def test_an_edit_in_the_past_keeps_the_later_ones(day):
    day.clock(time=50)
    day.expect(202, "POST", "/schedulerconfiguration", json=BINPACK)
    day.create(sized_pod("late", "500m"))
    day.clock(time=30)
    day.create(sized_node("b", "8"))
    assert day.read("/state")["scheduler_config"] is None
    day.clock(time=60)
    assert day.placements() == {"first": "a", "second": "b", "late": "a"}
    assert day.read("/explain", pod="late")[0]["scores"]["a"]["NodeResourcesFit"] > 100


@pytest.mark.parametrize(
    "wish", [{"tim": 1}, {"step": 2}, {"speed": 0}, {"time": "soon"}, {"time": 1e30}, {"playing": "yes"}]
)
def test_a_bad_wish_is_refused(day, wish):
    day.expect(400, "PUT", "/clock", json=wish)
    assert day.read("/state")["time"] == 0


def test_a_preemption_ends_on_a_running_clock(sandbox):
    sandbox.create(sized_node("a"), URGENT, sized_pod("low", "3"))
    sandbox.create(sized_pod("high", "3", spec={"priorityClassName": "urgent"}))
    sandbox.clock(playing=True, speed=300)
    eventually(lambda: sandbox.placements() == {"high": "a"})
    assert sandbox.read("/explain", pod="high")[0]["victims"] == ["default/low"]


def test_scrubbing_a_recording_agrees_with_replay_and_explain(shop, shop_server):
    api, rows = shop_server, seatrial.Simulation(shop).run().pods
    row = max((row for row in rows if row["scheduled"] is not None), key=lambda row: row["scheduled"] - row["created"])
    key = f"{row['namespace']}/{row['name']}"
    api.expect(202, "PUT", "/reset")
    end = known_end(api)
    moments, replay = (end, row["scheduled"], end / 2, row["created"]), seatrial.Simulation(shop)
    nodes = {moment: {each["name"]: each["node"] for each in replay.run(moment).pods} for moment in sorted(moments)}
    for moment in moments:
        api.clock(time=moment)
        assert api.placements(limit=10_000).items() <= nodes[moment].items()
        if moment in (end, row["created"]):
            assert api.read("/explain", pod=key) == seatrial.explain(seatrial.Simulation(shop), key, moment)


def test_the_verdict_is_that_of_the_moment_on_the_clock(day):
    seen = []
    for moment in (10, 30, 150, 20):
        day.clock(time=moment)
        seen.append(day.read("/verdict"))
    assert [each["verdict"] for each in seen] == ["fits", "short", "fits", "short"]
    assert seen[1]["shortfalls"] == [
        {"object": "Pod default/second", "wanted": 1, "have": 0, "reason": "Insufficient cpu"}
    ]
