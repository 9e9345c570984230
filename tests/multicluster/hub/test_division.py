"""The worked splits of Karmada's scheduler tests and of its federated HPA proposals."""

from fractions import Fraction
from random import Random

import pytest

from seatrial.multicluster.hub.division import by_available_replicas, by_weight, ties_descend
from seatrial.multicluster.hub.shares import ShareRequest, maxima, minima, split_range


def named(*counts):
    return dict(zip("abcdef", counts, strict=False))


@pytest.mark.parametrize(("total", "result"), [(12, (6, 4, 2)), (13, (7, 4, 2)), (14, (7, 5, 2))])
def test_static_weights(total, result):
    assert by_weight(total, named(3, 2, 1)) == named(*result)


@pytest.mark.parametrize(
    ("aggregated", "before", "total", "room", "result"),
    [
        (False, (), 12, (6, 8, 10), (3, 4, 5)),
        (False, (), 12, (8, 8, 10), (4, 4, 4)),
        (False, (), 12, (20, 12, 6), (6, 4, 2)),
        (False, (), 12, (3, 3, 3), None),
        (False, (2, 4, 6), 24, (10, 10, 10), (6, 8, 10)),
        (False, (2, 4, 6), 6, (9, 0, 1), (1, 2, 3)),
        (False, (2, 4, 6), 12, (90, 0, 0), (2, 4, 6)),
        (True, (), 12, (6, 8, 10), (0, 5, 7)),
        (True, (), 12, (12, 8, 10), (12, 0, 0)),
        (True, (4, 8, 0), 24, (4, 6, 8), (7, 12, 5)),
        (True, (4, 8, 0), 24, (6, 6, 20), (10, 14, 0)),
        (True, (4, 8, 0), 6, (9, 0, 9), (0, 6, 0)),
    ],
)
def test_division_by_room(aggregated, before, total, room, result):
    counts = by_available_replicas(total, named(*before), named(*room), aggregated=aggregated)
    assert (counts and tuple(counts.get(name, 0) for name in "abc")) == result


def test_ties_go_by_name_in_the_order_that_the_uid_gives():
    assert by_weight(1, named(1, 1)) == named(1, 0)
    assert by_weight(1, named(1, 1), descending=True) == named(0, 1)
    # FNV-1a's published values for these are 0xe40c292c and 0xe70c2de5.
    assert [ties_descend(uid) for uid in ("a", "b", "")] == [False, True, False]


def test_the_shortcut_gives_what_one_at_a_time_does():
    random = Random(1)
    for _ in range(300):
        weights = named(*(random.choice((1, 2, 3, 7, 100)) for _ in range(random.randint(1, 6))))
        total, least = random.randint(0, 60), random.randint(0, 1)
        given = dict.fromkeys(weights, least)
        while sum(given.values()) < total:
            given[min(weights, key=lambda n: (-Fraction(weights[n], 2 * given[n] + 1), given[n], n))] += 1
        assert by_weight(total, weights, least=least) == given
    assert sum(by_weight(2**31 - 1, named(3, 2, 1)).values()) == 2**31 - 1


@pytest.mark.parametrize(
    ("least", "most", "weights", "ranges"),
    [
        (2, 10, (4, 1), ((1, 8), (1, 2))),
        (8, 24, (1, 5, 2), ((1, 3), (5, 15), (2, 6))),
        (2, 10, (1, 2, 3), ((1, 2), (1, 3), (1, 5))),
        (8, 24, (8, 2, 2), ((6, 16), (1, 4), (1, 4))),
        (1, 3, (100, 1, 1), ((1, 1), (1, 1), (1, 1))),
    ],
)
def test_ranges(least, most, weights, ranges):
    assert split_range(least, most, named(*weights)) == named(*ranges)


@pytest.mark.parametrize(
    ("east", "west", "result"),
    [
        ({"keeps": 3}, {"keeps": 2, "wants": 5}, (5, 5)),
        ({"keeps": 7}, {"keeps": 2, "wants": 9}, (7, 3)),
        ({"keeps": 4, "wants": 9}, {"keeps": 2, "wants": 9}, (8, 2)),
        ({"keeps": 3, "wants": 9, "fits": 3}, {"keeps": 1}, (3, 7)),
        ({"keeps": 3, "fits": 3}, {"keeps": 1, "fits": 1}, (8, 2)),
        ({"keeps": 8, "fixed": True}, {"keeps": 2, "wants": 9}, (8, 2)),
        ({"keeps": 5, "wants": 20}, {"keeps": 5, "wants": 20}, (5, 5)),
        ({"keeps": 1, "wants": 40}, {"keeps": 9, "wants": 9}, (8, 2)),
    ],
)
def test_headroom(east, west, result):
    assert maxima(10, named(ShareRequest(own=8, **east), ShareRequest(own=2, **west))) == named(*result)


def test_minima_move_to_where_the_replicas_are():
    assert minima(named(4, 2), named(3, 3)) == named(3, 3)
    assert minima(named(4, 2), named(1, 2)) == named(4, 2)
