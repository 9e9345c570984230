"""A run together with the changes that a user made, each of which it plays at its moment."""

import time
from array import array
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from seatrial.base.errors import InputError
from seatrial.base.warnings import AboutConfig, IfNothingComes, IfOpenEnded, Outdated
from seatrial.kube.times import SECOND, format_duration
from seatrial.run.engine import Engine
from seatrial.run.plan import HUB
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.server.cluster_changes import ALLOWANCE, ClusterChanges
from seatrial.server.http_error import HttpError

if TYPE_CHECKING:
    from seatrial.run.cluster import SimulatedCluster
    from seatrial.run.fleet.hub import Hub
    from seatrial.server.live import LiveSource
    from seatrial.server.real import RealResults

_numbers = count()


class UserChange(Protocol):
    def apply(self, run: "EditedRun") -> None: ...


class Journalled(NamedTuple):
    time: int
    change: UserChange
    number: int
    """No other change of this process has it."""


class EditedRun:
    def __init__(
        self, engine: Engine, live: "LiveSource | None" = None, first_config: SchedulerConfig | None = None
    ) -> None:
        """It takes the engine over, and with it the `live` cluster that the engine's events come from.

        `first_config` is that of an earlier run whose place it takes.
        """
        self.engine = engine
        self.plan, self.clock, self.warnings = engine.plan, engine.clock, engine.warnings
        self.start, self.begin, self.clusters = engine.start, engine.begin, engine.clusters
        self.seconds = engine.seconds
        self.is_live = live is not None
        self.can_start_over = engine.plan.is_in_memory and not live
        self._live = live
        self.warnings.mute(IfOpenEnded, True)
        self.journal: tuple[Journalled, ...] = ()
        """The session's, and so no part of a checkpoint."""
        self.applied = 0
        """How many of the journal's changes are behind it."""
        self.work = 0.0
        """The processor seconds that it took to get here."""
        self.instants = array("q")
        """The moments at which objects changed."""
        self.first_config = first_config or engine.cluster.config
        self._asked_others = any(cluster.config.extenders for cluster in self.clusters.values())
        self.changes = {name: ClusterChanges(cluster) for name, cluster in self.clusters.items()}
        self._real_results: RealResults | None = None
        if external := engine.cluster.external:
            from seatrial.server import real

            self._real_results = real.RealResults(external, self.changes_of())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"journal": ()}

    def __del__(self) -> None:
        """Else the run's memory would wait for a collection, which stops every thread."""
        if getattr(self, "can_start_over", False):
            self.engine.discard()

    def close(self) -> None:
        if self._live:
            self._live.close()
        self.engine.close()

    @property
    def now(self) -> int:
        return self.clock.now

    @property
    def is_repeatable(self) -> bool:
        """Whether running it again gives the same, and troubles no other program."""
        return self.can_start_over and not self._asked_others

    @property
    def writes(self) -> int:
        return sum(changes.count for changes in self.changes.values())

    @property
    def places(self) -> "dict[str, SimulatedCluster | Hub]":
        """All that hold objects: the clusters, and the hub."""
        return {**self.clusters, HUB: self.engine.hub} if self.engine.hub else {**self.clusters}

    def standing_warnings(self) -> list[str]:
        """Without those about a configuration that has since been replaced, or that come too early."""
        return self.warnings.texts(without=[Outdated, IfNothingComes] if self.engine.has_input_left() else [Outdated])

    def changes_of(self, cluster: str | None = None) -> ClusterChanges:
        """That of a member, or else of the only or the first cluster."""
        if not cluster:
            return self.changes[self.engine.cluster.name]
        if self.engine.hub and cluster == HUB:
            raise HttpError(404, "the hub has no nodes and no pods; its objects are under /api/v1/objects")
        if cluster not in self.changes:
            members = ", ".join(filter(None, self.clusters)) or "none"
            raise HttpError(404, f"there is no member called {cluster[:80]}; the members are: {members}")
        return self.changes[cluster]

    def cluster(self, name: str | None) -> "SimulatedCluster":
        return self.changes_of(name).cluster

    def has_more(self) -> bool:
        """Whether anything is due but timers that only repeat."""
        return self.applied < len(self.journal) or self.engine.loop.next_due(None) is not None

    def place(self, cluster: str | None) -> "SimulatedCluster | Hub":
        """As `cluster`, but also the hub."""
        return self.engine.hub if self.engine.hub and cluster == HUB else self.cluster(cluster)

    def editable(self, cluster: str | None) -> "SimulatedCluster | Hub":
        if not self.engine.cluster.is_simulated:
            raise HttpError(409, "with --as-recorded nothing is simulated, so objects cannot be changed")
        return self.place(cluster)

    def name_of(self, cluster: str | None) -> str:
        """The same for the first member, whether it is named or not."""
        return HUB if self.engine.hub and cluster == HUB else self.cluster(cluster).name

    def config_of(self, cluster: str | None) -> SchedulerConfig:
        """Members may each have their own. For the hub it is the first member's."""
        return self.clusters.get(self.name_of(cluster), self.engine.cluster).config

    def note_skipped(self, reason: str) -> None:
        text = "edits no longer apply after what was changed before them, and were skipped"
        self.warnings.count(text, "edit", f"at {format_duration(self.now - self.start)}: {reason}")

    def reconfigure(self, config: SchedulerConfig, warnings: list[str]) -> None:
        """Restart the scheduler of every cluster. `warnings` are those that loading the configuration gave."""
        self._asked_others |= bool(config.extenders)
        for cluster in self.clusters.values():
            cluster.reconfigure(config)
        self.warnings.outdate(AboutConfig)
        for text in warnings:
            self.warnings.add(AboutConfig(text))

    def moment_after(self, seconds: float) -> int:
        """Where a running clock goes next."""
        return self._live.catch_up() if self._live else self.now + int(seconds * SECOND)

    def advance(self, until: int | None, after_instant: Callable[[], None] | None = None) -> None:
        with self.engine.working():
            while self.step(until):
                if after_instant:
                    after_instant()
        if until is not None:
            self.clock.move_to(until)

    def step(self, until: int | None) -> bool:
        began, writes = time.thread_time(), self.writes
        due = self.journal[self.applied] if self.applied < len(self.journal) else None
        if due is None or (until is not None and due.time > until):
            stepped = self.engine.loop.step(until)
        elif not (stepped := self.engine.loop.step(due.time)):
            self._repeat(due)
            stepped = True
        if stepped:
            self._collect_results()
            self._account(began, writes)
        return stepped

    def make(self, change: UserChange) -> None:
        """Apply a new change at the present moment."""
        began, writes = time.thread_time(), self.writes
        self._apply(change)
        self.settle()
        self._account(began, writes)

    def keep(self, change: UserChange) -> None:
        """Put the change that has just been made in the journal."""
        entry = Journalled(self.now, change, next(_numbers))
        self.journal = (*self.journal[: self.applied], entry, *self.journal[self.applied :])
        self.applied += 1

    def follow(self, journal: tuple[Journalled, ...]) -> None:
        """A run that has been restored from a checkpoint has no journal until it is given one."""
        self.journal = journal

    def settle(self) -> None:
        self.engine.loop.settle()
        self._collect_results()

    def _collect_results(self) -> None:
        if self._real_results:
            self._real_results.collect()

    def _repeat(self, due: Journalled) -> None:
        self.clock.move_to(due.time)
        self.applied += 1
        try:
            self._apply(due.change)
        except InputError as error:
            self.note_skipped(str(error))
        self.settle()

    def _apply(self, change: UserChange) -> None:
        for changes in self.changes.values():
            changes.attempts.allow(ALLOWANCE)
        change.apply(self)

    def _account(self, began: float, writes: int) -> None:
        self.work += time.thread_time() - began
        if self.is_repeatable and writes != self.writes and (not self.instants or self.instants[-1] != self.now):
            self.instants.append(self.now)
