"""Dates as people and spreadsheets spell them, and lengths of time: 90, 1h30m, 2 days, PT5M, Slurm's 2-01:30:00."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND
from seatrial.sources.formats.tables.numbers import NUMBER, Ambiguous, Number, Numbers, is_number
from seatrial.sources.formats.tables.units import TIME, Unit

DAY = 86400 * SECOND
_EPOCH = date(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAY_OF_MONTH = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    rf"(?P<day>\d{{1,4}}([-/.]) ?\d\d?\2 ?\d{{1,4}}|\d{{8}}(?=t)"
    rf"|(?:{_DAY_OF_MONTH}|\d{{4}})\.?[- /]?[a-z]{{3,9}}\.?,?[- /]?\d{{1,4}}"
    rf"|[a-z]{{3,9}}\.?[- ]+{_DAY_OF_MONTH},?[- ]\d{{2,4}})"
    r"(?:(?:t|_|,?\s+(?:at\s+)?)(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?)?"
    r"\s*(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?P<zone>\s?[a-z]{3,5})?"
)
_NUMERIC = re.compile(r"(?:[A-Za-z]+\.?,?\s+)?(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")
_LONGEST = 80
_HOW = "write it like 2026-01-31 09:30:00"
LONGEST = 100 * 365 * 86400 * SECOND
_CLOCK = re.compile(
    r"(?:(\d{1,6})(?:-| ?d(?:ays?)?,? ))?(\d{1,6}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d{1,9}))? ?(?:([ap])m)?"
)
_PART = re.compile(rf"({NUMBER})\s*([a-z\u00b5\u03bc]+)[\s,]*")
_ISO = re.compile(r"p(\d+d)?(?:t([0-9.hms]+))?")


def is_date(text: str) -> bool:
    return _match(text) is not None


def date_orders(cells: Iterable[str]) -> set[str]:
    """The orders of day and month that these cells prove. With dots, the day comes first everywhere."""
    matches = filter(None, map(_NUMERIC.match, cells))
    return {
        "mdy" if int(match[3]) > 12 else "dmy"
        for match in matches
        if int(match[1]) > 12 or int(match[3]) > 12 or match[2] == "."
    }


class Dates:
    def __init__(self, order: str | None) -> None:
        self._order = order
        self.zoneless = False

    def read(self, text: str) -> int:
        match = _match(text)
        if match is None:
            raise InputError(f"is not a date, as others in the column are; {_HOW}")
        if match["zone"] and not match["sign"]:
            raise InputError("has a zone whose name is not unique; write its offset, like +01:00")
        hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
        if hour > (12 if match["half"] else 24) or minute > 59 or second > 60:
            raise InputError(f"has no such time of day; {_HOW}")
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"] == "p")
        if match["sign"]:
            minute -= int(match["sign"] + "1") * (int(match["hours"]) * 60 + int(match["minutes"] or 0))
        self.zoneless |= not (match["utc"] or match["sign"])
        clock = ((hour * 60 + minute) * 60 + second) * SECOND + int((match["part"] or "")[:9].ljust(9, "0"))
        return _days(match["day"], self._order) * DAY + clock


def _match(text: str) -> re.Match[str] | None:
    return _DATE.fullmatch(text.lower()) if len(text) < _LONGEST else None


@lru_cache(maxsize=4096)
def _days(text: str, order: str | None) -> int:
    parts = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"\d+|(?:[a-z]{3,})", text)
    if word := next((part for part in parts if part.isalpha()), None):
        place = parts.index(word)
        parts[place] = str(next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)), 0))
        order = "mdy" if place == 0 else "dmy"
    if len(parts[0]) == 4:
        order = "ymd"
    if order is None and int(parts[0]) != int(parts[1]):
        raise Ambiguous("may have the day or the month first", "dmy", "mdy")
    year, month, day = (int(parts[(order or "dmy").index(letter)]) for letter in "ymd")
    try:
        return (date(year + (0 if year > 99 else 2000 if year < 70 else 1900), month, day) - _EPOCH).days
    except ValueError:
        raise InputError(f"is no date in the order {order or 'dmy'}; {_HOW}") from None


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
