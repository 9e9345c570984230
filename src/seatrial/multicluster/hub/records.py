"""State that is kept in annotations as JSON: a record on the hub's binding, and a mark on each member's HPA."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from seatrial.kube.objects import Obj, annotated, annotations_of

T = TypeVar("T")


class MemberRecord(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What the hub knows of one member."""

    most: int = 0
    """The highest maximum that it may have. A raise is noted here first, since a write that fails may still land."""
    grant: int = 0
    """Counts the raises. `most` may fall only once the member's HPA shows the latest."""
    replicas: int | None = None
    lost_at: int | None = None
    """When it was found unreachable, in nanoseconds since the epoch, as all times here."""
    cut_at: int | None = None
    """Since when it has run more replicas than its maximum."""
    pressed_at: int | None = None
    """Since when its HPA has wanted more than it may have."""


class SharingRecord(Struct, omit_defaults=True, rename="camel"):
    hpa: str
    """The key of the hub's HPA."""
    members: dict[str, MemberRecord] = {}
    collected: int | None = None
    """The replicas last written to the hub's workload."""
    weights: dict[str, int] = {}
    """Those taken from a binding that holds only replicas, which collecting would otherwise keep shifting."""
    full: dict[str, int] = {}
    """Members that are full or have been given up on, with the replicas that can be counted on there."""
    rivals: dict[str, tuple[str, int]] = {}
    """By cluster, who last undid a write there, and when."""


class Share(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """On a member's HPA."""

    own: tuple[int, int]
    """Its range by weight, before any headroom moved."""
    given: tuple[int, int]
    grant: int = 0
    fits: int | None = None
    full_at: int | None = None
    """How many pods fitted, and when it became full."""
    before: dict[str, Any] | None = None
    """The spec of an HPA that was adopted, to which it returns when it is handed back."""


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
