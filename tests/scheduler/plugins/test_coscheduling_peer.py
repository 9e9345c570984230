"""The built-in Coscheduling against that of scheduler-plugins v0.34.7."""

import json
import os
from functools import cache

import pytest

from seatrial import RealBackend, Simulation
from tests.support.gangs import ANSWERS, answers
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples" / "plugins"
BINARY = os.environ.get("SEATRIAL_TEST_SCHEDULER_PLUGINS")
needs_binary = pytest.mark.skipif(not BINARY, reason="SEATRIAL_TEST_SCHEDULER_PLUGINS names no kube-scheduler")


@cache
def recorded(run):
    return json.loads((ANSWERS / f"{run}.json").read_text())


def test_seeded_gangs_are_bound_when_the_real_plugin_bound_them():
    assert answers("seeded") == recorded("seeded")


def test_timers_end_when_those_of_the_real_plugin_did():
    """That run kept real time. Upstream looks every 30 s for pods that it has not tried for 5 minutes."""
    ours, theirs = answers("timers"), recorded("timers")
    assert ours.keys() == theirs.keys()
    for name, rows in ours.items():
        for (bound, outcome), (really_bound, real_outcome) in zip(rows, theirs[name], strict=True):
            assert outcome == real_outcome
            assert -2 <= really_bound - bound <= (35 if name == "room" else 5)


@pytest.mark.real
@needs_binary
def test_the_real_plugin_runs_the_example_as_the_built_in_one_does():
    def rows(**options):
        with Simulation(EXAMPLES / "gang.yaml", scheduler_config=EXAMPLES / "coscheduling.yaml", **options) as each:
            result = each.run()
        assert not [text for text in result.warnings if "not understood" in text or "not sent" in text]
        return [(row["name"], row["node"], row["scheduled"], row["finished"]) for row in result.pods]

    real = rows(backend=RealBackend(scheduler_binary=BINARY))
    assert real == rows()
    assert [row[2] for row in real] == [None, 60, 60, 60]


@pytest.mark.real
@needs_binary
def test_the_real_plugin_still_gives_the_recorded_answers():
    assert answers("seeded", BINARY) == recorded("seeded")
