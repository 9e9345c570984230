"""Standard input and other pipes, for analyses that read their input more than once."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seatrial.base import system
from seatrial.base.errors import SeatrialError, reworded
from seatrial.sources.text.files import File


class PipeCopies:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def rereadable(self, given: str) -> str:
        """The path itself, or that of a copy of what the pipe holds."""
        if given in self._paths:
            return self._paths[given]
        path = Path(given)
        is_pipe = os.path.exists(given) and not path.is_dir() and not path.is_file()  # noqa: PTH110 (never raises)
        if not (is_pipe or given == "-" or system.names_descriptor(given)):
            return given
        file, copy = File(given), self._folder / f"{len(self._paths)}-input"
        with copy.open("xb") as stream:
            stream.writelines(file.blocks())
        self._paths[given], self._names[str(copy)] = str(copy), file.name
        return str(copy)

    def renamed(self, value: Any) -> Any:
        """Some JSON, in which copies are called what the user called them."""
        if not self._names:
            return value
        if isinstance(value, dict):
            return {key: self.renamed(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.renamed(each) for each in value]
        for copy, name in self._names.items() if isinstance(value, str) else ():
            value = value.replace(copy, name)
        return value


@contextmanager
def copies_of_pipes() -> Iterator[PipeCopies]:
    with tempfile.TemporaryDirectory(prefix="seatrial-input-") as folder:
        copies = PipeCopies(Path(folder))
        try:
            yield copies
        except SeatrialError as error:
            if (text := copies.renamed(str(error))) == str(error):
                raise
            raise reworded(error, text) from None
