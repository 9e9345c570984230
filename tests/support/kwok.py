"""Plays the same Stages and objects under KWOK's controller and under seatrial, and tells what became of each object.

A history has the `changes` of an object, as merge patches with None for its removal, and the `waits` of the Stages
that were played on it, in seconds. Objects labelled `then: delete` are deleted once all has come to rest.
"""

import json
import os
import re
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from seatrial import Simulation
from seatrial.controllers.stages.eval_context import CONTROLLER_IP
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import key_of
from seatrial.kube.times import SECOND, parse_time
from seatrial.run.simulation import engine_of
from tests.support.plane import Plane, body_of, collection_url, free_ports, object_url

API_SERVER_FLAGS = ["--feature-gates=WatchList=false"]
"""KWOK watches from version 0, which is otherwise refused where etcd is too old to report progress."""
_BY_SERVER = ("uid", "managedFields", "generation", "creationTimestamp")
_FILLED_IN = ("resourceVersion", "qosClass", "lastPhaseTransitionTime")
"""By the API server, at any depth."""
_VARYING = {
    "TIME": r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    "UID": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "VERSION": r"kwok-v?0\.8\.0",
    "IP": r"10\.0\.0\.\d+",
}
_ABOUT_TO_GO = [
    [{"metadata": {"deletionGracePeriodSeconds": 0, **more}}] for more in ({}, {"deletionTimestamp": "TIME"})
]
"""The API server marks a pod even as it removes it."""
_MADE = [
    {"apiVersion": "v1", "kind": kind, "metadata": {}} for kind in ("ConfigMap", "PersistentVolume", "Pod", "Node")
]


def outside(name):
    path = os.environ.get(f"SEATRIAL_TEST_{name}")
    return Path(path) if path else pytest.skip(f"SEATRIAL_TEST_{name} is not set")


def environment(plane):
    """Keeps KWOK's tools from the user's own settings and clusters."""
    return {"HOME": str(plane.dir), "KWOK_WORKDIR": str(plane.dir / "kwok")}


@contextmanager
def controller(plane, settings, port=None):
    """Gives the file of its log."""
    file, log = plane.dir / "kwok.yaml", plane.dir / "kwok.log"
    file.write_text(yaml.safe_dump_all(settings))
    command = [outside("KWOK"), f"--kubeconfig={plane.kubeconfig}", f"--config={file}", "--manage-all-nodes", "-v=-4"]
    command += [
        f"--node-ip={CONTROLLER_IP}",
        "--cidr=10.0.0.0/24",
        "--node-lease-duration-seconds=0",
        "--node-name=kwok",
    ]
    # Without an address, it would listen on the node's port, on every interface.
    command += ["--node-port=10247", f"--server-address=127.0.0.1:{port or free_ports(1)[0]}"]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, env=environment(plane)) as process:
        try:
            yield log
            assert process.poll() is None, log.read_text()[-2000:]
            assert "watch ended with error" not in log.read_text()
        finally:
            process.kill()


def under_kwok(documents):
    outside("KWOK")
    stages, definitions, objects = _split(documents)
    with Plane(API_SERVER_FLAGS) as plane:
        for definition in definitions:
            plane.create(definition)
            plane.kubectl("wait", "--for=condition=Established", f"crd/{definition['metadata']['name']}")
        urls = {collection_url(each | {"metadata": {}}) for each in objects + _MADE}
        since = {url: body_of(plane.api.get(url))["metadata"]["resourceVersion"] for url in urls}
        with controller(plane, stages) as log:
            for batch in (
                [each for each in objects if each["kind"] == "Node"],
                [each for each in objects if each["kind"] != "Node"],
            ):
                for obj in batch:
                    plane.create(obj)
                _rest(log)
            for obj in _doomed(objects):
                plane.api.delete(object_url(obj))
            _rest(log)
        versions = defaultdict(list)
        for url, version in since.items():
            lines = plane.api.get(url, params={"watch": 1, "resourceVersion": version, "timeoutSeconds": 2}).text
            for event in map(json.loads, lines.splitlines()):
                versions[_name(event["object"])].append(None if event["type"] == "DELETED" else event["object"])
        waits = _waits(log)
    return {
        name: _history(each, waits[name.partition(" ")[2]])
        for name, each in sorted(versions.items())
        if "kube-system/" not in name
    }


