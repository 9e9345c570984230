"""How an HPA's range is shared among members, and how headroom moves to where it is needed. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass

from seatrial.multicluster.hub.division import Counts, by_weight


def split_range(least: int, most: int, weights: Counts, *, descending: bool = False) -> dict[str, tuple[int, int]]:
    """Each member's own minimum and maximum. `most` must be at least the number of members."""
    minima = by_weight(least, weights, least=1, descending=descending)
    maxima = by_weight(most, weights, least=1, descending=descending)
    return {name: (minima[name], maxima[name]) for name in weights}


@dataclass(slots=True, kw_only=True)
class ShareRequest:
    """What a member has to say about its maximum."""

    own: int
    """Its share by weight."""
    keeps: int
    """What it is using."""
    wants: int = 0
    """What its metrics call for."""
    fits: int | None = None
    """How many replicas fit, if it is full."""
    fixed: bool = False
    """It cannot be reached, so it cannot be made to give anything up."""


def maxima(total: int, claims: Mapping[str, ShareRequest]) -> dict[str, int]:
    """They sum to the total, unless unreachable members hold so much that the others cannot have one each."""
    given = {name: claim.keeps for name, claim in claims.items()}
    own = {name: claim.own for name, claim in claims.items()}
    if all(claim.fits is None and max(claim.keeps, claim.wants) <= claim.own for claim in claims.values()):
        return own
    usable = {name: _capped(claim.own, claim) for name, claim in claims.items()}
    wanted = {name: _capped(claim.wants, claim) for name, claim in claims.items()}
    movable = [name for name, claim in claims.items() if not claim.fixed]
    _lower(given, total, {name: own[name] for name in movable})
    _lower(given, total, dict.fromkeys(movable, 1))
    _raise(given, total, {name: min(wanted[name], own[name]) for name in movable})
    _raise(given, total, {name: wanted[name] for name in movable})
    _reclaim(given, own, {name: wanted[name] for name in movable})
    _raise(given, total, usable)
    if not_full := {name: own[name] for name in movable if claims[name].fits is None}:
        for name, extra in by_weight(max(0, total - sum(given.values())), not_full).items():
            given[name] += extra
    _raise(given, total, own)
    return given


def minima(own: Counts, running: Counts) -> dict[str, int]:
    """The same sum as `own`, with as much as possible moved from members that run less to those that run more."""
    given = {name: min(least, running[name]) for name, least in own.items()}
    _raise(given, sum(own.values()), running)
    _raise(given, sum(own.values()), own)
    return given


def _capped(count: int, claim: ShareRequest) -> int:
    return count if claim.fits is None else min(count, claim.fits)


def _raise(given: dict[str, int], total: int, goals: Counts) -> None:
    """Use what is left of the total, in proportion to how far each is below its goal."""
    gaps = {name: goal - given[name] for name, goal in goals.items() if goal > given[name]}
    for name, step in _portions(total - sum(given.values()), gaps).items():
        given[name] += step


def _lower(given: dict[str, int], total: int, floors: Counts) -> None:
    gaps = {name: given[name] - floor for name, floor in floors.items() if given[name] > floor}
    for name, step in _portions(sum(given.values()) - total, gaps).items():
        given[name] -= step


def _portions(amount: int, gaps: Counts) -> Counts:
    if amount <= 0:
        return {}
    return gaps if sum(gaps.values()) <= amount else by_weight(amount, gaps)


def _reclaim(given: dict[str, int], own: Counts, wanted: Counts) -> None:
    """A lender takes back replicas that are in use only while its pods would still be the busier ones.

    Under a load that all pods share, taking them back would stop pods at the peak only to start them elsewhere.
    """
    for lender, need in wanted.items():
        for borrower, rival in wanted.items():
            most = min(min(need, own[lender]) - given[lender], given[borrower] - own[borrower])
            if most > 0:
                even = (need * given[borrower] - rival * given[lender]) // (need + rival)
                step = max(0, min(most, even))
                given[lender] += step
                given[borrower] -= step
