import json

import pytest
import yaml
from click.testing import CliRunner

from seatrial.cli.main import cli
from tests.support.paths import ROOT
from tests.support.scenes import Run, node, pod
from tests.support.stages import delays, is_in, job, stage, starter

EXAMPLE = ROOT / "examples" / "stages"


@pytest.fixture
def lint(tmp_path):
    def run(*objects):
        file = tmp_path / "in.yaml"
        file.write_text("".join(f"--- {json.dumps(each)}\n" for each in objects))
        done = CliRunner().invoke(cli, ["lint", str(file), "-o", "json"])
        assert done.exit_code == 1, done.output
        return json.loads(done.stdout)

    return run


def test_the_example_has_no_mistake_and_all_its_jobs_complete():
    done = CliRunner().invoke(cli, ["lint", str(EXAMPLE)])
    assert (done.exit_code, done.stdout) == (0, "No mistakes found.\n")
    result = Run([EXAMPLE]).result
    assert ([row["outcome"] for row in result.pods].count("Succeeded"), result.warnings) == (9, [])


def test_errors_come_first_and_each_kind_of_mistake_comes_once(lint):
    found = lint(node("a"), job("x"), job("y"), pod("p", priorityClassName="none"), stage("s", is_in(".a |", "x")))
    lines = [(each["severity"], [place["line"] for place in each["places"]]) for each in found]
    assert lines == [("error", [5]), ("error", [4]), ("warning", [2, 3])]


def test_what_reading_notices_is_reported(lint):
    (found,) = lint(node("a"), pod("p", nodeSelecter={}))
    assert "did you mean nodeSelector" in found["message"]
    assert found["places"][0]["line"] == 2


@pytest.mark.parametrize(
    ("stages", "fragment"),
    [
        ([starter(), starter(5)], "share a name"),
        ([stage("s", kind="Deployment", status="a: b")], "apiGroup: apps/v1, kind: Deployment"),
        ([stage("s", kind="pod", status="a: b")], "apiGroup: v1, kind: Pod"),
        ([stage("s", kind="Widget", group="example.test", status="a: b")], "example.test/v1"),
        ([starter((10, 1))], "cuts 10s to 1s"),
        ([stage("s")], "does nothing"),
        ([starter() | {"apiVersion": "v1"}], "kwok.x-k8s.io/v1alpha1"),
        ([stage("s", status="a: b", steps=[{"delete": True}])], "`next` is ignored"),
    ],
)
def test_mistakes_in_a_stage_are_found(lint, stages, fragment):
    assert [fragment in each["message"] for each in lint(*stages)] == [True]


def test_text_names_file_and_line(tmp_path):
    file = tmp_path / "job.yaml"
    file.write_text("# A Job.\n" + yaml.safe_dump(job("j")))
    done = CliRunner().invoke(cli, ["lint", str(file)])
    assert done.stdout.startswith("warning: Jobs with no run time")
    assert f"  {file}:2: Job default/j\n" in done.stdout


def test_a_missing_file_is_bad_usage(tmp_path):
    assert CliRunner().invoke(cli, ["lint", str(tmp_path / "none.yaml")]).exit_code == 2


def test_how_a_table_is_read_is_no_mistake_and_its_columns_can_be_named(tmp_path):
    (tmp_path / "nodes.csv").write_text("name,cpu,memory\na,4,8Gi\n")
    (tmp_path / "jobs.csv").write_text("name,submit_time,span,cpu,memory\nj,0,10,1,1Gi\n")
    assert "no job ends" in CliRunner().invoke(cli, ["lint", str(tmp_path), "-o", "json"]).stdout
    done = CliRunner().invoke(cli, ["lint", str(tmp_path), "--column", "duration=span"])
    assert (done.exit_code, done.stdout) == (0, "No mistakes found.\n")


def test_a_bare_number_as_a_duration_is_told_to_take_quotes_and_a_unit(lint):
    (found,) = lint(job("j", delays(complete=20000)))
    assert 'quotes and add a unit, like "20000s" or "20000ms"' in found["message"]


def test_a_template_in_the_wrong_place_is_only_a_stray_field(lint):
    misplaced = job("j", delays(complete="5s"))
    misplaced["spec"]["jobTemplate"] = 5
    found = lint(node("a") | {"spec": {"template": misplaced["spec"]["template"]}}, misplaced)
    assert sorted(each["message"].split()[2] for each in found) == ["spec.jobTemplate", "spec.template"]
