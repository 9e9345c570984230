"""Every command does its work and keeps its exit status: when its output goes nowhere, and with no POSIX calls."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from seatrial.cli.main import cli
from seatrial.kube.objects import edited
from tests.support import commands
from tests.support.paths import ROOT
from tests.support.scenes import add, bound, node, pod, stored, update
from tests.support.serving import serving
from tests.support.sources import json_lines

TESTS = ROOT / "tests"
EXAMPLES = TESTS.parent / "examples"
WITHOUT_POSIX = {
    "PYTHONPATH": os.pathsep.join([str(TESTS / "support" / "without_posix"), *filter(None, [os.getenv("PYTHONPATH")])])
}
OFFLINE = {
    "allocation": ("short.json --at 0 --out made.csv", 0, "made.csv"),
    "autoscale": ("examples/autoscale --at 3h", 0, None),
    "compare": ("short.json --nodes small.json --fail-if pods.pending>0 --out made.html", 1, "made.html"),
    "convert": ("short.json --out made.jsonl.zst", 0, "made.jsonl.zst"),
    "explain": ("short.json --pod huge", 0, None),
    "lint": ("typo.json", 1, None),
    "replay": ("short.json --check --out made", 1, "made/summary.json"),
    "shrink": ("short.json --pending default/huge --out made.jsonl", 0, "made.jsonl"),
    "sweep": ("short.json --load 1,2 --jobs 2 --hook loud.py --out made", 0, "made/sweep.csv"),
    "verify": ("overfull.jsonl", 1, None),
}
LIVE = {
    "import": ("--path made.jsonl", 0, "made.jsonl"),
    "record": ("--path made --rotate 1h --duration 0.1", 0, "made/seatrial-*"),
    "sync": ("--duration 0.1 --out made", 0, "made/summary.json"),
    "federate": ("--member east=absent", 2, None),
}
EACH_COMMAND = pytest.mark.parametrize(
    "name", [*OFFLINE, *(pytest.param(each, marks=pytest.mark.real) for each in LIVE)]
)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    huge = stored(pod("huge", cpu=64))
    Path("examples").symlink_to(EXAMPLES)
    Path("short.json").write_bytes(json_lines(node("a"), pod("web", cpu=2), pod("huge", cpu=64)))
    Path("small.json").write_bytes(json_lines(node("b", cpu=1)))
    Path("typo.json").write_bytes(json_lines(edited(pod("web"), "metadata", annotations={"seatrial.io/run-fro": "1s"})))
    Path("overfull.jsonl").write_bytes(json_lines(*add(0, node("a")), *add(5, huge), *update(9, bound(huge, "a"))))
    Path("loud.py").write_text("def hook(obj):\n    print('seen', flush=True)\n    return obj\n")


@pytest.fixture
def case(name, request):
    words, status, made = (OFFLINE | LIVE)[name]
    cluster = ["--kubeconfig", request.getfixturevalue("plane").kubeconfig] if name in LIVE else []
    yield [name, *words.split(), *cluster], status
    assert made is None or any(path.stat().st_size for path in Path().glob(made))


def run(arguments, **streams):
    """Each stream is a `pipe` that no one reads, `closed` or `full`. One that is not named is captured."""
    with ExitStack() as stack:
        reader, writer = os.pipe()
        os.close(reader)
        stack.callback(os.close, writer)
        ends = {"pipe": writer, "closed": None, None: subprocess.PIPE}
        if "full" in streams.values():
            if not Path("/dev/full").exists():
                pytest.skip("needs /dev/full")
            ends["full"] = stack.enter_context(Path("/dev/full").open("wb"))
        closing = [f"{number}>&-" for number, name in ((1, "out"), (2, "err")) if streams.get(name) == "closed"]
        words = ["sh", "-c", " ".join(['exec "$@"', *closing]), "sh", *commands.words(*arguments)]
        return subprocess.run(words, stdout=ends[streams.get("out")], stderr=ends[streams.get("err")], text=True)


def test_no_command_is_left_out():
    assert {*OFFLINE, *LIVE, "serve"} == set(cli.list_commands(None))


@EACH_COMMAND
def test_with_both_pipes_closed(case):
    arguments, status = case
    assert run(arguments, out="pipe", err="pipe").returncode == status


@pytest.mark.parametrize(
    "streams", [{"out": "pipe"}, {"err": "pipe"}, {"out": "closed", "err": "closed"}, {"out": "full"}, {"err": "full"}]
)
def test_a_failed_check_and_bad_input_keep_their_status(streams):
    assert run(["replay", "short.json", "--check", "--out", "made"], **streams).returncode == 1
    assert json.loads(Path("made/summary.json").read_text())["verdict"] == "short"
    assert run(["lint", "absent.yaml", "-o", "json"], **streams).returncode == 2


@pytest.mark.parametrize("name", ["sweep"])
@pytest.mark.parametrize("err", ["closed", "full"])
def test_what_workers_print_cannot_fail_their_runs(case, err):
    assert run(case[0], out="closed", err=err).returncode == 0


def test_a_usage_error_and_help_keep_their_status():
    assert run(["replay"], out="pipe", err="pipe").returncode == 2
    assert run(["--help"], out="pipe").returncode == 0


@pytest.mark.real
def test_following_ends_when_its_only_reader_has_left(plane):
    words = ["sync", "--kubeconfig", plane.kubeconfig, "--hook", "loud.py"]
    assert run(words, out="pipe").returncode == 0


@EACH_COMMAND
def test_without_posix(case):
    arguments, status = case
    commands.run(*arguments, status=status, env=WITHOUT_POSIX)


def test_the_server_runs_without_posix():
    with serving("short.json", env=WITHOUT_POSIX) as url:
        assert httpx.get(f"{url}/static/main.js").headers["content-type"].startswith("text/javascript")


def test_the_helper_programs_run_without_posix():
    commands.run("replay", "examples/stages", "--out", "made", "--format", "parquet", env=WITHOUT_POSIX)
    write_parquet(
        Table.from_pydict({"cpu": Array([1], DataType.int64()), "duration": Array([5], DataType.int64())}),
        "jobs.parquet",
    )
    done = commands.run("replay", "small.json", "jobs.parquet", "-o", "json", env=WITHOUT_POSIX)
    assert json.loads(done.stdout)["pods"]["scheduled"] == 1


def test_an_endless_expression_is_stopped_without_posix():
    stage = {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "Stage", "metadata": {"name": "spin"}}
    selector = {"matchExpressions": [{"key": "last(repeat(1))", "operator": "Exists"}]}
    spec = {"resourceRef": {"apiGroup": "v1", "kind": "Pod"}, "selector": selector, "next": {"delete": True}}
    Path("spin.json").write_bytes(json_lines(stage | {"spec": spec}))
    assert "runs for over" in commands.run("replay", "short.json", "spin.json", status=2, env=WITHOUT_POSIX).stderr


def test_the_real_backend_is_refused_without_posix():
    assert "WSL" in commands.run("replay", "short.json", "--backend", "real", status=2, env=WITHOUT_POSIX).stderr
