import pickle

from seatrial import Simulation
from seatrial.run.phases import PHASES, OnFirst
from seatrial.run.simulation import engine_of
from seatrial.sim.reconciler import Reconciler

NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "later"}}
EVENTS = [
    {
        "time": "2026-01-01T00:00:00Z",
        "event": "Add",
        "resource": {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}},
    },
    {"time": "2026-01-01T00:01:00Z", "event": "Add", "resource": NAMESPACE},
]


class Greeter(Reconciler):
    def __init__(self, parts):
        super().__init__(parts.store, parts.clock)
        self.greeted = []
        parts.store.watch("Namespace", self._on_namespace)

    def reconcile(self, key):
        self.greeted.append(key)

    def _on_namespace(self, key, old, new):
        self.wake(key)


def kinds_of_actors(engine):
    return [type(actor).__name__ for actor in engine.cluster.actors]


def test_an_actor_that_waits_for_a_kind_starts_at_its_place_in_the_table_and_sees_the_first_object(monkeypatch):
    monkeypatch.setitem(PHASES, "takeovers", OnFirst("Namespace", Greeter))
    simulation = Simulation(EVENTS)
    simulation.advance(30)
    assert "Greeter" not in kinds_of_actors(engine_of(simulation))
    engine = pickle.loads(pickle.dumps(engine_of(simulation)))
    engine.advance(None)
    assert kinds_of_actors(engine)[:3] == ["DisruptionBudgets", "Greeter", "Kubelet"]
    assert engine.cluster.actors.find(Greeter).greeted == ["later"]


def test_a_run_as_recorded_has_no_actors():
    simulation = Simulation(EVENTS, as_recorded=True)
    simulation.run()
    assert kinds_of_actors(engine_of(simulation)) == []
