"""Dates as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND
from seatrial.sources.formats.tables.numbers import Ambiguous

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
