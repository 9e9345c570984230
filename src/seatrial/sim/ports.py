"""The two ports that actors see: a cluster and a clock."""

from collections.abc import Callable, Mapping
from typing import Protocol

from seatrial.base.errors import SeatrialError
from seatrial.kube.objects import Obj

Watcher = Callable[[str, Obj | None, Obj | None], None]
"""Told of each change as (key, old, new). It only takes note: writes belong in `Actor.settle`."""


class ConflictError(SeatrialError):
    """The object has changed, gone or come since it was read."""


class UnavailableError(SeatrialError):
    """The API server cannot be reached."""


class ClusterStore(Protocol):
    """Objects by kind (`kinds.kind_of`) and key (`objects.key_of`). Reads come from a local cache.

    A write is in the cache, and watchers have been told, when it returns. An object that the API server
    refuses raises InputError.
    """

    def get(self, kind: str, key: str) -> Obj | None: ...

    def all(self, kind: str) -> Mapping[str, Obj]:
        """A live view, in order of creation."""

    def watch(self, kind: str, watcher: Watcher) -> None: ...

    def create(self, obj: Obj, *, stored: bool = False) -> Obj:
        """Create the object, status included. A `stored` one has had defaults and admission, and keeps its values."""

    def update(self, old: Obj, new: Obj) -> Obj:
        """Replace `old`, which must be the current object, with `new`, status included."""

    def bind(self, pod: Obj, node: str) -> None: ...

    def delete(self, kind: str, key: str, grace_seconds: int | None = None) -> None:
        """Remove the object if it exists, or mark it as terminating while a grace period or finalizer holds it."""


class Actor(Protocol):
    def settle(self) -> bool:
        """Do the work that is due. True if there was any, since it may have made work for others."""

    def wake(self, key: str) -> None:
        """A timer has run out. Only takes note, as a watcher does."""


class Clock(Protocol):
    now: int
    """Nanoseconds since the Unix epoch."""

    def set_timer(self, actor: Actor, key: str, time: int, *, periodic: bool = False) -> None:
        """Wake the actor at that time, in place of its earlier timer for the key. Periodic ones never extend a run."""

    def cancel_timer(self, actor: Actor, key: str) -> None: ...
