"""The files that a list of sources stands for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.base.errors import InputError
from seatrial.sources.formats.kustomize.fields import CHART_NAME, FILE_NAMES

if TYPE_CHECKING:
    from seatrial.sources.formats.kustomize.choice import KustomizationChoice


def entries_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Everything under a folder, by name. A hidden folder is one entry, and a link to one already seen is none."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}") from None
    for path in paths:
        if path.is_dir() and not path.name.startswith("."):
            if path.name != "testdata":  # Where KWOK keeps sample pods beside its Stages.
                yield from entries_under(path, seen)
        else:
            yield path


def entries_of(source: str) -> list[Path]:
    """Those of a folder, or else the path itself."""
    return list(entries_under(Path(source), set())) if os.path.isdir(source) else [Path(source)]  # noqa: PTH112


def kustomizations_in(sources: list[list[Path]]) -> "KustomizationChoice | None":
    """Each source is given as its entries. None if there is no sign of one."""
    if not any(path.name in (*FILE_NAMES, CHART_NAME) for entries in sources for path in entries):
        return None
    from seatrial.sources.formats.kustomize.choice import KustomizationChoice

    return KustomizationChoice(sources)


def kustomized_files(sources: Iterable[str]) -> list[Path]:
    """What the sources' kustomizations read. A change in a base elsewhere changes the run too."""
    choice = kustomizations_in(list(map(entries_of, sources)))
    return choice.files if choice else []
