from contextlib import contextmanager

import pytest

from seatrial.client import collection
from seatrial.client import reflector as reflector_module
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.connection import Connection
from seatrial.client.discovery import BUILT_IN, APIResource
from seatrial.client.reflector import Reflector
from tests.support.api_stubs import Reply, ScriptedServer, Stream, eventually, next_changes, told

NODES = BUILT_IN["Node"]
GONE = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old resource version"}}
FORBIDDEN = Reply({"message": "nodes is forbidden"}, 403)
NOT_LISTED = "cannot list Node at /api/v1/nodes (HTTP 403, no retries): nodes is forbidden"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(reflector_module, "FIRST_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr(reflector_module, "HEALTHY_SECONDS", 0.1)
    monkeypatch.setattr(reflector_module, "REFUSED_SECONDS", 0.01)


def node(name, version, uid=None, **fields):
    return {"metadata": {"name": name, "uid": uid or name, "resourceVersion": str(version), **fields}}


def page(version, *items, more=None):
    return {"metadata": {"resourceVersion": str(version), "continue": more}, "items": items}


def added(obj):
    return {"type": "ADDED", "object": obj}


@contextmanager
def following(*answers, resources=(NODES,), **options):
    with (
        ScriptedServer(*answers) as server,
        ApiClient(Connection(server.url), read_only=True) as client,
        Reflector(client, resources, **options) as reflector,
    ):
        yield server, reflector, reflector.snapshot()


def watched_from(server):
    return [asked.params["resourceVersion"] for asked in server.asked if "watch" in asked.params]


def test_a_snapshot_is_typed_and_trimmed_and_starts_no_watch():
    with following(page(5, node("a", 1, managedFields=[{}]))) as (server, _, objects):
        assert objects == [{"apiVersion": "v1", "kind": "Node", **node("a", 1)}]
    assert len(server.asked) == 1


def test_an_event_of_900_kb_arrives_whole():
    big = node("big", 6, annotations={"text": "é" * 150_000})
    with following(page(5), Stream([added(big), added(node("next", 7))])) as (_, reflector, _):
        assert [change.obj["metadata"] for change in next_changes(reflector, 2)] == [
            big["metadata"],
            node("next", 7)["metadata"],
        ]


def test_a_watch_that_the_server_ends_goes_on_from_its_bookmark_and_is_no_interruption():
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "9"}}}
    with following(page(5), Stream([bookmark], "end"), Stream([added(node("a", 10))])) as (server, reflector, _):
        assert told(next_changes(reflector, 1)) == [("Add", "a")]
    assert (watched_from(server), reflector.interruptions) == (["5", "9"], [])
    assert server.asked[1].params["allowWatchBookmarks"] == "true"


def test_a_watch_that_is_cut_inside_an_event_resumes_without_a_list():
    def cut(_):
        return Stream([b'{"type": "ADD'], "cut")

    answers = page(5), Stream([added(node("a", 6))], "end"), cut, page(7), Stream([added(node("b", 7))])
    with following(*answers) as (server, reflector, _):
        assert told(next_changes(reflector, 2)) == [("Add", "a"), ("Add", "b")]
        (interruption,) = reflector.interruptions
        assert eventually(lambda: interruption.end) > interruption.start
    assert watched_from(server) == ["5", "6", "6"]
    assert "the connection was cut" in interruption.reason


def test_a_connection_that_dies_in_silence_is_noticed(monkeypatch):
    monkeypatch.setattr(collection, "WATCH_SECONDS", 0)
    monkeypatch.setattr(collection, "WATCH_GRACE_SECONDS", 1)
    answers = page(5), Stream([added(node("a", 6))]), page(7), Stream([added(node("b", 7))])
    with following(*answers) as (_, reflector, _):
        changes = next_changes(reflector, 2)
    assert told(changes) == [("Add", "a"), ("Add", "b")]
    assert reflector.interruptions[0].start <= changes[0].time, "it began when the server was last heard"
    assert "did not answer in time" in reflector.interruptions[0].reason


