"""A throwaway real Kubernetes control plane on loopback, for measuring seatrial against it.

with Plane() as plane:
    plane.create(node)
    plane.scheduler(verbosity=10)
    plane.api.get("/api/v1/nodes")
"""

import json
import socket
import ssl
import subprocess
from functools import cached_property

import httpx

from seatrial.real.control_plane.plane import WAITS_FOR_CONTROLLERS, ControlPlane
from seatrial.real.control_plane.processes import Processes
from tests.support.programs import VERSION, program

MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


class Refused(RuntimeError):
    """The API server answered with an error."""


def collection_url(obj):
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    kind = obj["kind"].lower()
    plural = f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}es" if kind.endswith("s") else f"{kind}s"
    namespace = obj["metadata"].get("namespace")
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def object_url(obj):
    return f"{collection_url(obj)}/{obj['metadata']['name']}"


def body_of(response):
    if response.is_error:
        raise Refused(response.text)
    return response.json()


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Plane:
    """Entering starts etcd and kube-apiserver; the scheduler and the controllers start on request."""

    def __init__(self, apiserver_flags=()):
        self._processes = Processes()
        self._plane = plane = ControlPlane(self._processes, VERSION)
        self.dir = self._processes.folder
        self.kubeconfig, self.port, self.url, self.token = plane.kubeconfig, plane.port, plane.url, plane.token
        self._apiserver_flags = apiserver_flags
        (self._etcd_port,) = free_ports(1)  # For tests that compact its history.

    def __enter__(self):
        try:
            self._plane.start_etcd([f"http://127.0.0.1:{self._etcd_port}"])
            self.apiserver()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if "api" in vars(self):
            self.api.close()
        self._processes.close()

    @cached_property
    def api(self):
        return httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            verify=ssl.create_default_context(cafile=self._plane.certificate),
            trust_env=False,
            timeout=60,
        )

    def create(self, obj):
        return body_of(self.api.post(collection_url(obj), json=obj))

    def get(self, obj):
        return body_of(self.api.get(object_url(obj)))

    def patch(self, obj, patch, subresource=""):
        url = f"{object_url(obj)}/{subresource}".rstrip("/")
        return body_of(self.api.patch(url, json=patch, headers=MERGE_PATCH))

    def delete(self, obj, grace_seconds=0):
        return body_of(self.api.delete(object_url(obj), params={"gracePeriodSeconds": grace_seconds}))

    def kubectl(self, *args, stdin=None):
        command = [program("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/cache", *args]
        return subprocess.run(command, input=stdin, text=True, capture_output=True, check=True).stdout

    def apiserver(self):
        self._plane.start_api_server(WAITS_FOR_CONTROLLERS, self._apiserver_flags)

    def scheduler(self, config=None, verbosity=0, flags=(), binary=None):
        file = self.dir / "scheduler.json"
        whole = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            **(config or {}),
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 5000},
        }
        file.write_text(json.dumps(whole))
        args = f"--config={file}", "--secure-port=0", f"-v={verbosity}", *flags
        self._processes.start("kube-scheduler", [binary or program("kube-scheduler"), *args])

    def controllers(self, names, flags=()):
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--controllers={','.join(names)}",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            *flags,
        )

    def log(self, name):
        """The file that holds the output of the program's latest start."""
        return self._processes.log(name)

    def running(self, name):
        return self._processes.is_running(name)

    def stop(self, name):
        self._processes.stop(name)

    def _spawn(self, name, *args):
        self._processes.start(name, [program(name), *args])
