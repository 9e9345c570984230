"""Run as a script that leads a process group: when its input closes, it removes a folder, or else ends the group.

The input is a pipe from seatrial, which the system closes however seatrial ends.
"""

import os
import shutil
import signal
import sys
import time
from pathlib import Path


def keep(folder: str | None = None) -> None:
    sys.path.append(str(Path(__file__).parents[3]))
    from seatrial.base import system

    for number in (signal.SIGINT, *system.ENDING_SIGNALS):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    if folder is None:
        system.end_own_group()
        return
    for _ in range(50):  # A program that is dying may still write a file.
        time.sleep(0.1)
        shutil.rmtree(folder, ignore_errors=True)
        if not os.access(folder, os.F_OK):
            return


if __name__ == "__main__":
    keep(*sys.argv[1:])
