"""What a run is asked to do."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from seatrial.base import system
from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import is_namespace_name
from seatrial.kube.times import Moment, parse_span
from seatrial.real.options import RealBackend
from seatrial.scheduler.config.loader import load_config
from seatrial.scheduler.config.types import Runner, SchedulerConfig
from seatrial.sources.hooks import Hook
from seatrial.sources.table import Table
from seatrial.sources.timeline import Source, Timeline

HUB = "hub"
"""What warnings call the hub, so no member may have this name."""
_MEMBER_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")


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
    allow_extenders: bool | Collection[str] = False
    """All, none, or those under these addresses."""
    members: Mapping[str, tuple[Source, ...]] = field(default_factory=dict)
    failover_after: int | None = None
    """In nanoseconds."""
    namespace: str = "default"
    repack: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.backend, RealBackend | None):
            raise InputError(
                f"backend is seatrial.RealBackend(...), or None for the memory backend, not {self.backend!r}"
            )
        if self.backend and not system.HAS_PROCESS_GROUPS:
            raise InputError("the real backend needs Linux or macOS; on Windows, run seatrial under WSL")
        if self.members and self.backend:
            raise InputError("members are simulated in memory; leave out the real backend, or replay each one alone")
        if self.failover_after is not None and not self.members:
            raise InputError("--failover-after is about members that the hub cannot reach; add --member NAME=SOURCE")
        if not is_namespace_name(self.namespace):
            raise InputError(f"{self.namespace!r:.72} is not a namespace's name; use a-z, 0-9 and '-'")
        if self.repack and self.as_recorded:
            raise InputError("--as-recorded keeps pods on their nodes and --repack places them afresh; give only one")

    def timeline(self, warnings: Warnings) -> Timeline:
        """The events of `sources`."""
        return Timeline(self.sources, warnings, self.start_from, self.namespace)

    @property
    def is_in_memory(self) -> bool:
        """Whether all of the run's state is in this process, so that it can be saved or made again."""
        return self.backend is None

    @property
    def mode(self) -> str:
        """As answers name it."""
        return "as-recorded" if self.as_recorded else "replay"

    @property
    def runner(self) -> Runner:
        """Which scheduler is to run the configuration."""
        return "built-in" if self.backend is None else "own" if self.backend.scheduler_binary else "stock"

    def load_config(
        self, source: str | os.PathLike[str] | dict[str, Any] | None, warnings: Warnings, *, may_read_files: bool = True
    ) -> SchedulerConfig:
        """A scheduler configuration, as this plan's scheduler, plugins and permissions make it."""
        return load_config(
            source,
            warnings,
            skip_unknown_plugins=self.skip_unknown_plugins,
            runner=self.runner,
            plugins=self.plugins,
            allow_extenders=self.allow_extenders,
            may_read_files=may_read_files,
        )


def as_sources(sources: Source | Iterable[Source]) -> tuple[Source, ...]:
    # A DataFrame is one source, though it iterates over its headers.
    is_one = isinstance(sources, str | os.PathLike | Mapping | Table) or hasattr(sources, "columns")
    return (sources,) if is_one else tuple(sources)  # type: ignore[return-value, arg-type]


def as_members(members: Mapping[str, Source | Iterable[Source]] | None) -> dict[str, tuple[Source, ...]]:
    if not isinstance(members, Mapping | None):
        raise InputError('members maps each name to its sources, as in members={"east": "east.yaml"}')
    for name in members or ():
        if not isinstance(name, str) or not _MEMBER_NAME.fullmatch(name):
            raise InputError(f"{name!r:.80} cannot name a member; use up to 63 letters, digits and hyphens, like eu-1")
        if name.lower() == HUB:
            raise InputError(f"no member can be called {name}; the hub's sources are those given without a name")
    return {name: as_sources(sources) for name, sources in (members or {}).items()}


def as_failover_delay(delay: str | float | None) -> int | None:
    if delay is None:
        return None
    try:
        length = parse_span(delay if isinstance(delay, str) else f"{delay:.9f}")
    except (InputError, TypeError):
        length = -1
    if length < 0:
        raise InputError(f"--failover-after takes a duration such as 5m, not {delay!r:.60}")
    return length
