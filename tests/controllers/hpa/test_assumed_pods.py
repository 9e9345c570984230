"""`autoscale` on a workload from a cluster, whose pods are not in the sources."""

import pytest

from seatrial import InputError
from seatrial.analysis.autoscale import first_decisions
from seatrial.base.warnings import Warnings

META = {"name": "web", "namespace": "default"}
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
TEMPLATE = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}


def decide(**spec):
    labels = {"app": "web"}
    if "template" in spec:
        spec["template"] = spec["template"] | {"metadata": {"labels": labels}}
    sources = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": META | {"uid": "1"}}
        | {"spec": {"replicas": 2, "selector": {"matchLabels": labels}, **spec}},
        {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": META}
        | {"spec": {"scaleTargetRef": TARGET, "maxReplicas": 9}},
        {"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": META}
        | {"spec": {"target": {"kind": "Deployment", "name": "web"}, "cpu": [{"at": "0s", "value": "3"}]}},
    ]
    (verdict,) = first_decisions(sources, None, Warnings())[1]
    return verdict.decision


def test_its_replicas_are_taken_to_be_ready():
    assert decide(template=TEMPLATE).desired == 4


@pytest.mark.parametrize("spec", [{}, {"template": {}}])
def test_with_its_template_trimmed_away_it_stays_as_it_is(spec):
    decision = decide(**spec)
    assert not decision.rescales
    assert decision.reasons["ScalingActive"] == "FailedGetResourceMetric"


def test_too_many_replicas_are_refused():
    with pytest.raises(InputError, match="SEATRIAL_MAX_REPLICAS"):
        decide(template=TEMPLATE, replicas=2_000_000_000)
