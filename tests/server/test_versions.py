import pytest

from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.server import versions as module
from seatrial.server.http_error import HttpError
from seatrial.server.run import EditedRun
from tests.support.serving import sized_node


@pytest.fixture
def cluster_and_versions(monkeypatch):
    monkeypatch.setattr(module, "MAX_BACKLOG", 2)
    monkeypatch.setattr(module, "MAX_TOMBSTONES", 2)
    run, versions = EditedRun(Engine(Plan(sources=tuple(map(sized_node, "abcd"))))), module.Versions()
    run.step(None)

    def caught_up():
        versions.catch_up(run.changes_of())
        return versions

    return run.engine.cluster.store, caught_up


def test_a_reader_beyond_the_backlog_gets_each_objects_latest_version(cluster_and_versions):
    cluster, versions = cluster_and_versions
    cursor = versions().number
    cluster.delete("Node", "a")
    for size in range(3):
        node = cluster.get("Node", "b")
        cluster.update(node, {**node, "spec": {"podCIDR": str(size)}})
    cluster.create(sized_node("e"))
    found, _ = versions().since({"Node": cursor})
    assert [(each.event, each.obj["metadata"]["name"]) for each in found] == [
        ("DELETED", "a"),
        ("MODIFIED", "b"),
        ("ADDED", "e"),
    ]
    assert found[1].obj["spec"] == {"podCIDR": "2"}


def test_a_reader_that_has_missed_forgotten_deletions_is_told(cluster_and_versions):
    cluster, versions = cluster_and_versions
    cursor = versions().number
    for name in "abc":
        cluster.delete("Node", name)
    with pytest.raises(HttpError, match="too old"):
        versions().since({"Node": cursor})
    assert versions().since({"Pod": cursor})[0] == []
