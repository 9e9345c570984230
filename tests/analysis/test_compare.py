import json
import random
import subprocess

import pytest

from seatrial import InputError
from seatrial.analysis.compare import runs
from seatrial.analysis.compare.gates import parse_gate
from seatrial.analysis.compare.significance import exceeds_noise
from tests.support import commands
from tests.support.browser import chromium, watched_page
from tests.support.comparisons import compared, invoke, means, saved
from tests.support.config_cases import configuration
from tests.support.plugins import IDLERS, enabling, extender
from tests.support.programs import program
from tests.support.scenes import add, bound, node, pod, stored, terminating, timed, update
from tests.support.sources import written


@pytest.fixture
def packing(shop):
    return "--scheduler-config", "default", "--scheduler-config", shop.parent / "binpack.yaml"


@pytest.fixture
def small(tmp_path):
    return saved(tmp_path, "small.json", node("a", 4), node("b", 8), *(pod(f"p{index}") for index in range(4)))


@pytest.mark.parametrize(
    ("a", "b", "idle"),
    [(None, ["One", "Two"], ""), (["One"], ["Two"], ""), (None, ["One"], "Two"), (["Two"], None, "One")],
)
def test_only_a_plugin_or_hook_that_runs_on_neither_side_is_warned_of(small, tmp_path, a, b, idle):
    flags = ["--plugin", written(tmp_path / "idlers.py", IDLERS), "--seeds", 1]
    for side, names in (("a", a), ("b", b)):
        flags += ["--scheduler-config", saved(tmp_path, side, enabling(*names)) if names else "default"]
    expected = [f"These plugins are loaded but take no part, since no profile enables them: {idle}"] if idle else []
    expected += ["The hook watch is never called, since no profile runs Two at score"] if idle == "Two" else []
    assert [text.partition(". ")[0] for text in compared(small, *flags)["warnings"]] == expected


def test_bin_packing_uses_fewer_nodes_on_the_shop_recording(shop, packing):
    summary = compared(shop, *packing)
    assert summary["figures"]["nodes_in_use.mean"]["verdict"] == "lower"
    assert "nodes_in_use.mean" in summary["no_gain"], "with some seeds it leaves one more pod without a node"
    assert summary["verdict"].startswith("B may run less of the load.")
    assert summary["figures"]["nodes_occupied.mean"]["verdict"] == "noise"
    first = summary["first_difference"]
    assert (first["pod"], first["tie"]) == ("batch/etl-0-p54p2", False)
    for side, other in ("ab", "ba"):
        nodes = first[side]["nodes"]
        assert nodes[first[side]["node"]]["total"] > nodes[first[other]["node"]]["total"]
        assert "NodeResourcesFit +" in first[side]["why"]


def test_repacking_lets_bin_packing_empty_the_nodes_that_came_occupied(tmp_path, packing):
    pods = [stored(pod(f"p{index}", on=name)) for index, name in enumerate("abc")]
    source = saved(tmp_path, "dump.json", *map(node, "abcd"), *pods, stored(pod("logs", 0, on="d"), owner="DaemonSet"))
    assert means(compared(source, *packing), "nodes_occupied.mean") == (3, 3)
    assert means(compared(source, *packing, "--repack"), "nodes_occupied.mean") == (3, 1)


def test_a_configuration_does_not_differ_from_itself(shop):
    summary = compared(shop, *["--scheduler-config", "default"] * 2, "--seeds", 2, "--fail-if", "pods.moved != 1x")
    assert (summary["verdict"], summary["different"], summary["first_difference"]) == ("No difference.", False, None)
    assert {row["verdict"] for row in summary["figures"].values()} == {"same"}
    assert len(set(summary["figures"]["pods.moved"]["a"]["values"])) == 2


def test_noise_is_seldom_taken_for_a_gain_and_a_gain_is_seen():
    draw = random.Random(0)

    def called_different(shift):
        samples = ([[draw.gauss(mean, 1) for _ in range(5)] for mean in (0, shift)] for _ in range(300))
        return sum(exceeds_noise(*pair) for pair in samples)

    assert called_different(0) <= 2
    assert called_different(5) >= 285
    assert exceeds_noise([3, 3, 3], [4, 4, 4])
    assert not exceeds_noise([3], [400])


def test_node_sets_take_the_place_of_the_sources_own(tmp_path):
    pods = stored(pod("old", 3, on="own")), stored(pod("logs", on="own"), owner="DaemonSet"), pod("new", 3)
    source = saved(tmp_path, "dump.json", node("own", 8), *pods)
    summary = compared(source, "--nodes", saved(tmp_path, "one.json", node("other", 4)))
    assert [means(summary, name) for name in ("nodes", "pods.total", "pods.pending")] == [(1, 1), (3, 2), (0, 1)]
    assert (summary["sources"], summary["worse"][0]) == ([str(source)], "pods.pending")
    assert "take the place of the sources' own" in summary["warnings"][0]


