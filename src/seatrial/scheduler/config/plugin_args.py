"""The built-in plugins' arguments. Mirrors pkg/scheduler/apis/config/validation/validation_pluginargs.go."""

import re
from collections.abc import Callable, Collection

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import parse_duration
from seatrial.kube.validation import PREFERRED, REQUIRED, check_choice, check_node_term, check_range
from seatrial.scheduler.config.fields import ARGUMENTS
from seatrial.scheduler.validation import Misconfigured, at, check_field, checked

_STRATEGIES = ("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
_QUALIFIED_NAME = r"([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def plugin_args(plugin_config: list[Obj], built_in: Collection[str], users: Collection[str]) -> dict[str, Obj]:
    """Complete arguments for each of the built-in plugins that takes any, and those written for the users' own."""
    written: dict[str, Obj] = {}
    for entry in plugin_config:
        name = entry.get("name", "")
        if name in written:
            raise Misconfigured(f"pluginConfig has two entries for {name}; merge them", "pluginConfig", name)
        written[name] = entry.get("args", {})
    args = {name: _completed(name, written.get(name, {})) for name in ARGUMENTS if name in built_in}
    for name in users:
        args[name] = {key: value for key, value in written.get(name, {}).items() if key not in ("apiVersion", "kind")}
    return args


def check_qualified_name(field: str, name: str) -> None:
    if not re.fullmatch(_QUALIFIED_NAME, name):
        raise InputError(f"{field} has {name!r}, which is not a valid name; write it like example.com/name")


def _completed(name: str, written: Obj) -> Obj:
    with at("pluginConfig", name, "args", saying=f"in the args of {name}, "):
        args: Obj = checked(written, {**ARGUMENTS[name], "apiVersion": str, "kind": str})
        args.pop("apiVersion", None)
        with at("kind"):
            check_choice("kind", args.pop("kind", "") or f"{name}Args", (f"{name}Args",))
        return _COMPLETERS[name](args)


def _coscheduling(args: Obj) -> Obj:
    args = {"permitWaitingTimeSeconds": 60, "podGroupBackoffSeconds": 0, "podGroupRejectPercentage": 10, **args}
    check_field(args, "permitWaitingTimeSeconds", 0)
    check_field(args, "podGroupBackoffSeconds", 0)
    check_field(args, "podGroupRejectPercentage", 0, 100)
    return args


def _preemption(args: Obj) -> Obj:
    args = {"minCandidateNodesPercentage": 10, "minCandidateNodesAbsolute": 100, **args}
    check_field(args, "minCandidateNodesPercentage", 0, 100)
    check_field(args, "minCandidateNodesAbsolute", 0)
    if not any(args.values()):
        text = "minCandidateNodesPercentage and minCandidateNodesAbsolute are both 0; raise one"
        raise Misconfigured(text, "minCandidateNodesAbsolute")
    return args


def _dynamic_resources(args: Obj) -> Obj:
    args = {"filterTimeout": "10s", **args}
    if parse_duration(args["filterTimeout"]) < 0:
        raise Misconfigured("filterTimeout is negative; use 0s or more", "filterTimeout")
    return args


def _pod_affinity(args: Obj) -> Obj:
    args = {"hardPodAffinityWeight": 1, "ignorePreferredTermsOfExistingPods": False, **args}
    check_field(args, "hardPodAffinityWeight", 0, 100)
    return args


def _node_affinity(args: Obj) -> Obj:
    added, preferred = args.get("addedAffinity", EMPTY), []
    for index, term in enumerate(added.get(REQUIRED, EMPTY).get("nodeSelectorTerms", ())):
        with at("addedAffinity", REQUIRED, "nodeSelectorTerms", index):
            _check_term(term)
    for index, each in enumerate(added.get(PREFERRED, ())):
        # The scheduler passes over a preferred term that has no weight.
        if each.get("weight") and each.get("preference"):
            preferred.append(each)
            with at("addedAffinity", PREFERRED, index, "preference"):
                _check_term(each["preference"])
    return {"addedAffinity": {**added, PREFERRED: preferred}} if PREFERRED in added else args


def _check_term(term: Obj) -> None:
    for part, expressions in term.items():
        for index, expression in enumerate(expressions):
            with at(part, index):
                check_node_term("addedAffinity", {part: [expression]})
                with at("key"):
                    check_qualified_name("addedAffinity", expression["key"])
                if expression["operator"] in ("Gt", "Lt") and not re.fullmatch("[0-9]+", expression["values"][0]):
                    text = f"addedAffinity compares {expression['key']} with text; use a whole number"
                    raise Misconfigured(text, "values", 0)


def _balanced_allocation(args: Obj) -> Obj:
    resources, names = _weighted(args.get("resources")), set()
    for index, each in enumerate(resources):
        if each["weight"] != 1:
            text = "every resource must have the weight 1; remove the weights"
            raise Misconfigured(text, "resources", index, "weight")
        if each["name"] in names:
            raise Misconfigured("a resource is listed twice; keep one", "resources", index)
        names.add(each["name"])
    return {"resources": resources}


def _fit(args: Obj) -> Obj:
    args = {"ignoredResources": [], "ignoredResourceGroups": [], "scoringStrategy": {"type": "LeastAllocated"}, **args}
    for field in ("ignoredResources", "ignoredResourceGroups"):
        for index, name in enumerate(args[field]):
            with at(field, index):
                check_qualified_name(field, name)
                if field == "ignoredResourceGroups" and "/" in name:
                    raise InputError("ignoredResourceGroups takes only the part before the slash, like example.com")
    strategy = {**args["scoringStrategy"], "resources": _weighted(args["scoringStrategy"].get("resources"))}
    with at("scoringStrategy", "type"):
        check_choice("scoringStrategy.type", strategy.get("type"), _STRATEGIES)
    for index, each in enumerate(strategy["resources"]):
        with at("scoringStrategy", "resources", index, "weight"):
            check_range(f"the weight of {each['name']}", each["weight"], 1, 100)
    if strategy["type"] == "RequestedToCapacityRatio" or "requestedToCapacityRatio" in strategy:
        with at("scoringStrategy", "requestedToCapacityRatio" if "requestedToCapacityRatio" in strategy else "type"):
            strategy["requestedToCapacityRatio"] = {"shape": _curve(strategy.get("requestedToCapacityRatio", EMPTY))}
    return {**args, "scoringStrategy": strategy}


def _weighted(resources: list[Obj] | None) -> list[Obj]:
    listed = resources or [{"name": "cpu"}, {"name": "memory"}]
    return [{"name": each.get("name", ""), "weight": each.get("weight") or 1} for each in listed]


def _curve(ratio: Obj) -> list[Obj]:
    points = [{"utilization": 0, "score": 0, **point} for point in ratio.get("shape", ())]
    if not points:
        text = "requestedToCapacityRatio.shape has no points; add some, like {utilization: 100, score: 10}"
        raise Misconfigured(text, "shape")
    for index, point in enumerate(points):
        with at("shape", index):
            check_field(point, "utilization", 0, 100, prefix=f"shape[{index}].")
            check_field(point, "score", 0, 10, prefix=f"shape[{index}].")
            if index and point["utilization"] <= points[index - 1]["utilization"]:
                raise Misconfigured("the points of shape must have rising utilization; sort them", "utilization")
    return points


def _topology_spread(args: Obj) -> Obj:
    defaulting, constraints = args.get("defaultingType") or "System", args.get("defaultConstraints", [])
    with at("defaultingType"):
        check_choice("defaultingType", defaulting, ("System", "List"))
    if constraints and defaulting == "System":
        field = "defaultingType" if "defaultingType" in args else "defaultConstraints"
        raise Misconfigured("defaultConstraints need defaultingType: List; add that", field)
    seen = set()
    for index, each in enumerate(constraints):
        with at("defaultConstraints", index):
            _check_constraint(f"defaultConstraints[{index}]", each)
            if (pair := (each["topologyKey"], each["whenUnsatisfiable"])) in seen:
                raise InputError(f"defaultConstraints[{index}] repeats {' with '.join(pair)}; keep one of the two")
            seen.add(pair)
    return {"defaultingType": defaulting, "defaultConstraints": constraints}


def _check_constraint(field: str, constraint: Obj) -> None:
    """The scheduler holds a default constraint to fewer rules than the API server does a pod's."""
    if "labelSelector" in constraint:
        text = "a default constraint takes its selector from each pod's owners; remove labelSelector"
        raise Misconfigured(text, "labelSelector")
    check_field(constraint, "maxSkew", 1, prefix=f"{field}.")
    with at("topologyKey"):
        check_qualified_name(f"{field}.topologyKey", constraint.get("topologyKey", ""))
    with at("whenUnsatisfiable"):
        action = constraint.get("whenUnsatisfiable")
        check_choice(f"{field}.whenUnsatisfiable", action, ("DoNotSchedule", "ScheduleAnyway"))


def _volume_binding(args: Obj) -> Obj:
    if "shape" in args:
        text = "shape needs the StorageCapacityScoring feature gate, which is off in 1.34; remove it"
        raise Misconfigured(text, "shape")
    args = {"bindTimeoutSeconds": 600, **args}
    check_field(args, "bindTimeoutSeconds", 0)
    return args


_COMPLETERS: dict[str, Callable[[Obj], Obj]] = {
    "Coscheduling": _coscheduling,
    "DefaultPreemption": _preemption,
    "DynamicResources": _dynamic_resources,
    "InterPodAffinity": _pod_affinity,
    "NodeAffinity": _node_affinity,
    "NodeResourcesBalancedAllocation": _balanced_allocation,
    "NodeResourcesFit": _fit,
    "PodTopologySpread": _topology_spread,
    "VolumeBinding": _volume_binding,
}
