"""Which plugins a profile runs at each extension point, in what order and with what weight."""

from collections import Counter
from collections.abc import Mapping

from seatrial.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.config_fields import EXTENSION_POINTS

_FILTERS = ("preFilter", "filter")
_SCORES = ("preScore", "score")

IN_TREE = {
    "SchedulingGates": ("preEnqueue",),
    "PrioritySort": ("queueSort",),
    "NodeUnschedulable": ("filter",),
    "NodeName": ("filter",),
    "TaintToleration": ("filter", *_SCORES),
    "NodeAffinity": (*_FILTERS, *_SCORES),
    "NodePorts": _FILTERS,
    "NodeResourcesFit": (*_FILTERS, *_SCORES),
    "VolumeRestrictions": _FILTERS,
    "NodeVolumeLimits": _FILTERS,
    "VolumeBinding": (*_FILTERS, *_SCORES, "reserve", "preBind"),
    "VolumeZone": _FILTERS,
    "PodTopologySpread": (*_FILTERS, *_SCORES),
    "InterPodAffinity": (*_FILTERS, *_SCORES),
    "DynamicResources": ("preEnqueue", *_FILTERS, "postFilter", "reserve", "preBind"),
    "DefaultPreemption": ("preEnqueue", "postFilter"),
    "NodeResourcesBalancedAllocation": _SCORES,
    "ImageLocality": ("score",),
    "DefaultBinder": ("bind",),
}
"""Every plugin of Kubernetes 1.34, in the default order, with the extension points that it implements."""
Catalogue = Mapping[str, tuple[str, ...]]
COSCHEDULING = "Coscheduling"
BUILT_IN: Catalogue = {**IN_TREE, COSCHEDULING: ("queueSort", "preFilter", "postFilter", "reserve", "permit")}

_DEFAULT_WEIGHTS = {"TaintToleration": 3, "NodeAffinity": 2, "PodTopologySpread": 2, "InterPodAffinity": 2}
_STAND_INS = {"queueSort": "PrioritySort", "bind": "DefaultBinder"}

# (step, the earlier step whose state it cannot do without): plugins. The others compute what is missing.
_NEEDS = {
    ("filter", "preFilter"): (
        "NodePorts",
        "NodeResourcesFit",
        "VolumeRestrictions",
        "VolumeBinding",
        "PodTopologySpread",
        "InterPodAffinity",
        "DynamicResources",
    ),
    ("score", "preScore"): ("TaintToleration", "PodTopologySpread", "InterPodAffinity"),
    ("reserve", "preFilter"): ("VolumeBinding", "DynamicResources"),
    ("preBind", "preFilter"): ("VolumeBinding", "DynamicResources"),
    ("preBind", "reserve"): ("VolumeBinding",),
    ("postFilter", "preFilter"): ("DynamicResources",),
}


def listed(plugins: Obj, switch: str, *points: str) -> list[str]:
    """The names under `enabled` or `disabled` at these points of a profile's `plugins`, or else at all of them."""
    sets = (plugins.get(point, EMPTY) for point in points or plugins)
    return [entry.get("name", "") for each in sets for entry in each.get(switch, ())]


def expand(plugins: Obj, known: Catalogue) -> tuple[dict[str, tuple[str, ...]], dict[str, int]]:
    """The plugins at each extension point, and the weights. Plugins that are not known are left out."""
    multi_point = _merged_with_defaults(plugins, known)
    names = [entry["name"] for entry in multi_point]
    running = {point: _at_point(point, plugins, names, known) for point in EXTENSION_POINTS}
    for point, stand_in in _STAND_INS.items():
        if running[point]:
            continue
        if all(name in known for name in listed(plugins, "enabled", point, "multiPoint")):
            raise InputError(f"no {point} plugin is left, and the scheduler needs one; enable {stand_in}")
        running[point] = (stand_in,)
    if len(running["queueSort"]) > 1:
        raise InputError(
            f"only one plugin can sort the queue, but {' and '.join(running['queueSort'])} would; "
            "list all but one under plugins.queueSort.disabled"
        )
    _check_needs(running)
    # An entry under `score` wins over one under `multiPoint`, even if it has no weight.
    entries = [*plugins.get("score", EMPTY).get("enabled", ()), *multi_point]
    weights = {entry.get("name"): entry.get("weight") or 1 for entry in reversed(entries)}
    return running, {name: weights[name] for name in running["score"]}


def _merged_with_defaults(plugins: Obj, known: Catalogue) -> list[Obj]:
    """The `multiPoint` list: the defaults, each replaced in place by the user's entry, then the user's others."""
    disabled = listed(plugins, "disabled", "multiPoint")
    own = [entry for entry in plugins.get("multiPoint", EMPTY).get("enabled", ()) if entry.get("name") in known]
    merged = []
    for name in IN_TREE:
        if name not in disabled and "*" not in disabled:
            positions = [index for index, entry in enumerate(own) if entry["name"] == name]
            merged.append(own.pop(positions[-1]) if positions else {"name": name, "weight": _DEFAULT_WEIGHTS.get(name)})
    return merged + own


def _at_point(point: str, plugins: Obj, multi_point: list[str], known: Catalogue) -> tuple[str, ...]:
    """First the point's own plugins that `multiPoint` also has, then the rest of `multiPoint`, then its other own."""
    own = [name for name in listed(plugins, "enabled", point) if name in known]
    for name in own:
        if point not in known[name]:
            raise InputError(f"{name} is not a {point} plugin; it runs at {', '.join(known[name])}")
    disabled = listed(plugins, "disabled", point)
    shared = [name for name in multi_point if point in known[name] and name not in disabled and "*" not in disabled]
    names = (
        *(name for name in own if name in shared),
        *(name for name in shared if name not in own),
        *(name for name in own if name not in shared),
    )
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"{name} is enabled twice for {point}; keep one entry")
    return names


def _check_needs(running: dict[str, tuple[str, ...]]) -> None:
    for (step, earlier), names in _NEEDS.items():
        if broken := [name for name in running[step] if name in names and name not in running[earlier]]:
            raise InputError(
                f"{', '.join(broken)} cannot run at {step} without {earlier}: kube-scheduler would start, and then "
                f"fail every pod that gets to {step}. Enable at {earlier} too, or disable under multiPoint"
            )
