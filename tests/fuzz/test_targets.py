"""A few fixed cases of each target of `make fuzz`, and the runner itself."""

import subprocess
import sys

import pytest

from tests.fuzz.targets import TARGETS, WEIGHTS, run_case
from tests.support.paths import ROOT

CASES_BY_WEIGHT = {1: 100, 3: 30, 8: 25}


@pytest.mark.parametrize("name", TARGETS)
def test_a_result_or_our_own_error(name, tmp_path):
    accepted = 0
    for seed in range(CASES_BY_WEIGHT[WEIGHTS[name]]):
        (folder := tmp_path / str(seed)).mkdir()
        try:
            accepted += run_case(name, seed, folder)
        except Exception as error:
            error.add_note(f"Run it again with: make fuzz NAMES={name} SEED={seed} SECONDS=0")
            raise
    assert accepted, "every case was refused, so little was tested"


PLANTED = """
import os, sys
from tests.fuzz import run, targets

def hang(rng, folder):
    while True:
        pass

targets.TARGETS.update(quantities=lambda rng, folder: {}["planted"], durations=hang, moments=lambda *_: os._exit(7))
run.HANG_CPU_SECONDS = 0.2
run.main(["quantities", "durations", "moments", "gates", "--seconds=0", "--seed=5", "--out", sys.argv[1]])
"""


def test_a_crash_a_hang_and_a_death_are_each_reported(tmp_path):
    root = ROOT
    done = subprocess.run([sys.executable, "-c", PLANTED, tmp_path], cwd=root, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    for words in ("KeyError: 'planted'", "It hung", "status 7", "NAMES=durations SEED=5", "3 of 4 cases failed"):
        assert words in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["durations-5", "moments-5", "quantities-5"]
