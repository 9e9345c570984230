"""Runs the real command in a process of its own."""

import os
import subprocess
import sys


def words(*arguments):
    return [sys.executable, "-m", "seatrial", *map(str, arguments)]


def run(*arguments, status=0, env=None):
    done = subprocess.run(
        words(*arguments), env=os.environ | (env or {}), input="", capture_output=True, text=True, timeout=400
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done
