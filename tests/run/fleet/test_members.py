import json

import pytest

import seatrial
from seatrial import InputError, RealBackend, Simulation
from seatrial.run.simulation import engine_of
from tests.support.fleets import births, deployment, fleet, hpa, load, node, outage, pod, policy, sizes
from tests.support.stages import starter


def test_each_member_schedules_its_own_pod_of_one_name():
    result = Simulation([], members={"east": [node(), pod("a")], "west": [node(cpu="100m"), pod("a")]}).run()
    assert [(each["cluster"], each["name"], each["node"]) for each in result.pods] == [
        ("east", "a", "node-1"),
        ("west", "a", None),
    ]
    summary = result.summary
    assert (summary["nodes"], summary["pods"]["total"], summary["pods"]["pending"]) == (2, 2, 1)
    assert {name: each["pods"]["pending"] for name, each in summary["clusters"].items()} == {"east": 0, "west": 1}
    assert summary["allocation"]["cpu"]["peak"] == pytest.approx(500 / 16100)
    assert summary["clusters"]["east"]["allocation"]["cpu"]["peak"] == 500 / 16000
    assert summary["pending_reasons"][0]["cluster"] == "west"


def test_a_member_runs_as_it_would_alone():
    sources = [node("a", 2), node("b", 2), deployment(5), hpa(), load({0: 1, 100: 3, 500: 0.5, 1200: 0.5}, cluster="x")]
    alone = Simulation([*sources[:-1], load({0: 1, 100: 3, 500: 0.5, 1200: 0.5})], seed=3).run()
    together = Simulation([], members={"other": [node(), pod("p", at="7s")], "x": sources}, seed=3).run()
    assert alone.summary["wait_seconds"]["max"] > 0
    for table in ("pods", "allocation", "replicas"):
        own = [row | {"cluster": None} for row in getattr(together, table) if row["cluster"] == "x"]
        assert own == [row | {"cluster": None} for row in getattr(alone, table)]


def test_pods_are_in_order_of_arrival_across_members():
    result = fleet([], [pod("a", at="1s"), pod("c", at="3s")], [pod("b", at="2s")]).run()
    assert [each["name"] for each in result.pods] == ["a", "b", "c"]


def test_a_single_cluster_has_no_cluster_column():
    result = Simulation([node(), pod("a")]).run()
    assert "cluster" not in result.pods[0] | result.allocation[0]
    assert not {"clusters", "autoscaling", "outages"} & result.summary.keys()


def test_undated_sources_start_with_another_members_recording():
    events = [
        {"time": "2025-03-01T10:00:00Z", "event": "Add", "resource": node()},
        {"time": "2025-03-01T10:00:30Z", "event": "Add", "resource": pod("late")},
    ]
    result = Simulation([], members={"east": [node(), pod("a", at="5s")], "west": events}).run()
    assert result.summary["start"] == "2025-03-01T10:00:00Z"
    assert (births(result, "east"), births(result, "west")) == ([5], [30])


def test_the_hub_places_templates_and_runs_nothing_itself():
    simulation = fleet([deployment(4), policy(), node("hub-node"), pod("stray")])
    result = simulation.run()
    assert (births(result, "east"), births(result, "west")) == ([0, 0], [0, 0])
    hub = engine_of(simulation).hub.store
    assert not any(hub.all(kind) for kind in ("Pod", "Node", "ReplicaSet"))
    for name in ("hub-node", "shop/stray"):
        assert any(text.startswith("hub: a hub runs nothing") and name in text for text in result.warnings)


URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}


@pytest.mark.parametrize(("obj", "name"), [(starter(5), "Stage start"), (URGENT, "PriorityClass urgent")])
def test_what_acts_only_in_a_member_is_named_when_it_is_on_the_hub(obj, name):
    (warning,) = fleet([deployment(), policy(), obj]).run().warnings
    assert warning.startswith("hub: these reach no member")
    assert name in warning
    assert not fleet([deployment(), policy()], [obj]).run().warnings


def test_warnings_name_their_clusters():
    podless = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "podless"}}
    assert fleet([], [], [podless]).run().warnings[0].startswith("west: nodes with no `pods`")
    assert fleet([], [podless]).run().warnings[0].startswith("east, west: nodes with no `pods`")


