"""The moments of Loads and Outages as dates, so that they hold in a recording that has another time 0."""

from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.kinds import LOAD, OUTAGE, kind_of
from seatrial.kube.objects import Obj, edited
from seatrial.kube.times import format_time_exact, resolve_moment


def dated(obj: Obj, start: int) -> Obj:
    """`start` is what its durations count from."""
    kind, spec = kind_of(obj), obj.get("spec")
    if kind == OUTAGE and isinstance(spec, dict):
        return edited(obj, "spec", **{name: _date(spec[name], start) for name in ("from", "to") if name in spec})
    if kind == LOAD and isinstance(spec, dict):
        series = {name: _points(spec[name], start) for name in ("cpu", "memory") if name in spec}
        metrics = {name: _points(points, start) for name, points in spec.get("metrics", {}).items()}
        return edited(obj, "spec", **series, metrics=metrics or None)
    return obj


def _points(points: list[Obj] | Obj, start: int) -> list[Obj] | Obj:
    return [{**each, "at": _date(each["at"], start)} for each in points] if isinstance(points, list) else points


def _date(moment: Any, start: int) -> Any:
    try:
        return format_time_exact(resolve_moment(str(moment), start))
    except InputError:
        return moment  # The run that reads it names the fault.
