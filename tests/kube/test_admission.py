import copy
import re

import pytest

from seatrial.base.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.resources import requests_of
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.support import admission_cases as cases
from tests.support.admission_cases import container, pod


@pytest.fixture
def cluster():
    cluster = MemoryStore(VirtualClock(0))
    for each in cases.SURROUNDINGS:
        cluster.create(each)
    return cluster


@pytest.mark.parametrize("case", cases.ACCEPTED)
def test_admission_leaves_its_input_alone_and_changes_nothing_the_second_time(cluster, case):
    written = copy.deepcopy(cases.ACCEPTED[case])
    admitted = admit(written, cluster)
    assert written == cases.ACCEPTED[case]
    assert admit(copy.deepcopy(admitted), cluster) == admitted


@pytest.mark.parametrize("message", cases.REFUSED)
def test_a_refusal_names_the_object_and_the_mistake(cluster, message):
    written = cases.REFUSED[message]
    with pytest.raises(InputError, match=rf"^{written['kind']} \S*x: .*{re.escape(message)}"):
        admit(written, cluster)


@pytest.mark.parametrize(
    ("case", "requests"),
    [
        ("limits", {"cpu": 3000, "memory": 2**30, "example.com/gpu": 1}),
        ("pod-level limits", {"cpu": 750, "memory": 2**30}),
        ("runtime", {"cpu": 250}),
        ("limit range defaults", {"cpu": 1000, "memory": 2**30, "ephemeral-storage": 2**20}),
    ],
)
def test_the_scheduler_sees_defaulted_requests(cluster, case, requests):
    assert requests_of(admit(cases.ACCEPTED[case], cluster)) == {**requests, "pods": 1}


@pytest.mark.parametrize(
    ("spec", "priority", "policy"),
    [
        ({}, 7, "PreemptLowerPriority"),
        ({"priorityClassName": "polite"}, 100, "Never"),
        ({"priorityClassName": "system-cluster-critical"}, 2_000_000_000, "PreemptLowerPriority"),
        ({"priority": 3, "preemptionPolicy": "Never"}, 3, "Never"),
        ({"priority": 3, "priorityClassName": "polite"}, 3, "Never"),
        ({"priority": 3, "priorityClassName": "absent"}, 3, "PreemptLowerPriority"),
    ],
)
def test_priority_comes_from_the_class_unless_it_is_written(cluster, spec, priority, policy):
    admitted = admit(pod(**spec), cluster)["spec"]
    assert (admitted["priority"], admitted["preemptionPolicy"]) == (priority, policy)


@pytest.mark.parametrize("runtime", ["sandbox", "absent"])
def test_a_written_overhead_is_kept(cluster, runtime):
    assert admit(pod(runtimeClassName=runtime, overhead={"cpu": "1"}), cluster)["spec"]["overhead"] == {"cpu": "1"}


def test_a_pod_needs_neither_an_image_nor_a_limit_for_an_extended_resource(cluster):
    admitted = admit(pod({"name": "main", "resources": {"requests": {"example.com/gpu": 2}}}), cluster)
    assert requests_of(admitted) == {"example.com/gpu": 2, "pods": 1}


def test_a_written_status_is_kept(cluster):
    assert admit(pod(), cluster)["status"] == {"phase": "Pending"}
    assert admit({**pod(), "status": {"phase": "Running"}}, cluster)["status"] == {"phase": "Running"}
    assert admit({**cases.claim(), "status": {"phase": "Bound"}}, cluster)["status"] == {"phase": "Bound"}


def test_pod_level_requests_take_in_the_defaults_of_a_limit_range(cluster):
    admitted = admit(pod(container(), namespace=cases.LIMITED, resources={"limits": {"cpu": "3"}}), cluster)
    assert admit(admitted, cluster) == admitted
    assert requests_of(admitted)["memory"] == 2**30


def test_the_newest_default_storage_class_wins_and_then_the_first_by_name(cluster):
    marked = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    for name in ("z", "y"):
        cluster.create(cases.storage_class(name, metadata={**marked, "creationTimestamp": "2025-01-01T00:00:00Z"}))
    assert admit(cases.claim(), cluster)["spec"]["storageClassName"] == "y"


def test_a_kind_of_another_group_is_left_alone(cluster):
    foreign = cases.obj("longhorn.io/v1beta2", "Node", spec={"taints": 1})
    assert admit(foreign, cluster) is foreign
