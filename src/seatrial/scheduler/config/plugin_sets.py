"""A profile's plugins at each point, in order, with weights. Mirrors pkg/scheduler/framework/runtime/framework.go."""

from collections import Counter
from itertools import accumulate

from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.framework.profile import EXTENSION_POINTS
from seatrial.scheduler.plugins.registry import IN_TREE, PLUGINS, Catalogue
from seatrial.scheduler.validation import Misconfigured, Step

_STAND_INS = {"queueSort": "PrioritySort", "bind": "DefaultBinder"}
_READS_STATE_OF = (
    *(("filter", "preFilter"), ("score", "preScore"), ("reserve", "preFilter")),
    *(("preBind", "preFilter"), ("preBind", "reserve"), ("postFilter", "preFilter")),
)


def listed(plugins: Obj, switch: str, *points: str) -> list[str]:
    """The names under `enabled` or `disabled` at these points of a profile's `plugins`, or else at all of them."""
    sets = (plugins.get(point, EMPTY) for point in points or plugins)
    return [entry.get("name", "") for each in sets for entry in each.get(switch, ())]


def entry_path(plugins: Obj, switch: str, name: str, *points: str) -> tuple[Step, ...]:
    """From a profile to the entry that switches a plugin on or off at one of these points, or else under multiPoint."""
    for point in (*points, "multiPoint"):
        for each in (name, "*"):
            if each in listed(plugins, switch, point):
                return "plugins", point, switch, each, "name"
    return ("plugins",)


def expand(plugins: Obj, known: Catalogue) -> tuple[dict[str, tuple[str, ...]], dict[str, int]]:
    """The plugins at each extension point, and the weights. Plugins that are not known are left out."""
    multi_point = _merged_with_defaults(plugins, known)
    names = [entry["name"] for entry in multi_point]
    running = {point: _at_point(point, plugins, names, known) for point in EXTENSION_POINTS}
    for point, stand_in in _STAND_INS.items():
        if running[point]:
            continue
        if all(name in known for name in listed(plugins, "enabled", point, "multiPoint")):
            text = f"no {point} plugin is left, and the scheduler needs one; enable {stand_in}"
            raise Misconfigured(text, *entry_path(plugins, "disabled", stand_in, point))
        running[point] = (stand_in,)
    if len(running["queueSort"]) > 1:
        added = next(name for name in running["queueSort"] if name != _STAND_INS["queueSort"])
        raise Misconfigured(
            f"only one plugin can sort the queue, but {' and '.join(running['queueSort'])} would; "
            "list all but one under plugins.queueSort.disabled",
            *entry_path(plugins, "enabled", added, "queueSort"),
        )
    _check_needs(plugins, running)
    # An entry under `score` wins over one under `multiPoint`, even if it has no weight.
    entries = [*plugins.get("score", EMPTY).get("enabled", ()), *multi_point]
    weights: dict[str, int] = {}
    for entry in (each for each in entries if "score" in known.get(each.get("name", ""), ())):
        weights.setdefault(entry["name"], entry.get("weight") or 1)
    _check_weights(plugins, weights)
    return running, {name: weights[name] for name in running["score"]}


def _merged_with_defaults(plugins: Obj, known: Catalogue) -> list[Obj]:
    """The `multiPoint` list: the defaults, each replaced in place by the user's entry, then the user's others."""
    disabled = listed(plugins, "disabled", "multiPoint")
    own = [entry for entry in plugins.get("multiPoint", EMPTY).get("enabled", ()) if entry.get("name") in known]
    merged = []
    for name in IN_TREE:
        if name not in disabled and "*" not in disabled:
            positions = [index for index, entry in enumerate(own) if entry["name"] == name]
            merged.append(own.pop(positions[-1]) if positions else {"name": name, "weight": PLUGINS[name].weight})
    return merged + own


def _at_point(point: str, plugins: Obj, multi_point: list[str], known: Catalogue) -> tuple[str, ...]:
    """First the point's own plugins that `multiPoint` also has, then the rest of `multiPoint`, then its other own."""
    own = [name for name in listed(plugins, "enabled", point) if name in known]
    for name in own:
        if point not in known[name]:
            text = f"{name} is not a {point} plugin; it runs at {', '.join(known[name])}"
            raise Misconfigured(text, *entry_path(plugins, "enabled", name, point))
    disabled = listed(plugins, "disabled", point)
    shared = [name for name in multi_point if point in known[name] and name not in disabled and "*" not in disabled]
    names = (
        *(name for name in own if name in shared),
        *(name for name in shared if name not in own),
        *(name for name in own if name not in shared),
    )
    for name, times in Counter(names).items():
        if times > 1:
            path = entry_path(plugins, "enabled", name, point if own.count(name) > 1 else "multiPoint")
            raise Misconfigured(f"{name} is enabled twice for {point}; keep one entry", *path)
    return names


def _check_weights(plugins: Obj, weights: dict[str, int]) -> None:
    """kube-scheduler adds them up in this order, and takes a sum below 0 before the last for an overflow."""
    for (name, weight), total in zip(list(weights.items())[:-1], accumulate(weights.values()), strict=False):
        if total < 0:
            path = entry_path(plugins, "enabled", name, "score")[:-1]
            raise Misconfigured(f"the weight of {name} is {weight}; use 1 or more", *path, "weight")


def _check_needs(plugins: Obj, running: dict[str, tuple[str, ...]]) -> None:
    for step, earlier in _READS_STATE_OF:
        names = [name for name, each in PLUGINS.items() if earlier in each.needs]
        if broken := [name for name in running[step] if name in names and name not in running[earlier]]:
            is_disabled = not {broken[0], "*"}.isdisjoint(listed(plugins, "disabled", earlier))
            switch, point = ("disabled", earlier) if is_disabled else ("enabled", step)
            raise Misconfigured(
                f"{', '.join(broken)} cannot run at {step} without {earlier}: kube-scheduler would start, and then "
                f"fail every pod that gets to {step}. Enable at {earlier} too, or disable under multiPoint",
                *entry_path(plugins, switch, broken[0], point),
            )
