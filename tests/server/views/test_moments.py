"""What the routes say of a node that is down or to come, of a reused name, and of a run of months."""

import pytest

from seatrial.kube.objects import edited
from tests.support.scenes import add, delete, node, pod, stored, timed, update
from tests.support.serving import api_of, eventually
from tests.support.sources import json_lines, written

LAST = "149d23h59m59.123456789s"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moments")
    patient = [{"operator": "Exists"}]
    first, second = (stored(pod("db-0", 4, tolerations=patient), uid) for uid in ("first", "second"))
    down = edited(node("a"), "status", conditions=[{"type": "Ready", "status": "Unknown"}])
    events = [
        *add(0, node("a"), first),
        *add(10, timed(pod("urgent", 4, priority=9), run_for=5)),
        *delete(42, first),
        *add(50, second),
        *update(60, down),
        *add(70, node("spare")),
        *delete(80, node("spare")),
    ]
    last = edited(node("last"), "metadata", annotations={"seatrial.io/create-at": LAST})
    sources = written(folder / "run.jsonl", json_lines(*events)), written(folder / "last.json", json_lines(last))
    with api_of(*sources) as api:
        eventually(lambda: api.read("/state")["end_known"])
        yield api


def test_a_pod_on_a_node_that_is_down_says_so_and_is_short(api):
    api.clock(time=65)
    assert api.read("/views/pod", pod="default/db-0")["status"] == "Node down"
    (item,) = api.read("/views/objects", kind="Pod", state="short")["items"]
    assert (item["pod"], item["reason"]) == ("default/db-0", "node a is down")
    api.expect(400, "GET", "/views/objects", params={"kind": "Pod", "state": "lost"})


def test_links_to_a_victim_whose_name_is_taken_again_name_a_moment_of_its_life(api):
    for moment, link in [(45, {"pod": "default/db-0"}), (55, {"pod": "default/db-0", "t": 10})]:
        api.clock(time=moment)
        assert [each["victim"] for each in api.read("/views/pod", pod="default/urgent")["victims"]] == [link]
    assert api.read("/views/pod", pod="default/db-0")["preempted"] == []
    found = api.read("/views/search", q="preempted")["pods"]["items"]
    assert found == [{"pod": "default/db-0", "t": 0, "status": "Preempted", "node": "a"}]


def test_a_node_is_found_before_it_comes_and_after_it_has_gone(api):
    for moment, said in [(5, {"arrives": 70}), (75, {"status": "Ready"}), (85, {"status": "Deleted"})]:
        api.clock(time=moment)
        assert api.read("/views/search", q="spare")["nodes"]["items"] == [{"node": "spare", **said}]


def test_the_end_of_a_run_of_months_is_reached_and_read_to_the_nanosecond(api):
    for wish in ({"time": api.read("/state")["end"]}, {"time": "400d", "within_run": True}, {"time": LAST}):
        api.clock(time=0)
        assert api.clock(**wish)["moment"] == LAST
        assert api.read("/views/node", name="last")["status"] == "Ready"
