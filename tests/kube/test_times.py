from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.base.errors import InputError
from seatrial.kube.times import SECOND, format_duration, format_time_exact, parse_duration, parse_time, resolve_moment

NEW_YEAR = 1_767_225_600 * SECOND


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("1h30m", 5400), ("1.5h", 5400), ("3d", 259200), ("-250ms", -0.25), (".5s", 0.5)]
)
def test_durations_are_read_as_in_go_with_days_added(text, seconds):
    assert parse_duration(text) == seconds * SECOND


@pytest.mark.parametrize("text", ["", "5", "m", "5 minutes", "1h-5m", "9999999h"])
def test_other_durations_are_refused(text):
    with pytest.raises(InputError, match="duration"):
        parse_duration(text)


@given(st.integers(-(2**62), 2**62))
def test_a_duration_survives_being_written(duration):
    assert parse_duration(format_duration(duration)) == duration


@pytest.mark.parametrize(
    ("text", "nanoseconds"),
    [
        ("2026-01-01T00:00:00Z", 0),
        ("2026-01-01T00:00:07.000000001Z", 7 * SECOND + 1),
        ("2026-01-01T00:00:00.1234567899Z", 123456789),
        ("2026-01-01T09:00:00.5+09:00", SECOND // 2),
        ("2025-12-31 19:00:00 -0500", 0),
        ("2026-01-01T00:00:00.5\rZ", SECOND // 2),
        ("2026-01-01t00:00:00z", 0),
    ],
)
def test_times_keep_their_nanoseconds_in_any_zone(text, nanoseconds):
    assert parse_time(text) == NEW_YEAR + nanoseconds


@pytest.mark.parametrize(
    "text",
    [
        "",
        "2026-01-01T00:00:00",
        "2026-02-30T00:00:00Z",
        "2026-01-01T00:00:61Z",
        "2026-01-01T00:00:00.Z",
        "2026-01-01T00:00:00ZZ",
        "9999-01-01T00:00:00Z",
    ],
)
def test_a_time_without_a_zone_or_off_the_calendar_is_refused(text):
    with pytest.raises(InputError, match="time"):
        parse_time(text)


@given(st.integers(0, 4 * NEW_YEAR))
def test_a_time_survives_being_written(moment):
    assert parse_time(format_time_exact(moment)) == moment


@pytest.mark.parametrize("moment", [90, 90.0, "90", "1M 30S", "2026-01-01T00:01:30Z", datetime(2026, 1, 1, 0, 1, 30)])
def test_a_moment_is_a_span_from_the_start_or_a_time(moment):
    assert resolve_moment(moment, NEW_YEAR) == NEW_YEAR + 90 * SECOND
