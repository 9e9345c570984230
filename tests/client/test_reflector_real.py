import pytest

from seatrial.client import collection
from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN
from seatrial.client.kubeconfig import load_connection
from seatrial.client.reflector import Reflector
from seatrial.kube.objects import edited
from tests.support.api_stubs import Tunnel, eventually, kubeconfig, next_changes, told
from tests.support.plane import Plane
from tests.support.scenes import node, pod

pytestmark = pytest.mark.real
NODES, PODS = BUILT_IN["Node"], BUILT_IN["Pod"]


@pytest.fixture(scope="module")
def plane():
    """Old versions come from etcd, which forgets them within seconds."""
    with Plane(["--etcd-compaction-interval=2s", "--feature-gates=ListFromCacheSnapshot=false"]) as running:
        yield running


@pytest.fixture
def client(plane):
    with ApiClient(load_connection(str(plane.kubeconfig)), read_only=True) as client:
        yield client
    plane.api.delete(NODES.path())
    plane.api.delete(PODS.path("default"))


def names(objects):
    return [obj["metadata"]["name"] for obj in objects]


def compact(plane, obj):
    """Waits until the version that is the latest now has been forgotten."""
    version = plane.api.get(NODES.path()).json()["metadata"]["resourceVersion"]
    plane.create(obj)
    params = {"resourceVersion": version, "resourceVersionMatch": "Exact", "limit": 1}
    eventually(lambda: plane.api.get(NODES.path(), params=params).status_code == 410)


def once(action):
    """A transform that does something in the middle of a snapshot."""
    actions = [action]

    def transform(obj):
        while actions:
            actions.pop()()
        return obj

    return transform


def test_a_snapshot_is_of_one_moment_across_pages_and_kinds_and_the_rest_follows(plane, client, monkeypatch):
    monkeypatch.setattr(collection, "PAGE_SIZE", 2)
    for obj in [*map(node, "abcde"), pod("early")]:
        plane.create(obj)
    meddle = once(lambda: (plane.delete(node("e")), plane.create(pod("late"))))
    with Reflector(client, [NODES, PODS], transform=meddle) as reflector:
        assert names(reflector.snapshot()) == [*"abcde", "early"]
        assert sorted(told(next_changes(reflector, 2))) == [("Add", "late"), ("Delete", "e")]


def test_a_list_whose_pages_expire_starts_again(plane, client, monkeypatch):
    monkeypatch.setattr(collection, "PAGE_SIZE", 2)
    for name in "bcd":
        plane.create(node(name))
    reflector = Reflector(client, [NODES], transform=once(lambda: compact(plane, node("a"))))
    assert names(reflector.snapshot()) == [*"abcd"]


def test_an_object_enters_and_leaves_with_its_labels_and_only_selected_kinds_are_narrowed(plane, client):
    for obj in (node("a"), pod("in", labels={"app": "web"}), pod("out")):
        plane.create(obj)
    with Reflector(client, [NODES, PODS], namespaces=["default"], label_selector={"Pod": "app=web"}) as reflector:
        assert names(reflector.snapshot()) == ["a", "in"]
        plane.create(edited(pod("elsewhere", labels={"app": "web"}), "metadata", namespace="kube-public"))
        plane.patch(pod("out"), {"metadata": {"labels": {"app": "web"}}})
        plane.patch(pod("in"), {"metadata": {"labels": {"app": "db"}}})
        assert told(next_changes(reflector, 2)) == [("Add", "out"), ("Delete", "in")]
    with pytest.raises(ApiError, match="unable to parse requirement"):
        Reflector(client, [PODS], label_selector="app in web").snapshot()


def test_after_a_kill_and_a_compaction_exactly_the_differences_come(plane, client, tmp_path):
    for name in ("changed", "gone", "kept", "reborn"):
        plane.create(node(name))
    with Tunnel(plane.port) as tunnel:
        user, cluster = {"token": plane.token}, {"insecure_skip_tls_verify": True, "proxy_url": tunnel.url}
        connection = load_connection(kubeconfig(tmp_path / "config", plane.url, user, **cluster))
        with ApiClient(connection, read_only=True) as distant, Reflector(distant, [NODES]) as reflector:
            reflector.snapshot()
            plane.create(node("before"))
            assert told(next_changes(reflector, 1)) == [("Add", "before")]
            tunnel.open = False
            plane.patch(node("changed"), {"spec": {"unschedulable": True}})
            for name in ("gone", "reborn"):
                plane.delete(node(name))
            plane.create(node("reborn"))
            plane.apiserver()
            compact(plane, node("new"))
            tunnel.open = True
            changes = next_changes(reflector, 5)
            plane.create(node("after"))
            assert told(next_changes(reflector, 1)) == [("Add", "after")]
            (interruption,) = reflector.interruptions
            assert interruption.start < changes[0].time < eventually(lambda: interruption.end)
    reborn = [("Delete", "reborn"), ("Add", "reborn")]
    assert told(changes) == [("Delete", "gone"), ("Update", "changed"), ("Add", "new"), *reborn]
