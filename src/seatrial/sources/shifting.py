"""Moves objects from one run's clock to another's."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.defaults.autoscalers import series_of
from seatrial.kube.kinds import LOAD, OUTAGE, kind_of
from seatrial.kube.objects import EMPTY, Obj, edited
from seatrial.kube.times import SECOND, format_time, format_time_exact, parse_time, resolve_moment

_TIME_FIELDS = ("Time", "Timestamp", "At", "timeAdded")


def shifted(obj: Obj, offset: int) -> Obj:
    """With later timestamps, of those that a server or controller sets. What its author wrote stays."""
    if not offset:
        return obj
    meta, whole = obj["metadata"], round(offset / SECOND) * SECOND
    stamps = {name: _later(meta[name], whole) for name in ("creationTimestamp", "deletionTimestamp") if name in meta}
    obj = edited(obj, "metadata", **stamps)
    if "status" in obj:
        obj["status"] = _with_later_times(obj["status"], whole)
    if kind_of(obj) == "Node" and "taints" in obj.get("spec", EMPTY):
        obj = edited(obj, "spec", taints=_with_later_times(obj["spec"]["taints"], whole))
    return obj


def with_dates(obj: Obj, start: int, offset: int = 0) -> Obj:
    """A Load or Outage whose moments no longer count from `start`, and are later by `offset`."""

    def date(moment: Any) -> Any:
        with suppress(InputError):  # It is reported when the object is read.
            return format_time_exact(resolve_moment(str(moment), start) + offset)
        return moment

    kind, spec = kind_of(obj), obj.get("spec")
    if kind == OUTAGE and isinstance(spec, dict):
        return edited(obj, "spec", **{name: date(spec[name]) for name in ("from", "to") if spec.get(name) is not None})
    return {**obj, "spec": _with_dated_points(spec, date)} if kind == LOAD and spec else obj


def _with_dated_points(spec: Obj, date: Callable[[Any], Any]) -> Obj:
    series = {
        name: [{**point, "at": date(point["at"])} for point in points] if isinstance(points, list) else points
        for name, points in series_of(spec).items()
    }
    metrics = {name: series.pop(name) for name in spec.get("metrics", ())}
    return spec | series | ({"metrics": metrics} if metrics else {})


def _with_later_times(value: Any, offset: int) -> Any:
    if isinstance(value, list):
        return [_with_later_times(each, offset) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _later(each, offset) if name.endswith(_TIME_FIELDS) else _with_later_times(each, offset)
        for name, each in value.items()
    }


def _later(stamp: Any, offset: int) -> Any:
    with suppress(InputError, ValueError, OverflowError):
        return format_time(parse_time(stamp) + offset) if isinstance(stamp, str) else stamp
    return stamp
