from seatrial import Simulation
from seatrial.analysis.decisions import trace
from seatrial.run.simulation import engine_of
from tests.support.scenes import HOST, node, pod, timed


def traces(objects, **options):
    simulation, found = Simulation(objects, **options), {}
    scheduler = engine_of(simulation).cluster.scheduler
    scheduler.subscribe(lambda pod, decision, _: found.setdefault(pod.key, trace(decision, scheduler.cache.nodes)))
    simulation.run()
    return found


def test_a_placed_pod_has_every_step():
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": ["b"]}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 7, "preference": term}]}
    nodes = [node("a", taints=[{"key": "k", "effect": "PreferNoSchedule"}]), node("b"), node("small", cpu=1)]
    steps = traces([*nodes, pod("p", cpu=2, affinity={"nodeAffinity": wish})])["default/p"]
    assert (steps["prefilter_status"]["NodeResourcesFit"], steps["prefilter_status"]["NodePorts"]) == ("success", "")
    passed = dict.fromkeys(("NodeUnschedulable", "NodeName", "TaintToleration"), "passed")
    assert steps["filters"]["small"] == passed | {"NodeResourcesFit": "Insufficient cpu"}
    assert [steps["raw_scores"][name]["TaintToleration"] for name in "ab"] == [1, 0]
    assert [steps["final_scores"][name]["TaintToleration"] for name in "ab"] == [0, 300]
    assert (steps["raw_scores"]["b"]["NodeAffinity"], steps["final_scores"]["b"]["NodeAffinity"]) == (7, 200)
    assert (steps["prescore"]["InterPodAffinity"], steps["bind"]) == ("", {"DefaultBinder": "success"})


def test_a_preemptor_names_its_node():
    pods = [pod("low", cpu=4, on="a"), timed(pod("high", cpu=4, priorityClassName="system-node-critical"), 1)]
    steps = traces([node("a"), node("b", cpu=1), *pods])["default/high"]
    assert steps["postfilter"] == {"a": {"DefaultPreemption": "preemption victim"}, "b": {}}
    assert steps["bind"] == steps["raw_scores"] == {}
