"""A copy of every file that the runs read. It is what workers get, and what tells whether a result is stale."""

import os
import pickle
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from seatrial.base import system
from seatrial.base.errors import InputError, SeatrialError, reworded
from seatrial.base.scripts import start_script
from seatrial.base.version import __version__
from seatrial.real.control_plane import keeper
from seatrial.run.plan import Plan
from seatrial.sources.folders import entries_under, kustomized_files
from seatrial.sources.formats.manifests.load_files import series_named_in
from seatrial.sources.formats.recording.rows import is_json_lines_recording
from seatrial.sources.hooks import load_hooks
from seatrial.sources.opening import SOURCE_SUFFIX
from seatrial.sources.table import Table
from seatrial.sources.text.files import File


@dataclass(frozen=True)
class Inputs:
    plan: Plan
    """With paths as the user gave them, and without the hooks of `hook_paths`."""
    hook_paths: tuple[str, ...]
    places: dict[str, str]
    """Where each path's copy is, within the folder."""
    names: dict[str, str]
    """What the user calls each place."""
    digest: str

    def plan_in(self, folder: Path) -> Plan:
        def at(path: object) -> str:
            return str(folder / self.places[str(path)])

        plan, backend = self.plan, self.plan.backend
        if backend and backend.scheduler_binary:
            backend = replace(backend, scheduler_binary=at(backend.scheduler_binary))
        return replace(
            plan,
            sources=tuple(Table(at(s.source), s.columns) if isinstance(s, Table) else at(s) for s in plan.sources),
            plugins=tuple(map(at, plan.plugins)),
            hooks=(*load_hooks([at(path) for path in self.hook_paths]), *plan.hooks),
            backend=backend,
        )

    def renamed(self, text: str, folder: Path) -> str:
        """With copies called what the user called them, so that it is the same on every machine."""
        for place in sorted(self.names, key=len, reverse=True):
            text = text.replace(f"{folder / place}{os.sep}", self.names[place].rstrip("/" + os.sep) + os.sep)
            text = text.replace(str(folder / place), self.names[place])
        return text.replace(f"{folder / 'files'}{os.sep}", "")

    @contextmanager
    def renaming_errors(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except SeatrialError as error:
            raise reworded(error, self.renamed(str(error), folder)) from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is removed even if this process is killed."""
    folder = Path(tempfile.mkdtemp(prefix="seatrial-sweep-")).resolve()
    with start_script(Path(keeper.__file__), folder, stdout=subprocess.DEVNULL, **system.APART) as process:
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            system.end_group(process)


def copy_inputs(
    plan: Plan, hook_paths: tuple[str, ...], folder: Path, name_of: Callable[[str], str], ours: Collection[Path]
) -> Inputs:
    """`name_of` tells the copy of a pipe by another name. `ours` are results, which a source folder may hold."""
    sources = [str(each.source if isinstance(each, Table) else each) for each in plan.sources]
    given = {path: Path(path) for path in (*sources, *map(str, plan.plugins), *hook_paths)}
    if plan.backend and (binary := plan.backend.scheduler_binary):
        from seatrial.real.scheduler.launch import find_binary

        given[str(binary)] = find_binary(binary)
    pipes = {path: f"pipes/{number}" for number, path in enumerate(given) if name_of(path) != path}
    files = [
        file
        for name, path in given.items()
        if name not in pipes
        for file in (_files_in(path, ours) if name in sources and path.is_dir() else [path])
    ]
    files += kustomized_files(name for name in sources if name not in pipes)
    series = {file: _series_of(file) for file in files}
    files += [path for file, names in series.items() for name in names if os.path.isfile(path := file.parent / name)]  # noqa: PTH113
    on_disk = [path for name, path in given.items() if name not in pipes]
    top = os.path.commonpath([_rootless(path).parent for path in (*files, *on_disk)] or [Path()])

    def place_of(path: Path) -> str:
        return ("files" / _rootless(path).relative_to(top)).as_posix()

    originals = {place_of(file): file for file in files} | {place: Path(path) for path, place in pipes.items()}
    places = {name: pipes.get(name) or place_of(path) for name, path in given.items()}
    for name in sources:
        if given[name].is_dir():
            (folder / places[name]).mkdir(parents=True, exist_ok=True)
    digests = {place: _copy(file, folder / place, series.get(file, ())) for place, file in sorted(originals.items())}
    names = {place: name_of(name) for name, place in places.items()}
    roles = [[places[str(path)] for path in paths] for paths in (sources, plan.plugins, hook_paths)]
    return Inputs(plan, hook_paths, places, names, sha256(ascii((digests, names, roles)).encode()).hexdigest())


def packed(folder: Path) -> bytes:
    files = (path for path in folder.rglob("*") if path.is_file())
    return pickle.dumps({path.relative_to(folder).as_posix(): path.read_bytes() for path in files})


def unpack(data: bytes, folder: Path) -> None:
    for place, content in pickle.loads(data).items():
        _create(folder / place).write_bytes(content)


def _files_in(folder: Path, ours: Collection[Path]) -> Iterator[Path]:
    for path in entries_under(folder, set()):
        is_broken_link = not path.exists() and SOURCE_SUFFIX.search(path.name)  # To be reported as a replay would.
        if not path.name.startswith(".") and (path.is_file() or is_broken_link) and path.resolve() not in ours:
            yield path


def _series_of(path: Path) -> list[str]:
    try:
        return [] if is_json_lines_recording(File(path)) else series_named_in(path)
    except InputError:
        return []  # Reading the sources tells whether it had to be one.


def _rootless(path: Path) -> Path:
    """A drive becomes a folder, so that paths on two drives have a part in common."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a file's name and neighbours count, not a link's target)
    return Path(re.sub(r"\W", "", absolute.drive), *absolute.parts[1:])


def _create(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o700)  # It may be a scheduler binary.
    return path


def _copy(original: Path, copy: Path, series: Collection[str]) -> str:
    digest = sha256()
    with _create(copy).open("wb") as stream:
        for block in File(original).blocks():
            digest.update(block)
            stream.write(block)
    for name in sorted(set(filter(os.path.isabs, series)), key=len, reverse=True):
        relative = Path(os.path.relpath(_rootless(Path(name)), _rootless(original).parent)).as_posix()
        absolute = rb"(?<![\w./-])" + re.escape(os.fsencode(name))
        text, found = re.subn(absolute, os.fsencode(relative).replace(b"\\", b"\\\\"), copy.read_bytes())
        if not found:
            raise InputError(f"{original}: a sweep cannot take {name} along; name it by a relative path")
        copy.write_bytes(text)
    return digest.hexdigest()


def _digest_of_code() -> str:
    digest = sha256()
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


BUILD = f"{__version__} (code {_digest_of_code()})"
"""Tells apart two seatrials that may give different results, even under one version number."""
