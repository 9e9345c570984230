"""What a result says about its run, beside the ledger."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from seatrial.controllers.hpa.loads import LoadSeries
from seatrial.results.verdict import Verdict


class Downtime(NamedTuple):
    of: str
    """As an Outage says it."""
    begin: int
    end: int | None
    """None if it outlasts the run."""


class RunFacts(Struct, frozen=True):
    sources: tuple[str, ...]
    start: int
    """The sources' start as a Unix time in nanoseconds. All other times count from it."""
    begin: int
    """Where this run began: 0, or the moment given to `--from`."""
    end: int
    as_recorded: bool
    scheduler_config: str | None
    """The configuration's name, or None for the default one."""
    seed: int
    wall_seconds: float
    warnings: tuple[str, ...]
    verdict: Verdict
    backend: str = "memory"
    scheduler: str = "built-in"
    scheduler_config_given: bool = False
    member_configs: Mapping[str, str | None] = field(default_factory=dict)
    """The name of each member's scheduler configuration."""
    outages: Sequence[Downtime] = ()
    loads: Sequence[LoadSeries] = ()
