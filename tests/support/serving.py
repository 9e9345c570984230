"""Runs `seatrial serve` in a process of its own, on a free port."""

import os
import subprocess
import tempfile
from contextlib import contextmanager

from tests.support.commands import words

_VARIABLES = (
    *("PORT", "CORS_ALLOWED_ORIGIN_LIST", "KUBE_SCHEDULER_CONFIG_PATH", "EXTERNAL_IMPORT_ENABLED"),
    *("RESOURCE_SYNC_ENABLED", "REPLAYER_ENABLED", "RECORD_FILE_PATH", "SEATRIAL_HOST", "SEATRIAL_TOKEN"),
)


@contextmanager
def server_process(*args, env=None, cwd=None):
    """Yields the process and the link that it printed. It must end well, and log no traceback."""
    environment = {name: value for name, value in os.environ.items() if name not in _VARIABLES} | (env or {})
    command = words("serve", "--port", "0", *args)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            if line := process.stdout.readline():
                yield process, line.split()[-1]
        finally:
            process.terminate()
            try:
                process.wait(120)
            finally:
                process.kill()
                log.seek(0)
                said = log.read()
                print(said)
        assert line and process.returncode == 0 and "Traceback" not in said, said


@contextmanager
def serving(*args, env=None, cwd=None):
    """Yields the base URL, such as http://127.0.0.1:40123."""
    with server_process(*args, env=env, cwd=cwd) as (_, link):
        yield link.partition("#")[0].rstrip("/")
