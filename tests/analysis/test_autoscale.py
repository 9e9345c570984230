"""`autoscale` on sources that hold several versions of a workload."""

import pytest

from seatrial.analysis.autoscale import first_decisions
from seatrial.base.warnings import Warnings
from tests.support.scenes import stored
from tests.support.workloads import job, later, workload

TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
HPA = {
    "apiVersion": "autoscaling/v2",
    "kind": "HorizontalPodAutoscaler",
    "metadata": {"name": "web"},
    "spec": {"scaleTargetRef": TARGET, "maxReplicas": 9},
}
FIVE = workload("Deployment", replicas=5)


@pytest.mark.parametrize("first", [FIVE, stored(FIVE)])
def test_an_edit_that_leaves_the_replicas_out_keeps_them(first):
    warnings = Warnings()
    (verdict,) = first_decisions([first, HPA, job(), later(10, workload("Deployment"))], None, warnings)[1]
    assert (verdict.decision.current, warnings.texts()) == (5, [])
