"""What a run is asked to do."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from seatrial.backend_options import RealBackend
from seatrial.kube.times import Moment
from seatrial.trace.table import Table
from seatrial.trace.timeline import Source
from seatrial.transfer.hooks import Hook


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each field is the argument of `Simulation` with that name."""

    sources: tuple[Source, ...]
    scheduler_config: str | os.PathLike[str] | dict[str, Any] | None = None
    seed: int = 0
    as_recorded: bool = False
    start_from: Moment | None = None
    skip_unknown_plugins: bool = False
    hooks: tuple[Hook, ...] = ()
    backend: RealBackend | None = None
    plugins: tuple[object, ...] = ()
    allow_extenders: bool = False
    members: Mapping[str, tuple[Source, ...]] = field(default_factory=dict)
    failover_after: int | None = None
    """In nanoseconds."""


def as_sources(sources: Source | Iterable[Source]) -> tuple[Source, ...]:
    # A DataFrame is one source, though it iterates over its headers.
    is_one = isinstance(sources, str | os.PathLike | Mapping | Table) or hasattr(sources, "columns")
    return (sources,) if is_one else tuple(sources)  # type: ignore[return-value, arg-type]
