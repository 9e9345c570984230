"""Objects that carry no event times: manifests, dumps and exports."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import Warnings
from seatrial.kube.applying import as_replacement
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import annotations_of
from seatrial.kube.schema import described
from seatrial.kube.times import parse_time, parse_written_duration
from seatrial.sources.event import Event, Undated
from seatrial.sources.formats.manifests.load_files import Rendered, read_load_files
from seatrial.sources.formats.manifests.release_hooks import without_idle_hooks
from seatrial.sources.formats.manifests.unpacking import DocumentContents, unpacked
from seatrial.sources.intake import Intake, identity_of
from seatrial.sources.interning import PodInterner
from seatrial.sources.shifting import shifted, with_dates
from seatrial.sources.text.content import whole_text
from seatrial.sources.text.documents import documents_of
from seatrial.sources.text.files import File
from seatrial.sources.text.json_text import Document
from seatrial.sources.text.lines import Lines

CREATE_AT = "seatrial.io/create-at"
DELETE_AT = "seatrial.io/delete-at"


@dataclass(frozen=True, slots=True)
class Documents:
    """A file's documents, or a caller's, which read the same each time."""

    name: str
    number: int
    content: File | list[Document]
    namespace: str

    @property
    def size(self) -> int:
        return self.content.size if isinstance(self.content, File) else sum(len(each.text) for each in self.content)

    def read(self, warnings: Warnings, interner: PodInterner) -> DocumentContents:
        documents = documents_of(self.content) if isinstance(self.content, File) else self.content
        lines = Lines(partial(whole_text, self.content)) if isinstance(self.content, File) else None
        contents = unpacked(
            self.name, documents, Intake(self.number, warnings, interner, self.namespace), warnings, lines
        )
        contents.adds = without_idle_hooks(contents.adds, warnings)
        if isinstance(self.content, File | Rendered):
            read_load_files(contents.adds, self.content.beside, warnings)
        return contents


class Manifest(Undated):
    """The feed of one file's objects. It lets go of each once taken, since a dump may be large."""

    def __init__(self, documents: Documents, contents: DocumentContents, warnings: Warnings) -> None:
        self.size = documents.size
        self._documents = documents
        self._pending = deque(sorted(_timed(contents.adds, warnings) + contents.later, key=attrgetter("time")))
        self._exported_at = contents.saved[0].time if len(contents.saved) == 1 else None
        self._count = len(self._pending)
        self._start = 0

    def latest_creation(self) -> int | None:
        if self._exported_at is not None:
            return self._exported_at
        stamps = {event.obj["metadata"].get("creationTimestamp") for event in self._pending}
        return max(map(parse_time, stamps - {None}), default=None)

    def begin_at(self, start: int) -> None:
        self._start = start
        for event in self._pending:
            event.time += start
        if self._exported_at is not None and (offset := start - self._exported_at):
            for event in self._pending:
                event.obj = shifted(with_dates(event.obj, self._exported_at, offset), offset)

    def next_time(self) -> int | None:
        return self._pending[0].time if self._pending else None

    def take(self) -> list[Event]:
        pending = self._pending
        events = [pending.popleft()]
        while pending and pending[0].time == events[0].time:
            events.append(pending.popleft())
        return events

    def skim(self) -> Iterator[Event]:
        if len(self._pending) < self._count:
            again = Manifest(self._documents, self._documents.read(Warnings(), PodInterner()), Warnings())
            again.begin_at(self._start)
            return again.skim()
        pods = [event for event in self._pending if kind_of(event.obj) == "Pod"]
        return (Event(each.time, each.action, each.obj, each.origin, each.line) for each in pods)

    def ahead(self) -> Iterator[Event]:
        return iter(self._pending)

    def progress(self) -> float:
        return 1 - len(self._pending) / self._count if self._count else 1.0


def _timed(adds: list[Event], warnings: Warnings) -> list[Event]:
    """The objects' events, timed from the start."""
    events = []
    for add in adds:
        events.append(add)
        annotations = annotations_of(add.obj)
        if not annotations:
            continue
        _warn_of_near_misses(add, warnings)
        if CREATE_AT in annotations:
            add.time = _offset(add, CREATE_AT)
            if add.time and "uid" in add.obj["metadata"] and kind_of(add.obj) != "Pod":
                add.obj = as_replacement(add.obj)  # Only a person gives a time.
        if DELETE_AT in annotations:
            events.append(Event(_offset(add, DELETE_AT), "Delete", identity_of(add.obj), add.origin, add.line))
            if events[-1].time <= add.time:
                raise _refusal(
                    add, DELETE_AT, f"{DELETE_AT} must be later than its creation; both count from the start"
                )
    return events


def _offset(add: Event, annotation: str) -> int:
    try:
        offset = parse_written_duration(annotations_of(add.obj)[annotation])
    except InputError as error:
        raise _refusal(add, annotation, f"{annotation}: {error}") from None
    if offset < 0:
        raise _refusal(add, annotation, f"{annotation} counts from the start, so it cannot be negative")
    return offset


def _refusal(add: Event, annotation: str, problem: str) -> InputError:
    where = add.where_is(f"metadata.annotations[{annotation!r}]")
    return InputError(f"{where}: {described(add.obj)}: {problem}")


def _warn_of_near_misses(add: Event, warnings: Warnings) -> None:
    for key in annotations_of(add.obj):
        if key[:3].lower() == "sea" and key not in (CREATE_AT, DELETE_AT):
            meant = nearest(key, (CREATE_AT, DELETE_AT), cutoff=0.88)
            if meant:
                warnings.count(f"The annotation {key} has no effect; did you mean {meant}?", "object", add.where)
