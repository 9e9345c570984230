"""Chooses among the members that may hold an object, as Karmada's scheduler does for `spreadConstraints`.

Mirrors Karmada's pkg/scheduler/core/spreadconstraint/select_clusters.go and group_clusters.go.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from seatrial.base.errors import SeatrialError
from seatrial.base.warnings import counted
from seatrial.multicluster.hub.placement_spec import Spread

_HOLDER_SCORE = 100
_CAPACITY_SCORE = 1000


class SpreadError(SeatrialError):
    def __init__(self, reason: str, message: str, *, lacks_capacity: bool = False) -> None:
        super().__init__(message)
        self.reason = reason
        self.lacks_capacity = lacks_capacity or reason == "Unschedulable"


class CandidateCluster(NamedTuple):
    name: str
    region: str
    holds: bool
    capacity: int
    """The replicas that it has, and those that would still fit."""


class _Region(NamedTuple):
    name: str
    score: int
    members: list[CandidateCluster]


def select(
    candidates: Sequence[CandidateCluster], spreads: Mapping[str, Spread], replicas: int, *, duplicated: bool
) -> list[str]:
    """Zones and providers have no part in it. Raises UnschedulableError."""
    ranked = sorted(candidates, key=_rank)
    field = "region" if "region" in spreads else "cluster"
    if not spreads[field].max_groups:
        raise _unmet(f"its spread constraint by {field} has no maxGroups, and so allows none")
    if field == "region":
        chosen = _by_region(ranked, spreads["region"], spreads["cluster"], replicas, duplicated)
    else:
        chosen = _by_cluster(ranked, spreads["cluster"], 0 if duplicated else replicas)
    return sorted(each.name for each in chosen)


def _by_cluster(ranked: list[CandidateCluster], clusters: Spread, replicas: int) -> list[CandidateCluster]:
    """The best that are allowed. While they lack capacity, each from the last gives way to the largest of the rest."""
    if len(ranked) < clusters.min_groups:
        raise _unmet(f"it must spread over {clusters.min_groups} members, and only {len(ranked)} can have it")
    chosen, rest = ranked[: clusters.max_groups], ranked[clusters.max_groups :]
    for place in reversed(range(len(chosen))):
        if rest and _capacity(chosen) < replicas:
            largest = max(rest, key=lambda each: each.capacity)
            if largest.capacity > chosen[place].capacity:
                rest[rest.index(largest)], chosen[place] = chosen[place], largest
    if _capacity(chosen) < replicas:
        text = f"it needs {counted(replicas, 'replica')} in {counted(len(chosen), 'member')}"
        text += f", and the largest have room for {_capacity(chosen):,}"
        raise SpreadError("SchedulerError", text, lacks_capacity=True)
    return chosen


def _by_region(
    ranked: list[CandidateCluster], limits: Spread, clusters: Spread, replicas: int, duplicated: bool
) -> list[CandidateCluster]:
    """The best member of each chosen region, and then the best of their others."""
    grouped: dict[str, list[CandidateCluster]] = {}
    for each in ranked:
        grouped.setdefault(each.region, []).append(each)
    if len(grouped) < limits.min_groups:
        raise _unmet(f"it must spread over {limits.min_groups} regions, and only {len(grouped)} can have it")
    part, least = -(-replicas // limits.min_groups), max(limits.min_groups, clusters.min_groups)
    regions = [
        _Region(name, _score_for_all(members, replicas) if duplicated else _score_for(members, part, least), members)
        for name, members in grouped.items()
    ]
    regions.sort(key=lambda each: (len(each.members), -each.score, each.name))
    options = sorted(
        _options([], regions, limits, clusters.min_groups),
        key=lambda option: (-sum(each.score for each in option), -_size(option)),
    )
    if not options:
        raise _unmet(f"no {counted(limits.max_groups, 'region')} can give it {clusters.min_groups} members")
    best = options[0]
    for option in options:
        if option == best[: len(option)]:
            best = option
    others = sorted((member for region in best for member in region.members[1:]), key=_rank)
    return [region.members[0] for region in best] + others[: max(0, clusters.max_groups - len(best))]


def _options(taken: list[_Region], rest: list[_Region], limits: Spread, members: int) -> Iterator[list[_Region]]:
    """Each set of regions that became enough with its last one, the highest score first."""
    if len(taken) >= limits.min_groups and _size(taken) >= members:
        yield sorted(taken, key=lambda each: (-each.score, each.name))
    elif limits.min_groups - len(rest) <= len(taken) < limits.max_groups:
        for index, region in enumerate(rest):
            yield from _options([*taken, region], rest[index + 1 :], limits, members)


def _score_for_all(members: list[CandidateCluster], replicas: int) -> int:
    able = [each for each in members if each.capacity >= replicas]
    return len(able) * _CAPACITY_SCORE + _mean_score(able) if able else 0


def _score_for(members: list[CandidateCluster], part: int, least: int) -> int:
    needed = next((members[:n] for n in range(least, len(members)) if _capacity(members[:n]) >= part), members)
    return min(part, _capacity(needed)) * _CAPACITY_SCORE + _mean_score(needed)


def _mean_score(members: list[CandidateCluster]) -> int:
    return _HOLDER_SCORE * sum(each.holds for each in members) // len(members)


def _rank(candidate: CandidateCluster) -> tuple[bool, int, str]:
    return not candidate.holds, -candidate.capacity, candidate.name


def _capacity(members: list[CandidateCluster]) -> int:
    return sum(each.capacity for each in members)


def _size(regions: list[_Region]) -> int:
    return sum(len(each.members) for each in regions)


def _unmet(message: str) -> SpreadError:
    return SpreadError("SchedulerError", message)
