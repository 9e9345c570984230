"""Starts those of our modules that run as programs of their own. They import little, so they start at once."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from seatrial.base import system


def start_script(path: Path, *arguments: str | Path, **options: Any) -> "subprocess.Popen[bytes]":
    """With a pipe for its input. Nothing in the environment or the working folder can alter what it imports."""
    command = [sys.executable, "-I", "-S", path, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **options)


def start_worker(path: Path, environment: dict[str, str] | None = None) -> "subprocess.Popen[bytes]":
    """One that answers on a pipe, and takes its import path from its arguments."""
    # In a session of its own, Ctrl-C does not reach it, and cannot look like the input's fault.
    options = {"stdout": subprocess.PIPE, "env": environment, **system.APART}
    return start_script(path, *map(os.fspath, sys.path), **options)
