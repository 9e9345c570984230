"""Asks `jq_worker`, which has an empty environment and ends when this process does."""

import atexit
import json
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from seatrial.base import system
from seatrial.base.errors import SeatrialError
from seatrial.base.limits import EXPRESSION_ITEMS, EXPRESSION_MEMORY, EXPRESSION_TIME
from seatrial.base.scripts import start_worker
from seatrial.controllers.stages.bounds import runaway

_SCRIPT = Path(__file__).with_name("jq_worker.py")


class _JqWorker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def ask(self, what: str, program: str, text: str | None) -> list[Any] | str:
        """The outputs for that JSON text, none for None, or why the program does not compile."""
        question = [program, text, EXPRESSION_TIME.most, EXPRESSION_MEMORY.most, EXPRESSION_ITEMS.most]
        with self._lock:
            process = self._process = self._process or start_worker(_SCRIPT, system.bare_environment())
            assert process.stdin
            assert process.stdout
            line = b""
            try:
                with suppress(OSError):
                    process.stdin.write(json.dumps(question).encode() + b"\n")
                    process.stdin.flush()
                    line = process.stdout.readline()
                    if not line.endswith(b"\n"):
                        process.wait()
            finally:
                if not line.endswith(b"\n"):
                    self.end()
        if process.returncode is not None:
            if text is None and process.returncode > 0:
                raise SeatrialError(f"jq could not be started for {what}; reinstall it with: pip install jq")
            raise runaway(what, EXPRESSION_TIME if process.returncode == system.OUT_OF_TIME else EXPRESSION_MEMORY)
        answer: list[Any] | str = json.loads(line)
        if isinstance(answer, list) and len(answer) > EXPRESSION_ITEMS.most:
            raise runaway(what, EXPRESSION_ITEMS)
        return answer

    def end(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                system.end_group(process)


worker = _JqWorker()
atexit.register(worker.end)
system.after_fork(worker.__init__)  # type: ignore[misc]
