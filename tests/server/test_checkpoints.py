import gc
import os
from itertools import pairwise
from types import SimpleNamespace

import pytest

from seatrial.run.engine import Engine
from seatrial.run.plan import Plan
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.server.history import Checkpoints, restore
from seatrial.server.run import EditedRun
from seatrial.sim import checkpoints as store
from seatrial.sim import packed_state
from seatrial.sim.packed_state import PackedState
from tests.support.serving import sized_node, sized_pod

STEPS = 60


def new_run():
    pods = (sized_pod(f"job-{n}", "1m", "1Mi", annotations={"seatrial.io/create-at": f"{n}s"}) for n in range(STEPS))
    return EditedRun(Engine(Plan(sources=(sized_node("a"), *pods))))


def with_free_disk(monkeypatch, size):
    monkeypatch.setattr(store, "MAX_BYTES_UNSPILLED", 0)
    monkeypatch.setattr(packed_state.shutil, "disk_usage", lambda _: SimpleNamespace(free=size))


@pytest.mark.parametrize(("budget", "free"), [("ON_DISK", 1 << 40), ("IN_MEMORY", 0)])
def test_checkpoints_are_thinned_to_their_budget_but_stay_spread(monkeypatch, budget, free):
    with_free_disk(monkeypatch, free)
    run = new_run()
    monkeypatch.setattr(store, f"MAX_BYTES_{budget}", 10 * PackedState.of(run).size)
    checkpoints, taken = Checkpoints(), 0
    checkpoints.take(run)
    while run.step(None):
        run.work = taken = taken + 1
        checkpoints.take(run)
    kept = sorted({checkpoints.latest(lambda each, work=work: each.work <= work).work for work in range(taken + 1)})
    assert (kept[:2], kept[-1]) == ([0, 1], STEPS)
    assert 3 < len(kept) < STEPS / 3
    assert max(later - earlier for earlier, later in pairwise(kept)) <= 2 * STEPS / (len(kept) - 2)
    last = checkpoints.latest(lambda _: True)
    assert last.state.is_on_disk is (budget == "ON_DISK")
    assert len(restore(last, ()).engine.cluster.store.all("Pod")) == STEPS


def test_a_spilled_state_has_no_name_on_the_disk(monkeypatch, tmp_path):
    with_free_disk(monkeypatch, 1 << 40)
    monkeypatch.setattr(packed_state.tempfile, "tempdir", str(tmp_path))
    state = PackedState.of(value := os.urandom(1000))
    state.spill()
    assert (state.is_on_disk, state.unpack(), list(tmp_path.iterdir())) == (True, value, [])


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
