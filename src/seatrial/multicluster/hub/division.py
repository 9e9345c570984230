"""Karmada's ways of dividing a number among clusters, as of its version 1.16.

Mirrors Karmada's pkg/scheduler/core/division_algorithm.go and pkg/util/helper/webstermethod.go.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from heapq import heapify, heapreplace

Counts = Mapping[str, int]


def by_weight(total: int, weights: Counts, *, least: int = 0, descending: bool = False) -> dict[str, int]:
    """Webster's method. Each cluster gets `least`, even if that passes the total. `descending` orders ties by name."""
    return dict(_by_weight(total, tuple(weights.items()), least, descending))


@lru_cache(maxsize=4096)
def _by_weight(total: int, weights: tuple[tuple[str, int], ...], least: int, descending: bool) -> Counts:
    whole = sum(weight for _, weight in weights)
    if not whole:
        return {name: least for name, _ in weights}
    # So much of its exact share is certain to go to each cluster, which leaves a few to give out one at a time.
    certain = max(0, total - len(weights) * (least + 1))
    given = {name: max(least, certain * weight // whole) for name, weight in weights}
    queue = [
        (Fraction(-weight, 2 * given[name] + 1), given[name], rank, name, weight)
        for rank, (name, weight) in enumerate(sorted(weights, reverse=descending))
    ]
    heapify(queue)
    for _ in range(total - sum(given.values())):
        _, _, rank, name, weight = queue[0]
        given[name] += 1
        heapreplace(queue, (Fraction(-weight, 2 * given[name] + 1), given[name], rank, name, weight))
    return given


def by_available_replicas(
    total: int, present: Counts, available: Counts, *, aggregated: bool = False, descending: bool = False
) -> dict[str, int] | None:
    """Dynamic weight or Aggregated: only the change is divided. None if too few replicas fit.

    `available` names every candidate, with how many more replicas fit there.
    """
    kept = {name: present.get(name, 0) for name in available}
    extra = total - sum(kept.values())
    if extra < 0:
        return by_weight(total, fewest(total, kept, kept) if aggregated else kept, descending=descending)
    if sum(available.values()) < extra:
        return None
    added = by_weight(extra, fewest(extra, available, kept) if aggregated else available, descending=descending)
    return {name: count + added.get(name, 0) for name, count in kept.items()}


def fewest(amount: int, available: Counts, present: Counts) -> dict[str, int]:
    """What fits in as few clusters as hold the amount: first those in use, and among equals the largest."""
    chosen: dict[str, int] = {}
    for name in sorted(available, key=lambda each: (not present.get(each), -available[each], each)):
        if amount <= 0:
            break
        chosen[name] = available[name]
        amount -= available[name]
    return chosen


def ties_descend(uid: str) -> bool:
    """Whether the uid's 32-bit FNV-1a hash is odd, which spreads the ties of many workloads over the clusters."""
    code = 0x811C9DC5
    for byte in uid.encode():
        code = (code ^ byte) * 0x01000193 & 0xFFFFFFFF
    return bool(uid) and code % 2 == 1
