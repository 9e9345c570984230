"""Finds the pods that went on waiting while they fitted one node all along."""

from collections import deque
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from seatrial.analysis.verify.probe_cluster import ProbeCluster
from seatrial.analysis.verify.steps import WAITING, Binding, Step
from seatrial.kube.objects import Obj, annotations_of, is_terminating, key_of
from seatrial.kube.pods import scheduler_of, unschedulable_message
from seatrial.kube.resources import requests_of
from seatrial.kube.times import SECOND
from seatrial.scheduler.cache.signature import signature_fields

_EVERY = 5 * SECOND
_FIRST_QUESTIONS = 5000
_STEPS_PER_QUESTION = 4


class IdleWait(NamedTuple):
    pod: str
    since: int
    until: int
    nodes: list[str]
    message: str


@dataclass(slots=True)
class _Waiter:
    number: int
    pod: Obj
    since: int
    likeness: bytes = b""
    """Empty until it has waited long enough to be asked about."""


@dataclass(slots=True)
class _WaiterGroup:
    """Pods that a scheduler cannot tell apart, and the nodes that have fitted them at every look of a stretch."""

    members: dict[int, _Waiter] = field(default_factory=dict)
    nodes: frozenset[str] = frozenset()
    since: int = 0
    until: int = 0
    asked_at: int = -1
    """How many changes that matter there had been by then."""


class IdleWaits:
    def __init__(self, probe: ProbeCluster, longest_backoff: int, begin: int, left_out: Container[int]) -> None:
        self.patience = longest_backoff * SECOND + _EVERY
        self.found: dict[int, IdleWait] = {}
        """Each pod's longest."""
        self.fell_behind = False
        self._probe = probe
        self._left_out = left_out
        self._waiters: dict[int, _Waiter] = {}
        self._young: deque[_Waiter] = deque()
        self._groups: dict[bytes, _WaiterGroup] = {}
        self._changes = 0
        self._unchanged_since = self._looked_at = begin
        self._credit = _STEPS_PER_QUESTION * (_FIRST_QUESTIONS // 10 if probe.is_real else _FIRST_QUESTIONS)

    def note(self, step: Step) -> None:
        """A step that has been applied."""
        self._credit += 1
        if isinstance(step, Binding):
            if step.bound is None:
                return
            self._leave(step.number)
        elif step.slot[0] == WAITING:
            self._on_waiting(int(step.slot[1]), step.new, step.time)
        if isinstance(step, Binding) or step.matters:
            self._changes += 1
            self._unchanged_since = max(self._unchanged_since, step.time)

    def look(self, now: int) -> None:
        """The probe cluster's state has held until now."""
        if now - self._looked_at >= _EVERY:
            self._look(now)

    def finish(self, now: int) -> None:
        self._look(now)
        for number in list(self._waiters):
            self._leave(number)

    def _look(self, now: int) -> None:
        self._looked_at = now
        while self._young and self._young[0].since <= now - _EVERY:
            waiter = self._young.popleft()
            if self._waiters.get(waiter.number) is waiter:
                waiter.likeness = _likeness(waiter.pod)
                self._groups.setdefault(waiter.likeness, _WaiterGroup()).members[waiter.number] = waiter
        for _ in range(len(self._groups)):
            if self._credit <= 0:
                self.fell_behind = True
                return
            likeness = next(iter(self._groups))
            group = self._groups[likeness] = self._groups.pop(likeness)  # In turn, should the credit not last.
            self._ask(group, now)

    def _ask(self, group: _WaiterGroup, now: int) -> None:
        if group.asked_at != self._changes:
            self._credit -= _STEPS_PER_QUESTION
            group.asked_at = self._changes
            waiter, names = next(iter(group.members.values())), self._probe.nodes.names
            fitting = frozenset(names[row] for row in self._probe.ask(waiter.number, waiter.pod).feasible.tolist())
            if not fitting & group.nodes or self._unchanged_since - group.until > 2 * _EVERY:
                for member in group.members.values() if group.until - group.since >= self.patience else ():
                    self._keep(member, group)
                group.nodes, group.since = fitting, self._unchanged_since
            group.nodes &= fitting
        group.until = now

    def _on_waiting(self, number: int, pod: Obj | None, time: int) -> None:
        waiter = self._waiters.get(number)
        if pod is None or number in self._left_out or not self._is_queued(number, pod):
            self._leave(number)
        elif waiter and waiter.pod["spec"] == pod["spec"]:
            waiter.pod = pod
        else:
            self._leave(number)
            waiter = self._waiters[number] = _Waiter(number, pod, time)
            self._young.append(waiter)

    def _is_queued(self, number: int, pod: Obj) -> bool:
        held_back = pod["spec"].get("schedulingGates") or is_terminating(pod) or self._probe.is_placed(number)
        return not held_back and scheduler_of(pod) in self._probe.scheduler.profiles

    def _leave(self, number: int) -> None:
        waiter = self._waiters.pop(number, None)
        if waiter and waiter.likeness:
            group = self._groups[waiter.likeness]
            self._keep(waiter, group)
            del group.members[number]
            if not group.members:
                del self._groups[waiter.likeness]

    def _keep(self, waiter: _Waiter, group: _WaiterGroup) -> None:
        since, before = max(group.since, waiter.since), self.found.get(waiter.number)
        if group.nodes and group.until - since >= (before.until - before.since if before else self.patience):
            pod = waiter.pod
            found = IdleWait(key_of(pod), since, group.until, sorted(group.nodes), unschedulable_message(pod))
            self.found[waiter.number] = found


def _likeness(pod: Obj) -> bytes:
    return msgspec.json.encode((signature_fields(pod), requests_of(pod), annotations_of(pod)))
