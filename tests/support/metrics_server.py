"""The three metrics APIs on loopback, registered with a real API server so that its HPA controller can read them.

with MetricsServer(plane) as metrics:
    metrics.usage = lambda pod: {"cpu": "250m"}
    plane.controllers([HPA_CONTROLLER], QUICK_HPA)
"""

import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from seatrial.kube.times import format_time
from tests.support.plane import body_of

HPA_CONTROLLER = "horizontal-pod-autoscaler-controller"
QUICK_HPA = ("--horizontal-pod-autoscaler-sync-period=1s", "--horizontal-pod-autoscaler-downscale-stabilization=2s")
RESOURCE, CUSTOM, EXTERNAL = (
    "metrics.k8s.io/v1beta1",
    "custom.metrics.k8s.io/v1beta2",
    "external.metrics.k8s.io/v1beta1",
)

_LONG_AGO = "2020-01-01T00:00:00Z"
RUNNING_STATUS = {
    "phase": "Running",
    "startTime": _LONG_AGO,
    "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": _LONG_AGO}],
}
"""Patch a pod's /status with this, and the HPA counts its CPU at once."""


def register_apis(plane, service, port, apis):
    """Have the API server pass these APIs on to a port of loopback."""
    # Endpoints refuse loopback addresses, and an ExternalName does not.
    spec = {"type": "ExternalName", "externalName": "127.0.0.1"}
    plane.create({"apiVersion": "v1", "kind": "Service", "metadata": service, "spec": spec})
    for api in apis:
        group, version = api.split("/")
        spec = {"group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100}
        spec |= {"insecureSkipTLSVerify": True, "service": {**service, "port": port}}
        head = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
        plane.create({**head, "metadata": {"name": f"{version}.{group}"}, "spec": spec})


class MetricsServer:
    """It answers from its attributes, which a test may replace at any time. Pods are listed from the plane."""

    def __init__(self, plane, apis=(RESOURCE,)):
        self._plane, self._apis = plane, apis
        self.usage = lambda pod: None
        """A pod's usage, like {"cpu": "1"}, which goes to its first container. None gives no sample."""
        self.pod_metric = lambda pod, metric: None
        self.values = {}
        """Object and External metrics by name."""
        self.failing = False
        self.on_request = lambda path: None
        """Called before each request for metrics is answered. It may block, which holds the controller."""

    def __enter__(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate = self._plane.dir / "certs" / "apiserver.crt"
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self._server = _QuietServer(("127.0.0.1", 0), _Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self._server.answer = self._answer
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            self._register()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _register(self):
        register_apis(self._plane, {"namespace": "default", "name": "metrics"}, self._server.server_port, self._apis)
        deadline = time.monotonic() + 120
        for api in self._apis:
            while self._plane.api.get(f"/apis/{api}").status_code != 200:
                assert time.monotonic() < deadline, f"{api} was never served"
                time.sleep(0.05)

    def _answer(self, url):
        parts = unquote(url.path).strip("/").split("/")
        api, rest = "/".join(parts[1:3]), parts[3:]
        if api not in self._apis:
            return 404, {}
        if not rest:
            pods = {"name": "pods", "singularName": "", "kind": "PodMetrics", "namespaced": True, "verbs": ["list"]}
            return 200, {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api, "resources": [pods]}
        self.on_request(url.path)
        if self.failing:
            return 503, {}
        namespace, name, stamp = rest[1], rest[-1], {"timestamp": format_time(time.time_ns())}
        if api == RESOURCE:
            samples = ((pod, self.usage(pod)) for pod in self._pods(namespace, url))
            kind, items = "PodMetricsList", [_pod_metrics(pod, usage) | stamp for pod, usage in samples if usage]
        elif api == EXTERNAL:
            kind = "ExternalMetricValueList"
            items = [{"metricName": name, "value": self.values[name], **stamp}] if name in self.values else []
        else:
            if rest[3] == "*":
                values = {pod["metadata"]["name"]: self.pod_metric(pod, name) for pod in self._pods(namespace, url)}
            else:
                values = {rest[3]: self.values.get(name)}
            kind = "MetricValueList"
            items = [
                {"describedObject": {"namespace": namespace, "name": each}, "metric": {"name": name}, "value": value}
                | stamp
                for each, value in values.items()
                if value is not None
            ]
        return 200, {"apiVersion": api, "kind": kind, "metadata": {}, "items": items}

    def _pods(self, namespace, url):
        selector = {"labelSelector": parse_qs(url.query).get("labelSelector", [""])[0]}
        return body_of(self._plane.api.get(f"/api/v1/namespaces/{namespace}/pods", params=selector))["items"]


def _pod_metrics(pod, usage):
    first, *others = (each["name"] for each in pod["spec"]["containers"])
    idle = [{"name": name, "usage": dict.fromkeys(usage, "0")} for name in others]
    identity = {name: pod["metadata"].get(name) for name in ("namespace", "name", "labels")}
    return {"metadata": identity, "window": "30s", "containers": [{"name": first, "usage": usage}, *idle]}


class _QuietServer(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """The API server drops its connections when it stops."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        status, body = self.server.answer(urlsplit(self.path))
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass
