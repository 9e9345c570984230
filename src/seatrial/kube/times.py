"""Times and durations. Both are integer nanoseconds; a time counts from the Unix epoch."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

from seatrial.base.errors import InputError

SECOND = 10**9
_LONGEST = 2**63 - 1
END_OF_TIME = int(datetime(2200, 1, 1, tzinfo=UTC).timestamp())  # Times must fit 64 bits, with room to run on.
_UNITS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": SECOND}
_UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND, "d": 86400 * SECOND}
_PART = rf"(?=\.?[0-9])([0-9]{{0,20}})(?:\.([0-9]{{0,20}}))?({'|'.join(_UNITS)})"
_DURATION = re.compile(rf"[+-]?(?:{_PART})+")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d)(?:[.,](\d+))?\s?([Zz]|[+-]\d\d(?::?\d\d)?)", re.ASCII)
_TWO_DIGITS = [f"{number:02}" for number in range(60)]
_SECONDS = {f"{second:02}{after}": second * SECOND for second in range(60) for after in "Z."}


def parse_duration(text: str) -> int:
    """A Go duration such as `1h30m`; `d` for days is accepted too."""
    if text[-1:] == "s" and len(text) < 10 and text.isascii() and text[:-1].isdigit():
        return int(text[:-1]) * SECOND
    text = text.strip()
    if text in ("0", "+0", "-0"):
        return 0
    if not _DURATION.fullmatch(text):
        raise InputError(f"{text[:60]!r} is not a duration; write it with a unit, like 90s, 5m, 1h30m or 3d")
    total: int = sum(
        int(whole + fraction) * _UNITS[unit] // 10 ** len(fraction) for whole, fraction, unit in re.findall(_PART, text)
    )
    if total > _LONGEST:
        raise InputError(f"the duration {text[:60]!r} is longer than 292 years")
    return -total if text[0] == "-" else total


def parse_written_duration(text: str) -> int:
    """As people write one in an annotation: in any letter case, and with spaces."""
    return parse_duration(text.replace(" ", "").lower())


def format_duration(duration: int) -> str:
    """The exact inverse of `parse_duration`, in seconds."""
    whole, fraction = divmod(abs(duration), SECOND)
    return f"{'-' if duration < 0 else ''}{whole}.{fraction:09}".rstrip("0").rstrip(".") + "s"


def go_duration(duration: int) -> str:
    """As Go prints one, such as 1m0s or 1.5ms."""
    sign, size = "-" * (duration < 0), abs(duration)
    if 0 < size < SECOND:
        unit = "ms" if size >= 10**6 else "\u00b5s" if size >= 10**3 else "ns"
        return f"{sign}{size / _UNITS[unit]:.9g}{unit}"
    minutes, rest = divmod(size, 60 * SECOND)
    larger = f"{minutes // 60}h{minutes % 60}m" if minutes >= 60 else f"{minutes}m" if minutes else ""
    return sign + larger + format_duration(rest)


def parse_time(text: str) -> int:
    """An RFC 3339 time, to the nanosecond."""
    # Every event has one, so the usual spelling is taken apart by position.
    second = _SECONDS.get(text[17:20])
    minute = _minute(text[:17]) if second is not None and text[-1] == "Z" else None
    if second is not None and minute is not None:
        if len(text) == 20:
            return minute + second
        if text[19] == "." and (decimals := text[20:-1]).isascii() and decimals.isdigit():
            return minute + second + int(decimals[:9].ljust(9, "0"))
    return _parse_any_time(text)


@lru_cache(maxsize=1024)
def _minute(prefix: str) -> int | None:
    whole = _whole_seconds(f"{prefix}00", "Z") if prefix[:2] == "20" and _TIME.fullmatch(f"{prefix}00Z") else None
    return None if whole is None else whole * SECOND


def _parse_any_time(text: str) -> int:
    match = _TIME.fullmatch(text.strip())
    whole = _whole_seconds(match[1], match[3]) if match else None
    if match is None or whole is None:
        raise InputError(f"{text[:60]!r} is not an RFC 3339 time; write it with its zone, like 2026-01-31T09:30:00Z")
    if not 0 <= whole < END_OF_TIME:
        raise InputError(f"the time {text[:60]!r} is outside the years 1970 to 2199")
    return whole * SECOND + (int(match[2][:9].ljust(9, "0")) if match[2] else 0)


@lru_cache(maxsize=256)
def _whole_seconds(local: str, zone: str) -> int | None:
    try:
        return int(datetime.fromisoformat(local + zone.upper()).timestamp())
    except ValueError:
        return None


@lru_cache(maxsize=4)
def format_time(moment: int) -> str:
    """RFC 3339 in whole seconds, as objects carry times."""
    hour, seconds = divmod(moment // SECOND, 3600)
    return _hour_text(hour) + _TWO_DIGITS[seconds // 60] + ":" + _TWO_DIGITS[seconds % 60] + "Z"


@lru_cache(maxsize=16)
def _hour_text(hour: int) -> str:
    return time.strftime("%Y-%m-%dT%H:", time.gmtime(hour * 3600))


def format_time_exact(moment: int) -> str:
    """RFC 3339 with as many decimals as it takes, as recordings carry times."""
    return format_time(moment)[:-1] + f".{moment % SECOND:09}".rstrip("0").rstrip(".") + "Z"


Moment = str | int | float | datetime
"""Seconds or a duration from the start, or an absolute time."""


def resolve_moment(moment: Moment, start: int) -> int:
    if isinstance(moment, datetime):
        return parse_time((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat())
    text = moment.strip() if isinstance(moment, str) else f"{moment:.9f}"
    if re.match(r"\d{4}-", text):
        return parse_time(text.replace(" UTC", "Z"))
    try:
        return start + parse_span(text)
    except InputError:
        raise InputError(
            f"{text[:60]!r} is not a moment; give a duration from the start (90s, 2h, 3d) or an RFC 3339 time"
        ) from None


def parse_span(text: str) -> int:
    """A duration as typed on a command line: in any letter case, and in seconds if it has no unit."""
    text = text.replace(" ", "").lower()
    return parse_duration(text + "s" if re.fullmatch(r"[+-]?[0-9.]+", text) else text)
