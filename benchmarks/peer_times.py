"""Each function times one peer, and returns the seconds of its start-up and then those to the last binding."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.kwok_cluster import kwok_cluster
from benchmarks.real_baseline import latest_version, load, wait_for_bindings
from tests.support.plane import body_of, object_url
from tests.support.serving import eventually, sized_node, sized_pod
from tests.support.simulator import ETCD_PREFIX, Simulator

_AS_THE_SIMULATOR_HAS_IT = "--disable=kube-scheduler", f"--etcd-prefix={ETCD_PREFIX}"
_NO_LIMIT = {"clientConnection": {"qps": 5000, "burst": 10000}}
"""What kwokctl's --disable-qps-limits gives kube-scheduler."""


def time_kwok(workload):
    begun = time.perf_counter()
    with kwok_cluster() as cluster:
        return _timed(begun, cluster, workload, partial(_load, cluster, workload))


def time_simulator(workload):
    """Its scheduler and its cluster, without the replayer's rate limit."""
    begun = time.perf_counter()
    with kwok_cluster(*_AS_THE_SIMULATOR_HAS_IT) as cluster, Simulator(cluster, _NO_LIMIT):
        return _timed(begun, cluster, workload, partial(_load, cluster, workload))


def time_replayer(workload):
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "workload.jsonl"
        workload.write_recording(recording)
        begun = time.perf_counter()
        with kwok_cluster(*_AS_THE_SIMULATOR_HAS_IT) as cluster, Simulator(cluster, _NO_LIMIT) as simulator:
            return _timed(begun, cluster, workload, partial(simulator.serve, recording))


def _load(cluster, workload):
    """A new node is tainted until a controller has seen it. Pods that came earlier would fail, and then back off."""
    load(cluster, workload.opening)
    eventually(lambda: "taints" not in _stored(cluster, workload.opening[-1])["spec"])
    load(cluster, workload.arriving)


def _warm_up(cluster):
    """Once a pod has run, every program has started."""
    node, pod = sized_node("warm-up"), sized_pod("warm-up", namespace="default")
    load(cluster, [node, pod])
    eventually(lambda: _stored(cluster, pod)["status"]["phase"] == "Running")
    for obj in (pod, node):
        body_of(cluster.api.delete(object_url(obj), params={"gracePeriodSeconds": 0}))


def _stored(cluster, obj):
    return body_of(cluster.api.get(object_url(obj)))


def _timed(begun, cluster, workload, feed):
    _warm_up(cluster)
    version, pods = latest_version(cluster), len(workload.arriving)
    with ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        feeding = pool.submit(feed)
        try:
            wait_for_bindings(cluster, version, pods)
            end = time.perf_counter()
        finally:
            feeding.result()
    unbound = body_of(cluster.api.get("/api/v1/pods", params={"fieldSelector": "spec.nodeName="}))["items"]
    if unbound:
        raise RuntimeError(f"all {pods} pods should be bound, but {len(unbound)} are not")
    return start - begun, end - start
