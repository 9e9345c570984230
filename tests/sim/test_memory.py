import pytest

from seatrial.kube.objects import edited
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import ConflictError
from tests.support.scenes import pod


@pytest.fixture
def cluster():
    return MemoryStore(VirtualClock(0))


def test_a_write_from_a_stale_read_conflicts(cluster):
    first = cluster.create(pod("web"))
    cluster.bind(first, "a")
    for write in (
        lambda: cluster.update(first, first),
        lambda: cluster.bind(first, "b"),
        lambda: cluster.create(first),
    ):
        with pytest.raises(ConflictError):
            write()


def test_only_a_bound_pod_gets_a_grace_period_and_it_can_only_be_shortened(cluster):
    cluster.create(pod("waiting"))
    cluster.create(pod("running", on="a"))
    for name, grace in (("waiting", None), ("running", None), ("running", 60), ("running", 20)):
        cluster.delete("Pod", f"default/{name}", grace)
    assert [each["metadata"]["deletionGracePeriodSeconds"] for each in cluster.all("Pod").values()] == [20]


def test_a_finalizer_holds_an_object_until_it_is_removed(cluster):
    cluster.create(edited(pod("web"), "metadata", finalizers=["example.test/hold"]))
    cluster.delete("Pod", "default/web")
    held = cluster.get("Pod", "default/web")
    assert "deletionTimestamp" in held["metadata"]
    cluster.update(held, edited(held, "metadata", finalizers=None))
    assert not cluster.all("Pod")
