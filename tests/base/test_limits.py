import json
import re
import sys
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from seatrial import InputError, Simulation, explain
from seatrial.base import limits
from seatrial.cli.main import cli
from seatrial.sources.text.yaml_text import yaml_documents
from tests.support import autoscalers, commands, past_limits
from tests.support.past_limits import CASES
from tests.support.paths import ROOT
from tests.support.scenes import Run, add, node, pod, timed, update
from tests.support.sources import written
from tests.support.stages import starter
from tests.support.workloads import cron_job, job, later, workload

NODES = [node("a")]
FAILING = job(exit_code=1, backoffLimit=2**31 - 1, completions=10**6)


@pytest.fixture
def setting(monkeypatch):
    yield lambda name, text: monkeypatch.setenv(f"SEATRIAL_MAX_{name}", text)
    monkeypatch.undo()
    limits.load()


def test_the_docs_state_every_limit_and_its_default():
    page = (ROOT / "docs" / "reference" / "limits.md").read_text()
    stated = re.findall(r"^\| `(SEATRIAL_\w+)` \| (.+?) \|", page, re.MULTILINE)
    assert dict(stated) == {name: limit.spelt(limit.default) for name, limit in limits.ALL.items()}


@pytest.mark.parametrize("limit", limits.ALL.values(), ids=limits.ALL)
def test_the_stated_default_and_the_suggested_value_can_be_typed(limit):
    assert limit.parsed(str(limit)) == limit.default
    assert limit.parsed(re.search(r"=(\S+)", limit.way_out)[1]) > limit.default


@pytest.mark.parametrize(
    ("name", "text", "amount"),
    [
        ("PODS", "2M", 2_000_000),
        ("PODS", " 2_500 ", 2500),
        ("PODS", "1e6", 10**6),
        ("FILE_SIZE", "1.5Gi", 3 << 29),
        ("FILE_SIZE", "64 mb", 64 << 20),
        ("EXPRESSION_TIME", "2m", 120),
    ],
)
def test_amounts_are_read_in_friendly_units(name, text, amount):
    assert getattr(limits, name).parsed(text) == amount


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("REPLICA", "5", "did you mean SEATRIAL_MAX_REPLICAS"),
        ("REPLICAS", "1,5", "such as 500000"),
        ("REPLICAS", "0", "such as 500000"),
        ("FILE_SIZE", "5s", "such as 64MiB"),
        ("NESTING", "1000", "cannot be over 250"),
    ],
)
def test_a_bad_setting_is_an_error(setting, name, text, message):
    setting(name, text)
    with pytest.raises(InputError, match=message):
        Simulation(NODES)
    done = CliRunner().invoke(cli, ["lint", "absent.yaml"])
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_limit_is_raised_as_its_refusal_says(setting):
    setting("REPLICAS", "2")
    with pytest.raises(InputError, match="SEATRIAL_MAX_REPLICAS=4 in"):
        Run(NODES, [workload("Deployment", replicas=3)])
    setting("REPLICAS", "4")
    assert len(Run(NODES, [workload("Deployment", replicas=3)]).result.pods) == 3


def test_a_recorded_event_past_a_limit_is_not_skipped():
    events = add(0, *NODES, workload("Deployment")) + update(5, workload("Deployment", replicas=150_001))
    with pytest.raises(InputError, match=r"Deployment default/web: .*SEATRIAL_MAX_REPLICAS"):
        Simulation(events).run()


def three_and_three(delete_at=None):
    first = timed(workload("Deployment", replicas=3, pods={"terminationGracePeriodSeconds": 0}), None, delete_at)
    return [*NODES, first, later(60, workload("StatefulSet", "db"), replicas=3)]


def test_replicas_that_will_be_too_many_are_refused_before_the_run(setting):
    setting("PODS", "5")
    simulation = Simulation(three_and_three())
    with pytest.raises(InputError, match=r"Deployment default/web and the other workloads .* past 5 pods"):
        simulation.run()
    assert simulation.now == 0


@pytest.mark.parametrize(
    ("objects", "until"),
    [
        (three_and_three(), "59s"),
        (three_and_three(delete_at=30), None),
        ([*three_and_three(), later(30, workload("Deployment"), replicas=2)], None),
        ([*three_and_three(), autoscalers.hpa(most=2)], None),
    ],
    ids=["ended", "deleted", "scaled down", "autoscaled"],
)
def test_replicas_that_are_never_there_together_are_not_added_up(setting, objects, until):
    setting("PODS", "5")
    assert len(Simulation(objects).run(until).pods) >= 3


