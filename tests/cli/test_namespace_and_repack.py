import json

import pytest
from click.testing import CliRunner

from seatrial import InputError, Simulation
from seatrial.cli.main import cli
from seatrial.kube.objects import edited
from tests.support.paths import ROOT
from tests.support.scenes import add, bound, node, pod, stored, update
from tests.support.serving import api_of
from tests.support.sources import event, json_lines, written
from tests.support.workloads import workload

CASE = ROOT / "tests" / "cases/answers/dump-without-nodes"
DUMP = CASE / "nodes.csv", CASE / "all.yaml"


def invoke(*arguments, status=0):
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def answer(*arguments):
    return json.loads(invoke(*arguments, "-o", "json").stdout)


def anywhere(name, cpu=1):
    return edited(pod(name, cpu), "metadata", namespace=None)


def placed(simulation):
    return {f"{row['namespace']}/{row['name']}": row["node"] for row in simulation.run().pods}


@pytest.fixture
def release(tmp_path):
    return written(tmp_path / "release.json", json_lines(node("a"), anywhere("web"), anywhere("big", 9), pod("own")))


def test_only_what_names_no_namespace_is_put_in_the_given_one(release, tmp_path):
    jobs = written(tmp_path / "jobs.csv", "name,namespace,cpu,duration\nloose,,1,10\nkept,lab,1,10\n")
    keys = placed(Simulation([release, jobs, *add(5, anywhere("late"))], namespace="shop"))
    assert set(keys) == {"shop/web", "shop/big", "default/own", "shop/loose", "lab/kept", "shop/late"}


def test_members_take_both_options(release):
    run = Simulation([], members={"east": [release], "west": DUMP}, namespace="shop", repack=True)
    nodes = placed(run)
    assert nodes["shop/web"] == "a"
    assert nodes["default/web-abc-a"].startswith("box")


def test_explain_finds_a_bare_name_and_puts_new_pods_there(release, tmp_path):
    new = written(tmp_path / "new.json", json_lines(anywhere("next")))
    for cache in ((), ("--no-cache",)):
        assert answer("explain", release, "-n", "shop", "--pod", "web", *cache)[0]["pod"] == "shop/web"
        assert answer("explain", release, "-n", "shop", "-f", new, *cache)[0]["pod"] == "shop/next"


def test_the_suggested_command_carries_both(release):
    said = " ".join(invoke("replay", release, "-n", "shop", "--repack").stdout.split())
    assert "-n shop --repack --pod shop/big" in said


def test_shrink_writes_the_namespace_into_its_file(release, tmp_path):
    report = answer("shrink", release, "-n", "shop", "--pending", "big", "--out", tmp_path / "small.jsonl")
    assert report["verified"]
    assert report["reproduce"].endswith("small.jsonl --pod shop/big")


def test_the_server_takes_both(release):
    with api_of(*DUMP, "-n", "shop", "--repack") as api:
        assert api.get("/explain", params={"pod": "default/web-abc-a"}).json()[0]["node"].startswith("box")
        assert api.post("/objects", json=anywhere("new")).json()["objects"][0]["namespace"] == "shop"


def test_a_sweep_does_not_reuse_runs_made_without_them(release, tmp_path):
    options = (), (), ("--repack",), ("-n", "shop")
    reused = [answer("sweep", release, "--out", tmp_path / "out", "--jobs", 1, *each)["reused"] for each in options]
    assert reused == [0, 3, 0, 0]  # Of three seeds.


def test_repacking_places_a_dump_on_other_nodes():
    assert sorted(placed(Simulation(DUMP, repack=True)).values()) == ["box-0", "box-1"]
    assert answer("explain", *DUMP, "--repack", "--pod", "web-abc-a")[0]["node"].startswith("box")
    assert answer("replay", *DUMP, "--repack")["allocation"]["cpu"]["peak"] == 0.25


@pytest.mark.parametrize("owner", ["DaemonSet", "Node"])
def test_a_nodes_own_pods_stay_on_it_or_are_left_out_with_it(owner):
    here, gone = (bound(stored(pod(name), owner=owner), on) for name, on in (("here", "a"), ("gone", "old")))
    events = [*add(0, node("a"), node("b", 64), here, gone), *update(5, gone), event(9, gone, "Delete")]
    run = Simulation(events, repack=True)
    assert placed(run) == {"default/here": "a"}
    assert any("whose node is not in the cluster" in text and "default/gone" in text for text in run.warnings)


def old_cluster(*, with_daemon_set, agents=2):
    """Its nodes are in no source. Packed tightly, its pods would leave one new node no room for an agent."""
    daemon_set = stored(workload("DaemonSet", "owner"), uid="owner")
    daemons = [stored(pod(f"agent-{index}", labels={"app": "owner"}), owner="DaemonSet") for index in range(agents)]
    pods = [stored(pod(f"p{index}")) for index in range(5)]
    on_nodes = [bound(each, f"old-{index % 2}") for group in (pods, daemons) for index, each in enumerate(group)]
    return [*on_nodes, *[daemon_set] * with_daemon_set]


@pytest.mark.parametrize("with_daemon_set", [True, False])
def test_new_nodes_get_the_daemon_pods_before_the_others(shop, with_daemon_set):
    sources = [node("a"), node("b"), *old_cluster(with_daemon_set=with_daemon_set)]
    result = Simulation(sources, repack=True, scheduler_config=shop.parent / "binpack.yaml").run()
    assert (result.verdict, result.summary["wait_seconds"]["max"]) == ("fits", 0)
    assert sorted(row["node"] for row in result.pods if row["name"].startswith("owner-")) == ["a", "b"]
    assert len(result.pods) == 7


def test_explain_names_no_gate_for_a_pod_that_waited_for_them():
    dump = json_lines(node("a"), node("b"), *old_cluster(with_daemon_set=True))
    told = CliRunner().invoke(cli, ["explain", "-", "--repack", "--pod", "p0", "-o", "json"], input=dump).stdout
    assert "the new nodes had their DaemonSet pods" in told
    assert "gate" not in told


def test_a_node_set_gets_them_too(tmp_path):
    dump = json_lines(stored(node("old-0")), stored(node("old-1")), *old_cluster(with_daemon_set=False))
    smaller = written(tmp_path / "smaller.json", json_lines(node("a", 3), node("b", 3)))
    summary = answer("compare", written(tmp_path / "dump.json", dump), "--nodes", smaller, "--seeds", 1)
    assert (summary["a"]["verdict"], summary["b"]["verdict"], summary["b"]["pods_short"]) == ("fits", "short", 1)


def test_it_is_unknown_which_new_nodes_get_a_daemon_that_only_some_old_ones_had():
    result = Simulation([node("a"), node("b"), *old_cluster(with_daemon_set=False, agents=1)], repack=True).run()
    assert result.verdict == "unknown"
    assert "default/owner" in result.summary["unknowns"][0]


def test_misuse_is_refused(release):
    assert "not a namespace's name" in invoke("replay", release, "-n", "Shop", status=2).output
    with pytest.raises(InputError, match="not a namespace's name"):
        Simulation(release, namespace="a/b")
    with pytest.raises(InputError, match="give only one"):
        Simulation(release, repack=True, as_recorded=True)
