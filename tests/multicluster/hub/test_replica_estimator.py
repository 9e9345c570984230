import pytest

from seatrial.kube.objects import edited
from seatrial.multicluster.hub.replica_estimator import ReplicaEstimator
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.support.scenes import REQUIRED, avoiding, node, pod

ONLY_B = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}]}]}


def member_with(*objects):
    clock = VirtualClock(0)
    member = MemoryStore(clock)
    for each in objects:
        member.create(each)
    return member, ReplicaEstimator(member, clock)


def workload(**spec):
    return {"spec": {"template": {"spec": pod("any", **spec)["spec"]}}}


@pytest.mark.parametrize(
    ("spec", "replicas"),
    [
        ({}, 1 + 2),
        ({"nodeSelector": {"pool": "x"}}, 1),
        ({"affinity": {"nodeAffinity": {REQUIRED: ONLY_B}}}, 2),
        ({"tolerations": [{"key": "closed", "operator": "Exists"}]}, 1 + 2 + 8),
        ({"tolerations": [{"operator": "Exists"}]}, 1 + 2 + 8 + 16),
        ({"affinity": avoiding({"app": "p"}), "schedulerName": "other", "schedulingGates": [{"name": "g"}]}, 1 + 2),
    ],
    ids=["plain", "selector", "node affinity", "tolerates a taint", "tolerates a cordon", "rules that Karmada ignores"],
)
def test_an_estimate_counts_the_nodes_that_pass_karmadas_filters(spec, replicas):
    tainted = node("c", 8, taints=[{"key": "closed", "effect": "NoSchedule"}])
    down = edited(node("e", 32), "status", conditions=[{"type": "Ready", "status": "False"}])
    nodes = node("a", 4, {"pool": "x"}), node("b", 2), tainted, node("d", 16, unschedulable=True), down
    _, estimator = member_with(*nodes, pod("p", "2500m", {"app": "p"}, on="a"))
    assert estimator.available_replicas(workload(**spec)) == replicas


def test_an_estimate_follows_the_member():
    member, estimator = member_with(node("a"), pod("p", 5, on="a"))
    assert estimator.available_replicas(workload()) == 0
    member.delete("Pod", "default/p", 0)
    member.create(node("b", 2))
    assert estimator.available_replicas(workload()) == 6
