"""Outage objects: which parts of the simulated world are down, and when."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from seatrial.cluster.ports import Clock, Cluster
from seatrial.errors import InputError
from seatrial.kube.kinds import OUTAGE
from seatrial.kube.objects import Obj
from seatrial.kube.shapes import nearest
from seatrial.kube.times import format_time_exact, resolve_moment
from seatrial.notices import Notices

_FIELDS = ("of", "from", "to")
_OF_THE_HUB = ("hub", "controller")
_OF_A_MEMBER = ("member", "cluster", "metrics")
_CHOICES = "hub, controller, member/NAME, cluster/NAME or metrics/NAME"


class Part(NamedTuple):
    """What an Outage is of."""

    what: str
    member: str = ""

    def __str__(self) -> str:
        return f"{self.what}/{self.member}" if self.member else self.what


class Period(NamedTuple):
    """From `begin` up to, but not including, `end`. None is for good."""

    part: Part
    begin: int
    end: int | None


class Outages:
    def __init__(
        self, clock: Clock, start: int, notices: Notices, members: Sequence[str], listener: Callable[[Part], None]
    ) -> None:
        """`listener` is told of each part that has gone down or come back, before any actor runs in that instant."""
        self.down: dict[Part, int] = {}
        """Since when."""
        self._clock = clock
        self._start = start
        self._notices = notices
        self._members = members
        self._listener = listener
        self._planned: dict[tuple[str, str], Period] = {}
        self._past: list[Period] = []
        self._next_change: int | None = None

    def read(self, cluster: Cluster, home: str = "") -> None:
        """Follow the Outages among a cluster's objects. In the member `home`, one need not name it."""
        cluster.watch(OUTAGE, partial(self._on_outage, home))

    def so_far(self) -> list[Period]:
        """What has been down, in order. Outages of one part that overlap are one period."""
        lasting = [Period(part, since, None) for part, since in self.down.items()]
        return sorted(self._past + lasting, key=lambda period: (period.begin, period.part))

    def catch_up(self) -> None:
        if self._next_change is not None and self._next_change <= self._clock.now:
            self._refresh()

    def wake(self, key: str) -> None:
        self.catch_up()

    def settle(self) -> bool:
        return False

    def _on_outage(self, home: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None:
            self._planned.pop((home, key), None)
        else:
            try:
                period = self._planned[home, key] = self._period(new.get("spec"), home)
            except InputError as error:
                raise InputError(f"Outage {key}: {error}") from None
            if period.end is not None and period.end <= self._start:
                text = f"Outages that end before the run starts, at {format_time_exact(self._start)}, have no effect"
                self._notices.count(text, "object", key)
        self._refresh()

    def _refresh(self) -> None:
        now, periods = self._clock.now, self._planned.values()
        edges = (edge for period in periods for edge in (period.begin, period.end))
        self._next_change = min((edge for edge in edges if edge is not None and edge > now), default=None)
        if self._next_change is None:
            self._clock.cancel_timer(self, "")
        else:
            self._clock.set_timer(self, "", self._next_change)

        down = {part for part, begin, end in periods if begin <= now and (end is None or now < end)}
        changed = sorted(down ^ self.down.keys())
        for part in changed:
            if part in down:
                self.down[part] = now
            elif (since := self.down.pop(part)) < now:
                self._past.append(Period(part, since, now))
        for part in changed:
            self._listener(part)

    def _period(self, spec: object, home: str) -> Period:
        if not isinstance(spec, dict) or not isinstance(spec.get("of"), str):
            raise InputError("spec.of must say what is down, as in `spec: {of: hub, from: 5m, to: 20m}`")
        if stray := next((name for name in spec if name not in _FIELDS), None):
            raise InputError(f"there is no field spec.{str(stray)[:60]}; the fields are of, from and to")
        begin, end = (self._moment(spec, name) for name in ("from", "to"))
        if begin is not None and end is not None and end <= begin:
            raise InputError("spec.to must be later than spec.from; as durations, both count from the run's start")
        return Period(self._part(spec["of"], home), self._start if begin is None else begin, end)

    def _moment(self, spec: Obj, name: str) -> int | None:
        value = spec.get(name)
        try:
            return None if value is None else resolve_moment(str(value), self._start)
        except InputError as error:
            raise InputError(f"spec.{name}: {error}") from None

    def _part(self, text: str, home: str) -> Part:
        what, _, member = (word.strip() for word in text.partition("/"))
        what, said = what.lower(), f"spec.of is {text[:80]!r}"
        if what not in _OF_A_MEMBER and (what not in _OF_THE_HUB or member):
            raise InputError(f"{said}; give {_CHOICES if self._members else 'metrics'}")
        if not self._members:
            if what != "metrics":
                raise InputError(f"{said}, but a single cluster can lose only its metrics; add --member NAME=SOURCE")
            if member:
                self._notices.count("the run has one cluster, so these Outages are of its metrics", "object", text)
            return Part(what)
        if what in _OF_THE_HUB:
            return Part(what)
        member = member or home
        if member not in self._members:
            meant = nearest(member, self._members, cutoff=0.7)
            hint = f"did you mean {what}/{meant}?" if meant else f"write {what}/NAME with {', '.join(self._members)}"
            raise InputError(f"{said}, which names no member; {hint}")
        return Part(what, member)