def test_a_node_set_also_takes_the_place_of_nodes_that_all_come_after_the_start(tmp_path):
    source = saved(tmp_path, "late.json", pod("early"), timed(node("own"), create_at=5))
    assert means(compared(source, "--nodes", saved(tmp_path, "one.json", node("other"))), "nodes") == (1, 1)


def test_a_pod_that_is_leaving_a_replaced_node_is_not_pending(tmp_path):
    source = saved(tmp_path, "dump.json", node("own"), terminating(bound(stored(pod("going")), "own"), 0))
    assert means(compared(source, "--nodes", saved(tmp_path, "one.json", node("other"))), "pods.pending") == (0, 0)


def test_a_pod_does_not_return_to_a_replaced_node_as_it_ends(tmp_path):
    ends, leaves, foreign = stored(pod("ends")), stored(pod("leaves")), stored(pod("foreign", schedulerName="volcano"))
    events = add(0, stored(node("own")), bound(ends, "own"), bound(foreign, "own"), leaves)
    events += update(1, bound(leaves, "own")) + update(50, terminating(bound(leaves, "own"), 50))
    events += update(60, terminating(bound(foreign, "own"), 60)) + update(70, bound(ends, "own", "Succeeded"))
    summary = compared(saved(tmp_path, "day.jsonl", *events), "--nodes", saved(tmp_path, "one.json", node("other")))
    assert [means(summary, name) for name in ("pods.pending", "pods.moved")] == [(0, 1), (0, 0)]


def test_repacking_leaves_alone_what_nothing_here_would_place(tmp_path, packing):
    early, late = (stored(pod(name, schedulerName="volcano")) for name in ("early", "late"))
    opening = [bound(each, "a") for each in (early, terminating(stored(pod("going")), 0), stored(pod("web")))]
    events = [*add(0, stored(node("a", 8)), *opening), *add(5, late), *update(6, bound(late, "a"))]
    summary = compared(saved(tmp_path, "day.jsonl", *events), *packing, "--repack")
    assert [means(summary, name) for name in ("pods.pending", "allocation.cpu.peak")] == [(0, 0), (0.5, 0.5)]
    assert summary["a"]["came_bound"] == 2


def test_a_pod_that_is_repacked_after_the_start_runs_only_for_the_rest_of_its_time(tmp_path, packing):
    work = stored(pod("work"))
    events = [*add(0, stored(node("a")), bound(work, "a")), *update(100, bound(work, "a", "Succeeded"))]
    summary = compared(saved(tmp_path, "day.jsonl", *events), *packing, "--repack", "--from", "60s")
    assert [means(summary, name) for name in ("pods.scheduled", "simulated_seconds")] == [(1, 1), (40, 40)]


def test_a_side_that_leaves_the_pod_waiting_says_why(tmp_path):
    jobs = saved(tmp_path, "jobs.json", timed(pod("first", 4), run_for=60), timed(pod("second", 4), create_at=10))
    one, two = saved(tmp_path, "one.json", node("a")), saved(tmp_path, "two.json", node("a"), timed(node("b"), 5))
    summary = compared(jobs, "--nodes", two, "--nodes", one, "--fail-if", "wait_seconds.max > 1.1x", status=1)
    assert means(summary, "wait_seconds.max") == (0, 50)
    first = summary["first_difference"]
    assert (first["pod"], first["time"], first["a"]["node"], first["b"]["node"]) == ("default/second", 10, "b", None)
    assert "1 Insufficient cpu" in first["b"]["why"]
    assert "holds no node" in invoke(jobs, "--nodes", jobs, status=2).stderr


def test_as_recorded_makes_a_what_happened(shop):
    summary = compared(shop, "--as-recorded", "--seeds", 1)
    assert (summary["a"]["mode"], summary["b"]["mode"], means(summary, "pods.moved")[0]) == ("as-recorded", "replay", 0)
    assert summary["first_difference"]["tie"]


@pytest.mark.parametrize(
    ("condition", "a", "b", "failed"),
    [
        ("wait_seconds.p95 > 1.1x", 10, 11, False),
        ("wait_seconds.p95>1.1X", 10, 11.1, True),
        ("wait_seconds.p95 >= 1.1x", 0, 0, False),
        ("wait_seconds.p95 > 100x", 0, 0.1, True),
        ("wait_seconds.p95 > 1m30s", 0, 91, True),
        ("Wait_Seconds.P95 > 90", 1000, 90, False),
        ("stranded.cpu > 5%", 0, 0.06, True),
        ("allocation.cpu.mean < 0.9x", 0.5, 0.44, True),
    ],
)
def test_a_gate_is_a_ratio_to_a_or_an_absolute_value(condition, a, b, failed):
    gate = parse_gate(condition)
    assert (
        gate.check({"figures": {gate.figure: {"a": {"mean": a}, "b": {"mean": b}, "verdict": "worse"}}})["failed"]
        == failed
    )


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("wait_seconds.p95", "in quotes"),
        ("wait_seconds.p99 > 1x", "did you mean wait_seconds.p95"),
        ("pods.pending > 10%", "write 1.1x"),
        ("pods.pending > nan", "is no limit"),
        ("stranded.cpu > 5", "is a share of 1"),
        ("verdict > fits", "as in 'verdict != fits'"),
        ("verdict == good", "one of fits, short and unknown"),
    ],
)
def test_a_bad_gate_is_refused_before_any_source_is_read(condition, cause):
    with pytest.raises(InputError, match=cause):
        parse_gate(condition)
    assert (
        "--fail-if" in invoke("absent.yaml", "--scheduler-config", "default", "--fail-if", condition, status=2).stderr
    )