def test_the_deepest_nesting_that_can_be_allowed_works(setting, tmp_path):
    setting("NESTING", str(limits.NESTING.ceiling))
    levels = limits.NESTING.ceiling - 2
    text = past_limits.YAML_POD + b"{a: " * levels + b"1" + b"}" * levels + b"\n  containers: [{name: c, image: i}]"
    simulation = Simulation([*NODES, starter(), written(tmp_path / "deep.yaml", text)])
    assert Simulation.restore(simulation.checkpoint()).run().pods[0]["node"] == "a"


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.quick])
def test_input_past_a_limit_is_refused_with_the_way_to_raise_it(name, tmp_path, setting):
    case = CASES[name]
    if case.limit == "EXPRESSION_TIME":
        setting("EXPRESSION_TIME", "1s")
    done = CliRunner().invoke(cli, case.arguments(tmp_path))
    assert done.exit_code == 2, done.output
    assert f"SEATRIAL_MAX_{case.limit}" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
@pytest.mark.parametrize("name", ["gzip just under the ratio", "template doubling"])
def test_what_the_memory_cap_meets_first_is_refused_too(name, tmp_path):
    status, said, _ = past_limits.capped(CASES[name].arguments(tmp_path), cap=512 << 20)
    assert (status, CASES[name].limit in said) == (2, True), said


def test_a_list_may_be_larger_than_an_object(setting, tmp_path):
    setting("OBJECT_SIZE", "1KiB")
    items = json.dumps([pod(f"p{number}") for number in range(50)])
    path = written(tmp_path / "list.yaml", f"kind: List\nitems: {items}")
    assert len(Simulation(path).run().pods) == 50


@pytest.mark.parametrize(("key", "is_one_object"), [("pods", False), ("others", True)])
def test_only_a_yaml_list_of_objects_is_measured_item_by_item(setting, key, is_one_object):
    setting("OBJECT_SIZE", "1KiB")
    limits.load()
    documents = yaml_documents("f", f"{key}: {json.dumps([pod('p')] * 50)}".encode())
    with pytest.raises(InputError, match="OBJECT_SIZE") if is_one_object else nullcontext():
        next(documents)


@pytest.mark.parametrize(("name", "header"), [("TABLE_PODS", "job"), ("TABLE_NODES", "node")])
def test_a_table_may_have_as_many_rows_as_its_own_limit(setting, tmp_path, name, header):
    setting("TABLE_PODS", "1")
    setting("TABLE_NODES", "1")
    setting(name, "2")
    text = f"A title\r\n{header},cpu\r\n\r\na,1\r\n\r\nb,1\r\n\r\n"
    Simulation(written(tmp_path / "two.csv", text))
    with pytest.raises(InputError, match=f"over 2 rows.*{name}=4"):
        Simulation(written(tmp_path / "three.csv", text + "c,1"))


def stopped(warnings):
    return any("stopped at its horizon" in text and "--until" in text for text in warnings)


@pytest.mark.parametrize(
    "objects",
    [
        [FAILING],
        [job(exit_code=1, backoffLimitPerIndex=2**31 - 1, completionMode="Indexed", completions=1000)],
        [job(run_for=50 * 365 * 86400, exit_code=1, backoffLimit=2**31 - 1)],
        [cron_job(), timed(pod("p"), run_for=100 * 365 * 86400)],
    ],
    ids=["failing", "failing indexes", "failing for centuries", "repeating for a century"],
)
def test_a_run_with_no_end_in_sight_stops_at_its_horizon(setting, objects):
    setting("IDLE_STEPS", "50")
    simulation = Simulation(NODES + objects)
    assert stopped(simulation.run().warnings)
    end = simulation.now
    assert not simulation.step()
    assert not stopped(simulation.run(until=end + 7200).warnings)


def test_members_and_explanations_have_the_horizon(setting):
    setting("IDLE_STEPS", "50")
    assert stopped(Simulation([], members={"east": NODES, "west": [*NODES, FAILING]}).run().warnings)
    assert explain(Simulation([*NODES, FAILING, pod("large", cpu=99)]), "large")


def test_a_command_writes_its_results_at_the_horizon(tmp_path):
    path = written(tmp_path / "job.json", json.dumps([*NODES, FAILING]))
    done = commands.run("replay", path, "--out", tmp_path / "out", env={"SEATRIAL_MAX_IDLE_STEPS": "50"})
    assert stopped(done.stderr.splitlines())
    assert stopped(json.loads((tmp_path / "out" / "summary.json").read_text())["warnings"])


@pytest.mark.parametrize(
    "objects",
    [
        [timed(pod(f"p{number}", cpu=4), run_for=86400) for number in range(300)],
        [job(run_for=86400, completions=300)],
        [*map(node, "bcde"), workload("StatefulSet", replicas=300, pods={"cpu": 0}), starter(60)],
    ],
    ids=["queue", "Job", "StatefulSet"],
)
def test_a_long_run_that_gets_on_is_not_cut(setting, objects):
    setting("IDLE_STEPS", "10")
    result = Run(NODES, objects).result
    assert not stopped(result.warnings)
    assert sum(row["started"] is not None for row in result.pods) == 300
