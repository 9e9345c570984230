"""One correct dataset and the usual mistakes, with KWOK's own Stages."""

from pathlib import Path

import pytest

from seatrial import InputError, Simulation
from seatrial.analysis.lint import lint
from tests.support.paths import data_path
from tests.support.scenes import Run
from tests.support.stages import lives

CASES = Path(__file__).parent / "cases"
RUNNING = (2, None, "Running")
SOON = "between 3 and 7"
EXPECTED = {
    "b": (SOON, "move them to spec.template.metadata.annotations", "Job default/misplaced"),
    "c1": (SOON, "no unit", "write 20s or 20000ms"),
    "d1": ((2, 12, "Succeeded"), "spec.delay.expressionFrom is not known", "indent it under durationFrom"),
    "d2": ((2, 12, "Succeeded"), "remove or raise its jitterDurationMilliseconds", "20s was cut to 10s"),
    "e1": (RUNNING, "matches no Job", "apiGroup: v1, kind: Pod"),
    "e2": (RUNNING, '`.status.phase` to be "running"', "write Running"),
    "e3": (RUNNING, "no selector matches nothing", "selector: {}"),
    "e4": (RUNNING, "gives a number", "| tostring"),
    "f": ((2, 7, "Succeeded"), "60s was cut to 5s", "jitter-delay"),
    "g": ((2, 7, "Succeeded"), "jitterDelay", "did you mean pod-complete.stage.kwok.x-k8s.io/jitter-delay"),
    "h": ((0, 0, "Succeeded"), "no loaded Stage reads", "pod/general"),
    "i": (RUNNING, "no Job owns the pod", "Pod default/ownerless"),
    "j": ((None, None, "Pending"), "no Stage starts a Pending pod", "pod/general"),
    "k": ((2, 22, "Succeeded"), "move it to metadata.labels", "Job default/unharmed"),
    "m": ((None, None, "Pending"), "kwok.x-k8s.io/node=fake:NoSchedule", "Job default/shut-out"),
}


@pytest.fixture(params=["twins/stages", "kwok/stage"])
def sources(request):
    def of(case, *more):
        (file,) = CASES.glob(f"{case}-*.yaml")
        sets = {"h": ["pod/fast"], "j": [], "k": ["pod/general", "pod/chaos"]}.get(case, ["pod/general"])
        shipped = [data_path(request.param) / name for name in ("node/fast", *sets, *more)]
        stages = [path for folder in shipped for path in sorted(folder.glob("*.yaml"))]
        stages = [path for path in stages if f"  name: {path.stem}\n" not in file.read_text()]
        return [*stages, *([] if case in "am" else [CASES / "nodes.yaml"]), file]

    return of


@pytest.mark.parametrize("stages", ["none", "general", "node/heartbeat", "node/heartbeat-with-lease"])
def test_the_dataset_gives_its_table_to_the_second(sources, stages):
    files = {"none": [CASES / "a-dataset.yaml"], "general": sources("a")}.get(stages) or sources("a", stages)
    run = Run(files)
    assert [(row["node"], row["scheduled"], row["started"], row["finished"]) for row in run.result.pods] == [
        ("node-a", 0, 2, 62),
        ("node-b", 0, 2, 32),
        ("node-a", 62, 64, 84),
        ("node-b", 32, 34, 79),
    ]
    assert run.cpu("node-a") == [(0, 3000), (62, 4000), (84, 0)]
    assert run.cpu("node-b") == [(0, 2000), (32, 1000), (79, 0)]
    assert (run.summary["simulated_seconds"], run.summary["wait_seconds"]["mean"]) == (84, 23.5)
    assert run.result.warnings == lint(files) == []


@pytest.mark.parametrize("case", EXPECTED)
def test_each_mistake_keeps_its_result_and_is_named_with_its_fix(sources, case):
    life, mistake, more = EXPECTED[case]
    run = Run(sources(case))
    (found,) = lives(run.result)
    assert (3 <= found[1] < 7 and found[2] == "Succeeded") if life == SOON else found == life
    assert more in run.warning(mistake)


@pytest.mark.parametrize("case", EXPECTED)
def test_lint_finds_each_mistake_with_its_file_and_line(sources, case):
    files = sources(case)
    (finding,) = (each for each in lint(files) if EXPECTED[case][1] in each.message + each.places[0].detail)
    (place,) = finding.places
    assert place.file == str(files[-1])
    assert files[-1].read_text().splitlines()[place.line - 1].startswith("apiVersion")


def test_an_unquoted_number_is_refused_by_name(sources):
    with pytest.raises(InputError, match=r"line 15: Job default/numeric: .*pod-complete.*/delay.*quotes"):
        Simulation(sources("c2"))


def test_a_stage_that_matches_its_own_result_restarts_its_rival_half_the_time(sources):
    runs = [Run(sources("l"), seed=seed) for seed in range(40)]
    notes = [(lives(run.result)[0][1] - 22) / 5 for run in runs]
    assert {0, 1, 2} <= set(notes) <= set(range(20))
    assert 10 <= notes.count(0) <= 30
    assert all("note-progress matches its own result" in run.warning("compete") for run in runs)


def test_lint_finds_a_stage_that_plainly_matches_its_own_result(sources):
    (finding,) = lint(sources("l"))
    assert Run(sources("l")).warning(finding.message)
