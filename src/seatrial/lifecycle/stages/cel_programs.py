"""CEL expressions over `self`, with KWOK's functions."""

import logging
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from typing import Any

import celpy
import re2
from celpy import celtypes
from celpy.adapter import json_to_cel
from celpy.celparser import CELParseError
from celpy.evaluation import CELEvalError

from seatrial.errors import InputError
from seatrial.kube.objects import Obj
from seatrial.kube.quantity import NANO, nanos
from seatrial.kube.times import SECOND
from seatrial.lifecycle.stages.bounds import Runaway, bounded
from seatrial.lifecycle.stages.surroundings import Surroundings, present, surrounded_by

# KWOK gives CEL a Pod or Node as a Go struct, whose absent fields have their type's zero value.
_ZEROS: dict[str, Obj] = {
    "metadata": {"namespace": "", "labels": {}, "annotations": {}, "finalizers": [], "ownerReferences": []},
    "spec": {"hostNetwork": False, "unschedulable": False, "nodeSelector": {}, "priorityClassName": ""}
    | {name: [] for name in ("initContainers", "tolerations", "volumes", "readinessGates", "taints")},
    "status": dict.fromkeys(("phase", "podIP", "hostIP", "reason", "message"), "")
    | {name: [] for name in ("conditions", "containerStatuses", "initContainerStatuses", "addresses")},
}
_QUANTITY_MAPS = ("requests", "limits", "capacity", "allocatable", "overhead")
_TIME_FIELDS = ("Timestamp", "Time", "At")
_TESTED = re.compile(r"has\(\s*self\.(\w+)\.(\w+)\s*\)")

# The library logs each error that it then raises.
for _logger in ("celpy", "Evaluator", "evaluation", "Environment", "NameContainer", "celtypes"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


class _Quantity(celtypes.DoubleType):  # type: ignore[misc,unused-ignore]
    def __mul__(self, other: Any) -> Any:
        return _Quantity(float(self) * float(other))

    def __truediv__(self, other: Any) -> Any:
        return _Quantity(float(self) / float(other))


def evaluate(expression: str, obj: Obj, around: Surroundings) -> Any:
    """A bool, number or text, with a duration as nanoseconds. InputError if the expression fails."""
    return evaluate_with(expression, {"self": obj}, around)


def evaluate_with(expression: str, variables: dict[str, Obj], around: Surroundings) -> Any:
    try:
        with surrounded_by(around):
            bound = {name: _bound(obj, expression) for name, obj in variables.items()}
            value = bounded(_named(expression), partial(program(expression).evaluate, bound))
    except Runaway:
        raise
    except Exception as error:  # The library lets Python's own errors through.
        problem = str(error.args[0] if error.args else error).partition(" (in activation")[0]
        raise InputError(f"`{expression[:120]}` failed: {problem[:120]}") from None
    if isinstance(value, celtypes.BoolType | bool):
        return bool(value)
    if isinstance(value, timedelta):
        return round(value.total_seconds() * 10**6) * 1000
    return value


@lru_cache(maxsize=1024)
def program(expression: str) -> Any:
    environment = _environment()
    try:
        return environment.program(
            bounded(_named(expression), partial(environment.compile, expression)), functions=_FUNCTIONS
        )
    except (CELParseError, RecursionError):
        raise InputError(f"`{expression[:120]}` is not valid CEL") from None


def _named(expression: str) -> str:
    return f"the CEL expression `{expression[:120]}`"


@lru_cache(maxsize=1)
def _environment() -> Any:
    return celpy.Environment()


def _bound(obj: Obj, expression: str) -> Any:
    """What has no kind is a part of a pod, such as a container."""
    if "kind" not in obj:
        return _typed(obj, "")
    typed = obj["apiVersion"] == "v1" and obj["kind"] in ("Pod", "Node")
    return _typed(_with_zeros(obj, expression), "") if typed else json_to_cel(obj)


def _with_zeros(obj: Obj, expression: str) -> Obj:
    tested = _TESTED.findall(expression)
    return obj | {
        section: {name: zero for name, zero in zeros.items() if (section, name) not in tested} | obj.get(section, {})
        for section, zeros in _ZEROS.items()
    }


def _typed(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return celtypes.ListType([_typed(each, "") for each in value])
    if not isinstance(value, dict):
        is_time = isinstance(value, str) and field.endswith(_TIME_FIELDS)
        return celtypes.TimestampType(value) if is_time else json_to_cel(value)
    if field in ("labels", "annotations", "nodeSelector"):
        return json_to_cel(value)
    return celtypes.MapType(
        {
            celtypes.StringType(name): _quantity(each) if field in _QUANTITY_MAPS else _typed(each, name)
            for name, each in value.items()
        }
    )


def _quantity(text: Any) -> _Quantity:
    return _Quantity(nanos(str(text)) / NANO)


def _now() -> Any:
    return celtypes.TimestampType(datetime.fromtimestamp(present().now / SECOND, UTC))


def _since_second(obj: Any) -> Any:
    created = celtypes.TimestampType(obj["metadata"]["creationTimestamp"])
    return celtypes.DoubleType(present().now / SECOND - created.timestamp())


def _matches(text: str, pattern: str) -> Any:
    """As the library's own, but that has RE2 print a bad pattern on the terminal."""
    options = re2.Options()
    options.log_errors = False
    try:
        return celtypes.BoolType(re2.search(pattern, text, options) is not None)
    except re2.error:
        return CELEvalError(f"{pattern[:60]} is not a regular expression")


_FUNCTIONS: dict[str, Any] = {
    "matches": _matches,
    "Now": _now,
    "Rand": lambda: celtypes.DoubleType(present().below(2**53) / 2**53),
    "Quantity": _quantity,
    "UnixSecond": lambda time: celtypes.DoubleType(time.timestamp()),
    "SinceSecond": _since_second,
}
