import numpy as np
import pytest

import seatrial
from seatrial import Simulation
from seatrial.kube.objects import edited
from seatrial.plugin import SKIP, Plugin, Preempt, Unresolvable, Wait, filter_plugin, running_plugin, score_plugin
from tests.analysis.test_trace import traces
from tests.support.plugins import enabling, noted, priority_class, run_with
from tests.support.scenes import Run, add, bound, node, pod, stored, timed, update

HIGH = priority_class("high", 9)


@filter_plugin
def SameTeam(pod, node):
    return pod.annotations.get("team") == node.annotations.get("team") or "node(s) belong to another team"


@score_plugin
def Pack(pod, node, resource="cpu"):
    return 100 * (node.requested(resource) + pod.request(resource)) / node.allocatable(resource)


class Cards(Plugin):
    """Two cards of 100 on each node."""

    usage_shape = (2,)

    def pre_filter(self, pod):
        return None if "share" in pod.annotations else SKIP

    def filter_nodes(self, pod, nodes):
        return {"no card has room": nodes.usage.min(axis=1) + int(pod.annotations["share"]) <= 100}

    def reserve(self, pod, node):
        pod.annotate({"card": str(node.usage.argmin())})

    def usage(self, pod, node):
        held = np.zeros(2, int)
        held[int(pod.annotations.get("card", node.usage.argmin()))] = int(pod.annotations.get("share", 0))
        return held


class OneEach(Plugin):
    def filter(self, pod, node):
        return not node.pods


def test_pods_that_differ_only_in_an_annotation_are_told_apart():
    pods = [noted(pod(name), team=name) for name in ("red", "blue", "green")]
    result = run_with(SameTeam, [noted(node("a"), team="grey"), *pods, noted(timed(node("b"), 5), team="blue")])
    assert [result.pod(name, "node") for name in ("red", "blue", "green")] == [None, "b", None]
    assert "2 node(s) belong to another team" in result.pod("red", "message")


def test_a_refused_pod_is_retried_when_a_node_or_the_pod_gets_another_annotation():
    first, waiting = noted(node("a"), team="red"), noted(pod("p"), team="blue")
    for change in (noted(first, team="blue"), noted(waiting, team="red")):
        assert run_with(SameTeam, add(0, first, waiting) + update(7, change)).pod("p", "scheduled") == 7


def test_a_score_has_its_weight_and_its_args():
    objects = [node("a"), node("b"), pod("old", 2, on="a"), pod("p")]
    for args, expected in ((None, {"a": 750, "b": 250}), ({"resource": "memory"}, {"a": 30, "b": 10})):
        simulation = Simulation(objects, plugins=[Pack], scheduler_config=enabling("Pack", weight=10, args=args))
        (entry,) = seatrial.explain(simulation, "p")
        assert {name: scores["Pack"] for name, scores in entry["scores"].items()} == expected


def test_raw_scores_are_those_before_normalize():
    class Roomy(Plugin):
        def score_nodes(self, pod, nodes):
            return nodes.free("cpu")

        def normalize(self, pod, scores):
            return 100 * scores / scores.max()

    objects = [node("a", cpu=2), node("b", cpu=8), pod("p")]
    steps = traces(objects, plugins=[Roomy], scheduler_config=enabling("Roomy", weight=2))["default/p"]
    assert (steps["raw_scores"]["a"]["Roomy"], steps["final_scores"]["a"]["Roomy"]) == (2000, 50)


def test_a_filter_sees_only_nodes_that_passed_the_others():
    class Fast(Plugin):
        def filter_nodes(self, pod, nodes):
            assert nodes.names == ["b", "c"]
            assert nodes.label_in("speed", ["9"]).tolist() == [False, True]
            return nodes.label("speed").astype(int) > 5

    nodes = [node("a", cpu=1), node("b", labels={"speed": "3"}), node("c", labels={"speed": "9"})]
    assert run_with(Fast, [*nodes, pod("p", 2)]).pod("p", "node") == "c"


