"""Opens what the user named, with the reader that its content calls for."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.base.limits import in_memory
from seatrial.base.warnings import Note, Warnings
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import Obj, key_of
from seatrial.sources.event import NotASource, Undated
from seatrial.sources.folders import entries_of, kustomizations_in
from seatrial.sources.formats.detection import format_of
from seatrial.sources.formats.exports import ExportInfo
from seatrial.sources.formats.manifests.load_files import Rendered, named_by_loads, series_named_in
from seatrial.sources.formats.manifests.reader import Documents, Manifest
from seatrial.sources.formats.recording.reader import Recording, SegmentFolder
from seatrial.sources.formats.recording.rows import EventRows, FileRows, HeldRows, is_json_lines_recording
from seatrial.sources.formats.recording.segments import UNFINISHED_NAME, segment_start, segments_of
from seatrial.sources.interning import PodInterner
from seatrial.sources.repeats import Read, Repeats
from seatrial.sources.table import Frame, Pairs, Table, is_frame
from seatrial.sources.text.content import BrokenOff, Content, CutOff, Unreadable
from seatrial.sources.text.files import File, Upload
from seatrial.sources.text.json_text import Document, too_deep

if TYPE_CHECKING:
    from seatrial.sources.formats.kustomize.kustomization import Kustomization
    from seatrial.sources.formats.tables.feed import TableFeed
    from seatrial.sources.formats.tables.opening import Tables

Source = str | os.PathLike[str] | Obj | Table | Frame | Upload

SOURCE_SUFFIX = re.compile(r"\.(ya?ml|json|jsonl|ndjson|csv|tsv|parquet|sktrace)(\.(gz|zst|zstd))?$", re.IGNORECASE)
_OTHER_NAME = re.compile(r"(\.(md|rst|log|bak|orig|old|tmp|swp)|~|^logs\.txt)$", re.IGNORECASE)
_SOURCE_WORDS = re.compile(rb'apiVersion"?\s*:|"schedulerConfig"')
# The first recorder of kube-scheduler-simulator wrote one recording as a folder of such files.
_BATCH_NAME = re.compile(r"record-\d{18}\.json")
_RECORDED_KINDS = ("Pod", "PriorityClass")


class Sources:
    """The feeds of all sources, in input order."""

    def __init__(self, sources: Sequence[Source], warnings: Warnings, namespace: str, first_number: int = 0) -> None:
        self._namespace = namespace
        self._first_number = first_number
        self.names: list[str] = []
        self.feeds: list[Manifest | Recording | SegmentFolder | TableFeed] = []
        self.scheduler_configs: list[tuple[str, Obj]] = []
        self.saved: list[ExportInfo] = []
        uploads = [source for source in _unwrapped(sources) if isinstance(source, Upload)]
        self._sent_series = {
            Path(name).name for each in (uploads if len(uploads) > 1 else ()) for name in series_named_in(each)
        }
        self._entries = {name: entries_of(name) for name in _paths(sources)}
        self._kustomizations = kustomizations_in(list(self._entries.values()))
        self._rendered: set[int] = set()
        self._repeats = Repeats()
        self.job_tables: list[Read] = []
        self._warnings = warnings
        self._interner = PodInterner()
        self._opened_tables: Tables | None = None
        self._columns: Pairs = ()
        """Those of the source that is being opened."""
        self._kinds: set[str] = set()
        """Those that the sources other than tables may hold, as far as tables need to know."""
        for are_objects, group in groupby(sources, lambda source: isinstance(source, dict)):
            if are_objects:
                self._add_objects(list(group))
                continue
            for source in group:
                self._columns = source.columns if isinstance(source, Table) else ()
                self._add_source(source.source if isinstance(source, Table) else source)
        self._refuse_own_conversions()
        columns = [pair for source in sources if isinstance(source, Table) for pair in source.columns]
        if self._opened_tables or columns:
            start = min((feed.start for feed in self.feeds if not isinstance(feed, Undated)), default=0)
            self._tables().settle(columns, start, self._kinds)

    @cached_property
    def _load_series(self) -> set[Path]:
        return named_by_loads(entry for entries in self._entries.values() for entry in entries)

    def _refuse_own_conversions(self) -> None:
        """A row or a generated name gives no identity by which its copy in a recording could be known."""
        recordings = (feed for feed in self.feeds if isinstance(feed, Recording))
        copies = {digest: each.name for each in recordings for _, notes in each.notes for digest in notes.job_tables}
        for table in self.job_tables if copies else ():
            if table.digest in copies:
                raise InputError(
                    f"{copies[table.digest]} was converted from {table.file.name}, so its jobs would count twice; "
                    "give only one of the two"
                )

    def _tables(self) -> "Tables":
        from seatrial.sources.formats.tables.opening import Tables

        self._opened_tables = self._opened_tables or Tables(self._warnings, self._namespace)
        return self._opened_tables

    def _add_objects(self, objects: list[Source]) -> None:
        self.names.append("objects")
        documents = [_as_document(position, obj) for position, obj in enumerate(objects, 1)]
        self._add_recording(self._add_documents("objects", documents))

    def _add_source(self, source: object) -> None:
        if is_frame(source):
            self.names.append("DataFrame")
            self.feeds.append(self._tables().frame(source, self._columns))
            return
        if isinstance(source, Upload):
            if source.name not in self._sent_series:
                self._add_named_file(source)
            return
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"a source is a path, a dict, a DataFrame or a Table, not a {type(source).__name__}")
        name = os.fspath(source)
        if name != "-" and os.path.isdir(name):  # noqa: PTH112  (Path("") would be the current folder)
            self.names.append(name)
            self._add_folder(Path(name), self._entries[name])
        elif self._add_kustomized(Path(name), {}):
            self.names.append(name)
        else:
            self._add_named_file(File(name))

    def _add_named_file(self, file: File) -> None:
        self.names.append(file.name)
        with in_memory(file.name):
            self._add_recording(self._add_file(file))

    def _add_kustomized(self, path: Path, makers: dict[str, "Kustomization"]) -> bool:
        """Whether a kustomization accounts for the file. `makers` has those of the same source, by their workloads."""
        if self._kustomizations is None:
            return False
        chosen = self._kustomizations.chosen_at(path)
        if chosen is None:
            return self._kustomizations.uses(path)
        if id(chosen) not in self._rendered:
            from seatrial.sources.formats.kustomize.choice import rivalry

            self._rendered.add(id(chosen))
            feeds_before = len(self.feeds)
            self._add_kustomization(chosen)
            for workload in _workloads_in(self.feeds[feeds_before:]):
                if makers.setdefault(workload, chosen) is not chosen:
                    raise rivalry([makers[workload], chosen], f"both make the {workload}")
        return True

    def _add_kustomization(self, kustomization: "Kustomization") -> None:
        from seatrial.sources.formats.kustomize.rendering import rendered

        folder = kustomization.folder
        if kustomization.only_lists:
            for path in kustomization.resources:
                with suppress(NotASource), in_memory(str(path)):  # kustomize allows a file with only comments.
                    self._add_recording(self._add_file(File(path)))
            return
        name = f"{folder} as rendered"
        self._warnings.add(Note(f"the kustomization {folder} is rendered, with its bases and patches"))
        with in_memory(name):
            self._add_recording(self._add_documents(name, Rendered(rendered(folder, name), kustomization.files)))

    def _add_file(self, file: File) -> list[EventRows]:
        read = Read(file, len(self.feeds))
        earlier = self._repeats.earlier(read, self._columns)
        if earlier is None or earlier.is_passed_over:
            rows = self._add_new_file(read)
            read.is_passed_over = not rows and len(self.feeds) == read.number
            return rows
        self._warnings.count(Note("files that repeat an earlier one count once"), "file", file.name)
        # Applied again, a manifest undoes what came between. Its number gives it the same generated names.
        first = self.feeds[earlier.number] if earlier.number < len(self.feeds) - 1 else None
        if isinstance(first, Manifest) and not any("uid" in each.obj["metadata"] for each in first.ahead()):
            return self._add_documents(file.name, file, earlier.number)
        return []

    def _add_new_file(self, read: Read) -> list[EventRows]:
        """Where a format is recognised. Recorded events are returned, as they may continue another file's."""
        file = read.file
        if is_json_lines_recording(file):
            return [FileRows(file)]
        found = format_of(file)
        if found in ("simkube-msgpack", "simkube-json"):
            from seatrial.sources.formats.simkube import simkube_rows

            return [simkube_rows(file, self._warnings, packed=found == "simkube-msgpack")]
        if found == "kwok":
            from seatrial.sources.formats.kwok import read_kwok

            content = read_kwok(file, self._warnings)
            return self._add_documents(file.name, content) if isinstance(content, list) else [content]
        if found == "table" and file.folder is not None and Path(file.name).resolve() in self._load_series:
            return []
        if found in ("parquet", "table"):
            opened = self._tables().parquet if found == "parquet" else self._tables().delimited
            if table := opened(file, self._columns):
                self.feeds.append(table)
                self.job_tables += [read] if table.holds_jobs else []
                return []
        rows = self._add_documents(file.name, file)
        if any(map(_has_generated_names, self.feeds[read.number :])):
            self.job_tables.append(read)
        return rows

    def _add_documents(self, name: str, content: File | list[Document], number: int | None = None) -> list[EventRows]:
        number = self._first_number + (len(self.feeds) if number is None else number)
        documents = Documents(name, number, content, self._namespace)
        contents = documents.read(self._warnings, self._interner)
        self.scheduler_configs += contents.scheduler_configs
        self.saved += contents.saved
        if contents.adds or contents.later or contents.saved:
            self._kinds.update(add.obj["kind"] for add in contents.adds)
            self.feeds.append(Manifest(documents, contents, self._warnings))
        return [HeldRows(name, contents.event_lines, contents.event_texts)] if contents.event_texts else []

    def _add_recording(self, parts: list[EventRows]) -> None:
        if parts:
            self._kinds.update(_RECORDED_KINDS)
            self.feeds.append(Recording(parts, len(self.feeds), self._warnings, self._interner, self._namespace))

    def _add_folder(self, folder: Path, entries: list[Path]) -> None:
        feeds_before = len(self.feeds)
        others = self._add_segments(entries)
        found = len(self.feeds) > feeds_before
        makers: dict[str, Kustomization] = {}
        for batches_in, paths in groupby(others, _batch_folder):
            parts: list[EventRows] = []
            for path in paths:
                is_kustomized = self._add_kustomized(path, makers)
                if not is_kustomized and self._kustomizations and self._kustomizations.leaves_out(path):
                    text = "Files that their folder's kustomization does not use were passed over; name one to read it"
                    self._warnings.count(text, "file", str(path))
                    continue
                rows = [] if is_kustomized else self._add_entry(path)
                if rows is None:
                    self._warnings.count(Note("files that are not sources were passed over"), "file", str(path))
                    continue
                found = True
                if batches_in:
                    parts += rows
                else:
                    self._add_recording(rows)
            self._add_recording(parts)
        if not found:
            raise InputError(f"{folder} holds no source; it needs a recording, a table, or YAML or JSON with objects")

    def _add_segments(self, entries: list[Path]) -> list[Path]:
        """The segments of each folder are one recording. Returns the other entries."""
        folders: dict[Path, list[Path]] = {}
        others = []
        for path in entries:
            if segment_start(path) is not None:
                folders.setdefault(path.parent, []).append(path)
            elif path.name != UNFINISHED_NAME:
                others.append(path)
        for paths in folders.values():
            self._kinds.update(_RECORDED_KINDS)
            self.feeds.append(
                SegmentFolder(segments_of(paths), len(self.feeds), self._warnings, self._interner, self._namespace)
            )
        return others

    def _add_entry(self, path: Path) -> list[EventRows] | None:
        """None if the file is no source."""
        named_as_source = SOURCE_SUFFIX.search(path.name)
        if path.name.startswith(".") or _OTHER_NAME.search(path.name):
            return None
        if not path.is_file() and (path.exists() or not named_as_source):
            return None
        file = File(path)
        is_likely = False
        try:
            with in_memory(file.name):
                is_likely = bool(named_as_source) or _reads_like_a_source(file)
                return self._add_file(file) if is_likely else None
        except NotASource:
            return None
        except Unreadable as error:
            if named_as_source or (is_likely and isinstance(error, CutOff | BrokenOff)):
                raise
            return None


