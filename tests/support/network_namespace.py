"""Runs a function where the only network is loopback, for programs that listen on every interface. Linux only."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.paths import ROOT

_ENTER = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def isolated(function, *arguments):
    """Its result. The function must be importable, and its arguments and result must pickle."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "call"
        file.write_bytes(pickle.dumps((function, arguments)))
        subprocess.run([*_ENTER, sys.executable, "-m", __name__, file], cwd=ROOT, check=True)
        return pickle.loads(file.read_bytes())


def check_isolated():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if routes:
        raise RuntimeError("there is a network beyond loopback here; call this through isolated()")


if __name__ == "__main__":
    call = Path(sys.argv[1])
    called, given = pickle.loads(call.read_bytes())
    call.write_bytes(pickle.dumps(called(*given)))
