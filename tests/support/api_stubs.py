"""Loopback stand-ins for the faults that a real API server cannot be made to show, and kubeconfigs to reach them."""

import json
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

PATIENCE_SECONDS = 90
EXEC_V1 = "client.authentication.k8s.io/v1"


def kubeconfig(path, server, user=None, **cluster):
    """Writes one with a single context. An underscore in a keyword is a hyphen."""
    cluster = {"server": server, **{key.replace("_", "-"): value for key, value in cluster.items()}}
    config = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user or {}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    path.write_text(json.dumps(config))
    return str(path)


def plugin(folder, *statuses, api_version=EXEC_V1, **settings):
    """A user whose exec plugin answers with each status in turn, and logs what it was told in `folder/runs`."""
    script = f"""
import json, os
with open({str(folder / "runs")!r}, "a+") as log:
    print(os.environ["KUBERNETES_EXEC_INFO"], file=log)
    log.seek(0)
    status = {statuses!r}[min(len(log.readlines()), {len(statuses)}) - 1]
print(json.dumps({{"apiVersion": {api_version!r}, "kind": "ExecCredential", "status": status}}))
"""
    command = {"command": sys.executable, "args": ["-c", script]}
    return {"exec": {"apiVersion": api_version, "interactiveMode": "Never", **command, **settings}}


def plugin_runs(folder):
    return [json.loads(line) for line in (folder / "runs").read_text().splitlines()]


def certificate(folder, name, *, signer=None, alternatives=None):
    """Paths of a new certificate and its key. Without a signer it is an authority."""
    paths = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    command += ["-out", paths[0], "-keyout", paths[1], *(["-CA", signer[0], "-CAkey", signer[1]] if signer else [])]
    command += ["-addext", f"subjectAltName={alternatives}"] if alternatives else []
    subprocess.run(command, check=True, capture_output=True)
    return paths


def serving_tls(folder, name, alternatives):
    """A server's context, and the path of its certificate, which is its own authority."""
    paths, context = certificate(folder, name, alternatives=alternatives), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*paths)
    return context, str(paths[0])


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def next_changes(reflector, count):
    changes = []
    eventually(lambda: changes.extend(reflector.changes(0.1)) or len(changes) >= count)
    return changes


def told(changes):
    return [(change.action, change.obj["metadata"]["name"]) for change in changes]


class _Serving:
    request_queue_size = 64
    daemon_threads = True
    scheme = "http"

    def __enter__(self):
        self.closing = threading.Event()
        self.url = f"{self.scheme}://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Reply(NamedTuple):
    body: object
    status: int = 200
    headers: tuple = ()


class Stream(NamedTuple):
    """Events, or raw bytes, after which the server does one of `end`, `cut` and `hang`."""

    events: list
    then: str = "hang"


class Asked(NamedTuple):
    method: str
    path: str
    params: dict
    headers: object
    body: bytes


class ScriptedServer(_Serving, ThreadingHTTPServer):
    """Gives the answers in turn, and then silence. An answer may be a function of the request."""

    def __init__(self, *answers, tls=None):
        super().__init__(("127.0.0.1", 0), _Scripted)
        if tls:
            self.socket, self.scheme = tls.wrap_socket(self.socket, server_side=True), "https"
        self.answers = list(answers)
        self.asked = []


class _Scripted(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        self.server.asked.append(asked)
        answer = self.server.answers.pop(0) if self.server.answers else Stream([])
        answer = answer(asked) if callable(answer) else answer
        with suppress(ConnectionError):
            if isinstance(answer, Stream):
                self.stream(answer)
            else:
                self.reply(answer if isinstance(answer, Reply) else Reply(answer))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def reply(self, reply):
        body = _encoded(reply.body)
        self.begin(reply.status, [*reply.headers, ("Content-Length", len(body))])
        self.wfile.write(body)

    def stream(self, stream):
        self.begin(200, [("Transfer-Encoding", "chunked")])
        for chunk in map(_encoded, stream.events):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if stream.then == "end":
            self.wfile.write(b"0\r\n\r\n")
            return
        if stream.then == "hang":
            self.server.closing.wait()
        self.close_connection = True

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def _encoded(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode() + b"\n"


class Tunnel(_Serving, socketserver.ThreadingTCPServer):
    """A CONNECT proxy that leads to one port on loopback, whatever it is asked. While not `open`, it cuts all."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Tunnelled)
        self.port = port
        self.open = True
        self.asked = []


class _Tunnelled(socketserver.StreamRequestHandler):
    def handle(self):
        head = []
        while line := self.rfile.readline().strip():
            head.append(line.decode())
        self.server.asked.append(head)
        if not self.server.open:
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.port)) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self.relay({self.request: far, far: self.request})

    def relay(self, other):
        while not self.server.closing.is_set():
            ready = select.select(list(other), [], [], 0.02)[0]
            if not self.server.open:
                return
            for end in ready:
                if not (data := end.recv(1 << 16)):
                    return
                other[end].sendall(data)
