"""Configurations that enable plugins, and a test extender on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from seatrial.kube.objects import annotated
from tests.support.config_cases import configuration
from tests.support.scenes import Run

IDLERS = """
from seatrial.plugin import after, score_plugin

@score_plugin
def One(pod, node):
    return 0

@score_plugin
def Two(pod, node):
    return 0

@after("Two", "score")
def watch(*_):
    pass
"""


def enabling(*names, args=None, weight=1, sorts=False, **profile):
    """`args` are those of the first."""
    plugins = {"multiPoint": {"enabled": [{"name": name, "weight": weight} for name in names]}}
    if sorts:
        plugins["queueSort"] = {"disabled": [{"name": "PrioritySort"}]}
    arguments = [{"name": names[0], "args": args}] if args else []
    return configuration(profiles=[{"plugins": plugins, "pluginConfig": arguments, **profile}])


def run_with(plugin, objects, until=None, **settings):
    name = getattr(plugin, "__name__", type(plugin).__name__)
    return Run(objects, until=until, plugins=[plugin], scheduler_config=enabling(name, **settings))


def noted(obj, **annotations):
    return annotated(obj, {name: str(value) for name, value in annotations.items()})


def priority_class(name, value):
    return {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value}


def offered(request):
    return request["NodeNames"] or [item["metadata"]["name"] for item in request["Nodes"]["items"]]


def passing(request, names, **more):
    """A filter's answer, in the form of the request."""
    if request["NodeNames"]:
        return {"NodeNames": [name for name in offered(request) if name in names], **more}
    return {
        "Nodes": {"items": [each for each in request["Nodes"]["items"] if each["metadata"]["name"] in names]},
        **more,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        verb = self.path.rpartition("/")[2]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((verb, request))
        self.server.headers = self.headers
        answer = self.server.verbs[verb](request)
        if callable(answer):
            answer(self)
            return
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def extender(tls=None, **verbs):
    """Each verb is a function from the request to the answer: JSON, bytes, or a function of the handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.verbs, server.requests = verbs, []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/scheduler"
        server.entry = {"urlPrefix": server.url, "weight": 1, **{f"{verb}Verb": verb for verb in verbs}}
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
