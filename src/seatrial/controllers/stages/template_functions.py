"""The functions of a Stage's template: KWOK's own, and sprig's. Mirrors KWOK's pkg/utils/gotpl/funcs.go."""

import json
import re
from functools import lru_cache
from typing import Any

from seatrial.controllers.stages.eval_context import CONTROLLER_IP, DEFAULT_CIDR, present
from seatrial.controllers.stages.go_template.formatting import quoted
from seatrial.controllers.stages.go_template.values import Functions, Strings, counted, reserve
from seatrial.controllers.stages.sprig import SPRIG
from seatrial.controllers.stages.sprig.encodings import to_json
from seatrial.kube.times import format_time_exact

_NODE_CONDITIONS = (
    ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("NetworkUnavailable", "False", "RouteCreated", "RouteController created a route"),
)
_WORD = re.compile(r"[A-Za-z][\w./-]*", re.ASCII)
_NOT_TEXT = ("y", "yes", "true", "on", "n", "no", "false", "off", "null")


@lru_cache(maxsize=4)
def functions_for(kind: str) -> Functions:
    return SPRIG | _GENERAL | {"Pod": _FOR_PODS, "Node": _FOR_NODES}.get(kind, {})


def _quote(value: Any) -> str:
    text = to_json(value)
    return text if text[0] == '"' else quoted(text)


def _yaml(value: Any, *indent: int) -> str:
    text = "\n".join(_yaml_lines(json.loads(to_json(value)))) + "\n"
    if len(indent) != 1 or indent[0] <= 0:
        return text
    reserve(2 * counted(indent[0]) * text.count("\n"))
    return ("\n" + text).replace("\n", "\n" + "  " * indent[0])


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


def _node_conditions() -> list[dict[str, str | None]]:
    names = ("type", "status", "reason", "message", "lastHeartbeatTime", "lastTransitionTime")
    return [dict(zip(names, (*each, None, None), strict=True)) for each in _NODE_CONDITIONS]


def _pod_ips(count: int | None, node: Any, host_network: Any, *_: Any) -> Strings:
    addresses = present().addresses
    return Strings(addresses.of_node(node) if host_network else map(addresses.take, addresses.ranges(node)[:count]))


_GENERAL: Functions = {
    "Now": ("", lambda: format_time_exact(present().now)),
    "StartTime": ("", lambda: format_time_exact(present().started)),
    "Quote": ("a", _quote),
    "YAML": ("ai*", _yaml),
    "Version": ("", lambda: "v0.8.0"),
    "NodeConditions": ("", _node_conditions),
}
_FOR_NODES: Functions = {
    "NodeIP": ("", lambda: CONTROLLER_IP),
    "NodeName": ("", lambda: "kwok"),
    "NodePort": ("", lambda: 10247),
}
_FOR_PODS: Functions = {
    "NodeIP": ("", lambda: CONTROLLER_IP),
    "PodIP": ("", lambda: present().addresses.take(DEFAULT_CIDR)),
    "NodeIPWith": ("a", lambda node: present().addresses.of_node(node)[0]),
    "NodeIPsWith": ("a", lambda node: Strings(present().addresses.of_node(node))),
    "PodIPWith": ("aaaaa", lambda *arguments: _pod_ips(1, *arguments)[0]),
    "PodIPsWith": ("aaaaa", lambda *arguments: _pod_ips(None, *arguments)),
}