def test_the_queue_sort_orders_a_backlog_of_one_shape():
    class Shortest(Plugin):
        def sort_key(self, pod, queued_at):
            return int(pod.annotations["size"]), queued_at

    pods = [noted(timed(pod(f"p{size}", 4), 1, run_for=100), size=size) for size in (3, 1, 2)]
    result = run_with(Shortest, [node("a"), *pods], sorts=True)
    assert [result.pod(f"p{size}", "scheduled") for size in (1, 2, 3)] == [1, 101, 201]


def test_usage_follows_reservations_departures_and_pods_bound_by_others():
    came_bound = noted(timed(pod("old", on="a"), run_for=10), share=60, card=1)
    pods = [noted(pod(name), share=60) for name in ("p", "q")]
    simulation = Simulation([node("a"), came_bound, *pods], plugins=[Cards], scheduler_config=enabling("Cards"))
    assert [row["scheduled"] for row in simulation.run().pods][1:] == [0, 10]
    cluster = running_plugin(simulation, "Cards").cluster
    assert [cluster.objects("Pod")[f"default/{name}"]["metadata"]["annotations"]["card"] for name in "pq"] == ["0", "1"]
    assert cluster.nodes.usage.tolist() == [[60, 60]]


def test_usage_is_known_as_recorded_and_for_a_pod_that_came_before_its_node():
    early, late = (stored(noted(pod(name), share=70)) for name in ("early", "late"))
    events = add(0, bound(early, "a")) + add(1, stored(node("a")), late) + update(2, bound(late, "a"))
    simulation = Simulation(events, as_recorded=True, plugins=[Cards], scheduler_config=enabling("Cards"))
    assert seatrial.explain(simulation, "late")[0]["feasible"] == ["a"]
    (entry,) = seatrial.explain_new(simulation, noted(pod("new"), share=31))
    assert entry["filters"] == {"a": {"plugin": "Cards", "reasons": ["no card has room"]}}


