"""Every command leaves earlier results whole, and keeps users' text as text."""

import csv
import io
import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from seatrial.cli.main import cli
from seatrial.kube.objects import edited
from tests.support import autoscalers, commands
from tests.support.scenes import add, bound, node, pod, stored, update
from tests.support.sources import json_lines, written

ODD = "=1+1\x1b]0;title\x07\x9b2J\u202e</script><img src=x onerror=alert(1)>\u65e5"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
WRITERS = {
    "replay": "replay plain.json --out out/results",
    "allocation": "allocation plain.json --every 1s --until 1m --out out/table.csv",
    "convert": "convert plain.json --out out/all.jsonl --force",
    "compare": "compare plain.json --nodes plain.json --nodes nodes.json --seeds 1 --out out/compare.html",
    "shrink": "shrink plain.json --pending default/p8 --out out/small.jsonl --force",
}
# The signal comes at the first write to a draft.
SIGNALLING = """
import os, signal, sys
from seatrial.cli.main import main
number = int(sys.argv.pop(1))
signal.signal(signal.SIGINT, signal.default_int_handler)
def at_draft(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".partial") and not seen:
        seen.append(arguments[0])
        sys.setprofile(once_it_exists)
def once_it_exists(frame, event, function):
    if event == "c_call" and function.__name__.startswith("write") and os.path.exists(seen[0]):
        sys.setprofile(None)
        signal.raise_signal(number)
seen = []
sys.addaudithook(at_draft)
main()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "plain.json", json.dumps([node("a"), *(pod(f"p{number}") for number in range(9))]))
    written(tmp_path / "nodes.json", json.dumps([node("b", cpu=9), node(f"n{ODD}".replace("/", ""))]))
    (tmp_path / "out").mkdir()
    name = ODD.replace("/", "")
    odd = stored(pod(name, labels={"app": ODD}))
    waiting = stored(pod("waiting", cpu=99, nodeSelector={ODD: ODD}, schedulerName="default-scheduler"))
    host = stored(node(name, labels={"zone": ODD}, taints=[{"key": ODD, "value": ODD, "effect": "PreferNoSchedule"}]))
    events = add(0, host, stored(node("b", taints=[{"key": ODD, "effect": "NoSchedule"}]))) + add(5, odd, waiting)
    events += add(6, stored(pod("other", schedulerName=ODD))) + update(7, bound(odd, name))
    written(tmp_path / "odd.jsonl", json_lines(*events, ODD))
    scaled = [autoscalers.deployment(), autoscalers.hpa(autoscalers.metric("Pods", ODD, averageValue="1"), name="h")]
    written(tmp_path / "scaled.json", json.dumps([node("a"), *scaled, edited(pod("typo"), "spec", **{ODD: 1})]))
    written(tmp_path / "hook.py", f"def hook(obj):\n    raise ValueError({ODD!r})\n")
    written(tmp_path / "plugin.py", f"raise ValueError({ODD!r})\n")
    return tmp_path


def invoked(command):
    done = CliRunner().invoke(cli, command.split(" "), color=True, env={"NO_COLOR": "1"}, catch_exceptions=False)
    assert not CONTROLS.search(done.output), done.output
    return done


def contents(folder):
    return {path: path.read_bytes() for path in (folder / "out").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "mishap"),
    # At a signal, shrink writes the smallest case that it has.
    [
        (name, each)
        for name in WRITERS
        for each in ("full", signal.SIGINT, signal.SIGTERM)[: 1 if name == "shrink" else 3]
    ],
)
def test_a_mishap_in_writing_leaves_the_earlier_result_and_nothing_else(folder, name, mishap):
    assert invoked(WRITERS[name]).exit_code == 0
    earlier = contents(folder)
    written(folder / "plain.json", json.dumps([node("c"), *(pod(f"p{number}", cpu=2) for number in range(9))]))
    if mishap == "full":
        done = subprocess.run(
            commands.words(*WRITERS[name].split()),
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700)),
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        )
    else:
        words = [sys.executable, "-c", SIGNALLING, str(mishap.value), *WRITERS[name].split()]
        done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode in ((1,) if mishap == "full" else (130, 128 + mishap)), done.stderr
    assert "Traceback" not in done.stderr
    assert contents(folder) == earlier


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_csv_that_cannot_be_printed_is_a_failure(folder):
    with Path("/dev/full").open("w") as full:
        words = commands.words("allocation", "plain.json", "--at", "0", "-o", "csv")
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "command",
    [
        "replay odd.jsonl",
        "replay odd.jsonl --as-recorded",
        "explain odd.jsonl --pod default/waiting",
        "allocation odd.jsonl --at 9",
        "allocation odd.jsonl --at 9 --by zone -o csv",
        "verify odd.jsonl",
        "compare odd.jsonl --nodes recorded --nodes nodes.json --seeds 1 --all",
        "shrink odd.jsonl --pending default/waiting --out out/small.jsonl",
        "sweep odd.jsonl --nodes 1,2 --seeds 1 --jobs 1 --out out/sweep",
        "autoscale scaled.json",
        "lint scaled.json odd.jsonl",
        "convert odd.jsonl --out out/all.jsonl",
        "replay plain.json --hook hook.py",
        "replay plain.json --plugin plugin.py",
        "replay plain.json --seed \x1b]0;title\x07\u202e",
        "replay plain.json --\x1b]0;title\x07",
        "allocation plain.json --at 0 --out out/\x1b]0;title\x07.csv",
    ],
)
def test_no_command_prints_a_control_character(folder, command):
    done = invoked(command)
    assert done.output
    assert "Usage:" not in done.output or "title" in command


def test_files_hold_no_formula_and_no_markup(folder):
    invoked("replay odd.jsonl scaled.json --out out/results")
    invoked("compare odd.jsonl --nodes recorded --nodes nodes.json --seeds 1 --out out/compare.html")
    texts = {path.name: data.decode() for path, data in contents(folder).items()}
    for name in ("pods.csv", "allocation.csv"):
        cells = [cell for row in csv.reader(io.StringIO(texts[name])) for cell in row]
        assert any("=1+1" in cell for cell in cells)
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    for name in ("report.html", "compare.html"):
        assert "onerror" in texts[name]
        assert "<img src=x" not in texts[name]


@pytest.mark.parametrize("output", ["csv", "json"])
def test_data_on_standard_output_is_utf8_in_any_locale(folder, output):
    words = commands.words("allocation", "odd.jsonl", "--at", "9", "-o", output)
    text = subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "latin-1"}).decode()
    assert "\u65e5" in (text if output == "csv" else str(json.loads(text)))
