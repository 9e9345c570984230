import pytest

from seatrial import InputError, Simulation
from seatrial.analysis.lint import lint
from tests.support.fleets import births, deployment, fleet, hpa, load, node, outage, pod, policy, sizes

RISE = load({0: 1, 100: 2, 600: 2})
SELF_SCALING = [deployment(), hpa()]
CENTRAL = [deployment(4), policy(), hpa(central=True), RISE]


@pytest.mark.parametrize("of", ["hub", "controller", "member/east"])
def test_members_scale_by_themselves_whatever_is_out_of_reach(of):
    result = fleet([RISE, outage(of, "1m", "5m")], SELF_SCALING).run()
    assert sizes(result, "east") == sizes(result, "west") == {0: 2, 105: 4}


@pytest.mark.parametrize("of", ["hub", "controller"])
def test_the_hub_scales_nothing_until_a_period_after_it_is_back(of):
    assert sizes(fleet(CENTRAL).run(), "east") == {0: 2, 105: 4}
    assert sizes(fleet([*CENTRAL, outage(of, "1m", "5m")]).run(), "east") == {0: 2, 315: 4}


def test_a_controller_that_comes_back_has_forgotten_its_recommendations():
    hub = [deployment(8), policy(), hpa(central=True), load({0: 2, 400: 1, 2000: 1})]
    undisturbed, restarted = (
        max(sizes(fleet(hub + more).run(), "east")) for more in ([], [outage("controller", 600, 601)])
    )
    assert undisturbed < 720 < 900 < restarted


@pytest.mark.parametrize(("at", "applied"), [(59, 59), (60, 300), (299, 300), (300, 300), (301, 301)])
def test_an_edit_of_the_hub_waits_for_the_end_of_its_outage(at, applied):
    result = fleet([deployment(2), policy(), deployment(4, at=f"{at}s"), outage("hub", "1m", "5m")]).run()
    assert births(result, "east") == [0, applied]
    assert any("hub: events that come while it is down" in text for text in result.warnings) == (at != applied)


def test_edits_that_waited_are_applied_in_order():
    edits = [deployment(8, at="70s"), deployment(4, at="80s")]
    assert births(fleet([deployment(2), policy(), *edits, outage("hub", 60, 300)]).run(), "east") == [0, 300]


def test_a_load_does_not_wait_for_the_hub():
    late = load({0: 2, 600: 2}) | {"metadata": pod("web", at="100s")["metadata"]}
    result = fleet([load({0: 1}), late, outage("hub", 60, 300)], SELF_SCALING).run()
    assert sizes(result, "east") == {0: 2, 105: 4}


def test_an_unreachable_member_gets_an_edit_when_it_is_back():
    result = fleet([deployment(2), policy(), deployment(4, at="2m"), outage("member/west", "1m", "5m")]).run()
    assert (births(result, "east"), births(result, "west")) == ([0, 120], [0, 300])


def test_the_load_of_a_cluster_that_is_down_moves_and_nothing_in_it_acts():
    hub = [load({0: 1, 400: 1}), outage("cluster/west", 50, 200)]
    result = fleet(hub, SELF_SCALING, [*SELF_SCALING, pod("late", at="100s")]).run()
    assert (sizes(result, "east"), sizes(result, "west")) == ({0: 2, 60: 4}, {0: 2})
    assert births(result, "west") == [0, 0, 200]
    assert result.summary["autoscaling"][0]["clusters"]["west"]["seconds_short"] == 150


def test_a_member_is_out_of_reach_until_both_of_its_outages_end():
    outages = [outage("member/west", 60, 400), outage("cluster/west", 100, 200)]
    assert births(fleet([deployment(2), policy(), deployment(4, at="2m"), *outages]).run(), "west") == [0, 400]


def test_a_member_without_metrics_holds_its_size():
    result = fleet([RISE], SELF_SCALING, [*SELF_SCALING, outage("metrics", 50, 200)]).run()
    assert (sizes(result, "east"), sizes(result, "west")) == ({0: 2, 105: 4, 120: 6}, {0: 2})
    failing = [row["time"] for row in result.replicas if row["reason"] == "FailedGetResourceMetric"]
    assert failing == [60]
    assert result.summary["outages"] == [{"of": "metrics/west", "from": 50, "to": 200}]


