"""Defaults and validation for the arguments of the in-tree plugins."""

import re
from collections.abc import Callable, Collection

from seatrial.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.rules import PREFERRED, REQUIRED, check_choice, check_node_term, check_range, check_spread
from seatrial.scheduler.config_fields import ARGUMENTS, checked

_STRATEGIES = ("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
_QUALIFIED_NAME = r"([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def plugin_args(plugin_config: list[Obj], built_in: Collection[str], users: Collection[str]) -> dict[str, Obj]:
    """Complete arguments for each of the built-in plugins that takes any, and those written for the users' own."""
    written: dict[str, Obj] = {}
    for entry in plugin_config:
        name = entry.get("name", "")
        if name in written:
            raise InputError(f"pluginConfig has two entries for {name}; merge them")
        written[name] = entry.get("args", {})
    args = {name: _completed(name, written.get(name, {})) for name in ARGUMENTS if name in built_in}
    for name in users:
        args[name] = {key: value for key, value in written.get(name, {}).items() if key not in ("apiVersion", "kind")}
    return args


def check_qualified_name(field: str, name: str) -> None:
    if not re.fullmatch(_QUALIFIED_NAME, name):
        raise InputError(f"{field} has {name!r}, which is not a valid name; write it like example.com/name")


def _completed(name: str, written: Obj) -> Obj:
    try:
        args: Obj = checked(written, {**ARGUMENTS[name], "apiVersion": str, "kind": str})
        args.pop("apiVersion", None)
        check_choice("kind", args.pop("kind", "") or f"{name}Args", (f"{name}Args",))
        return _COMPLETERS[name](args)
    except InputError as error:
        raise InputError(f"in the args of {name}, {error}") from None


def _coscheduling(args: Obj) -> Obj:
    args = {"permitWaitingTimeSeconds": 60, "podGroupBackoffSeconds": 0, "podGroupRejectPercentage": 10, **args}
    check_range("permitWaitingTimeSeconds", args["permitWaitingTimeSeconds"], 0)
    check_range("podGroupBackoffSeconds", args["podGroupBackoffSeconds"], 0)
    check_range("podGroupRejectPercentage", args["podGroupRejectPercentage"], 0, 100)
    return args


def _preemption(args: Obj) -> Obj:
    args = {"minCandidateNodesPercentage": 10, "minCandidateNodesAbsolute": 100, **args}
    check_range("minCandidateNodesPercentage", args["minCandidateNodesPercentage"], 0, 100)
    check_range("minCandidateNodesAbsolute", args["minCandidateNodesAbsolute"], 0)
    if not any(args.values()):
        raise InputError("minCandidateNodesPercentage and minCandidateNodesAbsolute are both 0; raise one")
    return args


def _dynamic_resources(args: Obj) -> Obj:
    return {"filterTimeout": "10s", **args}


def _pod_affinity(args: Obj) -> Obj:
    args = {"hardPodAffinityWeight": 1, "ignorePreferredTermsOfExistingPods": False, **args}
    check_range("hardPodAffinityWeight", args["hardPodAffinityWeight"], 0, 100)
    return args


def _node_affinity(args: Obj) -> Obj:
    added = args.get("addedAffinity", EMPTY)
    required = added.get(REQUIRED, EMPTY).get("nodeSelectorTerms", [])
    # The scheduler passes over a preferred term that has no weight.
    preferred = [each for each in added.get(PREFERRED, ()) if each.get("weight") and each.get("preference")]
    for term in required + [each["preference"] for each in preferred]:
        check_node_term("addedAffinity", term)
        for expression in term.get("matchExpressions", ()):
            check_qualified_name("addedAffinity", expression["key"])
            if expression["operator"] in ("Gt", "Lt") and not re.fullmatch("[0-9]+", expression["values"][0]):
                raise InputError(f"addedAffinity compares {expression['key']} with text; use a whole number")
    return {"addedAffinity": {**added, PREFERRED: preferred}} if PREFERRED in added else args


def _balanced_allocation(args: Obj) -> Obj:
    resources = _weighted(args.get("resources"))
    if any(each["weight"] != 1 for each in resources):
        raise InputError("every resource must have the weight 1; remove the weights")
    if len({each["name"] for each in resources}) < len(resources):
        raise InputError("a resource is listed twice; keep one")
    return {"resources": resources}


def _fit(args: Obj) -> Obj:
    args = {"ignoredResources": [], "ignoredResourceGroups": [], "scoringStrategy": {"type": "LeastAllocated"}, **args}
    for field in ("ignoredResources", "ignoredResourceGroups"):
        for name in args[field]:
            check_qualified_name(field, name)
    if any("/" in group for group in args["ignoredResourceGroups"]):
        raise InputError("ignoredResourceGroups takes only the part before the slash, like example.com")
    strategy = {**args["scoringStrategy"], "resources": _weighted(args["scoringStrategy"].get("resources"))}
    check_choice("scoringStrategy.type", strategy.get("type"), _STRATEGIES)
    for each in strategy["resources"]:
        check_range(f"the weight of {each['name']}", each["weight"], 1, 100)
    if strategy["type"] == "RequestedToCapacityRatio" or "requestedToCapacityRatio" in strategy:
        strategy["requestedToCapacityRatio"] = {"shape": _curve(strategy.get("requestedToCapacityRatio", EMPTY))}
    return {**args, "scoringStrategy": strategy}


def _weighted(resources: list[Obj] | None) -> list[Obj]:
    listed = resources or [{"name": "cpu"}, {"name": "memory"}]
    return [{"name": each.get("name", ""), "weight": each.get("weight") or 1} for each in listed]


def _curve(ratio: Obj) -> list[Obj]:
    points = [{"utilization": 0, "score": 0, **point} for point in ratio.get("shape", ())]
    if not points:
        raise InputError("requestedToCapacityRatio.shape has no points; add some, like {utilization: 100, score: 10}")
    for index, point in enumerate(points):
        check_range(f"shape[{index}].utilization", point["utilization"], 0, 100)
        check_range(f"shape[{index}].score", point["score"], 0, 10)
        if index and point["utilization"] <= points[index - 1]["utilization"]:
            raise InputError("the points of shape must have rising utilization; sort them")
    return points


def _topology_spread(args: Obj) -> Obj:
    defaulting, constraints = args.get("defaultingType") or "System", args.get("defaultConstraints", [])
    check_choice("defaultingType", defaulting, ("System", "List"))
    if constraints and defaulting == "System":
        raise InputError("defaultConstraints need defaultingType: List; add that")
    if any("labelSelector" in each for each in constraints):
        raise InputError("a default constraint takes its selector from each pod's owners; remove labelSelector")
    # The scheduler holds only these three fields to the rules for pods.
    basics = ("maxSkew", "topologyKey", "whenUnsatisfiable")
    check_spread("defaultConstraints", [{key: each.get(key) for key in basics} for each in constraints])
    for each in constraints:
        check_qualified_name("topologyKey", each["topologyKey"])
    return {"defaultingType": defaulting, "defaultConstraints": constraints}


def _volume_binding(args: Obj) -> Obj:
    if "shape" in args:
        raise InputError("shape needs the StorageCapacityScoring feature gate, which is off in 1.34; remove it")
    args = {"bindTimeoutSeconds": 600, **args}
    check_range("bindTimeoutSeconds", args["bindTimeoutSeconds"], 0)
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
