"""Go's times, and the layouts by which it writes and reads them. Mirrors Go's time/format.go."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from seatrial.controllers.stages.go_template.values import Opaque
from seatrial.kube.times import SECOND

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
