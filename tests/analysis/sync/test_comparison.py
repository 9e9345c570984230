from seatrial import Simulation
from seatrial.analysis.sync import PlacementComparison
from seatrial.plugin import Plugin, Wait
from seatrial.run.simulation import engine_of
from tests.support.plugins import enabling
from tests.support.scenes import add, bound, node, pod, stored, update


class Pairs(Plugin):
    def permit(self, pod, node):
        if not self.cluster.waiting:
            return Wait(60)
        self.cluster.allow(self.cluster.waiting[0])
        return None


def test_a_pod_that_waits_for_a_permit_is_judged_by_the_cycle_that_chose_its_node():
    first, second = stored(pod("first")), stored(pod("second"))
    events = add(0, stored(node("small")), stored(node("large", cpu=64)), first) + update(1, bound(first, "small"))
    events += add(2, second) + update(3, bound(second, "large"))
    simulation = Simulation(events, plugins=[Pairs], scheduler_config=enabling("Pairs"))
    engine = engine_of(simulation)
    cluster = engine.cluster
    comparison = PlacementComparison(cluster.store, engine.clock, cluster.arrivals, cluster.scheduler)
    cluster.pods.subscribe(comparison.on_source_pod)
    cluster.scheduler.subscribe(comparison.on_decision)
    simulation.advance(1)
    assert comparison.take() == []
    simulation.run()
    (difference,) = comparison.take()
    assert (difference.pod, difference.node, difference.verdict) == ("default/first", "large", "lower_score")
