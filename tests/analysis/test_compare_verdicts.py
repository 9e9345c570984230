"""A side that runs less of the load gets no credit for what it saves by that."""

import pytest

from seatrial.analysis.compare.comparison import Side, compare
from seatrial.analysis.compare.significance import deficits
from seatrial.analysis.figures import RunFigures, Served
from seatrial.run.plan import Plan
from tests.support.autoscalers import made
from tests.support.browser import chromium, watched_page
from tests.support.comparisons import compared, invoke, saved
from tests.support.scenes import ZONE, node, pod, timed
from tests.support.workloads import cron_job, later, workload

NODES = [node(name, 4, {ZONE: name}) for name in "abc"]
WEB = workload("Deployment", replicas=3, pods={"cpu": 3})
GAINS = ("nodes_", "node_hours", "zone_imbalance", "stranded", "wait_seconds")


def compare_objects(a, b, until=None):
    return compare(
        (Side("a", Plan(sources=tuple(a))), Side("b", Plan(sources=tuple(b)))), range(3), until=until
    ).summary


LOW = [timed(pod(f"low-{index}", 3), run_for=600) for index in range(2)]
HIGH = made("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
URGENT = timed(pod("urgent", 3, priorityClassName="high"), create_at=10, run_for=600)
QUOTA = made("v1", "ResourceQuota", "few", spec={"hard": {"pods": "1"}})
ADRIFT = pod("adrift", 3, on="in-no-source")
LESS = {
    "pending": ([*NODES, WEB], [NODES[0], WEB], None, "2 more pods are short", "short"),
    "displaced": (
        [*NODES, WEB],
        [*NODES[:2], timed(NODES[2], delete_at=10), WEB],
        100,
        "1 more pod is short",
        "short",
    ),
    "quota": ([*NODES, WEB], [*NODES, QUOTA, WEB], None, "2 more pods are short", "short"),
    "quota for a while": ([*NODES, WEB], [*NODES, timed(QUOTA, delete_at=50), WEB], 100, "33.3%", "fits"),
    "preempted": (
        [*NODES, HIGH, *LOW, URGENT],
        [*NODES[:2], HIGH, *LOW, URGENT],
        None,
        "1 more pod is removed and not replaced",
        "fits",
    ),
    "fewer replicas": ([*NODES, WEB], [*NODES, WEB, later(10, WEB, replicas=1)], 100, "over the run", "fits"),
    "fewer replicas at once": ([*NODES, WEB], [*NODES, later(0, WEB, replicas=1)], None, "at the end", "fits"),
    "skipped jobs": (
        [*NODES, cron_job(run_for=150)],
        [*NODES, cron_job(run_for=150, concurrencyPolicy="Forbid")],
        900,
        "over the run",
        "fits",
    ),
    "unknown": ([*NODES, WEB], [*NODES, later(0, WEB, replicas=2), ADRIFT], None, "not be simulated", "unknown"),
}


@pytest.mark.parametrize("way", LESS)
def test_the_side_that_runs_less_is_never_called_better(way):
    full, less, until, reason, verdict = LESS[way]
    summary = compare_objects(full, less, until)
    assert (summary["a"]["verdict"], summary["b"]["verdict"]) == ("fits", verdict)
    verb = "may run" if way == "unknown" else "runs"
    assert summary["verdict"].startswith(f"B {verb} less of the load.")
    assert reason in summary["b"]["less_load"][-1]["reason"]
    assert summary["a"]["less_load"] == []
    assert "nodes_in_use.mean" in summary["no_gain"]
    assert summary["better"] == []

    swapped = compare_objects(less, full, until)
    assert swapped["verdict"].startswith(f"B {verb} more of the load.")
    assert (swapped["worse"], swapped["figures"]["nodes_in_use.mean"]["verdict"]) == ([], "higher")


def test_fewer_pending_pods_are_no_gain_if_they_are_larger():
    small, large = [pod("s1", 1), pod("s2", 1)], pod("large", 4)
    summary = compare_objects([node("a"), large, *small], [node("a"), *small, large])
    assert summary["verdict"].startswith("Each side runs a part of the load that the other does not.")
    assert summary["b"]["less_load"] == [{"reason": "its pods hold 50.0% less cpu at the end", "certain": True}]
    assert not [name for name in summary["better"] + summary["worse"] if name.startswith(GAINS)]


def test_waits_that_end_are_no_loss_of_load():
    load = [*(timed(pod(f"job-{index}", 4), run_for=60) for index in range(2)), pod("service", 4)]
    summary = compare_objects([*NODES, *load], [NODES[0], *load])
    assert (summary["a"]["less_load"], summary["b"]["less_load"], summary["no_gain"]) == ([], [], [])
    assert summary["verdict"].startswith("B is better on nodes in use")
    assert "wait_seconds.max" in summary["worse"]


def test_the_daemon_pods_of_nodes_that_are_saved_are_no_loss_of_load():
    load = [workload("DaemonSet", "logs", pods={"cpu": "100m"}), pod("x"), pod("y")]
    summary = compare_objects([*NODES, *load], [NODES[0], *load])
    assert summary["verdict"].startswith("B is better on nodes in use")


def test_the_same_unknown_on_both_sides_holds_neither_back():
    summary = compare_objects([*NODES, pod("x"), pod("y"), ADRIFT], [NODES[0], pod("x"), pod("y"), ADRIFT])
    assert (summary["b"]["verdict"], summary["b"]["less_load"]) == ("unknown", [])
    assert "nodes_in_use.mean" in summary["better"]


@pytest.mark.parametrize(
    ("own", "other", "certainty"),
    [([0, 1, 0], [0, 0, 0], [False]), ([2, 3, 2], [2, 2, 2], [False]), ([2, 2, 2], [2, 3, 2], [])],
)
def test_a_shortfall_within_noise_counts_but_is_not_certain(own, other, certainty):
    def runs(shortfalls):
        figures = {"pods.total": 1000, "pods.lost": 0, "simulated_seconds": 1}
        return [RunFigures(figures | {"pods.short": each}, {"unknowns": []}, Served({}, {}, {})) for each in shortfalls]

    assert [each.certain for each in deficits(runs(own), runs(other), open_ended=True)] == certainty


@pytest.fixture
def shrunk(tmp_path):
    return saved(tmp_path, "web.json", *NODES, WEB), "--nodes", saved(tmp_path, "one.json", NODES[0]), "--seeds", 3


def test_the_text_leads_with_what_is_short_and_why(shrunk):
    done = invoke(*shrunk)
    said = " ".join(done.stdout.split())
    assert said.startswith("B runs less of the load. B is worse on pending pods.")
    assert "fits: Every pod got a node." in said
    assert "short: 2 of 3 pods never got a node. - Deployment default/web (1 of 3): Insufficient cpu" in said
    assert "2 more pods are short. So it gets no credit for nodes in use" in said
    assert "hook" not in done.stderr


def test_gates_on_the_verdict_and_on_the_load(shrunk):
    conditions = "verdict != fits", "verdict == unknown", "less_load", "pods.short > 1", "pods.lost > 0"
    summary = compared(*shrunk, *(word for each in conditions for word in ("--fail-if", each)), status=1)
    assert [gate["failed"] for gate in summary["fail_if"]] == [True, False, True, True, False]
    grown = invoke(*shrunk, "--nodes", "recorded", "--fail-if", "less_load", "--fail-if", "verdict != fits")
    assert "passed  verdict != fits: B's verdict is fits, A's short" in grown.stdout


@pytest.mark.browser
def test_on_a_phone_the_page_shows_both_verdicts_the_worse_figure_and_both_columns(tmp_path):
    source = saved(tmp_path, "web.json", *NODES, WEB, pod("<i>", 9))
    smaller = saved(tmp_path, "small.json", node("a", 2))
    invoke(source, "--nodes", smaller, "--seeds", 3, "--out", tmp_path / "r.html")
    url = (tmp_path / "r.html").as_uri()
    with chromium() as browser, watched_page(browser, url, viewport={"width": 360, "height": 700}) as page:
        page.goto(url)
        assert page.locator(".standings .is-short").count() == 2
        assert "default/<i>" in page.locator(".standings").inner_text()
        assert page.locator(".figures > div").first.inner_text().split()[-1] == "worse"
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        for heading in ("A", "B", "Verdict"):
            box = page.get_by_role("columnheader", name=heading, exact=True).first.bounding_box()
            assert box["x"] + box["width"] <= 360
