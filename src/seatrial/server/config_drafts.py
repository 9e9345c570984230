"""A scheduler configuration as text that a user edits, in which the page's form changes weights and nothing else."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import yaml

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.server.bodies import value_in
from seatrial.server.configuration import defaulted

Path = list[str | int]


def editable(config: SchedulerConfig) -> Obj:
    """With the defaults disabled, multiPoint's list is the whole list, so that a plugin taken out of it is off."""
    document = defaulted(config)
    for profile in document["profiles"]:
        plugins = profile["plugins"]
        plugins["multiPoint"] = {"disabled": [{"name": "*"}], "enabled": plugins["multiPoint"]["enabled"]}
    return document


def digest(config: SchedulerConfig) -> str:
    return hashlib.sha256(json.dumps(editable(config), sort_keys=True).encode()).hexdigest()[:16]


def weights(config: SchedulerConfig) -> list[Obj]:
    return [{"name": profile.name, "weights": profile.weights} for profile in config.profiles]


def with_weight(text: str, config: SchedulerConfig, profile: str, plugin: str, weight: int) -> str:
    """`config` is what the text gives. The entry that decides the weight is changed, so that no other is overridden."""
    index = next((at for at, each in enumerate(config.profiles) if each.name == profile and plugin in each.weights), -1)
    if index < 0:
        raise InputError(f"{plugin[:80]} gives no score in this configuration, so it has no weight")
    document = value_in(text.encode())
    path, value = _weight_edit(document, index, plugin, weight)
    with suppress(yaml.YAMLError, InputError, IndexError):
        edited = _written(text, yaml.compose(text, yaml.BaseLoader), path, value)
        if value_in(edited.encode()) == _merged(document, path, value):
            return edited
    raise InputError(f"the form cannot change the weight of {plugin} alone in this text; change it in the YAML")


def _weight_edit(document: Obj, index: int, plugin: str, weight: int) -> tuple[Path, Any]:
    plugins = (document.get("profiles") or [EMPTY])[index].get("plugins") or EMPTY
    for point in ("score", "multiPoint"):
        entries = (plugins.get(point) or EMPTY).get("enabled") or []
        path: Path = ["profiles", index, "plugins", point, "enabled"]
        for position, entry in enumerate(entries):
            if entry.get("name") == plugin:
                return [*path, position, "weight"], weight
    return [*path, len(entries)], {"name": plugin, "weight": weight}


def _merged(owner: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return {**(owner or {}), step: _merged((owner or {}).get(step), rest, value)}
    items = owner or []
    return [*items[:step], _merged(items[step] if step < len(items) else None, rest, value), *items[step + 1 :]]


def _written(text: str, node: Any, path: Path, value: Any) -> str:
    """The text with a value set under a node, and all else as it was typed."""
    is_collection = isinstance(node, yaml.CollectionNode)
    children = [] if not is_collection else enumerate(node.value) if node.id == "sequence" else node.value
    for key, child in children if path else ():
        if getattr(key, "value", key) == path[0]:
            return _written(text, child, path[1:], value)
    start, end = node.start_mark.index, node.end_mark.index
    added = _merged(None, path, value)
    if not is_collection or not node.value:
        return f"{text[:start]}{' ' * (text[start - 1] == ':')}{_flow(added, text)}{text[end:]}"
    last = _last_value(node)
    if node.flow_style:
        return f"{text[:last]}, {_flow(added, text)[1:-1]}{text[last:]}"
    line_end = text.index("\n", last - 1) if "\n" in text[last - 1 :] else len(text)
    lines = yaml.safe_dump(added, sort_keys=False).splitlines()
    return text[:line_end] + "".join(f"\n{' ' * node.start_mark.column}{line}" for line in lines) + text[line_end:]


def _last_value(node: Any) -> int:
    """Where a collection's last value ends. A block's own end is after the comments that follow it."""
    last = node.value[-1] if node.id == "sequence" else node.value[-1][1]
    is_block = isinstance(last, yaml.CollectionNode) and not last.flow_style
    return _last_value(last) if is_block else int(last.end_mark.index)


def _flow(value: Any, text: str) -> str:
    if isinstance(value, int) or text.lstrip().startswith("{"):
        return json.dumps(value)
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1 << 30).strip()
