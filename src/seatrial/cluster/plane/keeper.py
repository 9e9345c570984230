"""Run as a script that leads a process group: when its input closes, it removes a folder, or else ends the group.

The input is a pipe from seatrial, which the system closes however seatrial ends.
"""

import os
import shutil
import signal
import sys
import time


def keep(folder: str | None = None) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    if folder is None:
        os.killpg(os.getpgrp(), signal.SIGKILL)
        return
    for _ in range(50):  # A program that is dying may still write a file.
        time.sleep(0.1)
        shutil.rmtree(folder, ignore_errors=True)
        if not os.access(folder, os.F_OK):
            return


if __name__ == "__main__":
    keep(*sys.argv[1:])
