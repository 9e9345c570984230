"""Outage objects: which parts of the simulated world are down, and when."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from heapq import heappop, heappush
from typing import NamedTuple

from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import LOAD, OUTAGE, kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.times import format_time_exact, resolve_moment
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sources.event import Event

_FIELDS = ("of", "from", "to")
_OF_THE_HUB = ("hub", "controller")
_OF_A_MEMBER = ("member", "cluster", "metrics")
_CHOICES = "hub, controller, member/NAME, cluster/NAME or metrics/NAME"

_Name = tuple[str, str]
"""The member whose sources hold an Outage, and its key."""


class OutageTarget(NamedTuple):
    """What an Outage is of."""

    what: str
    member: str = ""

    def __str__(self) -> str:
        return f"{self.what}/{self.member}" if self.member else self.what


class Period(NamedTuple):
    """From `begin` up to, but not including, `end`. None is for good."""

    part: OutageTarget
    begin: int
    end: int | None


class Outages:
    def __init__(
        self,
        clock: Clock,
        start: int,
        warnings: Warnings,
        members: Sequence[str],
        listener: Callable[[OutageTarget, bool], None],
    ) -> None:
        """`listener` is told of each part that has gone down (True) or come back, before any actor runs then."""
        self.down: dict[OutageTarget, int] = {}
        """Since when."""
        self._clock = clock
        self._start = start
        self._warnings = warnings
        self._members = members
        self._listener = listener
        self._planned: dict[_Name, Period] = {}
        self._in_force: dict[_Name, OutageTarget] = {}
        self._causes: Counter[OutageTarget] = Counter()
        self._past: list[Period] = []
        self._edges: list[tuple[int, _Name]] = []
        """A heap of the times to come at which an Outage begins or ends."""

    def read(self, cluster: ClusterStore, home: str = "") -> None:
        """Follow the Outages among a cluster's objects. In the member `home`, one need not name it."""
        cluster.watch(OUTAGE, partial(self._on_outage, home))

    def so_far(self) -> list[Period]:
        """What has been down, in order. Outages of one part that overlap are one period."""
        lasting = [Period(part, since, None) for part, since in self.down.items()]
        return sorted(self._past + lasting, key=lambda period: (period.begin, period.part))

    def catch_up(self) -> None:
        due = []
        while self._edges and self._edges[0][0] <= self._clock.now:
            due.append(heappop(self._edges)[1])
        if due:
            self._review(due)

    def wake(self, key: str) -> None:
        self.catch_up()

    def settle(self) -> bool:
        return False

    def _on_outage(self, home: str, key: str, old: Obj | None, new: Obj | None) -> None:
        name = home, key
        if new is None:
            self._planned.pop(name, None)
        else:
            period = self._planned[name] = period_of(new, self._start, self._members, self._warnings, home)
            for edge in (period.begin, period.end):
                if edge is not None and edge > self._clock.now:
                    heappush(self._edges, (edge, name))
        self._review([name])

    def _review(self, names: list[_Name]) -> None:
        now, parts = self._clock.now, set()
        for name in names:
            if part := self._in_force.pop(name, None):
                self._causes[part] -= 1
                parts.add(part)
            period = self._planned.get(name)
            if period and period.begin <= now and (period.end is None or now < period.end):
                self._in_force[name] = period.part
                self._causes[period.part] += 1
                parts.add(period.part)
        changed = sorted(part for part in parts if (self._causes[part] > 0) != (part in self.down))
        for part in changed:
            if part not in self.down:
                self.down[part] = now
            elif (since := self.down.pop(part)) < now:
                self._past.append(Period(part, since, now))
        for part in changed:
            self._listener(part, part in self.down)
        self._set_timer()

    def _set_timer(self) -> None:
        while self._edges:
            edge, name = self._edges[0]
            if edge in self._planned.get(name, ()):
                self._clock.set_timer(self, "", edge)
                return
            heappop(self._edges)  # Its Outage has been edited or deleted.
        self._clock.cancel_timer(self, "")


def period_of(outage: Obj, start: int, members: Sequence[str] | None, warnings: Warnings, home: str = "") -> Period:
    """Where the `members` are not known, any name will do."""
    try:
        spec = outage.get("spec")
        if not isinstance(spec, dict) or not isinstance(spec.get("of"), str):
            raise InputError("spec.of must say what is down, as in `spec: {of: hub, from: 5m, to: 20m}`")
        if stray := next((name for name in spec if name not in _FIELDS), None):
            raise InputError(f"there is no field spec.{str(stray)[:60]}; the fields are of, from and to")
        begin, end = (_moment(spec, name, start) for name in ("from", "to"))
        if begin is not None and end is not None and end <= begin:
            raise InputError("spec.to must be later than spec.from; as durations, both count from the run's start")
        part = _part(spec["of"], members, warnings, home)
    except InputError as error:
        raise InputError(f"Outage {key_of(outage)}: {error}") from None
    if end is not None and end <= start:
        text = f"Outages that end before the run starts, at {format_time_exact(start)}, have no effect"
        warnings.count(text, "object", key_of(outage))
    return Period(part, start if begin is None else begin, end)


def _moment(spec: Obj, name: str, start: int) -> int | None:
    value = spec.get(name)
    try:
        return None if value is None else resolve_moment(str(value), start)
    except InputError as error:
        raise InputError(f"spec.{name}: {error}") from None


def _part(text: str, members: Sequence[str] | None, warnings: Warnings, home: str) -> OutageTarget:
    what, _, member = (word.strip() for word in text.partition("/"))
    what, said = what.lower(), f"spec.of is {text[:80]!r}"
    if what not in _OF_A_MEMBER and (what not in _OF_THE_HUB or member):
        raise InputError(f"{said}; give {_CHOICES}")
    if members is None:
        return OutageTarget(what, member)
    if not members:
        if what != "metrics":
            raise InputError(f"{said}, but a single cluster can lose only its metrics; add --member NAME=SOURCE")
        if member:
            warnings.count("the run has one cluster, so these Outages are of its metrics", "object", text)
        return OutageTarget(what)
    if what in _OF_THE_HUB:
        return OutageTarget(what)
    member = member or home
    if member not in members:
        meant = nearest(member, members, cutoff=0.7)
        hint = f"did you mean {what}/{meant}?" if meant else f"write {what}/NAME with {', '.join(members)}"
        raise InputError(f"{said}, which names no member; {hint}")
    return OutageTarget(what, member)


class EventBuffer:
    """Where a cluster's events wait while it is down."""

    def __init__(self, apply: Callable[[Sequence[Event]], None], warnings: Warnings) -> None:
        self._apply = apply
        self._warnings = warnings
        self._waiting: list[list[Event]] = []

    def hold(self, events: Sequence[Event]) -> None:
        """Keep the events of an instant. Loads and Outages are no writes to the cluster, so they never wait."""
        writes, others = [], []
        for event in events:
            if event.action == "Snapshot":
                writes.append(event)
            elif (kind := kind_of(event.obj)) in (LOAD, OUTAGE):
                others.append(event)
            else:
                writes.append(event)
                text = "events that come while it is down wait until it is back"
                self._warnings.count(text, "event", f"{event.where}: {kind} {key_of(event.obj)}")
        if writes:
            self._waiting.append(writes)
        if others:
            self._apply(others)

    @property
    def is_holding(self) -> bool:
        return bool(self._waiting)

    def release(self) -> None:
        waiting, self._waiting = self._waiting, []
        for events in waiting:
            self._apply(events)
