from seatrial import Simulation
from seatrial.results.curves import BINS, curves
from tests.support.scenes import add, bound, delete, node, pod, stored, timed


def test_a_short_spike_in_a_long_run_is_kept_and_does_not_linger():
    ripples = [timed(pod(f"p{number}", 1), create_at=100 * number, run_for=50) for number in range(2 * BINS)]
    spike = timed(pod("spike", 9), create_at=33_360, run_for=1)
    result = Simulation([node("a", 10), *ripples, spike]).run()
    points = curves(result, "")["resources"][0]["points"]
    assert len(points) <= 2 * BINS + 1
    at = points.index([33_360, 0.9])
    assert points[at + 1][0] < 33_360 + 200 and points[at + 1][1] <= 0.1


def test_a_displaced_pod_is_pending_again():
    lost, owned = node("lost"), stored(pod("web"), owner="ReplicaSet")
    events = [
        *add(0, lost, bound(pod("early"), "elsewhere")),
        *add(1, owned),
        *delete(10, lost),
        *add(500, node("new")),
    ]
    result = Simulation(events).run()
    (began, none), (_, one), (placed, none_again) = curves(result, "")["pending"]
    assert (began, none, one, placed, none_again) == (0, 0, 1, 500, 0)
