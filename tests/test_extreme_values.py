"""Values that pass the checks on input, and that nobody means."""

import pytest

from seatrial import Simulation
from tests.support.scenes import node, pod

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
