"""Editing a scheduler configuration: weights set in its text, what an edit changes, and what has no effect."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.config.plugin_sets import listed
from seatrial.scheduler.config.types import Runner, SchedulerConfig
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.registry import IN_TREE
from seatrial.server.bodies import value_in
from seatrial.server.configuration import defaulted

_PERCENTAGE = "percentageOfNodesToScore"
_OF_A_CONNECTION = {
    "leaderElection": "there is one scheduler",
    "clientConnection": "the scheduler is connected to the simulated cluster",
    **dict.fromkeys(("enableProfiling", "enableContentionProfiling"), "the scheduler serves no profiles"),
    "delayCacheUntilActive": "there is one scheduler",
}
Path = list[str | int]


def changes(old: SchedulerConfig, new: SchedulerConfig, runner: Runner) -> list[str]:
    """How the scheduler behaves differently, whichever way that was written."""
    before, after = defaulted(old), defaulted(new)
    fields = ["podInitialBackoffSeconds", "podMaxBackoffSeconds", *([] if runner == "built-in" else ["parallelism"])]
    said = [text for name in fields for text in _differences(name, before[name], after[name])]
    if before.get("extenders", []) != after.get("extenders", []):
        said.append("The extenders have changed" if after.get("extenders") else "No extender is asked")
    olds, news = ({profile.name: profile for profile in each.profiles} for each in (old, new))
    said += [f"The profile {name} is gone, so its pods will wait" for name in olds if name not in news]
    for name, profile in news.items():
        prefix = f"{name}: " if len(news) > 1 else ""
        said += [prefix + each for each in _of_profile(olds[name], profile)] if name in olds else [f"{name} is new"]
    return said


def idle_edits(old: SchedulerConfig, new: SchedulerConfig, runner: Runner) -> list[str]:
    """What kube-scheduler accepts, but that has no effect."""
    before, after = defaulted(old), defaulted(new)
    reasons = _OF_A_CONNECTION | ({"parallelism": "simulated scheduling takes no time"} if runner == "built-in" else {})
    said = [f"{name} has no effect here: {why}" for name, why in reasons.items() if before.get(name) != after.get(name)]
    if before[_PERCENTAGE] != after[_PERCENTAGE] and all(_PERCENTAGE in each for each in after["profiles"]):
        said.append(f"The shared {_PERCENTAGE} has no effect: every profile has its own")
    earlier = {profile.name: profile.args for profile in old.profiles}
    for written, profile in zip(new.document.get("profiles", ()), new.profiles, strict=False):
        prefix, running = f"{profile.name}: " if len(new.profiles) > 1 else "", _points(profile)
        said += [prefix + each for each in _idle_entries(written.get("plugins", EMPTY), profile)]
        said += [
            f"{prefix}The args of {name} have no effect: it does not run"
            for name, args in earlier.get(profile.name, EMPTY).items()
            if name not in running and profile.args.get(name, args) != args
        ]
    return said


def _points(profile: ProfileConfig) -> dict[str, list[str]]:
    points: dict[str, list[str]] = {}
    for point, names in profile.plugins.items():
        for name in names:
            points.setdefault(name, []).append(point)
    return points


def _of_profile(old: ProfileConfig, new: ProfileConfig) -> Iterator[str]:
    yield from _differences(_PERCENTAGE, old.percentage_of_nodes_to_score, new.percentage_of_nodes_to_score)
    before, after = _points(old), _points(new)
    for name in before | after:
        was, now = before.get(name, []), after.get(name, [])
        if lost := [point for point in was if point not in now]:
            yield f"{name} no longer runs" + (f" at {', '.join(lost)}" if now else "")
        if gained := [point for point in now if point not in was]:
            yield f"{name} now runs at {', '.join(gained)}"
        if name in old.weights and name in new.weights:
            yield from _differences(f"The weight of {name}", old.weights[name], new.weights[name])
        if was and now:
            yield from _differences(name, old.args.get(name, EMPTY), new.args.get(name, EMPTY))
    for point, names in new.plugins.items():
        kept = [name for name in names if name in old.plugins[point]]
        if point not in ("preScore", "score") and kept != [name for name in old.plugins[point] if name in names]:
            yield f"The {point} plugins run in another order"


def _differences(field: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(f"{field}.{key}", old.get(key), new.get(key))
    elif old != new:
        yield f"{field} is now {_shown(new)} (was {_shown(old)})"


def _shown(value: Any) -> str:
    text = "unset" if value is None else value if isinstance(value, str) else json.dumps(value).replace('"', "")
    return text if len(text) <= 120 else f"{text[:120]}..."


def _idle_entries(plugins: Obj, profile: ProfileConfig) -> Iterator[str]:
    running = _points(profile)
    enabled, disabled = (listed(plugins, switch, "multiPoint") for switch in ("enabled", "disabled"))
    left_out = [name for name in IN_TREE if name not in enabled]
    # A list with most of the defaults reads as if it were the whole list.
    if len(left_out) < len(IN_TREE) / 2 and "*" not in disabled:
        for name in (name for name in left_out if name in running and name not in disabled):
            yield f"{name} still runs, as it is on by default. To turn it off, list it under multiPoint.disabled"
    for point, switches in plugins.items():
        for entry in (each for each in switches.get("enabled", ()) if each.get("name") in running):
            name = entry["name"]
            if name in listed(plugins, "disabled", point):
                yield f"{name} still runs, as {point} has it under enabled as well as under disabled"
            if "weight" in entry and (text := _idle_weight(name, entry["weight"], point, profile)):
                yield text


def _idle_weight(name: str, weight: int, point: str, profile: ProfileConfig) -> str | None:
    in_use = profile.weights.get(name)
    if weight == 0:
        counts = in_use == 1 and point in ("score", "multiPoint")
        return f"The weight 0 of {name} counts as 1. For no score, list it under score.disabled" if counts else None
    if in_use is None:
        # A default weight stays in the list when a plugin's score is turned off.
        return None if "score" in IN_TREE.get(name, ()) else f"The weight of {name} has no effect: it gives no score"
    if weight == in_use:
        return None
    why = "its entry under score wins" if point == "multiPoint" else "only those under score and multiPoint count"
    return f"The weight {weight} of {name} under {point} has no effect: {why}"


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
