"""Dates and durations on the simulated clock, and the layouts by which Go writes and reads times.

The local zone is UTC. Mirrors sprig's date.go and Go's time/format.go.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from seatrial.controllers.stages.eval_context import present
from seatrial.controllers.stages.go_parsing import go_wait
from seatrial.controllers.stages.go_template.values import Functions, Int64, Number, Opaque
from seatrial.controllers.stages.sprig.encodings import forgiving
from seatrial.controllers.stages.sprig.numbers import decimal
from seatrial.kube.times import SECOND, go_duration

_EPOCH = datetime(1970, 1, 1)
_CYCLE = 146097 * 86400
"""The calendar repeats after 400 years, which takes us to the years that Python lacks, such as 0."""
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_ELEMENT = re.compile(
    r"(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|002|0[1-6]|15|2006|__2|_2(?!006)|[1-5]|PM|pm"
    r"|[-Z]07(?:0000|:00:00|00|:00)?|[.,](?:0+|9+)(?![0-9]))"
)
_NAMES = {"January": _MONTHS.split(), "Monday": _DAYS.split()}
_NAMES |= {element[:3]: [name[:3] for name in names] for element, names in _NAMES.items()}
_NUMBERS = {
    "2006": ("year", "04", r"\d{4}"),
    "06": ("short_year", "02", r"\d\d"),
    "15": ("hour", "02", r"\d\d?+"),
    "_2": ("day", "2", r" ?\d\d?+"),
    "002": ("year_day", "03", r"\d{3}"),
    "__2": ("year_day", "3", r" {0,2}\d{1,3}+"),
}
"""For each element that is a number: what it is, how it is written, and how it is read."""
for _digit, _name in enumerate(("month", "day", "short_hour", "minute", "second"), 1):
    _NUMBERS |= {f"{_digit}": (_name, "", r"\d\d?+"), f"0{_digit}": (_name, "02", r"\d\d")}
_DAY = "2006-01-02"
_BEFORE_ZONES = -(10**10)
_UNITS = {"y": 365 * 86400, "mo": 30 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_LONGEST = 2**63 - 1


@dataclass(frozen=True)
class GoTime(Opaque):
    go_type = "time.Time"
    moment: int
    offset: int = 0
    """In seconds east of UTC."""
    zone: str = "UTC"

    def __str__(self) -> str:
        return self.written("2006-01-02 15:04:05.999999999 -0700 MST")

    def json_text(self) -> str:
        return self.written("2006-01-02T15:04:05.999999999Z07:00")

    def written(self, layout: str) -> str:
        cycles, seconds = divmod(self.moment // SECOND + self.offset, _CYCLE)
        local = _EPOCH + timedelta(seconds=seconds)
        return _ELEMENT.sub(lambda match: self._element(match[0], local, local.year + 400 * cycles), layout)

    def _element(self, element: str, local: datetime, year: int) -> str:
        if element in _NUMBERS:
            name, form, _ = _NUMBERS[element]
            derived = {"year": year, "short_year": year % 100, "short_hour": local.hour % 12 or 12}
            derived["year_day"] = local.timetuple().tm_yday
            return format(derived[name] if name in derived else getattr(local, name), form)
        if element in _NAMES:
            return _NAMES[element][local.month - 1 if element[0] == "J" else local.weekday()]
        if element in ("PM", "pm"):
            return element if local.hour >= 12 else {"PM": "AM", "pm": "am"}[element]
        if element == "MST":
            return self.zone or self._element("-0700", local, year)
        if element[0] in ".,":
            text = f"{element[0]}{self.moment % SECOND:09}"[: len(element)]
            return text.rstrip("0").rstrip(".,") if element[1] == "9" else text
        if element[0] == "Z" and not self.offset:
            return "Z"
        east = abs(self.offset)
        parts = (":" * (":" in element)).join(f"{each:02}" for each in (east // 3600, east // 60 % 60, east % 60))
        return ("-" if self.offset < 0 else "+") + parts[: len(element) - 1]


def read_time(layout: str, text: str) -> GoTime:
    pieces = _ELEMENT.split(layout)
    elements = pieces[1::2]
    patterns = [re.sub(r"(\\ )+", " ++", re.escape(each)) for each in pieces]
    patterns[1::2] = [f"({_pattern(each, after)})" for each, after in zip(elements, [*elements[1:], ""], strict=False)]
    if not (match := re.fullmatch("".join(patterns), text, re.ASCII)):
        raise ValueError(f"{text[:60]!r} does not have the layout {layout[:60]!r}")
    fields, fraction, half, offset, zone = {"year": 0, "month": 1, "day": 1}, "", "", None, ""
    for element, found in zip(elements, match.groups(), strict=True):
        if element in _NUMBERS:
            whole, _, decimals = found.replace(",", ".").partition(".")
            fields[_NUMBERS[element][0]], fraction = int(whole), decimals or fraction
        elif element in ("Jan", "January"):
            fields["month"] = _NAMES[element].index(found.title()) + 1
        elif element in ("PM", "pm"):
            half = found.lower()
        elif element == "MST":
            zone = found
        elif element[0] in ".,":
            fraction = found[1:]
        elif element[0] in "-Z":
            parts = zip(re.findall(r"\d\d", found), (3600, 60, 1), strict=False)
            offset = sum(int(each) * unit for each, unit in parts) * (-1 if found[0] == "-" else 1)
    seconds = _seconds(fields, half) - (offset or 0)
    return GoTime(seconds * SECOND + int(fraction[:9].ljust(9, "0")), offset or 0, zone or ("" if offset else "UTC"))


def _pattern(element: str, following: str) -> str:
    if element in _NUMBERS:
        takes_fraction = element in ("5", "05") and not following.startswith((".", ","))
        return _NUMBERS[element][2] + r"(?:[.,]\d+)?+" * takes_fraction
    if element in _NAMES:
        return f"(?i:{'|'.join(_NAMES[element])})"
    if element[0] in ".,":
        return r"(?:[.,]\d+)?+" if element[1] == "9" else rf"[.,]\d{{{len(element) - 1}}}"
    if element[0] in "-Z":
        return "Z|" * (element[0] == "Z") + "[+-]" + re.sub(r"\d", r"\\d", element[1:])
    return {"PM": "[AP]M", "pm": "[ap]m", "MST": r"[A-Z]{3,4}T|[A-Z]{3}|[+-]\d\d"}[element]


def _seconds(fields: dict[str, int], half: str) -> int:
    if "short_year" in fields:
        fields["year"] = 1969 + (fields["short_year"] - 69) % 100
    if fields.get("short_hour", 0) > 12:
        raise ValueError("the hour is out of range")
    hour = fields.get("short_hour", fields.get("hour", 0))
    hour += 12 if half == "pm" and hour < 12 else -12 if half == "am" and hour == 12 else 0
    cycles, year = divmod(fields["year"] - _EPOCH.year, 400)
    day = datetime(_EPOCH.year + year, fields["month"], fields["day"])
    if "year_day" in fields:
        day = day.replace(month=1, day=1) + timedelta(days=fields["year_day"] - 1)
    local = day.replace(hour=hour, minute=fields.get("minute", 0), second=fields.get("second", 0))
    return (local - _EPOCH) // timedelta(seconds=1) + cycles * _CYCLE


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


_ZERO = GoTime(-62135596800 * SECOND)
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
