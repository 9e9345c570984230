"""With a real Dask scheduler and real worker processes, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import commands
from tests.support.api_stubs import eventually
from tests.support.sources import written
from tests.support.sweeps import (
    held,
    installed_copy,
    invoke,
    is_gone,
    rows,
    small_cluster,
    started,
    started_sweep,
    tripping,
)

pytest.importorskip("distributed")
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def without_seatrial(folder):
    written(folder / "seatrial.py", "raise ModuleNotFoundError(\"No module named 'seatrial'\")")
    return {"PYTHONPATH": str(folder)}


@contextmanager
def dask(role, folder, *options, env):
    """Its process, and its log once it is ready."""
    folder.mkdir()
    log, ready = folder / "log", "Scheduler at:" if role == "scheduler" else "Registered to:"
    words = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *LOOPBACK]
    with log.open("w") as file, started(words, env | {"TMPDIR": str(folder)}, cwd=folder, stderr=file) as process:
        eventually(lambda: ready in log.read_text())
        yield process, log.read_text()


def worker(address, folder, env):
    return dask("worker", folder, address, "--no-nanny", "--nthreads", "1", "--memory-limit", "0", env=env)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with dask("scheduler", folder / "scheduler", "--port", "0", env=without_seatrial(folder)) as (_, log):
        yield log.partition("Scheduler at:")[2].split()[0]


def test_a_worker_killed_midway_changes_nothing_in_the_table(address, shop, tmp_path):
    env, home = installed_copy(tmp_path / "site"), tmp_path / "home"
    shutil.copytree(shop.parent / "autoscale", home / "shop")
    series = (home / "shop" / "requests.csv").rename(home / "requests.csv")
    manifest = home / "shop" / "checkout.yaml"
    manifest.write_text(
        manifest.read_text().replace("requests.csv,", "../requests.csv,").replace("requests.csv}", f"{series}}}")
    )
    shutil.copy(shop.parent / "binpack.yaml", home)
    written(home / "hook.py", "def hook(obj):\n    return None if obj['metadata']['name'] == 'p0' else obj")
    piped = small_cluster(tmp_path).read_text()
    options = "shop", "-", "--hook", "hook.py", "--scheduler-config", "binpack.yaml", "--until", "5m"
    options += (*tripping(tmp_path, "pass,hold"), "--nodes", "2x", "--load", "1,1.5", "--seeds", 1)

    def sweep(*more):
        return started_sweep(*options, *more, env=env, cwd=home, stdin=subprocess.PIPE)

    with (
        worker(address, tmp_path / "first", env),
        worker(address, tmp_path / "second", env),
        sweep("--dask", address, "--out", tmp_path / "dask") as process,
    ):
        process.stdin.write(piped)
        process.stdin.close()
        eventually(lambda: held(tmp_path) or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        hidden = home.rename(tmp_path / "hidden")  # Whatever runs from now on cannot read the originals.
        run, its_worker = held(tmp_path)[0]
        os.kill(its_worker, signal.SIGKILL)
        eventually(lambda: is_gone(run))
        (tmp_path / "go").touch()
        assert process.wait(300) == 0, process.stderr.read()
    hidden.rename(home)
    with sweep("--out", tmp_path / "local") as process:
        said = process.communicate(piped, 300)[1]
        assert process.returncode == 0, said
    for name in ("sweep.csv", "report.html"):
        assert (tmp_path / "dask" / name).read_bytes() == (tmp_path / "local" / name).read_bytes()
    table = rows(tmp_path / "dask")
    assert len(table) == 4 and int(table[0]["pods.total"]) < int(table[1]["pods.total"])
    assert "hooks left objects out" in table[0]["warnings"]


@pytest.mark.parametrize("said", ["has seatrial 0.0.1", "cannot import this seatrial"])
def test_a_worker_with_another_seatrial_or_none_is_named(address, tmp_path, said):
    env = without_seatrial(tmp_path / "site")
    if "0.0.1" in said:
        written(tmp_path / "site" / "seatrial.py", "__version__ = '0.0.1'")
    with worker(address, tmp_path / "worker", env):
        done = commands.run("sweep", small_cluster(tmp_path), "--dask", address, status=1)
    assert "the Dask worker tcp://127.0.0.1:" in done.stderr and said in done.stderr


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("seatrial.analysis.sweep.on_dask.CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = invoke(small_cluster(tmp_path), "--dask", address, status=1)
    assert f"cannot reach a Dask scheduler at {address}" in done.stderr


@pytest.mark.parametrize("address", ["htp://127.0.0.1:1", "127.0.0.1", "127.0.0.1:99999"])
def test_what_is_no_address_is_refused(tmp_path, address):
    assert "is no address like" in invoke(small_cluster(tmp_path), "--dask", address, status=2).stderr
