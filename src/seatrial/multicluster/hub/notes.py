"""State that is kept in annotations, as JSON."""

from typing import TypeVar

import msgspec

from seatrial.kube.objects import Obj, annotated, annotations_of

T = TypeVar("T")


def read_note(obj: Obj | None, name: str, shape: type[T]) -> T | None:
    """None, too, for one that somebody has spoilt: it is then worked out anew."""
    text = annotations_of(obj).get(name) if obj else None
    try:
        return None if text is None else msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError:
        return None


def with_note(obj: Obj, name: str, note: object) -> Obj:
    text = msgspec.json.encode(note, order="deterministic").decode()
    return obj if annotations_of(obj).get(name) == text else annotated(obj, {name: text})
