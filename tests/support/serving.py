"""Runs `seatrial serve` in a process of its own, on a free port."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager

import httpx

from tests.support.commands import words

_VARIABLES = (
    *("PORT", "CORS_ALLOWED_ORIGIN_LIST", "KUBE_SCHEDULER_CONFIG_PATH", "EXTERNAL_IMPORT_ENABLED"),
    *("RESOURCE_SYNC_ENABLED", "REPLAYER_ENABLED", "RECORD_FILE_PATH", "SEATRIAL_HOST", "SEATRIAL_TOKEN"),
)


@contextmanager
def server_process(*args, env=None, cwd=None):
    """Yields the process and the link that it printed. It must end well, and log no traceback."""
    environment = {name: value for name, value in os.environ.items() if name not in _VARIABLES} | (env or {})
    command = words("serve", "--port", "0", *args)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            if line := process.stdout.readline():
                yield process, line.split()[-1]
        finally:
            process.terminate()
            try:
                process.wait(120)
            finally:
                process.kill()
                log.seek(0)
                said = log.read()
                print(said)
        assert line and process.returncode == 0 and "Traceback" not in said, said


@contextmanager
def serving(*args, env=None, cwd=None):
    """Yields the base URL, such as http://127.0.0.1:40123."""
    with server_process(*args, env=env, cwd=cwd) as (_, link):
        yield link.partition("#")[0].rstrip("/")


class Api(httpx.Client):
    """A client of /api/v1. Its own methods check the status."""

    def __init__(self, url, **options):
        super().__init__(base_url=f"{url}/api/v1", trust_env=False, timeout=180, **options)
        self.url = url

    def expect(self, status, method, path, **options):
        response = self.request(method, path, **options)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def read(self, path, **params):
        return self.expect(200, "GET", path, params=params)

    def create(self, *objects, **params):
        return self.expect(201, "POST", "/objects", json=list(objects), params=params)

    def clock(self, **wish):
        return self.expect(200, "PUT", "/clock", json=wish)

    def placements(self, **params):
        pods = self.read("/objects/pods", **params)["items"]
        return {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in pods}

    @contextmanager
    def watching(self, **params):
        with self.stream("GET", "/listwatchresources", params=params) as response:
            assert response.status_code == 200
            yield map(json.loads, response.iter_lines())


@contextmanager
def api_of(*args, env=None, cwd=None):
    with serving(*args, env=env, cwd=cwd) as url, Api(url) as api:
        yield api


def eventually(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def sized_node(name, cpu="4", memory="8Gi", **metadata):
    room = {"cpu": cpu, "memory": memory, "pods": "110"}
    status = {"allocatable": room, "capacity": room}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, **metadata}, "status": status}


def sized_pod(name, cpu="1", memory="1Gi", spec=None, **metadata):
    containers = [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu, "memory": memory}}}]
    spec = {"containers": containers, **(spec or {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def results_of(pod):
    """The result annotations by their short names, decoded."""
    prefix, annotations = "kube-scheduler-simulator.sigs.k8s.io/", pod["metadata"].get("annotations", {})
    texts = {name.removeprefix(prefix): text for name, text in annotations.items() if name.startswith(prefix)}
    return {name: text if name == "selected-node" else json.loads(text) for name, text in texts.items()}


BINPACK = {
    "profiles": [
        {
            "schedulerName": "default-scheduler",
            "plugins": {"multiPoint": {"enabled": [{"name": "NodeResourcesFit", "weight": 10}]}},
            "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}],
        }
    ]
}
