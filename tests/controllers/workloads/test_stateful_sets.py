import pytest

from seatrial.kube.volumes import CLAIM
from tests.support.scenes import node, pod, timed
from tests.support.workloads import NODES, Trial, later, workload

CLASS = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}, "provisioner": "csi"}
SIZE = {"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
DATA = [{"metadata": {"name": "data"}, "spec": SIZE}]


def db(image="app:1", **spec):
    return workload("StatefulSet", "db", image, **{"replicas": 3, **spec})


def test_pods_come_in_order_and_go_in_reverse():
    trial = Trial(NODES, [db(minReadySeconds=5), later(100, db(replicas=1))])
    assert trial.column("name", "created", "finished") == [("db-0", 0, None), ("db-1", 5, 160), ("db-2", 10, 130)]


def test_parallel_pods_come_and_go_together():
    spec = {"podManagementPolicy": "Parallel", "minReadySeconds": 5}
    trial = Trial(NODES, [db(**spec), later(100, db(replicas=1, **spec))])
    assert trial.column("created", "finished") == [(0, None), (0, 130), (0, 130)]


def test_a_pod_that_cannot_start_holds_back_the_rest():
    assert Trial([node("a", cpu=1)], [db()]).column("outcome") == ["Running", "Pending"]


@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
def test_an_update_goes_from_the_top_down_to_the_partition(policy):
    edit = db("app:2", podManagementPolicy=policy, updateStrategy={"rollingUpdate": {"partition": 1}})
    trial = Trial(NODES, [db(podManagementPolicy=policy), later(100, edit)])
    assert trial.column("name", "created")[3:] == [("db-2", 130), ("db-1", 160)]
    assert (trial.status("StatefulSet", "db")["updatedReplicas"], trial.images()) == (2, ["app:1", "app:2", "app:2"])


def test_a_pod_below_the_partition_comes_back_as_it_was():
    edit = db("app:2", replicas=1, updateStrategy={"rollingUpdate": {"partition": 1}})
    trial = Trial([timed(node("a"), delete_at=50), timed(node("b"), create_at=9)], [db(replicas=1), later(10, edit)])
    assert (trial.column("node"), trial.images()) == (["a", "b"], ["app:1"])


def test_on_delete_leaves_pods_alone():
    assert Trial(NODES, [db(), later(9, db("app:2", updateStrategy={"type": "OnDelete"}))]).images() == ["app:1"] * 3


def test_ordinals_may_start_elsewhere():
    assert Trial(NODES, [db(), later(9, db(ordinals={"start": 2}))]).names() == ["db-2", "db-3", "db-4"]


@pytest.mark.parametrize(
    ("policy", "after_scaling", "at_the_end"),
    [({}, 3, 3), ({"whenScaled": "Delete"}, 1, 1), ({"whenDeleted": "Delete"}, 3, 0)],
)
def test_claims_are_kept_as_the_policy_says(policy, after_scaling, at_the_end):
    first = db(volumeClaimTemplates=DATA, persistentVolumeClaimRetentionPolicy=policy)
    trial = Trial(NODES, [CLASS, timed(first, delete_at=500), later(100, first, replicas=1)], until=0)
    assert trial.names(CLAIM) == ["data-db-0", "data-db-1", "data-db-2"]
    assert trial.column("outcome") == ["Running"] * 3
    assert len(trial.to(499).names(CLAIM)) == after_scaling
    assert len(trial.to(None).names(CLAIM)) == at_the_end


@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
def test_a_name_that_is_taken_is_waited_for(policy):
    trial = Trial(NODES, [timed(pod("db-0"), delete_at=40), db(replicas=1, podManagementPolicy=policy)])
    assert trial.column("created") == [0, 40]
    assert trial.warning("while another pod has that name")
