"""What a new scheduler configuration changes, and which of its entries do not do what they seem to."""

import json
from collections.abc import Iterator
from typing import Any

from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.config.plugin_sets import listed
from seatrial.scheduler.config.types import Runner, SchedulerConfig
from seatrial.scheduler.framework.profile import ProfileConfig
from seatrial.scheduler.plugins.registry import IN_TREE
from seatrial.server.configuration import defaulted

_PERCENTAGE = "percentageOfNodesToScore"
_OF_A_CONNECTION = {
    "leaderElection": "there is one scheduler",
    "clientConnection": "the scheduler is connected to the simulated cluster",
    **dict.fromkeys(("enableProfiling", "enableContentionProfiling"), "the scheduler serves no profiles"),
    "delayCacheUntilActive": "there is one scheduler",
}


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
