"""Dates and durations, on the simulated clock. The local zone is UTC. Mirrors sprig's date.go."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from seatrial.controllers.stages.eval_context import present
from seatrial.controllers.stages.go_parsing import go_wait
from seatrial.controllers.stages.go_template.values import Functions, Int64, Number
from seatrial.controllers.stages.sprig.encodings import forgiving
from seatrial.controllers.stages.sprig.numbers import decimal
from seatrial.controllers.stages.sprig.time_layouts import GoTime, read_time
from seatrial.kube.times import SECOND, go_duration

_DAY = "2006-01-02"
_ZERO = GoTime(-62135596800 * SECOND)
_BEFORE_ZONES = -(10**10)
_UNITS = {"y": 365 * 86400, "mo": 30 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_LONGEST = 2**63 - 1


def _moment(value: Any) -> int:
    """Sprig takes all but a time or an integer for now, even a timestamp or a number of the object."""
    if isinstance(value, GoTime):
        return value.moment
    return value * SECOND if type(value) in (int, Int64) else present().now


def _in_zone(layout: str, value: Any, name: str = "UTC") -> str:
    try:
        zone: tzinfo = ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        zone = UTC
    moment = _moment(value)
    local = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=max(moment // SECOND, _BEFORE_ZONES))).astimezone(zone)
    offset = (local.utcoffset() or timedelta()) // timedelta(seconds=1)
    return GoTime(moment, offset, local.tzname() or "").written(layout)


def _span(text: str) -> int:
    wait = go_wait(text)
    if wait is None or wait.absolute:
        raise ValueError(f"{text[:60]!r} is not a duration")
    return wait.nanoseconds


def _shifted(span: int, time: Any) -> GoTime:
    if not isinstance(time, GoTime):
        raise TypeError("it needs a time")
    return replace(time, moment=time.moment + span)


def _ago(value: Any) -> str:
    span = present().now - _moment(value)
    whole = min((abs(span) + SECOND // 2) // SECOND * SECOND, _LONGEST)
    return go_duration(whole if span > 0 else -whole)


def _duration(value: Any) -> str:
    return go_duration(SECOND * (decimal(value) if type(value) is str else value if type(value) is Int64 else 0))


def _rounded(value: Any) -> str:
    if isinstance(value, GoTime):
        span = min(abs(present().now - value.moment), _LONGEST)
    elif isinstance(value, str) and not isinstance(value, Number):
        span = abs(_span_or_zero(value))
    else:
        span = abs(value) if type(value) is Int64 else 0
    return next((f"{span // (size * SECOND)}{unit}" for unit, size in _UNITS.items() if span > size * SECOND), "0s")


_span_or_zero = forgiving(_span, 0)

FUNCTIONS: Functions = {
    "now": ("", lambda: GoTime(present().now)),
    "date": ("sa", _in_zone),
    "dateInZone": ("sas", _in_zone),
    "htmlDate": ("a", lambda value: _in_zone(_DAY, value)),
    "htmlDateInZone": ("as", lambda value, zone: _in_zone(_DAY, value, zone)),
    "dateModify": ("sa", lambda text, time: _shifted(_span_or_zero(text), time)),
    "mustDateModify": ("sa", lambda text, time: _shifted(_span(text), time)),
    "toDate": ("ss", forgiving(read_time, _ZERO)),
    "mustToDate": ("ss", read_time),
    "unixEpoch": ("a", lambda time: str(_shifted(0, time).moment // SECOND)),
    "ago": ("a", _ago),
    "duration": ("a", _duration),
    "durationRound": ("a", _rounded),
}
