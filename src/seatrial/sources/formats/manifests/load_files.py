"""The CSV files that Loads name. They are read with the Load's own file, so a Load from anywhere else reads none."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.defaults.autoscalers import series_of
from seatrial.kube.kinds import LOAD, kind_of
from seatrial.kube.objects import Obj, edited
from seatrial.kube.schema import described
from seatrial.sources.event import Event
from seatrial.sources.formats.manifests.unpacking import unpacked
from seatrial.sources.intake import Intake
from seatrial.sources.interning import PodInterner
from seatrial.sources.text.content import Content
from seatrial.sources.text.documents import documents_of
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import Document

_MANIFEST_NAME = re.compile(r"\.(ya?ml|json)$", re.IGNORECASE)
_CSV_KEY = re.compile(rb"""\bcsv["']?\s*:""")


class Rendered(list[Document]):
    """A kustomization's output, with the files that it was made from, its own first."""

    def __init__(self, documents: Iterable[Document], files: Sequence[Path]) -> None:
        super().__init__(documents)
        self._files = files

    def beside(self, name: str) -> File | None:
        """From the folder of the file whose Load names it. A patch that names it is in the kustomization's own."""
        naming = [path for path in self._files if _MANIFEST_NAME.search(path.name) and name in series_named_in(path)]
        if len({(path.parent / name).resolve() for path in naming}) > 1:
            raise InputError(f"{naming[0]} and {naming[-1]} each name a {name}; give those files different names")
        return File(naming[0] if naming else self._files[0]).beside(name)


def read_load_files(adds: Iterable[Event], beside: Callable[[str], File | None], warnings: Warnings) -> None:
    """Put each file's points in its place."""
    for add in adds:
        if add.obj["kind"] != "Load":
            continue
        for name, source in _files_of(add.obj).items():
            from seatrial.sources.formats.tables.series import read_series

            try:
                if (series := beside(source["csv"])) is None:
                    return
                points = read_series(series, source, warnings)
            except (InputError, OSError) as error:
                raise InputError(f"{add.where}: {described(add.obj)}: its {name}: {error}") from None
            metrics = add.obj["spec"].get("metrics", {})
            add.obj = edited(
                add.obj, "spec", **({"metrics": {**metrics, name: points}} if name in metrics else {name: points})
            )


def named_by_loads(paths: Iterable[Path]) -> set[Path]:
    """The files that the Loads in these name, which are therefore no tables of jobs."""
    named = set()
    for path in paths:
        with suppress(OSError, ValueError):
            if _MANIFEST_NAME.search(path.name) and path.is_file():
                named |= {(path.parent / name).resolve() for name in series_named_in(path)}
    return named


def series_named_in(path: Path | File) -> list[str]:
    """The paths that the Loads of one file give, as written."""
    try:
        if not _may_name_one(file := path if isinstance(path, File) else File(path)):
            return []
        warnings = Warnings()
        adds = unpacked(file.name, documents_of(file), Intake(0, warnings, PodInterner()), warnings).adds
    except (InputError, OSError, ValueError):
        return []  # It is reported when the file is read as a source.
    return [each["csv"] for add in adds for each in _files_of(add.obj).values()]


def _may_name_one(file: File) -> bool:
    tail = b""
    for block in Content(file):
        if b"csv" in (text := tail + block) and _CSV_KEY.search(text):
            return True
        tail = block[-16:]
    return False


def _files_of(obj: Obj) -> dict[str, Obj]:
    series = series_of(obj["spec"]) if kind_of(obj) == LOAD else {}
    return {name: source for name, source in series.items() if isinstance(source, dict)}