def test_a_members_own_scheduler_configuration_is_its_alone():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config["profiles"] = [{"plugins": {"multiPoint": {"disabled": [{"name": "NodeResourcesFit"}]}}}]
    result = fleet([], [pod("huge", 99), config], [pod("huge", 99)]).run()
    assert [each["node"] for each in result.pods] == ["node-1", None]
    assert result.summary["clusters"]["west"]["scheduler_config"] is None
    assert "west: default" in result.summary["scheduler_config"]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("node", [("east", "node-1", 3000, 16000), ("west", "node-1", 0, 16000), ("west", "z", 4000, 32000)]),
        ("namespace", [("east", "lab", 2000, 16000), ("east", "shop", 1000, 16000), ("west", "shop", 4000, 48000)]),
        ("label:zone", [("east", "<none>", 3000, 16000), ("west", "<none>", 0, 16000), ("west", "b", 4000, 32000)]),
        ("cluster", [("east", 3000, 16000), ("west", 4000, 48000)]),
    ],
)
def test_no_group_of_allocation_spans_members(by, expected):
    east = [pod("a", 1, at="2s"), pod("b", 2, namespace="lab")]
    rows = (
        fleet([], east, [node("z", 32, zone="b"), pod("a", 4, at="1s")]).run().allocation_at(2, by=by, resources="cpu")
    )
    assert [tuple(cell for name, cell in row.items() if name not in ("time", "resource")) for row in rows] == expected


def test_a_checkpoint_in_an_outage_goes_on_alike():
    hub = [deployment(), policy(), hpa(central=True), load({0: 0.5, 100: 2, 900: 1}), deployment(3, at="90s")]
    simulation = fleet([*hub, outage("hub", 60, 200), outage("cluster/west", 80, 400)])
    simulation.advance(120)
    restored = Simulation.restore(simulation.checkpoint())
    first, second = simulation.run(), restored.run()
    assert first.summary["autoscaling"][0]["rescales"] > 2
    assert (first.pods, first.replicas, first.warnings) == (second.pods, second.replicas, second.warnings)


def test_from_begins_with_the_hubs_state_then():
    result = fleet([deployment(2), policy(), deployment(4, at="1m"), outage("hub", "90s", "3m")], start_from="2m").run()
    assert births(result, "east") == [180, 180]


def test_explain_finds_a_pod_in_whichever_member_has_it():
    simulation = fleet([], [pod("both")], [pod("both", 99), pod("only")])
    entries = seatrial.explain(simulation, "shop/both")
    assert [(each["cluster"], each["node"]) for each in entries] == [("east", "node-1"), ("west", None)]
    assert [each["cluster"] for each in seatrial.explain(simulation, "shop/only")] == ["west"]
    assert seatrial.explain(simulation, "shop/both", cluster="west") == entries[1:]
    json.dumps(entries)
    with pytest.raises(InputError, match="did you mean shop/only"):
        seatrial.explain(simulation, "shop/onl")
    with pytest.raises(InputError, match="east: there is no pod shop/only"):
        seatrial.explain(simulation, "shop/only", cluster="east")
    with pytest.raises(InputError, match="the members are east, west"):
        seatrial.explain(simulation, "shop/only", cluster="south")


def test_a_new_pod_is_asked_about_in_each_member_after_the_last_event_of_any():
    entries = seatrial.explain_new(fleet([], [], [pod("filler", 16, at="1m")]), pod("new"))
    assert [(each["cluster"], each["time"], each["node"]) for each in entries] == [
        ("east", 60, "node-1"),
        ("west", 60, None),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": {"hub": []}}, "no member can be called hub"),
        ({"members": {"a/b": []}}, "cannot name a member"),
        ({"members": ["east.yaml"]}, "maps each name"),
        ({"members": {"a": []}, "backend": RealBackend()}, "simulated in memory"),
        ({"members": {"a": []}, "failover_after": "soon"}, "a duration such as 5m"),
        ({"members": {"a": []}, "failover_after": -1}, "a duration such as 5m"),
        ({"failover_after": "5m"}, "add --member"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Simulation([node()], **options)


def test_the_share_of_a_lost_member_moves_only_if_asked():
    shared = hpa(8)
    shared["metadata"] |= {"labels": {"federatedhpa.karmada.io/enabled": "true"}}
    hub = [deployment(4), policy(), shared, load({0: 1, 100: 9, 900: 9}), outage("cluster/west", 60)]
    kept, moved = (sizes(fleet(hub, failover_after=delay).run(), "east") for delay in (None, "5m"))
    assert (max(kept.values()), max(moved.values())) == (4, 8)
    assert min(time for time, size in moved.items() if size > 4) >= 360
