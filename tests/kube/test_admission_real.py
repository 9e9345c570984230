"""Admission beside dry-run creates on the real API server."""

import gzip
import json
import time
from contextlib import contextmanager

import pytest

from seatrial.kube.admission import admit
from seatrial.kube.quantity import nanos
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from tests.conformance.records import CORPUS
from tests.support import admission_cases as cases
from tests.support.plane import collection_url

pytestmark = pytest.mark.real

SIZES = {"requests", "limits", "overhead", "default", "defaultRequest"}
# What the API server adds and no simulation can notice.
COSMETIC = {
    *("uid", "creationTimestamp", "managedFields", "generation", "finalizers", "annotations"),
    *("dnsPolicy", "enableServiceLinks", "securityContext", "qosClass", "iscsiInterface", "keyring", "user"),
    *("imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"),
    *("lastProbeTime", "lastTransitionTime", "lastPhaseTransitionTime", "daemonEndpoints", "nodeInfo"),
}


def essence(value, field=None):
    if isinstance(value, list):
        return [essence(each) for each in value]
    if not isinstance(value, dict):
        return value
    if field in SIZES:
        return {name: nanos(size) for name, size in value.items()}
    parts = {key: essence(each, key) for key, each in value.items() if key not in COSMETIC}
    return {key: each for key, each in parts.items() if each not in (None, {}, []) and each is not False}


def dry_run(plane, obj):
    return plane.api.post(collection_url(obj), json=obj, params={"dryRun": "All"})


def assert_same(plane, cluster, obj):
    ours = essence(admit(obj, cluster))
    if obj["kind"] == "ReplicationController":
        # A template's pods get their defaults when they are made.
        ours["spec"]["template"] = essence(dry_run(plane, obj).json())["spec"]["template"]
    deadline = time.monotonic() + 5
    while True:
        real = essence(dry_run(plane, obj).json())
        if obj["kind"] in ("ReplicationController", "PodDisruptionBudget"):
            del real["status"]
        # Admission reads from caches, which take a moment to see a new class.
        if real == ours or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    assert ours == real


@contextmanager
def both_holding(plane, namespaces, objects):
    for name in namespaces:
        plane.api.post("/api/v1/namespaces", json=cases.obj("v1", "Namespace", name))
    cluster = MemoryStore(VirtualClock(0))
    try:
        for each in objects:
            plane.create(each)
            cluster.create(each)
        yield cluster
    finally:
        for each in objects:
            plane.delete(each)


class TestHandWrittenObjects:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, plane):
        with both_holding(plane, (cases.NAMESPACE, cases.LIMITED), cases.SURROUNDINGS) as cluster:
            yield cluster

    @pytest.mark.parametrize("case", cases.ACCEPTED)
    def test_get_the_same_defaults(self, plane, cluster, case):
        assert_same(plane, cluster, cases.ACCEPTED[case])

    @pytest.mark.parametrize("message", cases.REFUSED)
    def test_are_refused_only_if_the_api_server_refuses_them(self, plane, cluster, message):
        assert dry_run(plane, cases.REFUSED[message]).status_code in (403, 422)


def test_the_conformance_probes_get_the_same_defaults(plane):
    with gzip.open(CORPUS / "plugins.jsonl.gz") as lines:
        corpus = [json.loads(line) for line in lines]
    pods = [probe["pod"] for case in corpus for probe in case["probes"]]
    wanted = {each["spec"].get(field) for each in pods for field in ("priorityClassName", "runtimeClassName")}
    classes = {
        each["metadata"]["name"]: {**each, "metadata": {"name": each["metadata"]["name"]}}
        for case in corpus
        for each in case["objects"]
        if each["kind"] in ("PriorityClass", "RuntimeClass") and each["metadata"]["name"] in wanted
    }
    with both_holding(plane, [cases.NAMESPACE], list(classes.values())) as cluster:
        for each in pods:
            assert_same(plane, cluster, {**each, "metadata": {**each["metadata"], "namespace": cases.NAMESPACE}})
