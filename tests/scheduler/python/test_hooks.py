import pytest

import seatrial
from seatrial import InputError, Simulation
from seatrial.plugin import SKIP, PluginError, Preempt, after, before
from tests.support.plugins import noted, priority_class
from tests.support.scenes import Run, node, pod, timed


def test_a_filter_can_be_loosened_for_one_pod_and_tightened_for_all():
    @after("NodeResourcesFit", "filter")
    def overcommit(pod, nodes, fits):
        if "small" in pod.annotations:
            return nodes.free("cpu") >= 0
        return {"node(s) would be full": fits & (nodes.free("cpu") > pod.request("cpu"))}

    pods = [pod("big", 5), pod("exact", 4), noted(pod("squeezed", 5), small=1)]
    result = Run([node("a"), *pods], plugins=[overcommit], until=0)
    assert [result.pod(name, "node") for name in ("big", "exact", "squeezed")] == [None, None, "a"]
    result = Run([node("a"), *pods[:2]], plugins=[overcommit])
    assert "1 Insufficient cpu." in result.pod("big", "message")
    assert "1 node(s) would be full." in result.pod("exact", "message")


def test_an_answer_before_takes_the_place_of_the_plugin():
    @before("TaintToleration", "filter")
    def lenient(pod, nodes):
        return True if pod.name == "p" else None

    @before("NodeAffinity", "preFilter")
    def anywhere(pod):
        return SKIP

    tainted = node("a", taints=[{"key": "k", "effect": "NoSchedule"}])
    result = Run([tainted, pod("q"), pod("p", nodeSelector={"no": "such"})], plugins=[lenient, anywhere])
    assert (result.pod("p", "node"), result.pod("q", "node")) == ("a", None)


def test_scores_can_be_changed():
    @after("NodeResourcesFit", "score")
    def turned(pod, nodes, scores):
        return 100 - scores

    objects = [node("a"), node("b", cpu=8), pod("p")]
    plain, hooked = (seatrial.explain(Simulation(objects, plugins=hooks), "p")[0] for hooks in ([], [turned]))
    assert hooked["scores"]["a"]["NodeResourcesFit"] == 100 - plain["scores"]["a"]["NodeResourcesFit"]
    assert (plain["node"], hooked["node"]) == ("b", "a")


def test_preemption_can_be_vetoed():
    @after("DefaultPreemption", "postFilter")
    def spare(pod, reasons, answer):
        return f"{answer.victims[0].name} is spared" if isinstance(answer, Preempt) else None

    objects = [node("a"), priority_class("high", 9), pod("low", 4, on="a"), pod("p", priorityClassName="high")]
    assert Run(objects, plugins=[spare]).pod("p", "message").endswith("low is spared")


def test_every_other_point_has_its_turn():
    seen = []

    def note(pod, *_):
        seen.append((pod.name, pod.object["spec"].get("nodeName")))

    points = [("SchedulingGates", "preEnqueue"), ("VolumeBinding", "reserve"), ("VolumeBinding", "preBind")]
    for plugin, point in [*points, ("PrioritySort", "queueSort"), ("DefaultBinder", "bind")]:
        after(plugin, point)(note)
    assert Run([node("a"), timed(pod("p"), 1)], plugins=[note]).pod("p", "node") == "a"
    assert seen == [("p", None)] * 4 + [("p", "a")]


def test_faults_are_named():
    def hook(*target):
        return after(*target)(lambda pod, nodes, scores: scores + 100)

    with pytest.raises(InputError, match="did you mean NodeResourcesFit"):
        Run([node("a")], plugins=[hook("NodeResourceFit", "score")])
    with pytest.raises(InputError, match="ImageLocality has only score"):
        Run([node("a")], plugins=[hook("ImageLocality", "filter")])
    assert Run([node("a")], plugins=[hook("Coscheduling", "permit")]).warning("never called")
    with pytest.raises(PluginError, match=r"after TaintToleration's score for pod default/p.*the score 200"):
        Run([node("a"), node("b"), pod("p")], plugins=[hook("TaintToleration", "score")])