def test_preemption_evicts_just_what_the_plugin_needs_and_a_nominee_keeps_its_card():
    residents = [noted(pod(f"r{n}", on="a"), share=share, card=n // 2) for n, share in enumerate((50, 40, 100))]
    urgent = noted(timed(pod("urgent", 0, priorityClassName="high"), 1), share=55)
    sneak = noted(timed(pod("sneak", 0), 2), share=10)
    result = run_with(Cards, [node("a"), HIGH, *residents, urgent, sneak])
    assert [result.pod(f"r{n}", "outcome") for n in range(3)] == ["Running", "Running", "Preempted"]
    assert result.pod("urgent", "node") == "a"


def test_a_node_has_the_pods_of_the_what_if():
    objects = [node("a"), HIGH, pod("low", on="a"), timed(pod("urgent", priorityClassName="high"), 1)]
    assert run_with(OneEach, objects).pod("low", "outcome") == "Preempted"

    class Never(Plugin):
        def filter(self, pod, node):
            return Unresolvable("taken") if node.pods else None

    assert "1 Preemption is not helpful" in run_with(Never, objects).pod("urgent", "message")


def test_a_post_filter_can_preempt():
    class Spot(Plugin):
        def post_filter(self, pod, reasons):
            assert reasons == {"a": "Insufficient cpu"}
            (node,) = self.cluster.nodes
            return Preempt(node, [each for each in node.pods if "spot" in each.labels])

    result = run_with(Spot, [node("a"), pod("cheap", 2, {"spot": "y"}, on="a"), pod("dear", 2, on="a"), pod("p", 2)])
    assert [result.pod(name, "outcome") for name in ("cheap", "dear", "p")] == ["Preempted", "Running", "Running"]


class Diary(Plugin):
    def __init__(self):
        self.lines = []

    def reserve(self, pod, node):
        self.lines.append(f"reserve {pod.name}")
        return pod.annotations.get("reserve")

    def unreserve(self, pod, node):
        self.lines.append(f"unreserve {pod.name}")

    def permit(self, pod, node):
        if pod.name == "key":
            for other in self.cluster.waiting:
                self.cluster.allow(other)
        return Wait(30) if "wait" in pod.annotations else None

    def pod_added(self, pod, node):
        self.lines.append(f"added {pod.name}")

    def pod_removed(self, pod, node):
        self.lines.append(f"removed {pod.name}")


def diary(*objects):
    simulation = Simulation([node("a"), *objects], plugins=[Diary()], scheduler_config=enabling("Diary"))
    rows = {row["name"]: row for row in simulation.run().pods}
    return rows, running_plugin(simulation, "Diary").lines


def test_a_refusal_at_reserve_is_undone():
    rows, lines = diary(noted(pod("p"), reserve="no licence"))
    assert (rows["p"]["message"], lines) == ("0/1 nodes are available: 1 no licence.", ["reserve p", "unreserve p"])


def test_a_waiting_pod_is_bound_when_it_is_allowed():
    rows, lines = diary(noted(pod("p"), wait=1), timed(pod("key"), 12))
    assert (rows["p"]["scheduled"], lines) == (12, ["reserve p", "added p", "reserve key", "added key"])


@pytest.mark.parametrize(("deleted", "freed"), [(None, 30), (8, 8)])
def test_a_waiting_pod_holds_its_room_until_it_times_out_or_goes(deleted, freed):
    rows, lines = diary(noted(timed(pod("p", 4), delete_at=deleted), wait=1), timed(pod("next", 4), 1))
    assert (rows["p"]["scheduled"], rows["next"]["scheduled"]) == (None, freed)
    assert lines == ["reserve p", "added p", "unreserve p", "removed p", "reserve next", "added next"]


def test_pods_that_keep_timing_out_let_the_run_end():
    rows, _ = diary(*(noted(timed(pod(f"p{n}", 2), 10 * n), wait=1) for n in range(4)))
    assert all("rejected due to timeout after waiting 30s at plugin Diary" in row["message"] for row in rows.values())


def test_a_waiting_pod_is_not_bound_to_a_node_that_has_gone():
    objects = [timed(node("a"), delete_at=5), timed(node("b"), 5), noted(pod("p"), wait=1), timed(pod("key"), 6)]
    assert run_with(Diary, objects, until=7).pod("p", "message") == "waiting on b for a permit from Diary"


def test_a_plugin_that_reads_the_clock_or_an_object_has_its_pods_retried():
    class Night(Plugin):
        def pre_filter(self, pod):
            if self.cluster.now < 400:
                if self.args.get("alarm"):
                    self.cluster.retry(pod, after=400 - self.cluster.now)
                return "too early"
            return None

    class Switch(Plugin):
        def pre_filter(self, pod):
            return "default/on" in self.cluster.objects("ConfigMap")

    objects = [node("a"), pod("p")]
    assert run_with(Night, objects, until=1000).pod("p", "scheduled") == 600
    assert run_with(Night, objects, args={"alarm": True}).pod("p", "scheduled") == 400
    switch = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "on", "namespace": "default"}}
    assert run_with(Switch, [*objects, timed(switch, 9)]).pod("p", "scheduled") == 9


def test_a_plugin_that_always_asks_for_a_retry_lets_the_run_end():
    class Stubborn(Plugin):
        def pre_filter(self, pod):
            self.cluster.retry(pod)
            return "no"

    assert run_with(Stubborn, [node("a"), pod("p")]).pod("p", "node") is None


def test_a_pod_refused_for_want_of_company_is_retried_when_that_comes():
    @filter_plugin
    def Shy(pod, node):
        return pod.name == "host" or bool(node.pods)

    assert run_with(Shy, [node("a"), pod("p"), timed(pod("host"), 3)]).pod("p", "scheduled") == 3


def test_only_the_profile_that_enables_it_asks_it():
    config = enabling("OneEach", schedulerName="picky")
    config["profiles"].append({"schedulerName": "default-scheduler"})
    objects = [node("a"), pod("p"), pod("q"), edited(pod("r"), "spec", schedulerName="picky")]
    result = Run(objects, plugins=[OneEach], scheduler_config=config)
    assert [result.pod(name, "node") for name in "pqr"] == ["a", "a", None]
