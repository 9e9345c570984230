"""Cron schedules, as the CronJob controller reads them. It follows parser.go of robfig/cron."""

import re
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND, parse_duration

_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_YEARS_SEARCHED = 5


class _CronField(NamedTuple):
    name: str
    least: int
    most: int
    words: str = ""


_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day of the month", 1, 31),
    _CronField("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _CronField("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
)


class Every(NamedTuple):
    period: int

    def after(self, moment: int) -> int | None:
        return moment - moment % SECOND + self.period


class CronSchedule(NamedTuple):
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    either_day: bool
    """With both kinds of day restricted, one of them is enough."""
    zone: tzinfo

    def after(self, moment: int) -> int | None:
        """The first time that is due. A clock change may skip a local time, or bring it twice."""
        second = moment // SECOND // 60 * 60 + 60
        last_year = datetime.fromtimestamp(second, self.zone).year + _YEARS_SEARCHED
        while (local := datetime.fromtimestamp(second, self.zone)).year <= last_year:
            if not self.is_due_on(local.date()):
                # Stop short of midnight, since a day may have only 23 hours.
                second += max(22 - local.hour, 0) * 3600 + (60 - local.minute) * 60
            elif local.hour not in self.hours:
                second += (60 - local.minute) * 60
            elif local.minute not in self.minutes:
                second += (min((each for each in self.minutes if each > local.minute), default=60) - local.minute) * 60
            else:
                return second * SECOND
        return None

    def is_due_on(self, day: date) -> bool:
        tests = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(tests) if self.either_day else all(tests))


@lru_cache(maxsize=1024)
def parse_schedule(text: str, time_zone: str | None) -> CronSchedule | Every:
    """With no time zone it is UTC, as on nearly every control plane."""
    if prefix := re.match(r"(?:CRON_)?TZ=(\S+) +", text):
        time_zone, text = prefix[1], text[prefix.end() :]
    zone = _zone(time_zone)
    try:
        if text.startswith("@every "):
            return Every(max(parse_duration(text.removeprefix("@every ")) // SECOND, 1) * SECOND)
        parts = _DESCRIPTORS.get(text, text).split()
        if len(parts) != len(_FIELDS):
            raise InputError("write five fields (minute, hour, day, month, weekday) like '*/5 * * * *', or @hourly")
        minutes, hours, days, months, weekdays = map(_values, parts, _FIELDS)
    except InputError as error:
        raise InputError(f"the schedule {text[:60]!r} cannot be read: {error}") from None
    return CronSchedule(minutes, hours, days, months, weekdays, not (_is_star(parts[2]) or _is_star(parts[4])), zone)


def _zone(name: str | None) -> tzinfo:
    if name in (None, "UTC", "Etc/UTC"):
        return UTC
    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"the time zone {str(name)[:60]!r} is not known; use a name like Europe/Paris") from None


def _is_star(text: str) -> bool:
    return any(re.fullmatch(r"[*?](/0*1)?", part) for part in text.split(","))


def _values(text: str, field: _CronField) -> frozenset[int]:
    values: set[int] = set()
    for part in filter(None, text.split(",")):
        match = re.fullmatch(r"(?:[*?]|(\w+)(?:-(\w+))?)(?:/0*([1-9][0-9]{0,8}))?", part, re.ASCII)
        if match is None:
            raise InputError(f"write the {field.name} like 5, 1-5, 1,3 or */2")
        first = _number(match[1], field) if match[1] else field.least
        last = _number(match[2], field) if match[2] else first if match[1] and not match[3] else field.most
        if first > last:
            raise InputError(f"the range {part[:60]} runs backwards")
        values.update(range(first, last + 1, int(match[3] or 1)))
    return frozenset(values)


def _number(text: str, field: _CronField) -> int:
    words = field.words.split()
    if text.lower() in words:
        return field.least + words.index(text.lower())
    if not (text.isdigit() and len(text) < 10 and field.least <= int(text) <= field.most):
        raise InputError(f"the {field.name} is {text[:60]}; use {field.least} to {field.most}")
    return int(text)
