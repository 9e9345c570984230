"""Conditions whose time of transition lasts as long as their status does."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from seatrial.kube.objects import Obj, condition_of
from seatrial.kube.times import format_time


class Condition(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str


def stamped(conditions: Iterable[Condition], obj: Obj, now: int) -> list[Obj]:
    """As they are to be written in the object's status."""
    written = []
    for kind, holds, reason, message in conditions:
        status, before = str(holds), condition_of(obj, kind)
        since = before.get("lastTransitionTime") if before and before.get("status") == status else None
        time = since or format_time(now)
        written.append(
            {"type": kind, "status": status, "lastTransitionTime": time, "reason": reason, "message": message}
        )
    return written


def by_member(texts: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {text}" for name, text in sorted(texts.items()))