def under_seatrial(documents, seed=0):
    """Also gives the warnings."""
    stages, definitions, objects = _split(documents)
    simulation = Simulation([*stages, *definitions], seed=seed)
    simulation.advance(0)
    engine = engine_of(simulation)
    cluster = engine.cluster
    versions, times, deleted_at = defaultdict(list), defaultdict(list), 3600

    def note(_, old, new):
        versions[_name(new or old)].append(new)
        times[_name(new or old)].append(simulation.now % deleted_at)

    for kind in {kind_of(each) for each in objects + _MADE}:
        cluster.store.watch(kind, note)
    for obj in objects:
        cluster.store.create(obj)
    engine.loop.settle()
    simulation.advance(deleted_at)
    for obj in _doomed(objects):
        cluster.store.delete(kind_of(obj), key_of(obj))
    engine.loop.settle()
    simulation.advance(2 * deleted_at)
    waits = {name: [round(b - a, 3) for a, b in pairwise(each) if b > a] for name, each in times.items()}
    return {name: _history(each, waits[name]) for name, each in sorted(versions.items())}, simulation.warnings


def _split(documents):
    kinds = ("Stage", "CustomResourceDefinition")
    stages, definitions = ([each for each in documents if each["kind"] == kind] for kind in kinds)
    return stages, definitions, [each for each in documents if each["kind"] not in kinds]


def _doomed(objects):
    return [each for each in objects if each["metadata"].get("labels", {}).get("then") == "delete"]


def _rest(log):
    """Until every delay that the log names has passed, and it has been still for a while."""
    size, deadline = 0, time.monotonic() + 180
    while size != (size := log.stat().st_size) or not size:
        if time.monotonic() > deadline:
            raise TimeoutError(f"KWOK does not come to rest: {_entries(log)[-3:]}")
        last = max((_due(each) for each in _entries(log) if "delay" in each), default=0)
        time.sleep(5 + max(last - time.time_ns(), 0) / SECOND)


def _entries(log):
    return [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{") and line.endswith("}")]


def _due(entry):
    return parse_time(entry["time"]) + entry["delay"]["nanosecond"]


def _waits(log):
    """The delays that KWOK chose, and had waited out when it wrote. It may log the next one before the write."""
    chosen, waits = defaultdict(list), defaultdict(list)
    for entry in _entries(log):
        key = entry.get("pod") or entry.get("resource") or entry.get("node")
        if "delay" in entry and entry["delay"]["nanosecond"] > 0:
            chosen[key].append(entry)
        elif entry["msg"].startswith(("Patch ", "Delete ")):
            over = [each for each in chosen[key] if _due(each) <= parse_time(entry["time"])]
            chosen[key] = [each for each in chosen[key] if each not in over]
            waits[key] += [round(each["delay"]["nanosecond"] / SECOND, 3) for each in over[-1:]]
    return waits


def _name(obj):
    return _steady(f"{obj['kind']} {key_of(obj)}")


def _steady(text):
    for word, pattern in _VARYING.items():
        text = re.sub(pattern, word, text)
    return text


def _history(versions, waits):
    states = [each and json.loads(_steady(json.dumps(each)), object_hook=_filled) for each in versions]
    for state in filter(None, states):
        state["metadata"] = {name: part for name, part in state["metadata"].items() if name not in _BY_SERVER}
    first = {name: part for name, part in states[0].items() if name in ("metadata", "data")}
    changes = [after and _difference(before or {}, after) for before, after in pairwise(states)]
    if changes[-1:] == [None] and changes[-2:-1] in _ABOUT_TO_GO:
        del changes[-2]
    return {"changes": [first, *(each for each in changes if each != {})], "waits": waits}


def _filled(part):
    return {name: value for name, value in part.items() if value not in (None, {}, [], "") and name not in _FILLED_IN}


def _difference(before, after):
    changed = {}
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if isinstance(new, dict) and isinstance(old, dict | None):
            if inner := _difference(old or {}, new):
                changed[name] = inner
        elif old != new:
            changed[name] = new
    return changed
