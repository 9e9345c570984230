"""Values that pass the checks on input, and that nobody means."""

import pytest

from seatrial import InputError, Simulation
from seatrial.kube.objects import edited
from tests.support import autoscalers
from tests.support.scenes import node, pod, spreading, stored

CONTAINERS = [{"name": "a", "image": "a"}]


@pytest.mark.parametrize("grace", [2**33, 2**63 - 1])
def test_a_grace_period_without_end_keeps_the_pod(grace):
    victim = pod("victim", 4, nodeName="n", terminationGracePeriodSeconds=grace)
    result = Simulation([node("n", 4), victim, pod("urgent", 4, priority=9)]).run("1h")
    assert result.summary["pods"]["pending"] == 1
    assert [row["finished"] for row in result.pods] == [None, None]


@pytest.mark.parametrize("amount", [["x"], "lots"])
def test_requests_in_a_stray_field_of_a_template_are_not_read(amount):
    labels = {"app": "a"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": CONTAINERS, "requests": {"cpu": amount}}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": spec}
    result = Simulation([node("n"), deployment]).run()
    assert [row["node"] for row in result.pods] == ["n"]
    assert "spec.template.spec.requests is not known" in result.warnings[0]


def test_the_largest_image_draws_its_pod():
    holder = edited(node("holder"), "status", images=[{"names": ["a:latest"], "sizeBytes": 2**63 - 1}])
    three = [{"name": name, "image": "a"} for name in "abc"]
    assert Simulation([holder, node("other", 64), pod("p", containers=three)]).run().pods[0]["node"] == "holder"
    assert (
        Simulation([holder, {**holder, "metadata": {"name": "twin"}}, pod("p", containers=three)]).run().pods[0]["node"]
    )


@pytest.mark.parametrize("stray", ["metric", "describedObject", "selector", "container"])
def test_a_field_of_another_type_of_metric_is_not_read(stray):
    def replicas(**more):
        metric = autoscalers.metric()
        metric["resource"] |= more
        load = autoscalers.made("seatrial.io/v1alpha1", "Load", spec={"target": autoscalers.WEB, "cpu": "3"})
        return (
            Simulation([autoscalers.node(), autoscalers.deployment(), autoscalers.hpa(metric), load]).run("5m").replicas
        )

    assert replicas(**{stray: "x"}) == replicas() and replicas()[-1]["desired"] == 6


@pytest.mark.parametrize("stray", [{"namespaceSelector": []}, {"mismatchLabelKeys": 5}])
def test_a_field_of_an_affinity_term_is_not_read_in_a_spread_constraint(stray):
    constraint = spreading({"app": "a"}, "kubernetes.io/hostname")[0] | stray
    result = Simulation([node("n"), pod("p", topologySpreadConstraints=[constraint])]).run()
    assert result.pods[0]["node"] == "n" and "is not known there" in result.warnings[0]


def test_a_recorded_workload_without_a_template_cannot_be_taken_over():
    target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web"}
    broken = stored(autoscalers.made("apps/v1", "StatefulSet", spec={"replicas": 50, "selector": {}}))
    sources = [node("n"), stored(pod("web-0", on="n")), broken, autoscalers.hpa(most=2, scaleTargetRef=target)]
    with pytest.raises(InputError, match=r"StatefulSet default/web: spec\.template"):
        Simulation([*sources, autoscalers.load(target=target, cpu="1")]).run("1m")
