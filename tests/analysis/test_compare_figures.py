import pytest

from seatrial import InputError, Simulation
from seatrial.analysis.figures import NAMES, check_name, score_of
from seatrial.run.plan import Plan
from tests.support.scenes import HOST, ZONE, node, pod, stored, timed


def figures(*objects, until=None):
    return score_of(Plan(sources=objects), until).figures


def on(name, host, cpu=1, **times):
    return timed(pod(name, cpu, nodeSelector={HOST: host}), **times)


def test_the_figures_of_a_summary_are_those_of_the_replay(shop):
    found, summary = score_of(Plan(sources=(shop,), seed=3)).figures, Simulation(shop, seed=3).run().summary
    assert found["wait_seconds.p95"] == summary["wait_seconds"]["p95"]
    assert found["pods.preempted"] == summary["pods"]["preempted"]
    assert found["allocation.nvidia.com/gpu.mean"] == summary["allocation"]["nvidia.com/gpu"]["mean"]
    assert set(NAMES) < set(found)
    for name in found:
        check_name(name)


def test_nodes_in_use_are_weighted_by_time_and_leave_out_pods_that_belong_to_nodes():
    daemon = stored(pod("logs", on="d"), owner="DaemonSet")
    pods = on("long", "a"), on("short", "b", create_at=900, delete_at=1800), pod("old", on="c"), daemon
    found = figures(*map(node, "abcd"), *pods, until="1h")
    assert [found[f"nodes_in_use.{name}"] for name in ("mean", "peak", "end")] == [1.25, 2, 1]
    assert [found[f"nodes_occupied.{name}"] for name in ("mean", "peak", "end")] == [2.25, 3, 2]
    assert found["node_hours"] == 2.25


def test_room_is_stranded_for_the_pods_that_it_is_too_small_for():
    # One core is free on a, for one pod of the three; two on b, likewise. None could ever have used c.
    found = figures(node("a"), node("b", 5), node("c", 0.5), on("x", "a", 3), on("y", "b", 3), on("z", "none", 1))
    assert found["stranded.cpu"] == pytest.approx(3 * 2 / 3 / 9.5, abs=1e-6)
    assert figures(node("a"), pod("x"), pod("y"))["stranded.cpu"] == 0


def test_zone_imbalance_is_the_fullest_zone_less_the_emptiest():
    nodes = node("a", 4, {ZONE: "east"}), node("b", 4, {ZONE: "east"}), node("c", 4, {ZONE: "west"}), node("d")
    found = figures(*nodes, on("x", "a", 4), on("y", "c", 1, create_at=5), on("z", "d", 4), until=10)
    assert (found["zone_imbalance.mean"], found["zone_imbalance.peak"]) == (0.375, 0.5)


def test_a_run_without_nodes_has_every_figure():
    found = figures(pod("alone"))
    assert (set(found), found["pods.pending"], found["nodes_in_use.mean"]) == (set(NAMES), 1, 0)


@pytest.mark.parametrize(
    ("name", "hint"),
    [("wait_second.p95", "wait_seconds.p95"), ("pending", "pods.pending"), ("stranded.cpus", "stranded.cpu")],
)
def test_a_misspelt_figure_is_named(name, hint):
    with pytest.raises(InputError, match=f"no figure '{name}'; did you mean {hint}"):
        check_name(name)
