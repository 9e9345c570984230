"""Sets a value in a scheduler configuration by a short path, such as `NodeResourcesFit.weight`."""

import copy
import re
from collections.abc import Iterable
from typing import Any

from seatrial.base.errors import InputError, nearest
from seatrial.kube.objects import Obj
from seatrial.scheduler.config.fields import ARGUMENTS, CONFIGURATION
from seatrial.scheduler.config.plugin_sets import listed
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.config.versions import enabled_plugins
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.registry import BUILT_IN, IN_TREE, Catalogue
from seatrial.scheduler.validation import checked

_STEP = re.compile(r"\[([^\[\]]+)\]|\.?([^.\[\]]+)")
_STOCK_SORT = "PrioritySort"
_SAMPLING = "percentageOfNodesToScore"


def with_values(base: SchedulerConfig, values: Iterable[tuple[str, Any]], plugin_code: str) -> Obj:
    """The edited document, which is yet to be validated. `plugin_code` is the text of the Python plugins."""
    document = copy.deepcopy(base.document)
    document["profiles"] = document.get("profiles") or [{}]
    for path, value in values:
        if _STEP.sub("", path):
            raise InputError(f"{path} is no path; write it like NodeResourcesFit.scoringStrategy.type")
        steps = [bracketed or plain for bracketed, plain in _STEP.findall(path)]
        if steps[0] not in CONFIGURATION:
            _set_for_plugin(document, base, steps, copy.deepcopy(value), plugin_code)
            continue
        _put(document, steps, copy.deepcopy(value), CONFIGURATION)
        document = checked(document, CONFIGURATION)
        if steps == [_SAMPLING]:  # A profile's own would win.
            for profile in document["profiles"]:
                profile.pop(_SAMPLING, None)
    return document


def _set_for_plugin(document: Obj, base: SchedulerConfig, steps: list[str], value: Any, plugin_code: str) -> None:
    name, *rest = steps
    catalogue = {**BUILT_IN, **(base.registry.catalogue if base.registry else {})}
    if name not in (known := [*catalogue, *enabled_plugins(base.document)]):
        near = nearest(name, [*known, *CONFIGURATION], cutoff=0.85)
        hint = f"did you mean {near}?" if near else f"write {_SAMPLING}, PLUGIN.weight, PLUGIN.enabled or PLUGIN.ARG"
        raise InputError(f"{name} is no field of the configuration and no plugin; {hint}")
    if rest in ([], ["args"]):
        raise InputError(f"say what to set: {name}.weight, {name}.enabled, or an argument as {name}.ARG")
    if len(document["profiles"]) != len(base.profiles):
        raise InputError("set either the list of profiles or plugins' values, not both")
    profiles = list(zip(document["profiles"], base.profiles, strict=True))
    if rest == ["enabled"]:
        if not isinstance(value, bool):
            raise InputError(f"{name}.enabled is true or false")
        for profile, _ in profiles:
            _switch(profile.setdefault("plugins", {}), name, catalogue, on=value)
        return
    if name not in IN_TREE and name not in enabled_plugins(base.document):
        for profile, _ in profiles:
            if name not in listed(profile.setdefault("plugins", {}), "disabled", "multiPoint"):
                _switch(profile["plugins"], name, catalogue, on=True)
    elif name in catalogue:
        profiles = [(profile, read) for profile, read in profiles if _runs(name, profile, read, rest == ["weight"])]
    if rest == ["weight"]:
        if not profiles or "score" not in catalogue.get(name, ("score",)):
            raise InputError(f"{name} gives no score in this configuration, so it has no weight")
        for profile, _ in profiles:
            _weigh(profile.setdefault("plugins", {}), name, value)
        return
    if not profiles:
        raise InputError(f"{name} is not enabled in this configuration, so its arguments have no effect")
    rest = rest[1:] if rest[0] == "args" else rest
    for profile, read in profiles:
        args = _named(profile.setdefault("pluginConfig", []), name).setdefault("args", {})
        _check_argument(name, rest[0], args, plugin_code if name in catalogue else "")
        defaults = copy.deepcopy(read.args.get(name, {}).get(rest[0]))
        if len(rest) > 1 and defaults:  # Setting one part would lose the defaults of the others.
            written = args.get(rest[0]) or defaults
            args[rest[0]] = defaults | written if type(defaults) is type(written) is dict else written
        _put(args, rest, copy.deepcopy(value), ARGUMENTS.get(name))


