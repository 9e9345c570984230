"""KWOK's own CEL values and functions, and the parts of the language in which cel-python differs from cel-go.

A Pod or Node is a Go struct to CEL, and any other object is plain JSON.
Mirrors KWOK's pkg/utils/cel/funcs.go and quantity.go.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from celpy import celtypes
from celpy.adapter import json_to_cel
from celpy.celtypes import BoolType, DoubleType, DurationType, IntType, StringType, TimestampType
from celpy.evaluation import CELEvalError

from seatrial.base.errors import InputError
from seatrial.controllers.stages.eval_context import present
from seatrial.controllers.stages.go_parsing import go_wait
from seatrial.controllers.stages.go_template.formatting import shortest
from seatrial.controllers.stages.sprig.patterns import compiled_for
from seatrial.kube.objects import Obj
from seatrial.kube.quantity import NANO, nanos
from seatrial.kube.times import SECOND

HAS = "has field"
"""Stands for the macro `has`, with the field's name as a second argument."""


class CelQuantity(celtypes.DoubleType):  # type: ignore[misc,unused-ignore]
    @classmethod
    def of(cls, text: Any) -> "CelQuantity":
        return cls(nanos(str(text)) / NANO)


class Resources(celtypes.MapType):  # type: ignore[misc,unused-ignore]
    def __missing__(self, _: str) -> CelQuantity:
        return CelQuantity(0)


class Struct(celtypes.MapType):  # type: ignore[misc,unused-ignore]
    """An absent field has its type's zero value."""

    zeros: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        return _typed(self.zeros[name], name)

    def has(self, name: str) -> bool:
        """A pointer is set if it is there, and any other field if it is not zero."""
        return name in self and (self.zeros.get(name) is None or bool(self[name]))


def _zeros(texts: str, lists: str, pointers: str, **others: Any) -> dict[str, Any]:
    groups: tuple[tuple[str, Any], ...] = ((texts, ""), (lists, []), (pointers, None))
    return {name: zero for names, zero in groups for name in names.split()} | others


_NO_TIME = "0001-01-01T00:00:00Z"
_CONTAINER = _zeros(
    "image imagePullPolicy workingDir terminationMessagePath terminationMessagePolicy",
    "command args ports env envFrom volumeMounts volumeDevices resizePolicy",
    "restartPolicy livenessProbe readinessProbe startupProbe lifecycle securityContext",
    resources={},
    **dict.fromkeys(("stdin", "stdinOnce", "tty"), False),
)
_STRUCTS = {
    "": {"metadata": {}, "spec": {}, "status": {}},
    "metadata": _zeros(
        "generateName namespace uid resourceVersion",
        "finalizers ownerReferences",
        "deletionGracePeriodSeconds",
        labels={},
        annotations={},
        generation=0,
        deletionTimestamp=_NO_TIME,
    ),
    "spec": _zeros(
        "nodeName hostname subdomain serviceAccountName priorityClassName schedulerName podCIDR providerID",
        """initContainers ephemeralContainers tolerations volumes readinessGates schedulingGates resourceClaims
        imagePullSecrets hostAliases topologySpreadConstraints taints podCIDRs""",
        """activeDeadlineSeconds affinity runtimeClassName priority preemptionPolicy securityContext resources os
        dnsConfig automountServiceAccountToken shareProcessNamespace hostUsers""",
        nodeSelector={},
        overhead={},
        **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC", "unschedulable"), False),
    ),
    "status": _zeros(
        "phase podIP hostIP reason message nominatedNodeName qosClass",
        """conditions containerStatuses initContainerStatuses ephemeralContainerStatuses podIPs hostIPs addresses
        resourceClaimStatuses images volumesInUse volumesAttached""",
        "",
        capacity={},
        allocatable={},
        startTime=_NO_TIME,
    ),
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
    "resources": {"requests": {}, "limits": {}, "claims": []},
}
"""By the field that holds them. KWOK lets CEL read inside no other struct."""
_RESOURCES = ("requests", "limits", "capacity", "allocatable", "overhead")
_TIME_FIELDS = ("Timestamp", "Time", "At")


def cel_value(obj: Obj) -> Any:
    """What has no kind is a container."""
    if "kind" not in obj:
        return _typed(obj, "containers")
    return _typed(obj, "") if obj["apiVersion"] == "v1" and obj["kind"] in ("Pod", "Node") else json_to_cel(obj)


def _typed(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return celtypes.ListType([_typed(each, field) for each in value])
    if isinstance(value, str) and field.endswith(_TIME_FIELDS):
        return celtypes.TimestampType(value)
    if not isinstance(value, dict) or field in ("labels", "annotations", "nodeSelector"):
        return json_to_cel(value)
    if field in _RESOURCES:
        return Resources({celtypes.StringType(name): CelQuantity.of(each) for name, each in value.items()})
    struct = Struct({celtypes.StringType(name): _typed(each, name) for name, each in value.items()})
    struct.zeros = _STRUCTS.get(field, {})
    return struct


def _has(holder: Any, name: str) -> Any:
    if not isinstance(holder, dict):
        return BoolType(False)
    return BoolType(holder.has(name) if isinstance(holder, Struct) else name in holder)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, BoolType | bool)


