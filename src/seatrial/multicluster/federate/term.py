"""The links and actors of one unbroken time as leader. A new term knows only what the API servers hold."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from seatrial.kube.kinds import HPA
from seatrial.kube.objects import Obj, annotations_of
from seatrial.kube.times import SECOND
from seatrial.multicluster.federate.definitions import resource_of
from seatrial.multicluster.federate.link import ApiLink, DryRunLink, LinkListener, Mail
from seatrial.multicluster.federate.log import ControllerLog
from seatrial.multicluster.federate.preflight import (
    ACTED_ON,
    NOT_RUN,
    FederateSettings,
    HubPlan,
    controller_trace,
    refusal,
)
from seatrial.multicluster.federate.remote import Remote
from seatrial.multicluster.hub.actors import MEMBER_KINDS, federated_hpa_actors, propagation_actors
from seatrial.multicluster.hub.karmada import SHARE
from seatrial.multicluster.hub.ports import FederationOptions
from seatrial.multicluster.hub.targets import is_federated, range_of
from seatrial.sim.clock import VirtualClock
from seatrial.sim.ports import Actor

FIRST_READING_SECONDS = 20.0
"""How long the actors wait for members that answer but have not been read whole, which would count as unreachable."""


class LeaderTerm:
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
