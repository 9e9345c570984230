"""How much of the load a run had on nodes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seatrial.kube.pods import FINAL_PHASES
from seatrial.kube.times import SECOND
from seatrial.results.allocation import Floats, Ints
from seatrial.results.ledger import Ledger
from seatrial.results.ledger_columns import NEVER, ResourceLog


class Served(NamedTuple):
    """By resource, of which `pods` is one."""

    work: dict[str, float]
    """What pods held, times the seconds for which they held it."""
    delayed: dict[str, float]
    """The work that pods without a run time missed through waits that ended."""
    at_end: dict[str, float]


def served(ledger: Ledger, end: int, passed_over: Sequence[int], with_run_time: Sequence[int]) -> Served:
    """Both lists are of rows of the ledger."""
    log, columns = ledger.requested, ledger.pods
    rows, bundles = np.array(log.pod, np.int64), np.array(log.bundle, np.int64)
    signs = np.array(log.sign, np.int64) * ~np.isin(rows, passed_over)
    seconds = signs * (end - np.array(log.time, np.int64)) / SECOND

    finished = np.array(columns.finished, np.int64)
    lifetimes = (np.where(finished == NEVER, end, finished) - np.array(columns.created, np.int64)) / SECOND
    waits = lifetimes - np.bincount(rows, seconds, len(lifetimes))
    waits[np.array([outcome in FINAL_PHASES for outcome in columns.outcome], bool)] = 0
    waits[np.array([*passed_over, *with_run_time], np.int64)] = 0
    placed, firsts = np.unique(rows, return_index=True)
    return Served(
        _by_resource(log, bundles, seconds),
        _by_resource(log, bundles[firsts], waits[placed]),
        _by_resource(log, bundles, signs.astype(float)),
    )


def _by_resource(log: ResourceLog, bundles: Ints, weights: Floats) -> dict[str, float]:
    """Rounded, since sums of floats leave dust."""
    totals = Counter[str]()
    for amounts, weight in zip(
        log.bundles, np.bincount(bundles, weights, len(log.bundles)).round(3).tolist(), strict=True
    ):
        for resource, amount in amounts.items():
            totals[resource] += amount * weight
    return dict(totals)
