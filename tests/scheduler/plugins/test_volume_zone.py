import pytest

from seatrial.kube.objects import BETA_ZONE, REGION, ZONE, edited
from tests.conformance.cases.volumes import bound_pair
from tests.support.storage import Run, node, pod

NODES = [
    node("east", "east"),
    node("old-east", **{BETA_ZONE: "east"}),
    node("regional", **{REGION: "europe"}),
    node("unlabelled"),
    node("west", "west"),
]


@pytest.mark.parametrize(
    ("labels", "feasible"),
    [
        ({ZONE: "east"}, "east unlabelled"),
        ({BETA_ZONE: "east"}, "east old-east unlabelled"),
        ({ZONE: "east__west"}, "east unlabelled west"),
        ({REGION: "europe"}, "regional unlabelled"),
        ({ZONE: "east____west"}, "east old-east regional unlabelled west"),
    ],
)
def test_a_labelled_volume_keeps_its_pod_to_matching_and_unlabelled_nodes(labels, feasible):
    volume, claim = bound_pair("data")
    answer = Run(*NODES, edited(volume, "metadata", labels=labels), claim).ask(pod("p", "data"))
    assert sorted(answer["feasible"]) == feasible.split()
