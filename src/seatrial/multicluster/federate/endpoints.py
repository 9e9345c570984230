"""`/healthz`, `/readyz` and Prometheus `/metrics`."""

import socket
import socketserver
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any

from seatrial.base import system

STUCK_SECONDS = 60.0
"""A loop that has neither turned nor written for this long is not healthy."""
_CLIENT_SECONDS = 10


@dataclass
class Health:
    """Written by the controller's thread, and read by the endpoints'."""

    beat: float = field(default_factory=time.monotonic)
    not_ready: str | None = "starting"
    leading: bool = False
    reachable: dict[str, bool] = field(default_factory=dict)
    writes: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By cluster, verb and result."""
    ranges: dict[tuple[str, str, str], dict[str, int]] = field(default_factory=dict)
    """The `min`, `max`, `current` and `desired` replicas of each federated HPA, by cluster, namespace and name."""

    def metrics(self) -> str:
        reachable = [({"cluster": name}, int(up)) for name, up in self.reachable.copy().items()]
        writes = [
            ({"cluster": cluster, "verb": verb, "result": result}, count)
            for (cluster, verb, result), count in dict(self.writes).items()
        ]
        replicas = [
            ({"cluster": cluster, "namespace": namespace, "name": name, "type": what}, count)
            for (cluster, namespace, name), counts in self.ranges.items()
            for what, count in counts.items()
        ]
        return "".join(
            [
                _family("leader", "gauge", "Whether this copy holds the Lease.", [({}, int(self.leading))]),
                _family("cluster_reachable", "gauge", "Whether the leader is following the cluster.", reachable),
                _family("writes_total", "counter", "Writes to API servers.", writes),
                _family("hpa_replicas", "gauge", "The range and replicas of each federated HPA.", replicas),
            ]
        )


def _family(name: str, kind: str, meaning: str, samples: list[tuple[dict[str, str], int]]) -> str:
    """Label values are Kubernetes names, which need no escaping."""
    name = f"seatrial_federate_{name}"
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
    for labels, value in samples:
        pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
        lines.append(f"{name}{{{pairs}}} {value}" if pairs else f"{name} {value}")
    return "\n".join(lines) + "\n"


class Endpoints(socketserver.ThreadingTCPServer):
    allow_reuse_address = system.REUSE_ADDRESS
    daemon_threads = True

    def __init__(self, host: str, port: int, health: Health) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.health = health
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.1,), name="seatrial-endpoints", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is nothing to report."""


class _Handler(BaseHTTPRequestHandler):
    server: Endpoints
    timeout = _CLIENT_SECONDS

    def do_GET(self) -> None:
        status, text = self._answer(self.path.partition("?")[0])
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self, path: str) -> tuple[int, str]:
        health = self.server.health
        if path == "/metrics":
            return 200, health.metrics()
        if path not in ("/healthz", "/readyz"):
            return 404, "there are /healthz, /readyz and /metrics\n"
        problem = health.not_ready if path == "/readyz" else None
        if time.monotonic() - health.beat > STUCK_SECONDS:
            problem = "the controller is stuck"
        return (503, f"{problem}\n") if problem else (200, "ok\n")