def test_a_single_cluster_loses_its_metrics():
    result = Simulation([node(), *SELF_SCALING, load({0: 0.5, 100: 1}), outage("Metrics", "50s", "200s")]).run(
        until=300
    )
    assert sizes(result, None) == {0: 2, 210: 4}
    assert result.summary["autoscaling"][0]["seconds_failing"] == 150


@pytest.mark.parametrize(
    ("times", "periods", "length"),
    [
        ([("1m", "3m"), ("2m", "5m")], [(60, 300)], 300),
        ([("1m", "2m"), ("2m", "3m")], [(60, 180)], 180),
        ([("1m", "9m"), ("2m", "3m")], [(60, 540)], 540),
        ([("4m", "5m"), ("1m", "2m")], [(60, 120), (240, 300)], 300),
        ([("1m", None)], [(60, None)], 60),
        ([(None, 90)], [(0, 90)], 90),
        ([("2026-01-01T00:01:00Z", "2026-01-01T01:02:00+01:00")], [(60, 120)], 120),
        ([("2025-12-31T00:00:00Z", "1H")], [(0, 3600)], 3600),
    ],
)
def test_outages_merge_and_keep_the_run_going(times, periods, length):
    summary = fleet([outage("hub", *each) for each in times]).run().summary
    assert [(each["from"], each["to"]) for each in summary["outages"]] == periods
    assert summary["simulated_seconds"] == length


def test_an_outage_before_the_start_is_pointed_out():
    result = fleet([outage("hub", "2020-01-01T00:00:00Z", "2020-01-02T00:00:00Z")]).run()
    assert "outages" not in result.summary
    assert "end before the run starts" in result.warnings[0]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (outage("member/eats"), "did you mean member/east"),
        (outage("cluster"), "write cluster/NAME with east, west"),
        (outage("east"), "give hub, controller, member/NAME"),
        (outage("hub/east"), "give hub, controller"),
        (outage(None), "spec.of"),
        (outage("hub", "5m", "5m"), "later than spec.from"),
        (outage("hub", "soon"), "spec.from.*soon"),
        (outage("hub", "1m", until="5m"), "spec.until"),
    ],
)
def test_a_mistake_is_named_with_its_place(mistake, message):
    with pytest.raises(InputError, match=f"objects, line 1: .*Outage.*{message}"):
        fleet([mistake]).run()


def test_a_single_cluster_has_no_hub_to_lose():
    with pytest.raises(InputError, match="add --member"):
        Simulation([node(), outage("hub", "1m")]).run()


def test_an_outage_that_is_deleted_ends_then_and_no_longer_keeps_the_run_going():
    deleted = outage("hub", "1m", "1h") | {"metadata": {"name": "down", "annotations": {"seatrial.io/delete-at": "2m"}}}
    summary = fleet([deleted]).run().summary
    assert (summary["outages"], summary["simulated_seconds"]) == ([{"of": "hub", "from": 60, "to": 120}], 120)


def test_a_single_cluster_says_that_a_hubs_objects_do_nothing():
    warnings = Simulation([node(), deployment(), policy(), hpa(central=True)]).run().warnings
    assert any("only a hub acts" in text and "2 objects" in text for text in warnings)


def test_lint_checks_an_outage_without_knowing_the_members():
    assert lint([outage("member/east", "1m", "2m"), outage("hub")]) == []
    (finding,) = lint([outage("hub", "2m", "1m")])
    assert (finding.severity, "later than spec.from" in finding.message) == ("error", True)


def test_what_was_recorded_has_no_outages():
    sources = [RISE, outage("metrics/east", 10, 20)]
    for simulation in (Simulation([node(), *sources], as_recorded=True), fleet(sources, as_recorded=True)):
        summary = simulation.run().summary
        assert "outages" not in summary
        assert any("Outages have no effect" in text for text in summary["warnings"])
