"""What keeps the memory of a long run in step with what is alive."""

from seatrial import Simulation, explain
from seatrial.results import allocation
from seatrial.run.simulation import engine_of
from tests.support.scenes import add, bound, node, pod, stored, update
from tests.support.tables import saved
from tests.test_properties import random_history


def test_a_tables_finished_jobs_leave_the_cluster_and_stay_in_the_results(tmp_path):
    jobs = saved(tmp_path, "name,submit,duration,cpu\na,0,10,1\nb,5,10,1\nc,6,,1\n")
    simulation = Simulation([saved(tmp_path, "name,cpu,memory\nn,2,8Gi\n", "nodes.csv"), jobs])
    outcomes = [(row["name"], row["outcome"], row["finished"]) for row in simulation.run().pods]
    assert outcomes == [("a", "Succeeded", 10), ("b", "Succeeded", 15), ("c", "Running", None)]
    assert list(engine_of(simulation).cluster.store.all("Pod")) == ["default/c"]
    assert explain(simulation, "a")[0]["node"] == "n"


def test_as_recorded_a_pods_versions_share_their_equal_parts():
    made = stored(pod("web"))
    simulation = Simulation(add(0, node("n"), made) + update(5, bound(made, "n")), as_recorded=True)
    pods = engine_of(simulation).cluster.store.all("Pod")
    simulation.advance(0)
    first = pods["default/web"]
    simulation.advance(5)
    assert pods["default/web"]["spec"]["nodeName"] == "n"
    assert pods["default/web"]["spec"]["containers"] is first["spec"]["containers"]


def test_allocation_is_the_same_when_worked_out_for_a_few_nodes_at_a_time(monkeypatch):
    histories = [random_history(seed) for seed in range(8)]
    whole = [Simulation(events).run().allocation for events in histories]
    monkeypatch.setattr(allocation, "_ENTRIES_AT_ONCE", 7)
    assert [Simulation(events).run().allocation for events in histories] == whole