def test_a_failed_gate_still_prints_and_writes_the_result(small, packing, tmp_path):
    gates = "--fail-if", "pods.pending > 0", "--fail-if", "nodes_in_use.mean < 1x"
    done = invoke(small, *packing, *gates, "--out", tmp_path / "out", status=1)
    assert "passed  pods.pending > 0" in done.stdout
    assert done.stderr == "error: --fail-if nodes_in_use.mean < 1x: B has 1, A 2\n"
    assert "B is better on nodes in use" in (tmp_path / "out" / "report.html").read_text()
    invoke(small, *packing, "--out", tmp_path / "out")
    assert "no figure" in invoke(small, *packing, "--fail-if", "stranded.example.com/gpu > 1x", status=2).stderr


def test_a_file_that_is_no_comparison_is_kept(small, packing, tmp_path):
    mine = written(tmp_path / "mine.html", "<!doctype html>\n<!-- seatrial report -->\n")
    assert "is kept" in invoke(small, *packing, "--out", mine, status=2).stderr


def test_a_comparison_in_which_nothing_is_placed_says_so(tmp_path, packing):
    dump = saved(tmp_path, "dump.json", node("a"), stored(pod("p", on="a")))
    assert ["neither side placed a pod" in text for text in compared(dump, *packing)["warnings"]] == [True]
    assert compared(dump, *packing, "--repack")["warnings"] == []


def test_an_extender_hears_each_run_once_and_one_run_at_a_time(small, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(runs, "in_processes", lambda *_: pytest.fail("the runs would overlap"))
    binds = []
    only_a = {"NodeNames": ["a"], "FailedNodes": {"b": "no licence"}}
    with extender(filter=lambda _: only_a, bind=lambda request: binds.append(request["PodName"]) or {}) as server:
        config = saved(tmp_path, "config.json", configuration(extenders=[{**server.entry, "nodeCacheCapable": True}]))
        summary = compared(small, "--scheduler-config", config, "--allow-extenders", "--seeds", 3)
    assert binds == ["p0", "p1", "p2", "p3"] * 3
    assert f"b is refused by {server.url}: no licence" in summary["first_difference"]["b"]["why"]


def test_it_must_be_told_what_to_compare(small):
    assert "Say what to compare" in invoke(small, status=2).stderr
    assert "given 3 times" in invoke(small, *["--scheduler-config", "default"] * 3, status=2).stderr


def test_standard_input_serves_every_run(small, packing):
    words = commands.words("compare", "-", *packing, "-o", "json")
    done = subprocess.run(words, input=small.read_bytes(), capture_output=True, check=True, timeout=120)
    assert json.loads(done.stdout) == compared(small, *packing) | {"sources": ["standard input"]}


def test_other_processes_give_the_same_result(small, packing, monkeypatch):
    alone = compared(small, *packing, "--repack")
    monkeypatch.setattr(runs, "_WORTH_PROCESSES", 0)
    assert compared(small, *packing, "--repack") == alone


@pytest.mark.browser
def test_the_report_draws_both_sides_on_one_plot_and_shows_names_as_text(tmp_path, packing):
    pods = [timed(pod(f"p{index}"), create_at=index, delete_at=100) for index in range(4)]
    invoke(saved(tmp_path, "<i>.json", node("a", 4), node("b", 8), *pods), *packing, "--out", tmp_path / "r.html")
    url = (tmp_path / "r.html").as_uri()
    with chromium() as browser, watched_page(browser, url) as page:
        page.goto(url)
        page.locator("canvas").last.hover()
        assert page.locator("#tip").inner_text().splitlines()[1:] == ["A: 2", "B: 1"]
        assert page.locator(".sources").inner_text().endswith("<i>.json")


@pytest.mark.real
def test_a_binary_is_compared_with_the_built_in_scheduler(small, packing):
    binaries = "--scheduler-binary", "built-in", "--scheduler-binary", program("kube-scheduler")
    summary = json.loads(commands.run("compare", small, *packing, *binaries, "--seeds", 1, "-o", "json").stdout)
    assert means(summary, "nodes_in_use.mean") == (2, 1)
    first = summary["first_difference"]
    assert (summary["b"]["scheduler"], first["a"]["node"], first["b"]["node"]) == (str(binaries[3]), "b", "a")
    assert "ahead of b: NodeResourcesFit +" in first["b"]["why"]
