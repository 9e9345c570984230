"""How much of each object goes into a recording."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from hashlib import blake2b
from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.applying import with_applied_spec
from seatrial.kube.objects import NEWER, Obj, annotated, annotations_of
from seatrial.kube.schema import checked
from seatrial.record.minimal import UNREAD_FIELDS, minimal
from seatrial.record.redaction.kept_keys import KeptKeys
from seatrial.record.redaction.redactor import REDACTED, Redactor
from seatrial.sources.intake import identity_of

_BEATS = ("lastHeartbeatTime", "lastProbeTime")
_LEADER = "control-plane.alpha.kubernetes.io/leader"


def _marked(obj: Obj) -> Obj:
    """So that a replay still knows of the newer fields that a minimal recording lacks."""
    with suppress(InputError):
        if newer := annotations_of(checked(obj, may_be_newer=True)).get(NEWER):
            return annotated(obj, {NEWER: newer})
    return obj


class Detail(Enum):
    """Each value is what a recording's notes list as redacted."""

    WHOLE = ()
    REDACTED = REDACTED
    MINIMAL = (*REDACTED, UNREAD_FIELDS)

    def cutting(self, keeping: KeptKeys) -> Callable[[Obj], Obj]:
        if self is Detail.WHOLE:
            return lambda obj: obj
        redactor = Redactor(keeping, keeps_plain=self is Detail.REDACTED)
        cut: Callable[[Obj], Obj] = redactor if self is Detail.REDACTED else lambda obj: redactor(minimal(_marked(obj)))
        return lambda obj: with_applied_spec(cut(obj), obj, cut)

    def applied(self, obj: Obj) -> Obj:
        return self.cutting(KeptKeys())(obj)


@dataclass(frozen=True)
class Written:
    """What a command wrote. Times are nanoseconds since the Unix epoch."""

    path: str
    objects: int
    """In the opening snapshot."""
    events: int
    size: int
    start: int
    end: int


class Packed(dict[str, Any]):
    """An object's identity, with its text as it is stored. It takes a tenth of the decoded object's memory."""

    __slots__ = ("digest", "text")

    def __init__(self, kept: Obj) -> None:
        super().__init__(identity_of(kept))
        self.text = msgspec.json.encode(kept)
        self.digest = blake2b(msgspec.json.encode(_without_heartbeat(kept)), digest_size=16).digest()
        """Equal for versions that differ only by a heartbeat, or in what is not stored."""


def _without_heartbeat(obj: Obj) -> Obj:
    meta = _without(obj["metadata"], "resourceVersion")
    if _LEADER in (meta.get("annotations") or ()):
        meta["annotations"] = _without(meta["annotations"], _LEADER)
    steady = {**obj, "metadata": meta}
    status = obj.get("status")
    if type(status) is dict and type(status.get("conditions")) is list:
        steady["status"] = {**status, "conditions": [_without(each, *_BEATS) for each in status["conditions"]]}
    if obj["kind"] == "Lease":
        steady["spec"] = _without(obj.get("spec"), "renewTime")
    return steady


def _without(fields: Any, *names: str) -> Any:
    return {name: value for name, value in fields.items() if name not in names} if type(fields) is dict else fields