def test_a_relist_that_fails_half_way_loses_and_repeats_nothing():
    before = page(5, node("kept", 1), node("changed", 2), node("gone", 3), node("reborn", 4))
    first, second = page(9, node("changed", 6), more="rest"), page(9, node("kept", 1), node("reborn", 8, uid="new"))
    with following(before, Stream([GONE], "end"), first, Reply({}, 500), first, second) as (_, reflector, _):
        changes = next_changes(reflector, 4)
    assert told(changes) == [("Delete", "gone"), ("Update", "changed"), ("Delete", "reborn"), ("Add", "reborn")]
    assert [change.obj["metadata"]["uid"] for change in changes[2:]] == ["reborn", "new"]


def test_a_cluster_that_was_restored_to_an_earlier_version_is_listed_again():
    with following(page(50, node("a", 40)), Stream([], "cut"), page(7), page(7, node("b", 6))) as (_, reflector, _):
        assert told(next_changes(reflector, 2)) == [("Delete", "a"), ("Add", "b")]


def test_pages_that_always_expire_give_way_to_one_whole_list():
    expiring = [page(5, node("a", 1), more="rest"), Reply({}, 410)] * 3
    with following(*expiring, page(6, node("b", 6))) as (server, _, objects):
        assert [obj["metadata"]["name"] for obj in objects] == ["b"]
    assert server.asked[-1].params == {}


def test_a_kind_whose_watch_stays_forbidden_becomes_unreadable_until_it_is_allowed():
    with following(page(5), *[FORBIDDEN] * 8, lambda _: eventually(lambda: allowed)) as (_, reflector, _):
        allowed = None
        reflector.changes(0)
        assert eventually(lambda: reflector.unreadable) == {"Node": NOT_LISTED}
        eventually(lambda: reflector.interruptions[0].end)
        allowed = Stream([added(node("a", 6))])
        assert told(next_changes(reflector, 1)) == [("Add", "a")]
        eventually(lambda: not reflector.unreadable)


def test_a_kind_that_cannot_be_listed_at_the_start_comes_once_it_can_and_is_no_interruption():
    answers = FORBIDDEN, FORBIDDEN, Reply({}, 503), page(5, node("a", 1)), Stream([added(node("b", 6))])
    with following(*answers) as (_, reflector, objects):
        assert (objects, reflector.unreadable) == ([], {"Node": NOT_LISTED})
        assert told(next_changes(reflector, 2)) == [("Add", "a"), ("Add", "b")]
        eventually(lambda: not reflector.unreadable)
    assert reflector.interruptions == []


def test_a_watch_that_worked_is_resumed_at_once_however_often_it_is_cut(monkeypatch):
    def until_healthy():
        eventually(lambda: reflector.interruptions[-1].end)
        yield b"\n"

    failures = []
    monkeypatch.setattr(reflector_module, "_backoff", lambda count: failures.append(count) or 0)
    working = [answer for _ in range(3) for answer in (page(5), Stream(until_healthy(), "cut"))]
    answers = page(5), Stream([], "cut"), *working, page(5), Stream([added(node("a", 6))])
    with following(*answers) as (_, reflector, _):
        next_changes(reflector, 1)
    assert failures == [0, 1, 0, 0, 0]


def test_a_broken_extension_is_unreadable_but_a_broken_server_is_an_error():
    extension = APIResource("Reading.metrics.test", "metrics.test/v1", "readings", False)
    with following(Reply({"message": "down"}, 503), resources=[extension]) as (_, reflector, _):
        what = "readings.metrics.test at /apis/metrics.test/v1/readings"
        assert reflector.unreadable == {"Reading.metrics.test": f"cannot list {what} (HTTP 503, no retries): down"}
    with pytest.raises(ApiError, match="down"), following(Reply({"message": "down"}, 503)):
        pass


def test_a_slow_reader_holds_the_watch_back_and_misses_nothing(monkeypatch):
    monkeypatch.setattr(reflector_module, "MAX_QUEUED_CHANGES", 10)
    with following(page(5), Stream([added(node(f"n{n}", 6 + n)) for n in range(50)])) as (_, reflector, _):
        batches = []
        eventually(lambda: batches.append(reflector.changes(0.1)) or sum(map(len, batches)) == 50)
    assert max(map(len, batches)) <= 10
    assert [name for batch in batches for _, name in told(batch)] == [f"n{n}" for n in range(50)]


def test_a_failure_in_the_background_is_raised_to_the_reader():
    answers = page(5), Stream([added(node("a", 6))])
    with following(*answers, transform=lambda obj: obj["nothing"]) as (_, reflector, _), pytest.raises(KeyError):
        next_changes(reflector, 1)
