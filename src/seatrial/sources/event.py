"""The one form in which everything comes in, and the feed of them that each format's reader gives the timeline."""

from collections.abc import Iterator
from typing import Literal, Protocol, Self

from msgspec import Struct

from seatrial.base.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.sources.text.lines import Lines, Path

Action = Literal["Add", "Update", "Delete", "Snapshot"]


class Origin(Struct, frozen=True):
    """Where events come from."""

    name: str
    """The file's name as the user gave it."""
    stream: str
    """Files that continue one another, such as the segments of a recording, share this."""
    recorded: bool
    """A recording's bad event is skipped with a warning; a manifest's is an error."""
    is_last_word: bool = False
    """No later event will name the object, so a pod need not be kept once it has finished."""
    redacted: tuple[str, ...] = ()
    """What was taken out of its objects, as a recording's notes name it. Empty if they are whole."""
    removed_annotations: frozenset[str] = frozenset()
    """The keys that its notes have listed so far."""
    is_kept_whole: bool = False
    """It was recorded with `--no-redact`."""
    lines: Lines | None = None
    """Of a manifest or a dump."""
    is_saved: bool = False
    """Its objects are those of a simulation, at the moment of its export."""


class Past(Struct, gc=False):
    """What a pod went through before a run that begins late. A time is None if the thing had not happened."""

    created: int
    waiting_since: int | None = None
    """Its creation or ungating. None for a pod that came bound, too."""
    bound: int | None = None
    started: int | None = None
    finished: int | None = None
    refusals: tuple[tuple[int, str], ...] = ()
    """Each new message with which production's scheduler left it waiting, and when."""
    presumed_start: int | None = None
    """Since when a hand-written pod is taken to have run, provided that it finds a node as the run begins."""
    run_for: str | None = None
    """The whole run time of such a pod, of which it has only the rest."""


class Event(Struct, gc=False):
    """One change to one object.

    A Delete may carry only the object's identity. A Snapshot says that its stream's Adds of the same instant
    are the whole state of the kinds in `obj["kinds"]`, so that whatever they lack has been deleted.
    """

    time: int
    action: Action
    obj: Obj
    origin: Origin
    line: int = 0
    recorded_wait: int = 0
    """How long a table says that its job waited."""
    past: Past | None = None

    @property
    def where(self) -> str:
        return f"{self.origin.name}, line {self.line}" if self.line else self.origin.name

    def where_is(self, field: str) -> str:
        """Like `where`, with the line of one of the object's fields. It parses the object again."""
        lines = self.origin.lines
        return f"{self.origin.name}, line {lines.of(field, self.line)}" if lines and self.line else self.where


def is_another(uid: str | None, other: str | None) -> bool:
    """Whether two sightings of one name are of different objects."""
    return uid != other and uid is not None and other is not None


def is_edit(event: Event) -> bool:
    """Whether a person wrote it. A recording's Delete may lack its uid, and a manifest's may have one."""
    return not event.origin.recorded if event.action == "Delete" else "uid" not in event.obj["metadata"]


class NotASource(InputError):
    """The file is well-formed, but holds nothing that a cluster would."""


class Feed(Protocol):
    """The events of one source, in order of time. It pickles at any point."""

    size: int
    """Its weight in the progress of a run, in bytes."""

    def next_time(self) -> int | None: ...

    def take(self) -> list[Event]:
        """All events at `next_time()`."""

    def skim(self) -> Iterator[Event]:
        """Its pod events from the very beginning, wherever `take` has got to. Says no warnings."""

    def progress(self) -> float: ...


class Undated:
    """A feed whose times count from a start that the other sources decide."""

    def latest_creation(self) -> int | None:
        """What stands for that start if no source has one."""
        return None


class ConfigPlace(str):
    """Where a source holds a scheduler configuration. It reads as the whole's place, and can find that of a field."""

    _origin: Origin
    _line: int
    _path: Path

    @classmethod
    def of(cls, where: str, origin: Origin, line: int, *path: str) -> Self:
        """`path` leads to the configuration from the map that begins on the line."""
        place = cls(where)
        place._origin, place._line, place._path = origin, line, path
        return place

    def where_is(self, field: Path) -> str:
        lines = self._origin.lines
        return f"{self._origin.name}, line {lines.of([*self._path, *field], self._line)}" if lines else str(self)
