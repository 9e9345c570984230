"""`--check`: the user's own command says whether a recording still shows the symptom."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO

from seatrial.analysis.shrink.symptom import Symptom, SymptomResult
from seatrial.base import system
from seatrial.run.plan import Plan

VARIABLE = "SEATRIAL_CANDIDATE"
_NAMES_THE_FILE = re.compile(rf"\$\{{?(?:1|@|{VARIABLE})|%{VARIABLE}%")
_PLACEHOLDER = re.compile(r"""(?<![\w$'"])(['"]?)\{\}\1(?![\w'"])""")
_OUTPUT_SHOWN = 2000


@dataclass(frozen=True)
class CommandCheck(Symptom):
    command: str
    timeout: float
    name = "check"

    @property
    def script(self) -> str:
        """The file's name is never part of it: the shell gets that as an argument."""
        if _NAMES_THE_FILE.search(self.command):
            return self.command
        script, found = _PLACEHOLDER.subn('"$1"', self.command)
        return script if found else f'{script.rstrip()} "$1"'

    def command_for(self, path: str) -> str:
        """What to type to check that file."""
        return system.shell_line(self.script, path, VARIABLE)

    def look(self, plan: Plan, until: int | None, kinds: Collection[str] | None) -> SymptomResult:
        (path,) = map(str, plan.sources)
        with tempfile.TemporaryFile() as output:
            status = self._status(os.path.abspath(path), output)  # noqa: PTH100 (links are not followed)
            if status == 0:
                return SymptomResult(reasons=["the command exits with 0"])
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_SHOWN, 0))
            said = output.read().decode(errors="replace").strip()
        if status is None:
            how = f"took more than {self.timeout:g} s; raise --check-timeout"
        else:
            how = f"exited with {status}; it must exit with 0 for a recording that shows the symptom"
        return SymptomResult(missing=f"the command {how}\n{said}".strip())

    def _status(self, path: str, output: IO[bytes]) -> int | None:
        with subprocess.Popen(
            **system.shell_call(self.script, path, VARIABLE),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **system.APART,
        ) as process:
            try:
                return process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                return None
            finally:
                if process.returncode is None:
                    system.end_group(process)
