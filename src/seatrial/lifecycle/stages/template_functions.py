"""The functions of a Stage's template: KWOK's own, and sprig's without those that reach outside the simulation."""

import json
import math
import re
from collections.abc import Callable, Sized
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

from gotpl.runtime.values import INVALID, UNTYPED_NIL

from seatrial.kube.times import SECOND, format_time_exact
from seatrial.lifecycle.stages.bounds import OutOfMemory, Overrun
from seatrial.lifecycle.stages.surroundings import CONTROLLER_IP, DEFAULT_CIDR, present
from seatrial.limits import EXPRESSION_ITEMS, EXPRESSION_MEMORY

Functions = dict[str, Callable[..., Any]]

_NODE_CONDITIONS = (
    ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("NetworkUnavailable", "False", "RouteCreated", "RouteController created a route"),
)
_COUNTING = "until untilStep seq repeat indent nindent randAlpha randAlphaNum randAscii randNumeric randBytes"
_MULTIPLYING = "repeat indent nindent replace join wrapWith regexReplaceAll regexReplaceAllLiteral"
_UNSEEDED = re.compile(r"gen[A-Z].*|bcrypt|htpasswd|buildCustomCert|derivePassword")
_WORD = re.compile(r"[A-Za-z][\w./-]*", re.ASCII)
_NOT_TEXT = ("y", "yes", "true", "on", "n", "no", "false", "off", "null")


class Number(str):
    """KWOK decodes an object's numbers as Go's `json.Number`, which is text to a template."""

    __slots__ = ()


@lru_cache(maxsize=4)
def functions_for(kind: str) -> Functions:
    return _sprig() | _GENERAL | {"Pod": _FOR_PODS, "Node": _FOR_NODES}.get(kind, {})


def _sprig() -> Functions:
    from gotpl.funcs.sprig import text_func_map

    functions: Functions = text_func_map(
        clock=lambda: datetime.fromtimestamp(present().now / SECOND, UTC),
        entropy=lambda size: bytes(present().below(256) for _ in range(size)),
        randbelow=lambda bound: present().below(bound),
        environ={},
        resolver=lambda _: [CONTROLLER_IP],
    )
    for name in _MULTIPLYING.split():
        functions[name] = partial(_multiplying, functions[name])
    for name in _COUNTING.split():
        functions[name] = partial(_bounded, functions[name])
    for name in [name for name in functions if name.endswith("Json") and "from" not in name.lower()]:
        functions[name] = partial(_with_numbers, functions[name])
    functions["date"] = partial(_in_utc, functions["dateInZone"])
    functions["htmlDate"] = partial(functions["date"], "2006-01-02")
    return {name: function for name, function in functions.items() if not _UNSEEDED.fullmatch(name)}


def _bounded(function: Callable[..., Any], *arguments: Any) -> Any:
    if any(isinstance(each, int) and abs(each) > EXPRESSION_ITEMS.most for each in arguments):
        raise Overrun
    return function(*arguments)


def _multiplying(function: Callable[..., Any], *arguments: Any) -> Any:
    """One call of these could fill the memory before the watchdog has its turn."""
    sizes = sorted(each if isinstance(each, int) else len(each) if isinstance(each, Sized) else 1 for each in arguments)
    if math.prod(sizes[-2:]) > EXPRESSION_MEMORY.most:
        raise OutOfMemory
    return function(*arguments)


def _with_numbers(function: Callable[..., Any], value: Any) -> Any:
    return function(_plain(value))


def _in_utc(date_in_zone: Callable[..., Any], layout: Any, time: Any) -> Any:
    return date_in_zone(layout, time, "UTC")


def _plain(value: Any) -> Any:
    if type(value) is Number:
        return json.loads(value)
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return None if value is INVALID or value is UNTYPED_NIL else value


def _quote(value: Any) -> str:
    if not isinstance(value, str):
        value = _plain(value)
    if not isinstance(value, str):
        value = json.dumps(value, separators=(",", ":"), sort_keys=True)
    return json.dumps(value, ensure_ascii=False)


def _yaml(value: Any, indent: Any = 0) -> str:
    text = "\n".join(_yaml_lines(_plain(value))) + "\n"
    return ("\n" + text).replace("\n", "\n" + "  " * min(indent, 100)) if indent > 0 else text


def _yaml_lines(value: Any) -> list[str]:
    """Block style with sorted keys, as Go writes it; PyYAML takes a millisecond, and quotes by other rules."""
    lines: list[str] = []
    if value and isinstance(value, list):
        for each in value:
            first, *rest = _yaml_lines(each)
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
    elif value and isinstance(value, dict):
        for name, each in sorted(value.items()):
            key, inner = _yaml_lines(name)[0], _yaml_lines(each)
            if each and isinstance(each, dict | list):
                lines += [f"{key}:", *(inner if isinstance(each, list) else (f"  {line}" for line in inner))]
            else:
                lines.append(f"{key}: {inner[0]}")
    elif isinstance(value, str) and _WORD.fullmatch(value) and value.lower() not in _NOT_TEXT:
        lines.append(value)
    else:
        lines.append(json.dumps(value, ensure_ascii=False))
    return lines


def _equal(first: Any, second: Any, *others: Any) -> bool:
    """The library's `eq` fails on a missing field, where Go's says no."""
    kind, other = _kind(first), _kind(second)
    if kind and other and (kind is not other or kind in (dict, list)):
        raise TypeError("incompatible types for comparison; an object's numbers compare as text")
    return (kind is other and (kind is None or first == second)) or bool(others and _equal(first, *others))


def _kind(value: Any) -> type | None:
    if value is None or value is INVALID or value is UNTYPED_NIL:
        return None
    return str if isinstance(value, str) else type(value)


def _node_conditions() -> list[dict[str, str]]:
    return [dict(zip(("type", "status", "reason", "message"), each, strict=True)) for each in _NODE_CONDITIONS]


def _pod_ips(count: int | None, node: Any, host_network: Any, uid: Any, name: Any, namespace: Any) -> list[str]:
    addresses = present().addresses
    return (
        addresses.of_node(node) if host_network else [addresses.take(cidr) for cidr in addresses.ranges(node)[:count]]
    )


_GENERAL: Functions = {
    "Now": lambda: format_time_exact(present().now),
    "StartTime": lambda: format_time_exact(present().started),
    "Quote": _quote,
    "YAML": _yaml,
    "Version": lambda: "v0.8.0",
    "NodeConditions": _node_conditions,
    "eq": _equal,
    "ne": lambda first, second: not _equal(first, second),
}
_FOR_NODES: Functions = {"NodeIP": lambda: CONTROLLER_IP, "NodeName": lambda: "kwok", "NodePort": lambda: 10247}
_FOR_PODS: Functions = {
    "NodeIP": lambda: CONTROLLER_IP,
    "PodIP": lambda: present().addresses.take(DEFAULT_CIDR),
    "NodeIPWith": lambda node: present().addresses.of_node(node)[0],
    "NodeIPsWith": lambda node: present().addresses.of_node(node),
    "PodIPWith": lambda *arguments: _pod_ips(1, *arguments)[0],
    "PodIPsWith": lambda *arguments: _pod_ips(None, *arguments),
}
