"""An engine that also plays the changes which a user made, each at its moment."""

import time
from array import array
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from seatrial.base.errors import InputError
from seatrial.base.warnings import IfNothingComes, IfOpenEnded, Outdated
from seatrial.kube.times import SECOND, format_duration
from seatrial.run.engine import Engine
from seatrial.run.plan import HUB, Plan
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.server.attempts import ALLOWANCE
from seatrial.server.cluster_changes import ClusterChanges
from seatrial.server.http_error import HttpError

if TYPE_CHECKING:
    from seatrial.run.cluster import SimulatedCluster
    from seatrial.run.fleet.hub import Hub
    from seatrial.server.real import RealResults


class UserChange(Protocol):
    def apply(self, run: "EditedRun") -> None: ...


class Journalled(NamedTuple):
    time: int
    change: UserChange
    number: int
    """No other change of this process has it."""


class EditedRun(Engine):
    is_live = False

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.warnings.mute(IfOpenEnded, True)
        self.journal: tuple[Journalled, ...] = ()
        """The session's, and so no part of a checkpoint."""
        self.applied = 0
        """How many of the journal's changes are behind it."""
        self.work = 0.0
        """The processor seconds that it took to get here."""
        self.instants = array("q")
        """The moments at which objects changed."""
        self.first_config = self.config
        self.stands_in = False
        self._asked_others = any(config.extenders for config in (self.config, *self.member_configs.values()))
        self.taps = {name: ClusterChanges(cluster, self.clock) for name, cluster in self.clusters.items()}
        self._real_results: RealResults | None = None
        if self.real and not plan.as_recorded:
            from seatrial.server import real

            self._real_results = real.RealResults(self.real, self.tap())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"journal": ()}

    def __del__(self) -> None:
        """Breaks the cycles among its parts, which would else wait for a collection that stops every thread."""
        if "taps" in vars(self) and not (self.real or self.is_live):
            for part in chain((self.clock,), *map(_parts_of, self.clusters.values())):
                getattr(part, "__dict__", {}).clear()

    @property
    def now(self) -> int:
        return self.clock.now

    @property
    def is_repeatable(self) -> bool:
        """Whether running it again gives the same, and troubles no other program."""
        return not (self.real or self.is_live or self._asked_others)

    @property
    def writes(self) -> int:
        return sum(tap.count for tap in self.taps.values())

    @property
    def places(self) -> "dict[str, SimulatedCluster | Hub]":
        """All that hold objects: the sites, and the hub."""
        return {**self.clusters, HUB: self.fleet.hub} if self.fleet else {**self.clusters}

    def standing_warnings(self) -> list[str]:
        """Without those about a configuration that has since been replaced, or that come too early."""
        return self.warnings.texts(without=[Outdated, IfNothingComes] if self.has_input_left() else [Outdated])

    def tap(self, cluster: str | None = None) -> ClusterChanges:
        """That of a member, or else of the only or the first cluster."""
        if not cluster:
            return next(tap for tap in self.taps.values() if tap.cluster is self.cluster)
        if self.fleet and cluster == HUB:
            raise HttpError(404, "the hub has no nodes and no pods; its objects are under /api/v1/objects")
        if cluster not in self.taps:
            members = ", ".join(filter(None, self.clusters)) or "none"
            raise HttpError(404, f"there is no member called {cluster[:80]}; the members are: {members}")
        return self.taps[cluster]

    def has_more(self) -> bool:
        """Whether anything is due but timers that only repeat."""
        return self.applied < len(self.journal) or self.next_due(None) is not None

    def place(self, cluster: str | None) -> "SimulatedCluster | Hub":
        """As `tap`, but also the hub."""
        return self.fleet.hub if self.fleet and cluster == HUB else self.tap(cluster).cluster

    def editable(self, cluster: str | None) -> "SimulatedCluster | Hub":
        if self.plan.as_recorded:
            raise HttpError(409, "with --as-recorded nothing is simulated, so objects cannot be changed")
        return self.place(cluster)

    def name_of(self, cluster: str | None) -> str:
        """The same for the first member, whether it is named or not."""
        return HUB if self.fleet and cluster == HUB else self.tap(cluster).cluster.name

    def config_of(self, cluster: str | None) -> SchedulerConfig:
        """Members may each have their own. For the hub it is the first member's."""
        return self.member_configs.get(self.name_of(cluster), self.config)

    def note_skipped(self, reason: str) -> None:
        text = "edits no longer apply after what was changed before them, and were skipped"
        self.warnings.count(text, "edit", f"at {format_duration(self.now - self.start)}: {reason}")

    def reconfigure(self, config: SchedulerConfig, warnings: list[str]) -> None:
        self._asked_others |= bool(config.extenders)
        super().reconfigure(config, warnings)

    def moment_after(self, seconds: float) -> int:
        """Where a running clock goes next."""
        return self.now + int(seconds * SECOND)

    def restarted(self) -> Engine:
        """A stand-in is a copy that has been taken back as far as its one question needs."""
        return self if self.stands_in else super().restarted()

    def step(self, until: int | None) -> bool:
        began, writes = time.thread_time(), self.writes
        due = self.journal[self.applied] if self.applied < len(self.journal) else None
        if due is None or (until is not None and due.time > until):
            stepped = super().step(until)
        elif not (stepped := super().step(due.time)):
            self._repeat(due)
            stepped = True
        if stepped:
            self._account(began, writes)
        return stepped

    def make(self, change: UserChange) -> None:
        """Apply a new change at the present moment."""
        began, writes = time.thread_time(), self.writes
        self._apply(change)
        self.settle()
        self._account(began, writes)

    def settle(self) -> None:
        super().settle()
        if self._real_results:
            self._real_results.collect()

    def _repeat(self, due: Journalled) -> None:
        self.clock.now = due.time
        self.applied += 1
        try:
            self._apply(due.change)
        except InputError as error:
            self.note_skipped(str(error))
        self.settle()

    def _apply(self, change: UserChange) -> None:
        for tap in self.taps.values():
            tap.attempts.allow(ALLOWANCE)
        change.apply(self)

    def _account(self, began: float, writes: int) -> None:
        self.work += time.thread_time() - began
        if self.is_repeatable and writes != self.writes and (not self.instants or self.instants[-1] != self.now):
            self.instants.append(self.now)


def _parts_of(cluster: "SimulatedCluster") -> list[object]:
    """Those that hold pods, and that no other run shares."""
    scheduler, cache = cluster.scheduler, cluster.scheduler.cache
    of_scheduler = (
        scheduler.queue,
        scheduler.signatures,
        cache,
        cache.nodes,
        cache.pod_counts,
        cache.assigned_pods,
        cache.watches,
    )
    return [cluster, cluster.store, cluster.applier, cluster.observer, scheduler, *of_scheduler, *cluster.actors]
