"""Lengths of time: 90, 1h30m, 2 days, PT5M, 01:30:00, and Slurm's 2-01:30:00."""

import re

from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND
from seatrial.sources.formats.tables.numbers import NUMBER, Ambiguous, Number, Numbers, is_number
from seatrial.sources.formats.tables.units import TIME, Unit

LONGEST = 100 * 365 * 86400 * SECOND
_CLOCK = re.compile(
    r"(?:(\d{1,6})(?:-| ?d(?:ays?)?,? ))?(\d{1,6}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d{1,9}))? ?(?:([ap])m)?"
)
_PART = re.compile(rf"({NUMBER})\s*([a-z\u00b5\u03bc]+)[\s,]*")
_ISO = re.compile(r"p(\d+d)?(?:t([0-9.hms]+))?")


def read_duration(text: str, unit: Unit | None, numbers: Numbers) -> int:
    """`unit` is that of a bare number, and of the first part of a time like 10:30."""
    length: Number
    if is_number(text):
        length = numbers.read(text) * (unit.size if unit else SECOND)
    elif clock := _CLOCK.fullmatch(text.lower()):
        length = _clock(clock, unit)
    else:
        length = _parts(text.lower(), numbers)
    if length < 0:
        raise InputError("is negative; leave it empty if it is not known")
    if length > LONGEST:
        raise Ambiguous("is over 100 years, so it must be in another unit", "ms", "us", "ns")
    return round(length)


def _clock(match: re.Match[str], unit: Unit | None) -> int:
    days, first, second, third = (int(part or 0) for part in match.groups()[:4])
    fraction = int((match[5] or "").ljust(9, "0"))
    if match[6]:
        first = first % 12 + 12 * (match[6] == "p")
    if match[4] or match[1] or match[6] or (unit == TIME["h"] and not match[5]):
        return (((days * 24 + first) * 60 + second) * 60 + third) * SECOND + fraction
    if unit == TIME["min"] or match[5]:
        return (first * 60 + second) * SECOND + fraction
    raise Ambiguous("may be hours and minutes, or minutes and seconds", "h", "min")


def _parts(text: str, numbers: Numbers) -> Number:
    if iso := _ISO.fullmatch(text):
        text = "".join(iso.groups(""))
    total: Number = 0
    position = 0
    while position < len(text) or not position:
        part = _PART.match(text, position)
        if part is None or part[2] not in TIME:
            raise InputError("is not a time; write it like 90, 1h30m or 01:30:00, or a moment like 2026-01-31 09:30")
        total += numbers.read(part[1]) * TIME[part[2]].size
        position = part.end()
    return total
