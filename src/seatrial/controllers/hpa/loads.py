"""A Load, parsed: for each metric, the total demand as steps over time."""

from bisect import bisect_right
from typing import NamedTuple

from seatrial.controllers.hpa.spec import MetricTarget, target_of
from seatrial.kube.defaults.autoscalers import series_of
from seatrial.kube.objects import Obj, key_of, labels_of
from seatrial.kube.quantity import nanos
from seatrial.kube.selectors import Selector
from seatrial.kube.times import resolve_moment

NEVER = 2**63


class Steps:
    def __init__(self, points: list[Obj], start: int) -> None:
        by_time = {resolve_moment(point["at"], start): nanos(point["value"]) for point in points}
        self.times = sorted(by_time)
        self.values = [by_time[time] for time in self.times]
        """In billionths."""

    def at(self, now: int) -> tuple[int, int]:
        """The value, which is 0 before the first point, and when the next step comes."""
        passed = bisect_right(self.times, now)
        return self.values[passed - 1] if passed else 0, self.times[passed] if passed < len(self.times) else NEVER


class Load:
    def __init__(self, obj: Obj, start: int) -> None:
        self.spec = spec = obj["spec"]
        self.key = key_of(obj)
        self.namespace: str = obj["metadata"].get("namespace", "default")
        self.target: MetricTarget | None = target_of(self.namespace, spec["target"]) if "target" in spec else None
        self.cluster: str | None = spec.get("cluster")
        self.container: str = spec.get("container", "")
        self._labels = labels_of(obj)
        series = series_of(spec).items()
        self.steps = {name: Steps(points, start) for name, points in series if isinstance(points, list)}
        self.end = max((each.times[-1] for each in self.steps.values()), default=start)

    def fits(self, selector: Selector) -> bool:
        """A metric's selector tells Loads apart only by the labels that they have."""
        return all(each.accepts(self._labels[each.key]) for each in selector if each.key in self._labels)


class LoadSeries(NamedTuple):
    namespace: str
    kind: str
    name: str
    """The target's; the Load's own, with an empty kind, if it has none."""
    cluster: str
    """Empty if all clusters share it."""
    metric: str
    times: list[int]
    """Nanoseconds since the Unix epoch."""
    values: list[float]
    """In cores, bytes or the metric's own unit."""
