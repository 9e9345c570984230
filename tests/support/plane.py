"""A throwaway real Kubernetes control plane on loopback, for measuring seatrial against it.

with Plane() as plane:
    plane.create(node)
    plane.scheduler(verbosity=10)
    plane.api.get("/api/v1/nodes")
"""

import json
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.programs import program

START_SECONDS = 120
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
        self.dir = Path(tempfile.mkdtemp(prefix="plane-"))
        self.kubeconfig = self.dir / "kubeconfig"
        self.port, self._etcd_port, self._etcd_peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex(16)
        self.api = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            verify=False,
            trust_env=False,
            timeout=60,
        )
        self._apiserver_flags = apiserver_flags
        self._processes = {}

    def __enter__(self):
        try:
            self._write_credentials()
            self._start_etcd()
            self.apiserver()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in reversed(list(self._processes)):
            self.stop(name)
        self.api.close()
        shutil.rmtree(self.dir, ignore_errors=True)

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
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            f"--cert-dir={self.dir}/certs",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--service-account-key-file={self.dir}/sa.key",
            f"--service-account-signing-key-file={self.dir}/sa.key",
            "--service-account-issuer=https://localhost",
            f"--token-auth-file={self.dir}/tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            # Each of these waits for a controller that does not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            *self._apiserver_flags,
        )
        deadline = time.monotonic() + START_SECONDS
        while not self._ready():
            if time.monotonic() > deadline or not self.running("kube-apiserver"):
                raise RuntimeError(f"kube-apiserver did not start:\n{self.log('kube-apiserver').read_text()[-2000:]}")
            time.sleep(0.1)

    def scheduler(self, config=None, verbosity=0, flags=()):
        file = self.dir / "scheduler.json"
        whole = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            **(config or {}),
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 5000},
        }
        file.write_text(json.dumps(whole))
        self._spawn("kube-scheduler", f"--config={file}", "--secure-port=0", f"-v={verbosity}", *flags)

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
        return self.dir / f"{name}.log"

    def running(self, name):
        return name in self._processes and self._processes[name].poll() is None

    def stop(self, name):
        if process := self._processes.pop(name, None):
            process.kill()
            process.wait()

    def _spawn(self, name, *args):
        self.stop(name)
        with self.log(name).open("wb") as log:
            self._processes[name] = subprocess.Popen([program(name), *args], stdout=log, stderr=log)

    def _ready(self):
        with suppress(httpx.TransportError):
            return all(self.api.get(url).is_success for url in ("/readyz", "/api/v1/namespaces/default"))
        return False

    def _start_etcd(self):
        client, peer = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{self._etcd_peer_port}"
        self._spawn(
            "etcd",
            f"--data-dir={self.dir}/etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )

    def _write_credentials(self):
        subprocess.run(["openssl", "genrsa", "-out", self.dir / "sa.key", "2048"], check=True, capture_output=True)
        (self.dir / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "plane",
            "clusters": [{"name": "plane", "cluster": {"server": self.url, "insecure-skip-tls-verify": True}}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "plane", "context": {"cluster": "plane", "user": "admin"}}],
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))
