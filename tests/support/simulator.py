"""kube-scheduler-simulator's own programs, wired as in its compose.yml but without containers.

SEATRIAL_TEST_SIMULATOR names the folder that holds `simulator`, `scheduler` and `sched-recorder`. The first two listen
on every interface, so they run only in a network namespace.
"""

import json
import os
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx

from seatrial.real.control_plane.processes import Processes
from tests.support.network_namespace import check_isolated
from tests.support.plane import Plane, free_ports
from tests.support.programs import program
from tests.support.serving import Api

VARIABLE = "SEATRIAL_TEST_SIMULATOR"
ETCD_PREFIX = "/kube-scheduler-simulator"
_PATIENCE_SECONDS = 600


def simulator_program(name):
    return Path(os.environ[VARIABLE]).absolute() / name


class SimulatorPlane(Plane):
    """Like the KWOK cluster that the simulator comes with: every admission plugin and controller, but no kubelet."""

    def __init__(self):
        super().__init__([f"--etcd-prefix={ETCD_PREFIX}", "--service-cluster-ip-range=10.0.0.0/24"])
        self.etcd_url = f"http://127.0.0.1:{self._etcd_port}"

    def apiserver(self):
        self._plane.start_api_server((), self._apiserver_flags)
        self.controllers(["*"], ["--node-monitor-grace-period=1h"])


class Simulator(ExitStack):
    """Entering starts the scheduler, and returns once it leads. `serve` starts the server."""

    def __init__(self, cluster, scheduler_config=None):
        super().__init__()
        self._cluster, self._config = cluster, scheduler_config or {}
        self._proxy_port, self._port = free_ports(2)
        self._proxy = f"http://127.0.0.1:{self._proxy_port}"
        self._scheduler = None

    def __enter__(self):
        check_isolated()
        with ExitStack() as stack:
            self.processes = Processes()
            stack.callback(self.processes.close)
            self.api = stack.enter_context(Api(f"http://127.0.0.1:{self._port}"))
            self._cluster_api = stack.enter_context(httpx.Client(base_url=self._proxy, trust_env=False, timeout=60))
            self._docker = stack.enter_context(HTTPServer(("127.0.0.1", 0), _Docker))
            self._docker.restart = self._start_scheduler
            threading.Thread(target=self._docker.serve_forever, daemon=True).start()
            stack.callback(self._docker.shutdown)
            self._start_proxy()
            config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
            self._scheduler_file = self._written("scheduler.yaml", config | self._config)
            self._start_scheduler()
            self.wait(lambda: "acquired lease" in self.log("scheduler"))
            self.push(stack.pop_all())
        return self

    def serve(self, recording=None, *, with_defaults=False):
        """Returns once the server answers, which is after it has replayed the recording.

        `with_defaults` it shows its default scheduler configuration. Only read from it then: it would write to /config.
        """
        settings = {
            "apiVersion": "kube-scheduler-simulator-config/v1alpha1",
            "kind": "SimulatorConfiguration",
            "port": self._port,
            "etcdURL": self._cluster.etcd_url,
            "kubeApiServerUrl": self._proxy,
            "kubeSchedulerConfigPath": "" if with_defaults else str(self._scheduler_file),
            "replayEnabled": bool(recording),
            "recordFilePath": str(recording or ""),
        }
        self._written("config.yaml", settings)
        docker = f"DOCKER_HOST=tcp://127.0.0.1:{self._docker.server_port}"
        self.processes.start("simulator", _alone(docker, simulator_program("simulator")), cwd=self.processes.folder)
        self.wait(lambda: self.api.get("/schedulerconfiguration").is_success)

    def wait(self, condition):
        """Its first true value. A program that ends meanwhile is an error, with the end of its log."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.processes.check("proxy", "scheduler", "simulator")
            with suppress(httpx.ConnectError):
                if value := condition():
                    return value
            time.sleep(0.1)
        raise TimeoutError(self.processes.end_of_log("scheduler"))

    def log(self, name):
        return self.processes.log(name).read_text()

    def _start_proxy(self):
        """The simulator speaks plain HTTP with no credentials, which KWOK's image also serves with kubectl."""
        flags = f"--kubeconfig={self._cluster.kubeconfig}", "--address=127.0.0.1", f"--port={self._proxy_port}"
        self.processes.start("proxy", [program("kubectl"), "proxy", *flags])
        self.wait(lambda: self._cluster_api.get("/api/v1/namespaces/default/serviceaccounts/default").is_success)

    def _start_scheduler(self):
        if self._scheduler:
            self._scheduler.terminate()  # So that it gives up its lease.
            self._scheduler.wait()
        kubeconfig = {
            "clusters": [{"name": "simulator", "cluster": {"server": self._proxy}}],
            "contexts": [{"name": "simulator", "context": {"cluster": "simulator"}}],
            "current-context": "simulator",
        }
        variable = f"KUBECONFIG={self._written('kubeconfig', kubeconfig)}"
        flags = f"--config={self._scheduler_file}", f"--master={self._proxy}"
        self._scheduler = self.processes.start("scheduler", _alone(variable, simulator_program("scheduler"), *flags))

    def _written(self, name, document):
        path = self.processes.folder / name
        path.write_text(json.dumps(document))
        return path


def _alone(*command):
    """With none of the caller's variables, such as PORT, which would override the files."""
    return ["env", "-i", *command]


class _Docker(BaseHTTPRequestHandler):
    """The three requests with which the simulator restarts its scheduler's container."""

    def do_HEAD(self):
        self._answer(200)

    def do_GET(self):
        is_list = self.path.endswith("/containers/json")
        self._answer(
            200, [{"Id": "1", "Names": ["/simulator-scheduler"]}] if is_list else {"State": {"Status": "running"}}
        )

    def do_POST(self):
        self.server.restart()
        self._answer(204)

    def _answer(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        if body:
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