def _plain(number: Any) -> float:
    return float(number) if isinstance(number, float) else int(number)


def _equal(left: Any, right: Any) -> bool:
    """Numbers are equal across their types, and other values of two types are unequal."""
    if _is_number(left) and _is_number(right):
        return _compared(operator.eq, left, right)
    if isinstance(left, CelQuantity):
        raise TypeError
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    if _is_number(left) or _is_number(right) or isinstance(left, list | dict) or isinstance(right, list | dict):
        return False
    return isinstance(left, int) == isinstance(right, int) and bool(left == right)


def _compared(relation: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if isinstance(left, CelQuantity) != isinstance(right, CelQuantity):
        raise InputError('a quantity compares only with another, such as Quantity("1")')
    return relation(*map(_plain, (left, right))) if _is_number(left) and _is_number(right) else relation(left, right)


def _is_in(item: Any, holder: Any) -> bool:
    if not isinstance(holder, list | dict):
        raise TypeError
    return any(_equal(item, each) for each in holder)


def _item(holder: Any, key: Any) -> Any:
    if isinstance(holder, str) or (isinstance(holder, list) and key < IntType(0)):
        raise IndexError
    return holder[key]


def _sum(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, CelQuantity) and isinstance(right, CelQuantity):
        return CelQuantity(operation(round(float(left) * NANO), round(float(right) * NANO)) / NANO)
    return _alike(operation, left, right)


def _product(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """A quantity's is cut to thousandths."""
    if not isinstance(left, CelQuantity) or isinstance(right, CelQuantity):
        return _alike(operation, left, right)
    if isinstance(right, float):
        return CelQuantity(int(operation(float(left), float(right)) * 1000) / 1000)
    return CelQuantity(int(operation(math.ceil(round(float(left) * 1000, 6)), int(right))) / 1000)


def _alike(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, CelQuantity) or (_is_number(left) and isinstance(left, float) != isinstance(right, float)):
        raise TypeError
    result = operation(left, right)
    # The library lets some results fall back to Python's types.
    return {float: DoubleType, str: StringType}.get(type(result), lambda same: same)(result)


def _converted(kind: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, CelQuantity):
        raise InputError("a quantity converts to no other type")
    return kind(value)


def _integer(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[+-]?[0-9]+", value):
        raise InputError(f'"{value[:60]}" is not a whole number')
    return IntType(value)


def _text(value: Any) -> Any:
    if isinstance(value, BoolType | bool):
        return StringType("true" if value else "false")
    return StringType(shortest(float(value)) if isinstance(value, float) and math.isfinite(value) else value)


def _duration(value: Any) -> Any:
    if not isinstance(value, str):
        return DurationType(value)
    if (wait := go_wait(str(value))) is None or wait.absolute:
        raise InputError(f'"{value[:60]}" is not a duration')
    return DurationType(*divmod(wait.nanoseconds, SECOND))


def _since_second(obj: Any) -> Any:
    return DoubleType(present().now / SECOND - TimestampType(obj["metadata"]["creationTimestamp"]).timestamp())


def _matches(text: str, pattern: str) -> Any:
    """As the library's own, but that has RE2 print a bad pattern on the terminal."""
    try:
        return BoolType(compiled_for(pattern, text).search(text) is not None)
    except ValueError:
        raise InputError(f"{pattern[:60]} is not a regular expression") from None


def _passing_errors(function: Callable[..., Any], *arguments: Any) -> Any:
    """An error is a value in CEL, which `||` and `&&` can pass over."""
    for argument in arguments:
        if isinstance(argument, CELEvalError):
            return argument
    try:
        value = function(*arguments)
    except InputError as error:
        return CELEvalError(str(error))
    return BoolType(value) if type(value) is bool else value


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    HAS: _has,
    "_==_": _equal,
    "_!=_": lambda left, right: not _equal(left, right),
    "_<_": partial(_compared, operator.lt),
    "_<=_": partial(_compared, operator.le),
    "_>_": partial(_compared, operator.gt),
    "_>=_": partial(_compared, operator.ge),
    "_in_": _is_in,
    "_[_]": _item,
    "_+_": partial(_sum, operator.add),
    "_-_": partial(_sum, operator.sub),
    "_*_": partial(_product, operator.mul),
    "_/_": partial(_product, operator.truediv),
    "-_": lambda value: CelQuantity(-float(value)) if isinstance(value, CelQuantity) else -value,
    "matches": _matches,
    "duration": _duration,
    "Now": lambda: TimestampType(datetime.fromtimestamp(present().now / SECOND, UTC)),
    "Rand": lambda: DoubleType(present().below(2**53) / 2**53),
    "Quantity": CelQuantity.of,
    "UnixSecond": lambda time: DoubleType(time.timestamp()),
    "SinceSecond": _since_second,
    "to string": partial(_converted, _text),
    "to int": partial(_converted, _integer),
    "to double": partial(_converted, DoubleType),
}


def _for_library(function: Callable[..., Any]) -> Callable[..., Any]:
    """It asks a function for its `__name__`, which a partial lacks."""
    return lambda *arguments: _passing_errors(function, *arguments)


FUNCTIONS = {name: _for_library(function) for name, function in _FUNCTIONS.items()}