def _runs(name: str, profile: Obj, read: ProfileConfig, as_scorer: bool) -> bool:
    if as_scorer:
        return name in read.weights
    return any(name in each for each in read.plugins.values()) or name in listed(profile.get("plugins", {}), "enabled")


def _check_argument(plugin: str, key: str, written: Obj, plugin_code: str) -> None:
    """A Python plugin declares no arguments, but it cannot read one that its file never spells."""
    if plugin in BUILT_IN:
        known = list(ARGUMENTS.get(plugin, ()))
    elif plugin_code:
        known = [*written, *re.findall(r"[\w-]+", plugin_code), *re.findall(r"\w+", plugin_code)]
    else:
        return
    if key not in known:
        near = nearest(key, ["weight", "enabled", *known], cutoff=0.85)
        choices = ", ".join(["weight", "enabled", *(known if plugin in BUILT_IN else written)])
        raise InputError(f"{plugin} has no argument {key}; {f'did you mean {near}?' if near else f'it has {choices}'}")


def _weigh(plugins: Obj, name: str, weight: Any) -> None:
    if type(weight) is not int or weight < 0:
        raise InputError("a weight is a whole number from 0 up")
    if weight == 0:  # kube-scheduler would read it as 1.
        _disable(plugins, name, "score")
    elif name in listed(plugins, "enabled", "score"):
        _named(plugins["score"]["enabled"], name)["weight"] = weight
    elif name not in listed(plugins, "disabled", "multiPoint") or name in listed(plugins, "enabled", "multiPoint"):
        _named(plugins.setdefault("multiPoint", {}).setdefault("enabled", []), name)["weight"] = weight


def _switch(plugins: Obj, name: str, catalogue: Catalogue, *, on: bool) -> None:
    """A plugin that sorts the queue takes the place of the stock one, and gives it back."""
    sorts = name not in IN_TREE and "queueSort" in catalogue.get(name, ())
    if sorts and on and name not in listed(plugins, "enabled"):
        _disable(plugins, _STOCK_SORT, "queueSort")
    elif sorts and not on and name in listed(plugins, "enabled"):
        plugins.pop("queueSort", None)
        _enable(plugins, _STOCK_SORT)
    (_enable if on else _disable)(plugins, name)


def _enable(plugins: Obj, name: str) -> None:
    for point in plugins.values():
        point["disabled"] = [each for each in point.get("disabled", ()) if each.get("name") != name]
    # An entry for a default plugin would take away its default weight.
    is_default = name in IN_TREE and "*" not in listed(plugins, "disabled", "multiPoint")
    if not is_default and name not in listed(plugins, "enabled"):
        _named(plugins.setdefault("multiPoint", {}).setdefault("enabled", []), name)


def _disable(plugins: Obj, name: str, at: str = "multiPoint") -> None:
    _named(plugins.setdefault(at, {}).setdefault("disabled", []), name)
    for point in plugins.values() if at == "multiPoint" else [plugins[at]]:
        point["enabled"] = [each for each in point.get("enabled", ()) if each.get("name") != name]


def _named(entries: list[Obj], name: str) -> Obj:
    """The entry of that name, which is added if there is none."""
    if not any(each.get("name") == name for each in entries):
        entries.append({"name": name})
    return next(each for each in entries if each.get("name") == name)


def _put(holder: Any, steps: list[str], value: Any, shape: Any) -> None:
    """In a list, a step is a position or an entry's name. `shape` says where a missing part is a list."""
    step, *rest = steps
    key: str | int = step
    if isinstance(holder, list):
        key, shape = _position(holder, step), shape[0] if isinstance(shape, list) else None
    elif isinstance(holder, dict):
        shape = shape.get(step) if isinstance(shape, dict) else None
        holder.setdefault(step, [] if isinstance(shape, list) else {})
    else:
        raise InputError(f"the path goes on to {step}, but what comes before that is a single value")
    if rest:
        _put(holder[key], rest, value, shape)
    else:
        holder[key] = value


def _position(entries: list[Any], step: str) -> int:
    names = [each.get("name", each.get("schedulerName")) if isinstance(each, dict) else None for each in entries]
    if step in names:
        return names.index(step)
    if step not in map(str, range(len(entries))):
        present = ", ".join(str(name or position) for position, name in enumerate(names)) or "none"
        raise InputError(f"the list has no entry {step} (it has {present}); to add one, set the whole list")
    return int(step)
