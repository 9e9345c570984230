from seatrial import Simulation
from seatrial.base.warnings import Warnings
from seatrial.run.simulation import engine_of
from seatrial.scheduler.config.loader import load_config
from tests.support.config_cases import configuration
from tests.support.scenes import node, pod, timed

NO_TAINTS = configuration(profiles=[{"plugins": {"multiPoint": {"disabled": [{"name": "TaintToleration"}]}}}])


def swap(simulation, document):
    engine = engine_of(simulation)
    engine.cluster.scheduler.reconfigure(load_config(document, Warnings()))
    engine.loop.settle()


def placed(simulation):
    return {row["name"]: row["node"] for row in simulation.run().pods}


def test_a_waiting_pod_is_tried_under_the_new_configuration():
    simulation = Simulation([node("a", taints=[{"key": "k", "effect": "NoSchedule"}]), pod("p")])
    assert placed(simulation) == {"p": None}
    swap(simulation, NO_TAINTS)
    assert placed(Simulation.restore(simulation.checkpoint())) == {"p": "a"}


def test_new_plugins_know_the_objects_and_pods_that_were_there_before():
    holder = node("holder", cpu=3)
    holder["status"]["images"] = [{"names": ["app:1"], "sizeBytes": 2 << 30}]
    disk = [{"name": "d", "gcePersistentDisk": {"pdName": "d"}}]
    pods = [pod("first", on="holder", volumes=disk), timed(pod("same-disk", volumes=disk), 9), timed(pod("late"), 5)]
    simulation = Simulation([node("a"), holder, *pods])
    simulation.advance(1)
    swap(simulation, NO_TAINTS)
    assert placed(simulation) == {"first": "holder", "late": "holder", "same-disk": "a"}
