"""The controller's main loop: check the hub, win the Lease, run a term, and start again after losing it."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.warnings import counted
from seatrial.client.client import ApiError
from seatrial.client.connection import Connection
from seatrial.kube.kinds import HPA
from seatrial.kube.objects import Obj, annotations_of
from seatrial.kube.times import SECOND
from seatrial.multicluster.federate.definitions import resource_of
from seatrial.multicluster.federate.endpoints import Health
from seatrial.multicluster.federate.lease import NAME, NAMESPACE, Lease
from seatrial.multicluster.federate.link import ApiLink, DryRunLink, LinkListener, Mail
from seatrial.multicluster.federate.log import ControllerLog, Logger
from seatrial.multicluster.federate.preflight import (
    ACTED_ON,
    NOT_RUN,
    WHERE_THE_RULES_ARE,
    FederateSettings,
    HubPlan,
    controller_trace,
    prepare,
    refusal,
)
from seatrial.multicluster.federate.remote import HUB, Remote
from seatrial.multicluster.federate.writes import ApiWrite
from seatrial.multicluster.hub.actors import MEMBER_KINDS, federated_hpa_actors, propagation_actors
from seatrial.multicluster.hub.karmada import SHARE
from seatrial.multicluster.hub.ports import FederationOptions
from seatrial.multicluster.hub.targets import is_federated, range_of
from seatrial.sim.clock import VirtualClock
from seatrial.sim.ports import Actor, ConflictError, UnavailableError

FIRST_READING_SECONDS = 20.0
"""How long the actors wait for members that answer but have not been read whole, which would count as unreachable."""
STEP_SECONDS = 0.2
MEASURE_SECONDS = 1.0
TURNS_PER_STEP = 20
MAX_DRY_RUN_TURNS = 1000
_RESULTS: dict[type, str] = {ConflictError: "conflict", InputError: "refused", UnavailableError: "unavailable"}


class LeaderTerm:
    """The links and actors of one unbroken time as leader. A new term knows only what the API servers hold."""

    def __init__(
        self,
        hub: Remote,
        members: Mapping[str, Remote],
        plan: HubPlan,
        settings: FederateSettings,
        journal: ControllerLog,
        listener: LinkListener,
    ) -> None:
        self._inbox: SimpleQueue[tuple[ApiLink, Mail]] = SimpleQueue()
        self._log = journal
        self._clock = VirtualClock(time.time_ns())
        self._options = FederationOptions(failover_after=settings.failover_after, places_workloads=not plan.karmada)
        self._patience = time.monotonic() + FIRST_READING_SECONDS
        self._actors: list[Actor] | None = None
        self._busy = False
        link = DryRunLink if settings.dry_run else ApiLink
        of_members = [resource_of(kind) for kind in MEMBER_KINDS]
        self.hub = link(hub, plan.followed, self._inbox.put, listener)
        self.members = {name: link(remote, of_members, self._inbox.put, listener) for name, remote in members.items()}
        for kind in () if settings.force else ACTED_ON:
            self.hub.watch(kind, _refuse_if_controlled)
        for kind in NOT_RUN:
            self.hub.watch(kind, partial(self._point_out, kind))

    def close(self) -> None:
        for link in (self.hub, *self.members.values()):
            link.close()

    @property
    def acting(self) -> bool:
        return self._actors is not None and self.hub.reachable

    def listen(self, seconds: float) -> None:
        """Take in the clusters' news, waiting for some until a timer is due or for that long."""
        if self._busy:
            seconds = 0
        elif self.acting and (due := self._clock.next_time()) is not None:
            seconds = min(seconds, (due - time.time_ns()) / SECOND)
        with suppress(Empty):
            for position in range(self._inbox.qsize() or 1):
                link, news = self._inbox.get(timeout=0 if position else max(seconds, 0))
                link.receive(news)

    def start_if_read(self) -> None:
        if self._actors is None and self.hub.reachable:
            awaited = any(not link.reachable and not link.remote.problem for link in self.members.values())
            if not awaited or time.monotonic() > self._patience:
                self._clock.now = time.time_ns()
                given = self.hub, self.members, self._clock, self._log, self._options
                self._actors = [*propagation_actors(*given), *federated_hpa_actors(*given)]

    def settle(self, turns: int) -> bool:
        """Let the first actor that has work do it, at most so many times. True once all are at rest."""
        self._busy = False
        if self._actors is None or not self.hub.reachable:
            return True
        self._clock.now = max(self._clock.now, time.time_ns())
        self._clock.wake_due()
        self._busy = all(any(actor.settle() for actor in self._actors) for _ in range(turns))
        return not self._busy

    def ranges(self) -> dict[tuple[str, str, str], dict[str, int]]:
        """Of the hub's federated HPAs and the members' shares."""
        found = {}
        for link in (self.hub, *self.members.values()):
            for hpa in link.all(HPA).values():
                if is_federated(hpa) if link is self.hub else SHARE in annotations_of(hpa):
                    counts = dict(zip(("min", "max"), range_of(hpa), strict=True))
                    counts |= {each: hpa["status"].get(f"{each}Replicas", 0) for each in ("current", "desired")}
                    found[link.remote.name, hpa["metadata"]["namespace"], hpa["metadata"]["name"]] = counts
        return found

    def _point_out(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None:
            self._log.add(f"the hub has {kind.partition('.')[0]} {key}, but {NOT_RUN[kind]}")


def _refuse_if_controlled(key: str, old: Obj | None, new: Obj | None) -> None:
    if new and (trace := controller_trace(new)):
        raise refusal(trace)


class FederationController:
    def __init__(
        self, hub: Connection, members: Mapping[str, Connection], settings: FederateSettings, logger: Logger
    ) -> None:
        self.health = Health(reachable=dict.fromkeys((HUB, *members), False))
        self._settings = settings
        self._log = ControllerLog(logger, dry_run=settings.dry_run)
        self._stopping: Callable[[], bool] = bool
        self._term = 0
        self._stack = ExitStack()
        identities: dict[str, Remote] = {}
        self._hub = Remote(HUB, hub, identities, read_only=settings.dry_run)
        self._members = {
            name: Remote(name, connection, identities, read_only=settings.dry_run)
            for name, connection in members.items()
        }
        for remote in (self._hub, *self._members.values()):
            self._stack.enter_context(remote.client)
        self._lease = Lease(self._hub, settings.lease_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def prepare(self) -> None:
        """Call this first. It raises, before any write, if the clusters are not fit."""
        self._plan = prepare(self._hub, self._members, self._settings, self._log)
        if self._plan.karmada:
            self._log.progress("Karmada runs this hub: it places the workloads, and its bindings are followed.")

    def dry_run(self) -> None:
        """Make the writes that are due now on a copy of the clusters, until the actors are at rest."""
        with closing(self._new_term()) as term:
            while not term.acting:
                term.listen(STEP_SECONDS)
                if self._hub.problem:
                    raise SeatrialError(f"the hub: {self._hub.problem}")
                term.start_if_read()
            if not term.settle(MAX_DRY_RUN_TURNS):
                raise SeatrialError(f"the writes had not come to an end after {MAX_DRY_RUN_TURNS} turns")
        count = self.health.writes.total() + len(self._plan.absent)
        self._log.progress(f"Dry run: {counted(count, 'write')} would be made now, and none was.")

    def run(self, stopping: Callable[[], bool]) -> None:
        self._stopping = stopping
        client, lease = self._hub.client, self._lease
        try:
            client.run(lease.try_for())
        except ApiError as error:
            raise (InputError(f"{error}. {WHERE_THE_RULES_ARE}") if error.status == 403 else error) from None
        renewing = client.start(lease.keep_trying())
        try:
            while self._stand_by(renewing):
                self._lead()
        finally:
            renewing.cancel()
            client.run(lease.release())

    def seconds_allowed(self) -> float:
        return self._lease.seconds_left() if self._lease.term == self._term and not self._stopping() else 0.0

    def wrote(self, remote: Remote, write: ApiWrite, error: SeatrialError | None) -> None:
        self.health.beat = time.monotonic()
        self.health.writes[remote.name, write.verb, _RESULTS.get(type(error), "ok")] += 1
        if error is None:
            self._log.wrote(remote.name, write)

    def reached(self, remote: Remote, problem: str | None) -> None:
        self.health.reachable[remote.name] = problem is None
        if problem and not remote.problem:
            self._log.warn_now(f"{remote.title} is out of reach: {problem}")
        elif problem and problem != remote.problem:
            self._log.add(f"{remote.title} is still out of reach: {problem}")
        elif remote.problem and not problem:
            self._log.progress(f"Reached {remote.title} again.")
        remote.problem = problem

    def _stand_by(self, renewing: Future[Any]) -> bool:
        """Wait for the Lease. False if told to stop first."""
        lease, told = self._lease, None
        while not self._stopping():
            if renewing.done():
                renewing.result()
            if lease.seconds_left() > 0:
                return True
            self.health.beat = time.monotonic()
            self.health.not_ready = "the Lease cannot be read or written" if lease.problem else None
            if lease.holder not in (told, lease.identity):
                told = lease.holder
                self._log.progress(f"Standing by: {told} holds the Lease {NAMESPACE}/{NAME}.")
            time.sleep(STEP_SECONDS)
        return False

    def _lead(self) -> None:
        health = self.health
        self._term = self._lease.term
        self._log.progress(f"Leading as {self._lease.identity}, for {', '.join(self._members)}. Ctrl-C stops.")
        health.leading, measured = True, 0.0
        with closing(self._new_term()) as term:
            while self.seconds_allowed() > 0:
                health.beat = time.monotonic()
                health.not_ready = None if term.acting else "the hub has not been read"
                term.listen(STEP_SECONDS)
                term.start_if_read()
                term.settle(TURNS_PER_STEP)
                if health.beat - measured >= MEASURE_SECONDS:
                    measured, health.ranges = health.beat, term.ranges()
        health.leading, health.ranges, health.reachable = False, {}, dict.fromkeys(health.reachable, False)
        if not self._stopping():
            self._log.warn_now("the Lease was not renewed, so writing has stopped; members go on scaling")

    def _new_term(self) -> LeaderTerm:
        return LeaderTerm(self._hub, self._members, self._plan, self._settings, self._log, self)
