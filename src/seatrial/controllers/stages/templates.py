"""Go templates that render YAML, with KWOK's own functions and sprig's.

Mirrors KWOK's pkg/utils/gotpl/renderer.go and funcs.go.
"""

import json
import re
from functools import lru_cache, partial
from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.controllers.stages.bounds import bounded
from seatrial.controllers.stages.eval_context import CONTROLLER_IP, DEFAULT_CIDR, EvalContext, evaluating_in, present
from seatrial.controllers.stages.go_template.compiler import Template, compiled
from seatrial.controllers.stages.go_template.formatting import quoted
from seatrial.controllers.stages.go_template.values import (
    Functions,
    Number,
    Strings,
    TemplateError,
    as_bytes,
    counted,
    reserve,
)
from seatrial.controllers.stages.sprig import SPRIG
from seatrial.controllers.stages.sprig.encodings import to_json
from seatrial.kube.objects import Obj
from seatrial.kube.times import format_time_exact
from seatrial.sources.text.yaml_text import yaml_documents

_NODE_CONDITIONS = (
    ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("NetworkUnavailable", "False", "RouteCreated", "RouteController created a route"),
)
_WORD = re.compile(r"[A-Za-z][\w./-]*", re.ASCII)
_NOT_TEXT = ("y", "yes", "true", "on", "n", "no", "false", "off", "null")
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=lambda text: Number(to_json(float(text))))
_QUOTED_VALUE = re.compile(r': "([ !#-\[\]-~]*)"$', re.MULTILINE)
_HOLE = "\ue000"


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


def rendered(source: str, kind: str, obj: Obj, context: EvalContext) -> Any:
    """The value of the YAML that the template gives. Parts of it are shared, so it must not be changed."""
    return yaml_value(rendered_text(source, kind, obj, context))


def rendered_text(source: str, kind: str, obj: Obj, context: EvalContext) -> str:
    data = _DECODER.decode(msgspec.json.encode(obj).decode())  # A copy, since sprig's `set` changes a map in place.
    try:
        with evaluating_in(context):
            text = bounded("a template", partial(template(source, kind), data))
    except TemplateError as error:
        raise InputError(f"its template failed: {str(error)[:200]}") from None
    return text if text.isascii() else as_bytes(text).decode(errors="replace")


@lru_cache(maxsize=1024)
def template(source: str, kind: str) -> Template:
    """Run state holds only the source, so that it pickles."""
    try:
        return compiled(source.strip(), functions_for(kind))
    except TemplateError as error:
        raise InputError(f"the template is not valid: {str(error)[:200]}") from None


def yaml_value(text: str) -> Any:
    """A template's outputs differ mostly in quoted values, so the rest is parsed once and these are filled in."""
    pieces = _QUOTED_VALUE.split(text)
    form = None if _HOLE in text else _form(tuple(pieces[::2]))
    return _parsed(text) if form is None else _filled(*form, pieces[1::2])


@lru_cache(maxsize=1024)
def _form(pieces: tuple[str, ...]) -> tuple[Any, Any] | None:
    """The value with holes, and where they are. None if one is not a whole value, as in a block of text."""
    text = pieces[0] + "".join(f': "{_HOLE}{number}"{piece}' for number, piece in enumerate(pieces[1:]))
    try:
        value = _parsed(text)
        return None if isinstance(value, str) else (value, _holes(value))
    except (InputError, ValueError):
        return None


def _holes(value: Any) -> Any:
    """A hole's number, or the holes by key or index, or None if there is none."""
    if isinstance(value, str) and _HOLE in value:
        return int(value.removeprefix(_HOLE))
    if not isinstance(value, dict | list):
        return None
    if isinstance(value, dict) and any(_HOLE in key for key in value):
        raise ValueError
    inner = ((key, _holes(each)) for key, each in (value.items() if isinstance(value, dict) else enumerate(value)))
    return [(key, holes) for key, holes in inner if holes is not None] or None


def _filled(value: Any, holes: Any, texts: list[str]) -> Any:
    if holes is None:
        return value
    value = value.copy()
    for key, inner in holes:
        value[key] = texts[inner] if type(inner) is int else _filled(value[key], inner, texts)
    return value


def _parsed(text: str) -> Any:
    document = next(yaml_documents("its template's output", text.encode(errors="replace")), None)
    return None if document is None else msgspec.json.decode(document.text)
