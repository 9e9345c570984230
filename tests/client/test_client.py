import threading

import pytest

from seatrial import SeatrialError
from seatrial.client import transport
from seatrial.client.client import REQUESTS_IN_FLIGHT, ApiClient, ApiError, Request
from seatrial.client.connection import Connection, Credentials
from seatrial.sim.ports import UnavailableError
from tests.support.api_stubs import Reply, ScriptedServer, Stream

BUSY = Reply({"message": "too many requests", "reason": "TooManyRequests"}, 429, [("Retry-After", 0)])
CUT = Stream([b'{"half'], "cut")
TOKEN = "s3cret-marker"


def client_of(server, prefix="", read_only=False):
    return ApiClient(Connection(server.url + prefix, login=Credentials(f"Bearer {TOKEN}")), read_only=read_only)


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_every_verb_is_sent_again_after_a_429(method):
    with ScriptedServer(BUSY, BUSY, {"done": True}) as server, client_of(server, "/k8s/c-1") as client:
        assert client.request(method, "/api/v1/pods", params={"dryRun": True}, body={"a": 1}) == {"done": True}
    sent = (method, "/k8s/c-1/api/v1/pods", {"dryRun": "true"}, b'{"a":1}')
    assert [(each.method, each.path, each.params, each.body) for each in server.asked] == [sent] * 3


def test_the_wait_is_the_one_that_the_server_asks_for_within_a_limit(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(transport, "sleep", sleep)
    headers = ["7", "86400", "Wed, 21 Oct 2015 07:28:00 GMT", "soon"]
    answers = [*(Reply({}, 429, [("Retry-After", each)]) for each in headers), Reply({}, 429)]
    with ScriptedServer(*answers, Reply({}, 503, [("Retry-After", 2)]), {}) as server, client_of(server) as client:
        client.version()
    assert waits == [7, 60, 0, 1, 1, 2]


def test_a_server_that_stays_busy_is_given_up():
    with ScriptedServer(*[BUSY] * 30) as server, client_of(server) as client, pytest.raises(ApiError) as raised:
        client.version()
    assert (raised.value.status, raised.value.reason, len(server.asked)) == (429, "TooManyRequests", 20)


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_a_read_only_client_sends_no_write(method):
    with ScriptedServer() as server, client_of(server, read_only=True) as client:
        with pytest.raises(SeatrialError, match="is only read"):
            client.request(method, "/api/v1/pods")
        with pytest.raises(SeatrialError, match="is only read"):
            client.request_all([Request(method, "/api/v1/pods")])
    assert server.asked == []


def test_a_redirect_is_not_followed():
    with ScriptedServer({}) as other, ScriptedServer(Reply(b"", 307, [("Location", other.url)])) as server:  # noqa: SIM117
        with client_of(server) as client, pytest.raises(ApiError, match="redirect"):
            client.version()
    assert other.asked == []


@pytest.mark.parametrize(
    ("answer", "error", "text"),
    [
        (Reply(f"<p>bad\n token {TOKEN}</p>".encode(), 502), ApiError, r"answered 502: <p>bad token \*\*\*</p>"),
        (Reply({"message": TOKEN}, 401), ApiError, "does not accept the credentials"),
        (b"<html>Sign in</html>", UnavailableError, "check that it is a Kubernetes API server"),
        (Stream([]), UnavailableError, "did not answer in time"),
    ],
)
def test_a_bad_answer_is_explained_without_the_token(monkeypatch, answer, error, text):
    if answer == Stream([]):
        monkeypatch.setattr(transport, "ANSWER_SECONDS", 0.2)
    with ScriptedServer(answer) as server, client_of(server) as client, pytest.raises(error, match=text) as raised:
        client.version()
    assert TOKEN not in str(raised.value)


def test_a_read_that_is_cut_is_sent_again(monkeypatch):
    monkeypatch.setattr(transport, "CUT_WAIT_SECONDS", 0)
    with ScriptedServer(CUT, CUT, {"done": True}) as server, client_of(server) as client:
        assert client.version() == {"done": True}


@pytest.mark.parametrize(("method", "attempts"), [("GET", 5), ("POST", 1)])
def test_a_read_that_is_always_cut_is_given_up_and_a_write_is_not_repeated(monkeypatch, method, attempts):
    monkeypatch.setattr(transport, "CUT_WAIT_SECONDS", 0)
    with ScriptedServer(*[CUT] * 9) as server, client_of(server) as client:
        with pytest.raises(UnavailableError, match="the connection was cut"):
            client.request(method, "/api/v1/pods")
        assert len(server.asked) == attempts


@pytest.mark.parametrize(
    ("method", "path", "answers", "text"),
    [
        (
            "GET",
            "/api/v1/pods",
            [BUSY] * 20,
            "list Pod at /api/v1/pods (HTTP 429 TooManyRequests, after 19 retries): too",
        ),
        ("GET", "/api/v1/namespaces/a", [CUT, Reply(b"", 503)], "Namespace at /api/v1/namespaces/a (HTTP 503"),
        ("GET", "/api/v1/nodes", [CUT, BUSY, Reply({"message": "etcd"}, 500)], "(HTTP 500, after 2 retries): etcd"),
        ("POST", "/apis/apps/v1/namespaces/a/deployments", [Reply(b"no", 403)], "cannot create Deployment at"),
        ("GET", "/apis/acme.io/v1/pods", [Reply(b"no", 404)], "pods.acme.io at /apis/acme.io/v1/pods (HTTP 404"),
        ("GET", "/version", [Reply(b"", 401)], "cannot read /version (HTTP 401 Unauthorized, no retries)"),
        ("GET", "/api/v1/nodes", [CUT] * 5, "cut (asked to list Node at /api/v1/nodes, after 4 retries)"),
    ],
)
def test_an_error_names_the_kind_the_status_and_the_retries(monkeypatch, method, path, answers, text):
    monkeypatch.setattr(transport, "CUT_WAIT_SECONDS", 0)
    with ScriptedServer(*answers) as server, client_of(server) as client, pytest.raises(SeatrialError) as caught:
        client.request(method, path)
    assert text in str(caught.value)
    assert len(server.asked) == len(answers)


def test_a_server_that_is_down_is_unavailable():
    with ScriptedServer() as server:
        pass
    with client_of(server) as client, pytest.raises(UnavailableError, match="the connection was refused"):
        client.version()


def test_many_requests_overlap_and_are_answered_in_order():
    all_in_flight = threading.Barrier(REQUESTS_IN_FLIGHT, timeout=60)

    def echo(asked):
        all_in_flight.wait()
        return Reply({"message": asked.path}, 404 if asked.path == "/3" else 200)

    count = 2 * REQUESTS_IN_FLIGHT
    with ScriptedServer(*[echo] * count) as server, client_of(server) as client:
        answers = client.request_all(Request("GET", f"/{number}") for number in range(count))
    assert (answers.pop(3).status, answers) == (404, [{"message": f"/{n}"} for n in range(count) if n != 3])
