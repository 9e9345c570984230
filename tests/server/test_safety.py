import json
import signal
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from seatrial.base.limits import REPLICAS, STREAMS
from seatrial.kube.objects import edited
from seatrial.server import process
from seatrial.server.guard import RequestGuard
from seatrial.server.settings import Settings
from tests.support.serving import Api, api_of, eventually, server_process, sized_node, sized_pod
from tests.support.workloads import workload


@pytest.fixture
def extender():
    """It refuses every node but `b`, and notes the paths that were called."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(self.path)
            names = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["NodeNames"]
            body = json.dumps({"NodeNames": ["b"], "FailedNodes": {name: "not b" for name in names if name != "b"}})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", calls
        server.shutdown()


def with_extender(url, **more):
    return {"extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True, **more}]}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_other_sites_are_refused(sandbox, headers):
    sandbox.expect(403, "POST", "/objects", json=sized_node("a"), headers=headers)
    sandbox.expect(403, "GET", "/export", headers=headers)
    assert sandbox.read("/objects/nodes")["total"] == 0


def test_its_own_page_is_served_under_a_strict_policy(sandbox):
    own = f"localhost:{sandbox.base_url.port}"
    sandbox.expect(201, "POST", "/objects", json=sized_node("a"), headers={"Host": own, "Origin": f"http://{own}"})
    page = sandbox.get(sandbox.base_url.copy_with(path="/"))
    assert page.status_code == 200
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert sandbox.get(sandbox.base_url.copy_with(raw_path=b"/static/%2e%2e/app.py")).status_code == 404


def test_the_token_the_body_limit_and_allowed_names(tmp_path):
    (config := tmp_path / "settings").write_text("maxBodyBytes: 1000\ncorsAllowedOriginList: [http://localhost:3000/]")
    with server_process("--config", config, "--allow-host", "lab", env={"SEATRIAL_TOKEN": "s3cret"}) as (_, link):
        url, _, fragment = link.partition("/#")
        assert fragment == "token=s3cret"
        assert httpx.get(url, trust_env=False).status_code == 200
        with Api(url) as api:
            api.expect(401, "GET", "/state")
            api.expect(401, "GET", "/state", headers={"Authorization": "Bearer wrong"})
            asking = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "PUT"}
            assert api.options("/reset", headers=asking).status_code == 200
            api.headers["Authorization"] = "Bearer s3cret"
            api.expect(200, "GET", "/state", headers={"Host": "lab:1212"})
            api.expect(413, "POST", "/import", content=b" " * 1001)
            api.expect(413, "POST", "/import", content=iter([b" " * 600] * 2))


@pytest.mark.parametrize(
    ("host", "needs_one"), [("0.0.0.0", True), ("lab.example", True), ("::1", False), ("localhost", False)]
)
def test_any_address_but_loopback_gets_a_token(host, needs_one):
    assert (len(process.with_token(Settings(host=host)).token) >= 32) is needs_one


def test_on_another_address_a_request_needs_the_token_and_a_known_name():
    settings = process.with_token(Settings(host="0.0.0.0"))
    token = {"Authorization": f"Bearer {settings.token}"}
    client = TestClient(RequestGuard(PlainTextResponse("fine"), settings))
    for host, headers, status in [
        *((host, {}, 401) for host in ("127.0.0.1", "localhost", "192.0.2.7")),
        ("192.0.2.7", token, 200),
        ("elsewhere.example", token, 403),
    ]:
        assert client.get("/api/v1/export", headers={"Host": host, **headers}).status_code == status


@pytest.mark.parametrize("route", ["/objects", "/import", "/explain", "/schedulerconfiguration"])
def test_a_body_is_never_a_path(sandbox, tmp_path, route):
    (path := tmp_path / "node.json").write_text(json.dumps(sized_node("private")))
    for body in (str(path), json.dumps(str(path)), json.dumps([str(path)]), "", "\0", "[" * 100_000):
        assert "private" not in sandbox.expect(400, "POST", route, content=body)["message"]
    assert sandbox.read("/objects/nodes")["total"] == 0


def test_a_load_reads_no_file(sandbox, tmp_path):
    (path := tmp_path / "load.csv").write_text("time,cpu\n0,7654321\n")
    spec = {"target": {"kind": "Deployment", "name": "web"}, "cpu": {"csv": str(path), "column": "cpu"}}
    posted = sandbox.post(
        "/objects", json={"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": {"name": "l"}, "spec": spec}
    )
    assert posted.status_code == 400
    assert "7654321" not in posted.text + sandbox.get("/objects/loads").text


def test_the_replicas_of_a_request_are_added_up_whoever_owns_them(sandbox):
    owners = [{"apiVersion": "example.com/v1", "kind": "App", "name": "shop", "uid": "1"}]
    paused = [workload("Deployment", name, replicas=REPLICAS.most, paused=True) for name in "ab"]
    owned = [edited(each, "metadata", ownerReferences=owners) for each in paused]
    copied = [edited(each, "metadata", uid=each["metadata"]["name"]) for each in owned]
    recorded = [{"time": "2026-01-01T00:00:00Z", "event": "Add", "resource": each} for each in paused]
    for route, body in (("/objects", owned), ("/objects", copied), ("/import", owned), ("/import", recorded)):
        assert "one request asks for over" in sandbox.expect(400, "POST", route, json=body)["message"]


def test_a_stage_is_refused(sandbox):
    stage = {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "Stage", "metadata": {"name": "s"}, "spec": {}}
    sandbox.expect(403, "POST", "/objects", json=stage)
    sandbox.expect(403, "POST", "/import", json={"pods": [stage]})


def test_a_posted_extender_is_not_called_unless_it_was_allowed(sandbox, extender):
    url, calls = extender
    assert (
        "--allow-extender" in sandbox.expect(403, "POST", "/schedulerconfiguration", json=with_extender(url))["message"]
    )
    sandbox.expect(403, "POST", "/import", json={"pods": [], "schedulerConfig": with_extender(url)})
    sandbox.create(sized_node("a"), sized_pod("web"))
    assert (sandbox.placements(), calls) == ({"web": "a"}, [])


def test_an_allowed_extender_is_asked_once_and_only_at_its_address(extender):
    url, calls = extender
    with api_of("--allow-extender", f"{url}/test") as api:
        api.expect(403, "POST", "/schedulerconfiguration", json=with_extender(f"{url}/production"))
        with_file = with_extender(f"{url}/test", tlsConfig={"caFile": __file__})
        assert "names a file" in api.expect(400, "POST", "/schedulerconfiguration", json=with_file)["message"]
        api.expect(202, "POST", "/schedulerconfiguration", json=with_extender(f"{url}/test"))
        api.create(sized_node("a", "64"), sized_node("b"), sized_pod("web"))
        assert api.placements() == {"web": "b"}
        assert api.read("/explain", pod="web")[0]["filters"]["a"]["reasons"] == ["not b"]
        assert (
            "not b" in api.read("/results/default/web")["kube-scheduler-simulator.sigs.k8s.io/extender-filter-result"]
        )
        api.expect(409, "PUT", "/clock", json={"time": 0})
        assert calls == ["/test/filter"]
        api.expect(202, "PUT", "/reset")
        assert api.read("/state")["can_rewind"]


def test_streams_are_limited_and_do_not_keep_the_server_from_ending():
    with server_process() as (server, link), Api(link.rstrip("/")) as api, ExitStack() as streams:
        assert (api.read("/state")["mode"], api.read("/state")["playing"]) == ("sandbox", True)
        with api.watching():
            open_streams = [streams.enter_context(api.watching()) for _ in range(STREAMS.most - 1)]
            api.expect(429, "GET", "/listwatchresources")
        eventually(lambda: streams.enter_context(api.stream("GET", "/listwatchresources")).status_code == 200)
        server.send_signal(signal.SIGINT)
        assert server.wait(120) == 0
        assert all(len(list(events)) <= 1 for events in open_streams)
