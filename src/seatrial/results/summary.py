"""The figures of summary.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seatrial.base.version import __version__
from seatrial.kube.times import format_time_exact
from seatrial.results.allocation import Allocation, Totals, fractions
from seatrial.results.ledger import Ledger
from seatrial.results.pod_figures import PodFigures
from seatrial.results.run_facts import RunFacts
from seatrial.results.scaling_figures import scaling_figures
from seatrial.results.units import seconds

_LISTED = 5
_USUAL_FIRST = {"cpu": 0, "memory": 1, "pods": 3, "ephemeral-storage": 4}


def summarise(
    ledger: Ledger, facts: RunFacts, allocation: Allocation, pods: PodFigures, members: Mapping[str, Ledger]
) -> dict[str, Any]:
    """With members, `ledger` is theirs merged."""
    if_any = {
        "clusters": {name: _member_figures(name, each, facts) for name, each in members.items()},
        "autoscaling": scaling_figures(members or {"": ledger}, facts),
        "outages": outage_entries(facts),
    }
    return {
        "seatrial": __version__,
        "mode": "as-recorded" if facts.as_recorded else "replay",
        **facts.verdict.entries(),
        "sources": list(facts.sources),
        "backend": facts.backend,
        "scheduler": facts.scheduler,
        "scheduler_config_given": facts.scheduler_config_given,
        "scheduler_config": facts.scheduler_config,
        "seed": facts.seed,
        "start": format_time_exact(facts.start),
        "from_seconds": seconds(facts.begin),
        "simulated_seconds": seconds(facts.end - facts.begin),
        "wall_seconds": round(facts.wall_seconds, 6),
        **_figures(ledger, allocation, pods),
        "longest_waits": pods.longest_waits(_LISTED),
        "pending_reasons": pods.by_reason(pods.pending, _LISTED, names=3),
        "displaced_reasons": pods.by_reason(pods.stranded, _LISTED, names=3),
        **{key: value for key, value in if_any.items() if value},
        "warnings": list(facts.warnings),
    }


def outage_entries(facts: RunFacts) -> list[dict[str, Any]]:
    return [
        {"of": of, "from": seconds(begin), "to": None if end is None else seconds(end)}
        for of, begin, end in facts.outages
    ]


def _member_figures(name: str, ledger: Ledger, facts: RunFacts) -> dict[str, Any]:
    figures = _figures(ledger, Allocation(ledger, facts.begin, facts.end), PodFigures(ledger.pods, facts.end))
    return {"scheduler_config": facts.member_configs[name], **figures}


def _figures(ledger: Ledger, allocation: Allocation, pods: PodFigures) -> dict[str, Any]:
    resources = usual_order(allocation.resources)
    shares = {name: _mean_and_peak(allocation.totals(name), allocation.end) for name in resources}
    return {
        "nodes": len(allocation.nodes),
        "pods": {
            "total": len(ledger.pods.name),
            "scheduled": ledger.bindings,
            "pending": len(pods.pending),
            "preempted": len(ledger.preemptions),
            "moved": len(pods.moved),
            "displaced": len(ledger.displaced),
        },
        "displaced_without_node": len(pods.stranded),
        "preempted_in_recording": len(ledger.recorded_preemptions),
        "wait_seconds": pods.wait_seconds(),
        "allocation": {name: share for name, share in shares.items() if share},
    }


def usual_order(resources: list[str]) -> list[str]:
    return sorted(resources, key=lambda name: _USUAL_FIRST.get(name, 2))


def _mean_and_peak(totals: Totals, end: int) -> dict[str, float] | None:
    """Over the time in which some node offered the resource; None if none ever did."""
    shares = fractions(totals.requested, totals.allocatable)
    offered = ~np.isnan(shares)
    if not offered.any():
        return None
    shares, lengths = shares[offered], np.diff(totals.time, append=end)[offered]
    mean = (shares * (lengths / lengths.sum())).sum() if lengths.any() else shares[-1]
    return {"mean": float(np.clip(mean, shares.min(), shares.max())), "peak": float(shares.max())}
