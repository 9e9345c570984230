"""Make sure that the browser tests have a Chromium: python -m tests.support.install_browser"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

if not __package__:
    sys.path[0] = str(Path(__file__).parents[2])

from tests.support.browser import SETTING, find_chromium


def main():
    if find_chromium():
        return None
    if named := os.environ.get(SETTING):
        return f"{SETTING} is {named}, which is not a program; correct it or unset it"
    failures = []
    for commands in _ways():
        failure = _first_failure(commands)
        if not failure and find_chromium():
            return None
        failures.append(failure or f"`{' '.join(commands[-1])}` left no browser to be found")
    return "\n  ".join(["no Chromium could be installed:", *failures, f"install one, or set {SETTING} to its path"])


def _ways():
    # Others get Playwright's own Chromium, in their home folder, so that nothing runs under sudo.
    if shutil.which("apt-get") and os.geteuid() == 0:
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        yield [[*apt, "update"], [*apt, "install", "--yes", "--no-install-recommends", "chromium"]]
    yield [[sys.executable, "-m", "playwright", "install", "chromium"]]


def _first_failure(commands):
    for command in commands:
        shown = " ".join(command)
        print(f"Installing a browser for the tests: {shown}", file=sys.stderr)
        try:
            if status := subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
                return f"`{shown}` exited with status {status}"
        except OSError as error:
            return f"`{shown}` could not be run: {error.strerror}"
    return None


if __name__ == "__main__":
    sys.exit(main())
