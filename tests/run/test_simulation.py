import pytest

from seatrial import InputError, Simulation
from tests.support.scenes import Run, node, pod, timed


def tables(result):
    return result.pods, result.allocation, {**result.summary, "wall_seconds": None}


@pytest.mark.parametrize("as_recorded", [False, True])
@pytest.mark.parametrize("moment", [0, 11.5, 47, 80])
def test_a_restored_run_ends_with_the_same_tables(shop, moment, as_recorded):
    straight = tables(Simulation(shop, seed=3, as_recorded=as_recorded).run())
    simulation = Simulation(shop, seed=3, as_recorded=as_recorded)
    simulation.advance(moment)
    checkpoint = simulation.checkpoint()
    assert tables(simulation.run()) == straight
    assert tables(Simulation.restore(checkpoint).run()) == straight


def test_stepping_and_looking_at_results_on_the_way_change_nothing(shop):
    simulation = Simulation(shop)
    early = simulation.result()
    times = []
    while simulation.step():
        times.append(simulation.now)
        if len(times) % 100 == 0:
            simulation.result()
    assert times == sorted(set(times))
    assert tables(simulation.result()) == tables(Simulation(shop).run())
    assert tables(early) == tables(Simulation(shop).run(until=0))


def test_as_recorded_ends_with_every_pod_on_its_recorded_node(shop):
    rows = Simulation(shop, as_recorded=True).run().pods
    assert len(rows) == 209
    assert all((row["node"], row["scheduled"]) == (row["recorded_node"], row["recorded_scheduled"]) for row in rows)


def test_annotations_time_any_object():
    run = Run([timed(node("a"), create_at=300, delete_at=3600), timed(pod("web"), create_at=400)])
    assert run.cpu("a") == [(300, 0), (400, 1000), (3600, 0)]


def test_a_run_ends_when_nothing_more_is_due():
    assert Run([node("a"), timed(pod("job"), run_for=90), pod("stuck", cpu=9)]).summary["simulated_seconds"] == 90


def test_until_includes_its_own_instant_and_nothing_later():
    run = Run([node("a"), timed(pod("in"), create_at=60, run_for=5), timed(pod("out"), create_at=61)], until="1m")
    assert [(row["name"], row["outcome"]) for row in run.result.pods] == [("in", "Running")]


def test_time_does_not_go_back():
    simulation = Simulation([node("a")])
    simulation.advance("2m")
    with pytest.raises(InputError, match="before 120s"):
        simulation.advance(60)


def placements(names, seed=0, others=()):
    nodes = [node(f"n{i}", cpu=10_000) for i in range(50)]
    run = Run([*nodes, *others, *(pod(name, nodeSelector={}) for name in names)], seed=seed)
    return [run.pod(name, "node") for name in names]


def test_ties_depend_on_the_seed_and_not_on_names():
    assert placements("abcde") == placements("vwxyz") != placements("abcde", seed=1)


def test_a_draw_does_not_depend_on_how_many_came_before():
    drawing = timed(pod("first"), run_for=0)
    not_drawing = timed(pod("first", on="n0"), run_for=0)

    def second(first):
        nodes = [node(f"n{i}") for i in range(50)]
        return Run([*nodes, first, timed(pod("second"), create_at=5)]).pod("second", "node")

    assert second(drawing) == second(not_drawing)


def test_a_run_time_as_people_write_it_also_holds_from_a_later_start():
    written = pod("job")
    written["metadata"]["annotations"] = {"seatrial.io/run-for": "1H 30M"}
    (row,) = Simulation([node("n"), written], start_from="1h").run().pods
    assert row["finished"] == 5400
