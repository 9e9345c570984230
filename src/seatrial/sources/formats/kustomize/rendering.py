"""Renders a kustomization with the user's own program."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.sources.formats.kustomize.kustomization import render_advice
from seatrial.sources.text.documents import documents_in
from seatrial.sources.text.json_text import Document

_PROGRAMS = (("kustomize", "build"), ("kubectl", "kustomize"))
# Some kubectl wrappers ask the current cluster for its version, and a kuberc may add flags.
_ALONE = {"KUBECONFIG": os.devnull, "KUBERC": "off", "GIT_ALLOW_PROTOCOL": "none"}
_POLL_SECONDS = 0.1
_COMPLAINT_BYTES = 1 << 16
_COMPLAINT_SHOWN = 600


def rendered(folder: Path, name: str) -> list[Document]:
    """For a folder that `kustomization_at` has accepted. `name` is what messages call the output."""
    command = next(([path, verb] for program, verb in _PROGRAMS if (path := shutil.which(program))), None)
    if command is None:
        raise InputError(
            f"{folder} is a kustomization, and neither kubectl nor kustomize is on PATH to render it; "
            f"install one, or {render_advice(folder)}"
        )
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            status = _run([*command, str(folder.absolute())], folder, output, errors)
        except OSError as error:
            raise InputError(f"{command[0]} cannot be run: {error.strerror}; {render_advice(folder)}") from None
        if status:
            complaint = _complaint(errors) or f"exit status {status}"
            raise InputError(f"`{Path(command[0]).name} {command[1]} {folder}` failed: {complaint}")
        output.seek(0)
        return list(documents_in(name, bytearray(output.read())))


def _run(command: list[str], folder: Path, output: IO[bytes], errors: IO[bytes]) -> int:
    deadline = time.monotonic() + limits.RENDER_TIME.most
    environment = os.environ | _ALONE
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment) as process:
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                if sum(os.fstat(each.fileno()).st_size for each in (output, errors)) > limits.FILE_SIZE.most:
                    raise limits.FILE_SIZE.refusal(f"{folder} renders to over {limits.FILE_SIZE}", "split it")
                if process.returncode is None and time.monotonic() > deadline:
                    excess = f"rendering {folder} takes over {limits.RENDER_TIME}"
                    raise limits.RENDER_TIME.refusal(excess, render_advice(folder))
            return process.returncode
        finally:
            process.kill()


def _complaint(errors: IO[bytes]) -> str:
    """Without the warnings about deprecated fields that come first."""
    errors.seek(0)
    lines = errors.read(_COMPLAINT_BYTES).decode(errors="replace").splitlines()
    text = " ".join(line.strip() for line in lines if not line.startswith("# Warning"))
    return text if len(text) <= _COMPLAINT_SHOWN else f"...{text[-_COMPLAINT_SHOWN:]}"
