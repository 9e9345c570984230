"""Times a workload on the real etcd, kube-apiserver and kube-scheduler, with every rate limit lifted."""

import http.client
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from tests.support.plane import Plane, Refused, body_of, collection_url

CONNECTIONS = 8
STALL_SECONDS = 300


@dataclass
class RealTime:
    """Their sum is the least that a replay on a real control plane takes. Starting the plane is not counted."""

    load: float  # creating every object
    schedule: float  # from the scheduler's start to the last binding


def time_real(workload):
    with Plane(["--enable-priority-and-fairness=false"]) as plane:
        start = time.perf_counter()
        load(plane, workload.opening)
        load(plane, workload.arriving)
        loaded = time.perf_counter()
        version = latest_version(plane)
        plane.scheduler()
        wait_for_bindings(plane, version, len(workload.arriving))
        return RealTime(loaded - start, time.perf_counter() - loaded)


def load(plane, objects):
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(partial(_create, plane), [objects[i::CONNECTIONS] for i in range(CONNECTIONS)]))


def latest_version(plane):
    return body_of(plane.api.get("/api/v1/pods", params={"limit": 1}))["metadata"]["resourceVersion"]


def _connect(plane):
    """httpx would take several times the CPU per request, and take it from the programs being timed."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return closing(http.client.HTTPSConnection("127.0.0.1", plane.port, context=context, timeout=STALL_SECONDS))


def _headers(plane):
    return {"Authorization": f"Bearer {plane.token}", "Content-Type": "application/json"}


def _create(plane, objects):
    with _connect(plane) as connection:
        for obj in objects:
            connection.request("POST", collection_url(obj), json.dumps(obj), _headers(plane))
            reply = connection.getresponse()
            body = reply.read()
            if reply.status != http.client.CREATED:
                raise Refused(body.decode())


def wait_for_bindings(plane, version, unbound):
    """Until so many pods have been bound since that resource version."""
    for line in _changes_to_bound_pods(plane, version):
        unbound -= line.startswith(b'{"type":"ADDED"')
        if not unbound:
            return


def _changes_to_bound_pods(plane, version):
    """The server ends a watch that falls behind, so it is resumed. Only a watch's last line is parsed."""
    while True:
        with _connect(plane) as watch:
            url = f"/api/v1/pods?watch=1&fieldSelector=spec.nodeName!%3D&resourceVersion={version}"
            watch.request("GET", url, headers=_headers(plane))
            line = b""
            for line in watch.getresponse():
                yield line
        last = json.loads(line or "{}")
        if last.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
            raise Refused(f"the watch on bindings failed: {line.decode()}")
        version = last["object"]["metadata"]["resourceVersion"]
