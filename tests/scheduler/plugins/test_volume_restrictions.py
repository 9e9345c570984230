import pytest

from tests.conformance.cases.volumes import bound_pair
from tests.support.storage import Run, deleted_at, node, pod

EXCLUSIVE = bound_pair("data", "ReadWriteOncePod")


def gce(read_only=False):
    return {"gcePersistentDisk": {"pdName": "disk", "readOnly": read_only}}


def iscsi(read_only=False):
    return {"iscsi": {"iqn": "iqn.2026-01.test:disk", "targetPortal": "portal", "lun": 0, "readOnly": read_only}}


def rbd(*monitors, **more):
    return {"rbd": {"monitors": list(monitors), "image": "disk", **more}}


EBS_READER = {"awsElasticBlockStore": {"volumeID": "vol-1", "readOnly": True}}


@pytest.mark.parametrize(
    ("first", "second", "can_share"),
    [
        (gce(True), gce(True), True),
        (gce(True), gce(), False),
        (gce(), gce(True), False),
        (EBS_READER, EBS_READER, False),
        (iscsi(True), iscsi(True), True),
        (iscsi(), iscsi(True), False),
        (rbd("m1", "m2"), rbd("m2", "m3", pool="rbd"), False),
        (rbd("m1"), rbd("m2"), True),
        (rbd("m1"), rbd("m1", pool="other"), True),
    ],
)
def test_only_readers_share_a_disk_on_one_node(first, second, can_share):
    answer = Run(node("a"), node("b"), pod("p", first, nodeName="a")).ask(pod("q", second))
    assert answer["feasible"] == (["a", "b"] if can_share else ["b"])


@pytest.mark.parametrize("volume", ["data", gce()])
def test_a_pod_is_placed_when_the_holder_of_its_volume_leaves(volume):
    holder = deleted_at(60, pod("holder", volume, nodeName="a", terminationGracePeriodSeconds=0))
    assert Run(node("a"), *EXCLUSIVE, holder, pod("p", volume)).placed["p"] == ("a", 60)


@pytest.mark.parametrize("volume", ["data", gce()])
def test_preemption_takes_only_the_holder(volume):
    run = Run(node("a"), *EXCLUSIVE, pod("bystander", nodeName="a"), pod("holder", volume, nodeName="a"))
    assert run.ask(pod("p", volume, priority=10))["victims"] == ["default/holder"]


def test_an_exclusive_claim_in_use_bars_every_node():
    run = Run(node("a"), node("b"), *EXCLUSIVE, pod("p", "data"), pod("q", "data"))
    assert list(run.placed) == ["p"]
    assert "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod" in run.pods["q"]["message"]


@pytest.mark.parametrize(("mounts", "victims"), [(["data"], []), (["data", "data"], ["default/low"])])
def test_as_upstream_a_victim_frees_one_exclusive_claim_for_each_of_its_volumes(mounts, victims):
    holders = pod("low", *mounts, nodeName="a"), pod("high", "logs", nodeName="b", priority=10)
    run = Run(node("a"), node("b"), *EXCLUSIVE, *bound_pair("logs", "ReadWriteOncePod"), *holders)
    assert (run.ask(pod("p", "data", "logs", priority=10))["victims"] or []) == victims
