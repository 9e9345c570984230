import pytest

from seatrial.base.errors import InputError
from seatrial.kube.quantity import LARGEST, amount, nanos


@pytest.mark.parametrize(
    ("resource", "quantity", "expected"),
    [
        ("cpu", "500m", 500),
        ("cpu", 2, 2000),
        ("cpu", 0.1, 100),
        ("cpu", ".5", 500),
        ("cpu", "+5.", 5000),
        ("cpu", "100u", 1),
        ("memory", "1.5Gi", 3 << 29),
        ("memory", "100M", 10**8),
        ("memory", "129e6", 129 * 10**6),
        ("memory", "1E", 10**18),
        ("memory", "1E3", 1000),
        ("memory", "1500m", 2),
        ("memory", "9007199254740993", 9007199254740993),
        ("memory", "100Ei", LARGEST),
    ],
)
def test_amounts_are_exact_and_round_up(resource, quantity, expected):
    assert amount(resource, quantity) == expected


def test_less_than_a_billionth_rounds_away_from_zero():
    assert (nanos("1e-12"), nanos("-1e-12")) == (1, -1)


@pytest.mark.parametrize("text", ["", "1GB", "1gi", "1K", "1 Gi", "1,5", "1e", "0x10", "\u0661", "1e99999"])
def test_other_spellings_are_refused(text):
    with pytest.raises(InputError, match="is not a quantity"):
        nanos(text)
