import random

from seatrial import Simulation
from seatrial.scheduler.cache import nodes
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.plugins import resource_scores
from tests.support.scenes import add, delete, node, pod, timed


def test_kept_scores_and_skipped_filters_change_no_placement(monkeypatch):
    rng = random.Random(1)
    events = add(0, *(node(f"n{i}", rng.choice([4, 8, 16])) for i in range(260)))
    for number in range(1500):
        size = rng.choice(["500m", "500m", "1", "3"])
        events += add(number, timed(pod(f"p{number}", size), run_for=rng.choice([None, 30, 300])))
        if number % 400 == 399:
            events += delete(number, node(f"n{number % 260}")) + add(number, node(f"m{number}", 6))
    monkeypatch.setattr(nodes, "_FREE_CHANGES_KEPT", 64)
    quick = Simulation(events).run().pods
    monkeypatch.setattr(resource_scores, "_USES_TO_PAY_OFF", 10**9)
    monkeypatch.setattr(NodeView, "may_lack", lambda *_: True)
    assert quick == Simulation(events).run().pods


def test_scores_recalled_from_equal_nodes_change_no_placement(monkeypatch):
    rng = random.Random(2)
    asking_nothing = [{"name": "main", "image": "app:1"}]  # It takes no room, but counts in one of the two scores.
    events = add(0, *(node(f"n{i}", rng.choice([8, 9, 16])) for i in range(12)))
    for number in range(600):
        arrival = pod(f"p{number}", "500m", **({"containers": asking_nothing} if number % 9 == 0 else {}))
        events += add(number, timed(arrival, run_for=rng.choice([5, 20, 60])))
    refreshes, refresh = [], resource_scores.ScoreCache._refresh
    monkeypatch.setattr(resource_scores.ScoreCache, "_refresh", lambda *args: (refreshes.append(1), refresh(*args)))
    recalled, with_recall = Simulation(events).run().pods, len(refreshes)
    monkeypatch.setattr(resource_scores, "_FEW_ROWS", 0)
    assert recalled == Simulation(events).run().pods
    assert with_recall < (len(refreshes) - with_recall) / 2
