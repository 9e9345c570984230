"""Programs and a private folder that never outlive this process."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from seatrial.base import system
from seatrial.base.errors import SeatrialError
from seatrial.base.scripts import start_script

_TAIL_LINES = 20
_TAIL_WIDTH = 400
_TAIL_BYTES = 64 * 1024
_NOT_INHERITED = ("KUBECONFIG", "KUBERNETES_", "ETCD_")


class Processes:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="seatrial-plane-")).resolve()
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._groups: dict[str, subprocess.Popen[bytes]] = {}
        """A keeper for each program, so that what a wrapper script has started ends with it."""
        self._keeper = _start_keeper(self.folder)

    def start(
        self, name: str, command: Sequence[str | Path], *, cwd: Path | None = None, piped: bool = False
    ) -> "subprocess.Popen[bytes]":
        """Start a program in place of any of that name. Its output goes to `log(name)`, or to a pipe."""
        self.stop(name)
        group = self._groups[name] = _start_keeper()
        with self.log(name).open("wb") as log:
            try:
                self._running[name] = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE if piped else log,
                    stderr=subprocess.STDOUT,
                    cwd=cwd,
                    env=self._environment(),
                    process_group=group.pid,
                )
            except OSError as error:
                raise SeatrialError(f"cannot run {command[0]}: {error.strerror}") from None
        return self._running[name]

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def is_running(self, name: str) -> bool:
        return name in self._running and self._running[name].poll() is None

    def check(self, *names: str) -> None:
        """Raise if any of these programs has ended by itself."""
        for name in names:
            if name in self._running and (status := self._running[name].poll()) is not None:
                raise SeatrialError(f"{name} {ending(status)}. {self.end_of_log(name)}")

    def end_of_log(self, name: str) -> str:
        with self.log(name).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return quoted_log(log.read().splitlines()[-_TAIL_LINES:])

    def stop(self, name: str) -> None:
        if group := self._groups.pop(name, None):
            _end_group(group)
        if process := self._running.pop(name, None):
            process.kill()
            process.wait()

    def close(self) -> None:
        if self._keeper.returncode is not None:
            return
        for name in reversed(list(self._groups)):
            self.stop(name)
        shutil.rmtree(self.folder, ignore_errors=True)
        _end_group(self._keeper)  # Last, so that it finishes the job if this is interrupted.

    def _environment(self) -> Mapping[str, str]:
        """With no way to the user's clusters: client-go also looks in the home folder and for a pod's variables."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        return inherited | {"HOME": str(self.folder)}


def _start_keeper(*folders: Path) -> "subprocess.Popen[bytes]":
    return start_script(Path(__file__).with_name("keeper.py"), *folders, stdout=subprocess.DEVNULL, process_group=0)


def _end_group(keeper: "subprocess.Popen[bytes]") -> None:
    system.end_group(keeper)
    keeper.communicate()


def ending(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"


def quoted_log(lines: Iterable[bytes]) -> str:
    texts = [line.decode(errors="replace").rstrip().expandtabs(4) for line in lines]
    shown = [f"  {text[:_TAIL_WIDTH]}{'...' * (len(text) > _TAIL_WIDTH)}" for text in texts if text]
    return "\n".join(["The end of its log:", *shown]) if shown else "It wrote nothing to its log."
