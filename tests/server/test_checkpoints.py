import gc
import os
from itertools import pairwise
from types import SimpleNamespace

import pytest

from seatrial.run.plan import Plan
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.server import frozen
from seatrial.server.checkpoints import Checkpoints
from seatrial.server.frozen import Frozen
from seatrial.server.run import EditedRun
from tests.support.serving import sized_node, sized_pod

STEPS = 60


def new_run():
    pods = (sized_pod(f"job-{n}", "1m", "1Mi", annotations={"seatrial.io/create-at": f"{n}s"}) for n in range(STEPS))
    return EditedRun(Plan(sources=(sized_node("a"), *pods)))


def with_free_disk(monkeypatch, size):
    monkeypatch.setattr(frozen, "MOST_BYTES_UNSPILLED", 0)
    monkeypatch.setattr(frozen.shutil, "disk_usage", lambda _: SimpleNamespace(free=size))


@pytest.mark.parametrize(("budget", "free"), [("on_disk", 1 << 40), ("in_memory", 0)])
def test_checkpoints_are_thinned_to_their_budget_but_stay_spread(monkeypatch, budget, free):
    with_free_disk(monkeypatch, free)
    run = new_run()
    checkpoints, taken = Checkpoints(**{budget: 10 * Frozen(run).size}), 0
    checkpoints.take(run)
    while run.step(None):
        run.work = taken = taken + 1
        checkpoints.take(run)
    kept = sorted({checkpoints.latest(lambda each, work=work: each.work <= work).work for work in range(taken + 1)})
    assert (kept[:2], kept[-1]) == ([0, 1], STEPS)
    assert 3 < len(kept) < STEPS / 3
    assert max(later - earlier for earlier, later in pairwise(kept)) <= 2 * STEPS / (len(kept) - 2)
    last = checkpoints.latest(lambda _: True)
    assert last.state.is_on_disk is (budget == "on_disk")
    thawed = last.thawed(())
    assert len(thawed.site.cluster.all("Pod")) == STEPS


def test_a_spilled_state_has_no_name_on_the_disk(monkeypatch, tmp_path):
    with_free_disk(monkeypatch, 1 << 40)
    monkeypatch.setattr(frozen.tempfile, "tempdir", str(tmp_path))
    state = Frozen(value := os.urandom(1000))
    assert (state.is_on_disk, state.thawed(), list(tmp_path.iterdir())) == (True, value, [])


def test_a_run_that_is_dropped_frees_its_pods_without_a_collection():
    def pods():
        return sum(isinstance(each, PodInfo) for each in gc.get_objects())

    gc.disable()
    try:
        before, run = pods(), new_run()
        run.advance(None)
        assert pods() == before + STEPS
        del run
        assert pods() == before
    finally:
        gc.enable()
