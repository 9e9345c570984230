"""Small inputs for `seatrial sweep`, and ways to run and to disturb it."""

import csv
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

import seatrial
from seatrial.cli.main import cli
from tests.support import commands
from tests.support.scenes import node, pod, timed
from tests.support.sources import json_lines, written

# A run with `stage: hold` says which process makes it, and waits until the file `go` is there.
PLUGIN = """
import os, signal, time
from pathlib import Path
from seatrial.plugin import score_plugin

@score_plugin
def Trip(pod, node, stage="pass", signals=""):
    if stage != "pass" and not Path(signals, "go").exists():
        if stage == "raise":
            raise ValueError("=tripped")
        if stage == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        Path(signals, f"held-{os.getpid()}-{os.getppid()}").touch()
        while not Path(signals, "go").exists():
            time.sleep(0.05)
    print("scoring")
    return 0
"""


def small_cluster(folder, pods=5):
    arrivals = [timed(pod(f"p{index}", 2), create_at=index, run_for=60) for index in range(pods)]
    return written(folder / "cluster.json", json_lines(node("a", 4), node("b", 8), *arrivals))


def tripping(folder, stages):
    """The options for a run at each stage, with `folder` for its signals."""
    plugin = written(folder / "trip.py", PLUGIN)
    return "--plugin", plugin, "--set", f"Trip.stage={stages}", "--set", f"Trip.signals={folder}"


def held(folder):
    """The process of each run that is held, and its parent."""
    return [tuple(map(int, path.name.split("-")[1:])) for path in folder.glob("held-*")]


def is_gone(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True, text=True).stdout
    return not state.strip() or state.strip().startswith("Z")


def invoke(*arguments, status=0):
    done = CliRunner().invoke(cli, ["sweep", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def swept(*arguments, status=0):
    return json.loads(invoke(*arguments, "-o", "json", status=status).stdout)


def rows(folder):
    with (folder / "sweep.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def installed_copy(folder):
    """An environment with a seatrial of its own, which a test may alter."""
    shutil.copytree(Path(seatrial.__file__).parent, folder / "seatrial")
    return {"PYTHONPATH": str(folder)}


@contextmanager
def started(words, env, **options):
    with subprocess.Popen([*map(str, words)], env=os.environ | env, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def started_sweep(*arguments, env, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return started(commands.words("sweep", *arguments), env, **pipes, **options)
