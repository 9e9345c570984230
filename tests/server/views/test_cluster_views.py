import httpx
import pytest

from tests.support.scenes import ZONE, add, bound, delete, node, pod, stored
from tests.support.serving import serving
from tests.support.sources import json_lines, written

MANY = 60


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    nodes = [node(f"n{number}", 2, {ZONE: "ab"[number % 2]}) for number in range(MANY)]
    nodes += [node("stray", 8, unschedulable=True)]
    gone = stored(bound(pod("gone"), "n1"))
    residents = [bound(pod("small", "500m", {"app": "web"}), "n10"), bound(pod("large", 2), "n10")]
    huge = [pod(f"huge-{number}", 9, {"app": "web2"}) for number in range(70)]
    events = [
        *add(0, *nodes, gone, *residents),
        *add(5, *huge, pod("picky", nodeSelector={"disk": "none"})),
        *delete(10, gone),
        *add(50, pod("late", nodeSelector={"kubernetes.io/hostname": "n3"})),
    ]
    source = written(tmp_path_factory.mktemp("views") / "run.jsonl", json_lines(*events))
    with serving(source) as url, httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False) as client:
        for moment in (50, 20):
            client.put("/clock", json={"time": moment}).raise_for_status()
        while client.get("/state").json()["busy"]:
            pass
        yield lambda route, **query: client.get(f"/views/{route}", params=query).json()


def test_nodes_come_by_zone_in_natural_order_with_their_amounts(view):
    overview = view("overview")
    assert [(each["name"], each["size"]) for each in overview["groups"]] == [
        ("a", 30),
        ("b", 30),
        ("Without the label", 1),
    ]
    nodes, cpu = overview["nodes"], overview["resources"]["cpu"]
    assert nodes["name"][:6] == ["n0", "n2", "n4", "n6", "n8", "n10"]
    assert (cpu["requested"][5], cpu["allocatable"][5], nodes["pods"][5]) == (2500, 2000, 2)
    assert (nodes["name"][-1], nodes["status"][-1]) == ("stray", "Cordoned")
    assert overview["totals"][0] == {"name": "cpu", "requested": 2500, "allocatable": 128_000}
    assert overview["pods"] == {"placed": 2, "pending": 71}


def test_a_label_with_too_many_values_loses_no_node(view):
    overview = view("overview", group="kubernetes.io/hostname")
    assert overview["groups"][-1] == {"name": "13 other values", "size": 13}
    assert len(set(overview["nodes"]["name"])) == sum(each["size"] for each in overview["groups"]) == MANY + 1
    assert view("overview", group="absent")["groups"] == [{"name": "All nodes", "size": MANY + 1}]


def test_pending_pods_are_counted_by_reason_and_only_some_are_named(view):
    queue = view("queue")
    assert [(each["reasons"][0], each["count"], len(each["examples"])) for each in queue["reasons"]] == [
        ("Insufficient cpu", 70, 60),
        ("node(s) didn't match Pod's node affinity/selector", 1, 1),
    ]


def test_a_waiting_pod_is_explained_without_a_replay(view):
    (entry,) = view("glimpse", pod="default/huge-3")
    assert (entry["time"], entry["node"], len(entry["filters"])) == (20, None, MANY + 1)
    assert entry["filters"]["stray"]["plugin"] == "NodeUnschedulable"


def test_search_finds_names_labels_and_pods_of_other_moments(view):
    assert view("search", q="N1")["nodes"]["total"] == 11
    by_label = view("search", q="app=web")
    assert ([each["pod"] for each in by_label["pods"]["items"]], by_label["on_nodes"]) == (["default/small"], ["n10"])
    assert view("search", q="app=")["pods"]["total"] == 71
    assert view("search", q="gone")["pods"]["items"] == [{"pod": "default/gone", "status": "Deleted", "node": "n1"}]
    assert view("search", q="late")["pods"]["items"] == [{"pod": "default/late", "arrives": 50}]
    many = view("search", q="huge")["pods"]
    assert (many["total"], len(many["items"])) == (70, 14)


def test_details_of_what_is_there_was_there_and_is_to_come(view):
    assert [each["pod"] for each in view("node", name="n10")["pods"]["items"]] == ["default/large", "default/small"]
    assert view("node", name="nope") == {"name": "nope", "absent": True, "known": True}
    assert view("pod", pod="default/small")["requests"]["cpu"] == 500
    assert view("pod", pod="default/gone").items() >= {"present": False, "status": "Deleted"}.items()
    assert view("pod", pod="default/late") == {"pod": "default/late", "absent": True, "arrives": 50}


def test_tables_are_filtered_and_paged(view):
    table = view("objects", kind="Pod", q="HUGE-1", offset=9, limit=5)
    assert (table["total"], [each["name"] for each in table["items"]]) == (11, ["huge-18", "huge-19"])
    assert dict(zip(table["columns"], table["items"][0]["cells"], strict=True))["Status"] == "Pending"
    assert "no table of Nope" in view("objects", kind="Nope")["message"]
