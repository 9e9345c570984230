import pytest

from seatrial import Simulation
from tests.support.scenes import node


def replica_set(run_for):
    meta = {"labels": {"app": "a"}, "annotations": {"seatrial.io/run-for": run_for}}
    template = {"metadata": meta, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "a"}, "spec": spec}


@pytest.mark.parametrize(("run_for", "pods", "is_held_back"), [("1ms", 101, True), ("20ms", 251, False)])
def test_pods_that_end_almost_at_once_are_not_replaced_without_end(run_for, pods, is_held_back):
    result = Simulation([node("n"), replica_set(run_for)]).run("5s")
    assert len(result.pods) == pods
    assert any("were given no more" in text for text in result.warnings) == is_held_back
    assert any("were given no more" in text for text in result.summary["unknowns"]) == is_held_back
