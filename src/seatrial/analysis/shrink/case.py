"""A candidate recording. The input is parsed once; its objects then wait in a temporary file, as text."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from itertools import takewhile
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, controller_of, key_of
from seatrial.kube.pods import node_of
from seatrial.kube.times import format_time_exact
from seatrial.record.redaction.kept_keys import RemovedKeys
from seatrial.record.writer import RecordingWriter
from seatrial.sources.event import Action, Event, is_another
from seatrial.sources.formats.recording.notes import VERSION, Notes, SnapshotNote


class ObjectSpan(NamedTuple):
    """One object, from its Add to its Delete."""

    kind: str
    key: str
    number: int
    """Tells apart objects that have one name, one after the other."""


class CaseEvent(NamedTuple):
    time: int
    action: Action
    span: ObjectSpan
    recorded: bool
    owner: str
    node: str
    """A pod's."""
    offset: int
    size: int


class TextStore:
    """Equal texts have one offset, so equal candidates have equal lines."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: dict[bytes, int] = {}
        self._end = 0

    def line(self, time: int, action: Action, span: ObjectSpan, obj: Obj, *, recorded: bool) -> CaseEvent:
        text = msgspec.json.encode(obj)
        offset = self._offsets.setdefault(blake2b(text, digest_size=16).digest(), self._end)
        if offset == self._end:
            self._file.seek(offset)
            self._end += self._file.write(text)
        owner = controller_of(obj)
        group = f"{obj['metadata'].get('namespace', '')}/{owner['name']}" if owner else ""
        node = node_of(obj) if span.kind == "Pod" else ""
        return CaseEvent(time, action, span, recorded, group, node, offset, len(text))

    def lines(self, events: Iterable[Event]) -> Iterator[CaseEvent]:
        """Without the events that a replay skips, about objects that are not there."""
        present: dict[tuple[str, str], tuple[ObjectSpan, str | None]] = {}
        for number, event in enumerate(events):
            identity, uid = (kind_of(event.obj), key_of(event.obj)), event.obj["metadata"].get("uid")
            known = present.get(identity)
            is_new = known is None or is_another(known[1], uid)
            if (event.action == "Delete" and is_new) or (event.action == "Update" and known is None):
                continue
            span = ObjectSpan(*identity, number) if known is None or is_new else known[0]
            present[identity] = span, uid
            if event.action == "Delete":
                del present[identity]
            action = "Add" if is_new else event.action
            yield self.line(event.time, action, span, event.obj, recorded=event.origin.recorded)

    def text(self, line: CaseEvent) -> bytes:
        self._file.seek(line.offset)
        return self._file.read(line.size)

    def obj(self, line: CaseEvent) -> Obj:
        obj: Obj = msgspec.json.decode(self.text(line))
        return obj

    def rewritten(self, line: CaseEvent, obj: Obj) -> CaseEvent:
        return self.line(line.time, line.action, line.span, obj, recorded=line.recorded)


@dataclass(frozen=True)
class Case:
    store: TextStore
    lines: tuple[CaseEvent, ...]
    start: int
    config: Obj | None
    seed: int
    until: int | None
    """Where a run must stop to show the symptom."""
    redacted: tuple[str, ...] = ()
    removed_keys: RemovedKeys = field(default_factory=dict)

    @cached_property
    def firsts(self) -> dict[ObjectSpan, CaseEvent]:
        firsts: dict[ObjectSpan, CaseEvent] = {}
        for line in self.lines:
            firsts.setdefault(line.span, line)
        return firsts

    @cached_property
    def identity(self) -> bytes:
        lines = [(line.time, line.action, line.offset, line.recorded) for line in self.lines]
        return blake2b(msgspec.json.encode([self.start, self.seed, self.until, lines]), digest_size=16).digest()

    def with_lines(self, lines: Iterable[CaseEvent]) -> "Case":
        """Each object's first line becomes its Add."""
        seen: set[ObjectSpan] = set()
        kept = []
        for line in lines:
            if line.span in seen:
                kept.append(line)
            elif line.action != "Delete":
                seen.add(line.span)
                kept.append(line if line.action == "Add" else line._replace(action="Add"))
        return replace(self, lines=tuple(kept))

    def without(self, spans: Collection[ObjectSpan], *, with_pods: bool = True) -> "Case":
        """A node takes with it the pods that come bound to it."""
        staying = {span.key for span in self.firsts if span.kind == "Node" and span not in spans}
        nodes = {span.key for span in spans if with_pods and span.kind == "Node"} - staying
        gone = {*spans, *(span for span, first in self.firsts.items() if first.node in nodes)}
        return replace(self, lines=tuple(line for line in self.lines if line.span not in gone))

    def cut_after(self, time: int) -> "Case":
        return replace(self, lines=tuple(takewhile(lambda line: line.time <= time, self.lines)))

    def opening_at(self, time: int) -> "Case":
        """What the sources say up to that time becomes one snapshot."""
        state: dict[tuple[str, str], CaseEvent] = {}
        for line in self.cut_after(time).lines:
            state[line.span[:2]] = line._replace(time=time)
            if line.action == "Delete":
                del state[line.span[:2]]
        later = (line for line in self.lines if line.time > time)
        return replace(self.with_lines([*state.values(), *later]), start=max(time, self.start))

    def write(self, path: Path, *, overwrite: bool) -> None:
        opening = list(takewhile(lambda line: line.time == self.start and line.action == "Add", self.lines))
        notes: Notes | None = Notes(
            version=VERSION,
            start=None if opening else format_time_exact(self.start),
            snapshot=SnapshotNote(len(opening), ()) if opening else None,
            redacted=self.redacted,
            removed_keys=self.removed_keys,
            scheduler_config=self.config,
        )
        with RecordingWriter(path, overwrite=overwrite) as writer:
            for line in self.lines:
                if not line.recorded:
                    notes = msgspec.structs.replace(notes or Notes(), manifest=True)
                writer.write(line.time, line.action, self.store.text(line), notes)
                notes = None
            writer.publish(ended=True)
