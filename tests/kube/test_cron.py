import pytest

from seatrial.base.errors import InputError
from seatrial.kube.cron import parse_schedule
from seatrial.kube.times import format_time, parse_time


def times(schedule, start, zone=None, count=2):
    moments = [parse_time(f"{start}:00Z")]
    for _ in range(count):
        moments.append(parse_schedule(schedule, zone).after(moments[-1]))
    return [format_time(moment)[5:16] for moment in moments[1:]]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("*/20 * * * *", ["01-01T00:20", "01-01T00:40"]),
        ("50/5 3 ? * *", ["01-01T03:50", "01-01T03:55"]),
        ("0 0 * FEB mon-tue", ["02-02T00:00", "02-03T00:00"]),
        ("0 0 3 * 1", ["01-03T00:00", "01-05T00:00"]),
        ("0 0 */10 * 1", ["01-05T00:00", "01-11T00:00"]),
        ("@weekly", ["01-04T00:00", "01-11T00:00"]),
        ("@every 1h30m", ["01-01T01:30", "01-01T03:00"]),
    ],
)
def test_a_schedule_gives_its_next_times(schedule, expected):
    assert times(schedule, "2026-01-01T00:00") == expected


def test_a_clock_change_skips_or_repeats_an_hour():
    assert times("30 2 * * *", "2026-03-28T00:00", "Europe/Paris") == ["03-28T01:30", "03-30T00:30"]
    assert times("30 2 * * *", "2026-10-25T00:00", "Europe/Paris") == ["10-25T00:30", "10-25T01:30"]


def test_a_date_that_does_not_exist_never_comes():
    assert parse_schedule("0 0 30 2 *", None).after(0) is None


@pytest.mark.parametrize(
    "schedule", ["", "* * * *", "0 * * * * *", "60 * * * *", "* * * * 7", "5-1 * * * *", "*/0 * * * *"]
)
def test_a_schedule_that_kubernetes_refuses_is_refused(schedule):
    with pytest.raises(InputError, match="cannot be read"):
        parse_schedule(schedule, None)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc", "Europe"])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(InputError, match="is not known"):
        parse_schedule("@daily", zone)
