"""The secret offset by which all times move. Every CronJob must come due at the same moments of the replay."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from random import SystemRandom

from seatrial.base.errors import InputError
from seatrial.kube.cron import CronSchedule, parse_schedule
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import END_OF_TIME, SECOND, format_time_exact, parse_time

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_YEAR = 366 * _DAY
_FURTHEST = 57 * _YEAR
"""Twice the time after which dates fall on the same weekdays again. Ahead, since clock changes have had other rules."""
_SCHEDULED_MINUTES = range(26_000_000, END_OF_TIME // _MINUTE)
"""What a CronJob has put in its Jobs' names since 2019. Shifting a number that can be guessed would tell the offset."""


class TimeShift:
    def __init__(self) -> None:
        self.offset = 0
        """In nanoseconds. Whole minutes, as the names of scheduled Jobs count those."""
        self._calendars: set[CronSchedule] = set()
        self._span: tuple[int, int] | None = None

    def survey(self, obj: Obj, time: int) -> None:
        self._span = (self._span or (time,))[0], time
        if kind_of(obj) == "CronJob" and "schedule" in (spec := obj.get("spec", EMPTY)):
            with suppress(InputError):
                if isinstance(schedule := parse_schedule(spec["schedule"], spec.get("timeZone")), CronSchedule):
                    self._calendars.add(schedule)

    def settle(self) -> None:
        """Schedules hold for a year after the last event if they can, since a run may go on."""
        first, last = (time // SECOND for time in self._span or (0, 0))
        is_daily = any(len(each.hours) < 24 or _is_dated(each) for each in self._calendars)
        step = _DAY if is_daily else _HOUR if self._calendars else _MINUTE
        offsets = range(_YEAR, min(_FURTHEST, END_OF_TIME - _YEAR - last), step)
        shuffled = SystemRandom().sample(offsets, min(len(offsets), _FURTHEST // _DAY))
        calendars = {each._replace(minutes=frozenset(), hours=frozenset(range(24))) for each in self._calendars}
        for margin in (_YEAR, _DAY):
            if offset := _first_that_fits(shuffled, calendars, first, last + margin, step):
                self.offset = offset * SECOND
                return
        raise InputError("--anonymize finds no later dates on which all CronJobs run alike; shorten it with --until")

    def text(self, old: str) -> str | None:
        """None for what is no time. Zero stands for no time at all, and would tell the offset."""
        try:
            time = parse_time(old)
        except InputError:
            return None
        is_unset = time == 0 and self._span is not None and self._span[0] > 0
        return format_time_exact(0 if is_unset else min(time + self.offset, (END_OF_TIME - 1) * SECOND))

    def minute(self, old: str) -> str | None:
        """The end of a Job's name, if it is the minute for which the Job was scheduled."""
        is_minute = old.isascii() and old.isdecimal() and len(old) < 10 and int(old) in _SCHEDULED_MINUTES
        return str(int(old) + self.offset // SECOND // _MINUTE) if is_minute else None

    def mapping(self) -> dict[str, str]:
        start = self._span[0] if self._span else 0
        return {format_time_exact(start + self.offset): format_time_exact(start)}


def _is_dated(calendar: CronSchedule) -> bool:
    return (len(calendar.days), len(calendar.months), len(calendar.weekdays)) != (31, 12, 7)


def _first_that_fits(
    offsets: Sequence[int], calendars: Collection[CronSchedule], start: int, end: int, step: int
) -> int:
    """Zero if none does. A moment that has ruled out one offset is likely to rule out the next, so it goes first."""
    checks = [(each, moment, _look(each, moment, step)) for each in calendars for moment in _moments(each, start, end)]
    for offset in offsets:
        unlike = (at for at, (each, moment, look) in enumerate(checks) if _look(each, moment + offset, step) != look)
        if (place := next(unlike, None)) is None:
            return offset
        checks.insert(0, checks.pop(place))
    return 0


def _moments(calendar: CronSchedule, start: int, end: int) -> list[int]:
    """Twice a day, and each quarter of an hour around a clock change."""
    moments = list(range(start, end + _DAY, _DAY // 2))
    changes = [each for each in moments if _zone_offset(calendar, each) != _zone_offset(calendar, each + _DAY // 2)]
    return [moment for each in changes for moment in range(each, each + _DAY // 2, _HOUR // 4)] + moments


def _zone_offset(calendar: CronSchedule, moment: int) -> timedelta | None:
    return datetime.fromtimestamp(moment, calendar.zone).utcoffset()


def _look(calendar: CronSchedule, moment: int, step: int) -> tuple[bool, int]:
    local = datetime.fromtimestamp(moment, calendar.zone)
    return calendar.is_due_on(local.date()), (local.hour * _HOUR + local.minute * _MINUTE) % step