def _unwrapped(sources: Sequence[Source]) -> Iterator[Source]:
    return (source.source if isinstance(source, Table) else source for source in sources)


def _paths(sources: Sequence[Source]) -> Iterator[str]:
    return (name for each in _unwrapped(sources) if isinstance(each, str | os.PathLike) and (name := os.fspath(each)))


def _workloads_in(feeds: Sequence[object]) -> Iterator[str]:
    events = (event for feed in feeds if isinstance(feed, Manifest) for event in feed.ahead())
    return (f"{each.obj['kind']} {key_of(each.obj)}" for each in events if each.obj["kind"] in (*WORKLOADS, "Pod"))


def _has_generated_names(feed: object) -> bool:
    metas = (each.obj["metadata"] for each in feed.ahead()) if isinstance(feed, Manifest) else ()
    return any("generateName" in meta and meta.keys().isdisjoint(("uid", "ownerReferences")) for meta in metas)


def _reads_like_a_source(file: File) -> bool:
    return bool(_SOURCE_WORDS.search(next(iter(Content(file)), b"")))


def _batch_folder(path: Path) -> Path | None:
    return path.parent if _BATCH_NAME.fullmatch(path.name) else None


def _as_document(position: int, obj: Source) -> Document:
    try:
        text = msgspec.json.encode(obj, enc_hook=_plain)
        if b"null" in text and _has_no_number(obj):
            raise ValueError("it holds NaN or infinity; leave such a field out")
    except RecursionError:
        raise InputError(f"objects, line {position}: {too_deep()}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"objects, line {position}: {error}") from None
    return Document(position, text)


def _plain(value: Any) -> Any:
    """NumPy's values, as they come out of a data frame."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}, which JSON cannot; use dicts, lists, text and numbers")


def _has_no_number(value: Any) -> bool:
    """JSON would turn NaN into null without a word."""
    if isinstance(value, dict | list | tuple):
        return any(map(_has_no_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not math.isfinite(value)
