import pytest

from seatrial.results.units import percent, span


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0s"), (0.25, "250ms"), (12.5, "12.5s"), (59.99, "1m"), (125, "2m5s"), (3599.9, "1h"), (273600, "3d4h")],
)
def test_a_span_is_rounded_to_two_units(seconds, text):
    assert span(seconds) == text


def test_nearly_empty_and_nearly_full_are_not_shown_as_empty_and_full():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1, 1.2)] == ["0%", "<1%", "50%", ">99%", "100%", "120%"]
