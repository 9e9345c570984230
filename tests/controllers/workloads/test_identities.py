"""Workloads whose UIDs or namespaces no API server would have stored."""

from collections import Counter

import pytest

from seatrial import InputError, Simulation
from seatrial.kube.objects import edited
from tests.support.scenes import node, stored, timed
from tests.support.workloads import NODES, Trial, workload


def pods_by_app(trial):
    return Counter(each["metadata"]["labels"]["app"] for each in trial.living())


def test_a_renamed_copy_of_a_dumped_workload_has_pods_of_its_own():
    original = stored(workload("ReplicaSet", "web", replicas=2), uid="same")
    copy = timed(stored(workload("ReplicaSet", "copy", replicas=3), uid="same"), delete_at=60)
    trial = Trial(NODES, [original, copy], until=30)
    assert pods_by_app(trial) == {"web": 2, "copy": 3}
    assert pods_by_app(trial.to(200)) == {"web": 2}


@pytest.mark.parametrize("number", range(1, 12))
def test_an_exported_workload_keeps_apart_from_hand_written_objects(number):
    exported = stored(workload("StatefulSet", "old", replicas=1), uid=f"00000000-0000-4000-8000-{number:012x}")
    spare = timed(node("spare", unschedulable=True), delete_at=60)
    trial = Trial([spare, *NODES, timed(workload("Deployment", replicas=2), delete_at=60), exported], until=30)
    uids = [each["metadata"]["uid"] for kind in trial.cluster.kinds() for each in trial.cluster.all(kind).values()]
    assert len(set(uids)) == len(uids) and pods_by_app(trial) == {"web": 2, "old": 1}
    assert pods_by_app(trial.to(200)) == {"old": 1} and trial.counts["total"] == 3


def test_a_namespace_with_a_slash_is_refused():
    with pytest.raises(InputError, match="StatefulSet a/b/web: a namespace cannot have a slash"):
        Simulation([*NODES, edited(workload("StatefulSet"), "metadata", namespace="a/b")]).run()


def test_uids_can_be_made_after_the_highest():
    last = stored(node("last"), uid="00000000-0000-4000-8000-ffffffffffff")
    assert pods_by_app(Trial([last, workload("Deployment", replicas=2)])) == {"web": 2}
