import json
import signal

import pytest

import seatrial
from seatrial.analysis.sweep import runner, survey
from tests.support import commands
from tests.support.api_stubs import eventually
from tests.support.browser import chromium, watched_page
from tests.support.plugins import IDLERS
from tests.support.programs import program
from tests.support.scenes import node, pod
from tests.support.sources import json_lines, written
from tests.support.sweeps import (
    held,
    installed_copy,
    invoke,
    is_gone,
    rows,
    small_cluster,
    started_sweep,
    swept,
    tripping,
)

STRATEGY = "NodeResourcesFit.scoringStrategy.type"


@pytest.fixture
def small(tmp_path):
    return small_cluster(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def in_this_process(monkeypatch):
    """For tests of what is kept and shown, which need not pay for a process's start at each sweep."""

    def one_by_one(function, calls, *_, **__):
        yield from enumerate(function(*call) for call in calls)

    monkeypatch.setattr(runner, "in_processes", one_by_one)


@pytest.mark.parametrize(("values", "idle"), [("false,true", "One"), ("false", "One, Two")])
def test_only_a_plugin_or_hook_that_no_run_uses_is_warned_of(small, tmp_path, values, idle):
    plugin = written(tmp_path / "idlers.py", IDLERS)
    summary = swept(small, "--plugin", plugin, "--set", f"Two.enabled={values}", "--seeds", 1)
    expected = [f"These plugins are loaded but take no part, since no profile enables them: {idle}"]
    expected += ["The hook watch is never called, since no profile runs Two at score"] if "Two" in idle else []
    assert [text.partition(". ")[0] for text in summary["warnings"]] == expected


@pytest.fixture
def sized(tmp_path):
    """Four pods that need a node each."""
    return written(tmp_path / "sized.json", json_lines(node("a"), *(pod(f"p{index}", 3) for index in range(4))))


def test_each_run_has_its_verdict_and_the_fewest_nodes_that_fit_are_named(sized, out, in_this_process):
    grid = sized, "--nodes", "8,4,3", "--load", "1,3", "--seeds", 2, "--out", out
    said = " ".join(invoke(*grid).stdout.split())
    assert "Verdicts of 6 set-ups: 4 short, 2 fits." in said
    assert "Closest miss, with nodes 3, load 1: 1 of 4 pods never got a node. - default/p3: Insufficient cpu" in said
    assert "Fewest nodes that fit load 1: 4 load 3: none of those tried" in said
    assert [(row["verdict"], row["pods.short"]) for row in rows(out)[::4]] == [("fits", "0")] * 2 + [("short", "1")]
    assert "load 1: 4" in (out / "report.html").read_text()
    again = swept(*grid)
    assert (again["reused"], again["runs"][8]["shortfalls"][0]["object"]) == (12, "Pod default/p3")


def test_nodes_do_not_fit_a_load_that_is_partly_unknown(sized, tmp_path, in_this_process):
    adrift = written(tmp_path / "adrift.json", json_lines(pod("adrift", on="in-no-source")))
    said = invoke(sized, adrift, "--nodes", "4,5", "--seeds", 1).stdout
    assert "2 unknown" in said
    assert "none of those tried" in said


def test_a_folder_from_before_verdicts_is_taken_over_and_keeps_its_journal(sized, out, in_this_process):
    swept(sized, "--seeds", 1, "--out", out)
    header, line = (out / "sweep-journal.jsonl").read_text().splitlines(keepends=True)
    before = header + json.dumps({key: value for key, value in json.loads(line).items() if key != "verdict"}) + "\n"
    (out / "sweep-journal.jsonl").write_text(before)
    assert swept(sized, "--seeds", 1, "--out", out)["reused"] == 0
    assert (out / "sweep-journal.jsonl").read_text().startswith(before)
    assert rows(out)[0]["verdict"] == "short"


@pytest.mark.parametrize(("loads", "surveys"), [("1", 0), ("0.5", 1), ("0.5,1,2", 1)])
def test_the_sources_are_surveyed_once_for_all_scaled_runs(small, in_this_process, monkeypatch, loads, surveys):
    passes, begin = [], survey.state_at
    monkeypatch.setattr(survey, "state_at", lambda *arguments: passes.append(1) or begin(*arguments))
    assert (swept(small, "--load", loads)["failed"], len(passes)) == (0, surveys)


def test_a_row_is_what_a_replay_gives_and_rows_are_in_grid_order(small, out):
    grid = "--set", f"{STRATEGY}=LeastAllocated,MostAllocated", "--load", "2,1", "--seeds", "4,3"
    text = invoke(small, *grid, "--out", out).stdout
    table = rows(out)
    assert [(row[STRATEGY][0], row["load"], row["seed"]) for row in table] == [
        (strategy, load, seed) for strategy in "LM" for load in "21" for seed in "43"
    ]
    assert [row["pods.total"] for row in table[:4]] == ["10", "10", "5", "5"]
    assert float(table[6]["nodes_in_use.mean"]) != float(table[2]["nodes_in_use.mean"])
    replayed = seatrial.Simulation([small], seed=3).run().summary
    assert float(table[3]["allocation.cpu.mean"]) == pytest.approx(replayed["allocation"]["cpu"]["mean"])
    assert text.startswith("8 runs over") and text.count("MostAllocated") == 2


@pytest.mark.usefixtures("in_this_process")
def test_only_missing_runs_are_made_and_never_from_other_inputs(small, tmp_path, monkeypatch):
    out, journal = tmp_path / "out", tmp_path / "out" / "sweep-journal.jsonl"
    config = written(tmp_path / ".config.yaml", "percentageOfNodesToScore: 50")

    def again(seeds=1, *more):
        # The folder is the source, though it holds the results too.
        return swept(tmp_path, "--scheduler-config", config, "--seeds", seeds, "--out", out, *more)

    assert (again()["reused"], again(3)["reused"]) == (0, 1)
    whole = (out / "sweep.csv").read_bytes()
    journal.write_bytes(journal.read_bytes()[:-40])
    assert (again(3)["reused"], again(3)["reused"], (out / "sweep.csv").read_bytes()) == (2, 3, whole)
    assert again(1, "--until", "3s")["reused"] == 0
    config.write_text("percentageOfNodesToScore: 60")
    assert again()["reused"] == 0
    small_cluster(tmp_path, pods=4)
    assert again()["runs"][0]["figures"]["pods.total"] == 4
    monkeypatch.setattr(runner, "BUILD", "another")
    assert again()["reused"] == 0


def test_failed_runs_show_in_the_table_and_are_tried_again(small, tmp_path, out):
    options = small, *tripping(tmp_path, "die,raise,pass"), "--seeds", 1, "--out", out, "-j", 1
    done = commands.run("sweep", *options, "-o", "json", status=1)
    assert json.loads(done.stdout)["failed"] == 2
    died, raised, passed = rows(out)
    assert (died["status"], died["pods.total"], passed["status"], passed["pods.total"]) == ("failed", "", "ok", "5")
    assert "killed by signal 9" in died["error"] and "=tripped" in raised["error"] and "=tripped" in done.stderr
    assert "seatrial-sweep-" not in raised["error"]
    assert swept(*options, status=1)["failed"] == 2
    (tmp_path / "go").touch()
    summary = swept(*options)
    assert (summary["reused"], summary["failed"]) == (1, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_keeps_finished_runs_and_leaves_nothing_behind(small, tmp_path, out, number):
    options = small, *tripping(tmp_path, "pass,hold"), "--seeds", 1, "--out", out, "-j", 1
    (scratch := tmp_path / "scratch").mkdir()
    env = installed_copy(tmp_path / "site") | {"TMPDIR": str(scratch)}
    with started_sweep(*options, env=env, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        eventually(lambda: held(tmp_path))
        assert "another sweep is writing" in invoke(*options, status=2).stderr
        process.send_signal(number)
        said = process.communicate(timeout=120)[1]
    assert "Traceback" not in said
    assert number == signal.SIGKILL or (process.returncode == 130 and "1 finished run kept" in said)
    eventually(lambda: is_gone(held(tmp_path)[0][0]) and not any(scratch.iterdir()))
    assert not (out / "sweep.csv").exists()
    (tmp_path / "go").touch()
    assert json.loads(commands.run("sweep", *options, "-o", "json", env=env).stdout)["reused"] == 1


@pytest.mark.parametrize("name", ["sweep.csv", "report.html", "sweep-journal.jsonl"])
def test_other_files_are_never_overwritten(small, out, name):
    mine = written(out / name, "scheduler_config,mine\n")
    assert "will not overwrite" in invoke(small, "--out", out, status=2).stderr
    assert ([*out.iterdir()], mine.read_text()) == ([mine], "scheduler_config,mine\n")


@pytest.mark.browser
@pytest.mark.usefixtures("in_this_process")
def test_the_page_plots_the_grid_and_names_stay_text(small, tmp_path, out, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = written(tmp_path / "=<i>.yaml", "percentageOfNodesToScore: 50").name
    configs = "--scheduler-config", "default", "--scheduler-config", name
    invoke(small, *configs, "--load", "1,2", "--seeds", 2, "--figure", "pods.total", "--out", out)
    assert rows(out)[-1]["scheduler_config"] == f"'{name}"
    url = (out / "report.html").as_uri()
    with chromium() as browser, watched_page(browser, url) as page:
        page.goto(url)
        assert page.locator("#series span").all_inner_texts() == ["default", name]
        page.locator("canvas").hover(position={"x": 1000, "y": 15})
        assert page.locator("#tip").inner_text().startswith("pods.total: 10\nload 2")
        page.get_by_label("Across").select_option("scheduler_config")
        assert page.locator("#series span").all_inner_texts() == ["load 1", "load 2"]


@pytest.mark.real
def test_a_scheduler_binary_runs_the_scaled_input(small):
    grid = "--set", f"{STRATEGY}=MostAllocated", "--nodes", "2x", "--load", "1.2", "--seeds", 1
    (real,) = swept(small, *grid, "--scheduler-binary", program("kube-scheduler"))["runs"]
    (ours,) = swept(small, *grid)["runs"]
    assert [real["figures"][name] for name in ("node_count", "pods.scheduled")] == [4, 6]
    assert real["figures"]["nodes_in_use.peak"] == ours["figures"]["nodes_in_use.peak"] < 4
