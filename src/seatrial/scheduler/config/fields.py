"""The fields of a v1 KubeSchedulerConfiguration. kube-scheduler refuses any other, and so do we."""

from typing import Any

from seatrial.errors import nearest
from seatrial.kube.rules import INT32_MAX, PREFERRED, REQUIRED
from seatrial.kube.times import parse_duration
from seatrial.scheduler.config.paths import Misconfigured, Step, at
from seatrial.scheduler.framework.profile import EXTENSION_POINTS

# A shape is a type, _DURATION, a list of one shape, or a dict of shapes. `dict` is a map that is checked elsewhere.
_DURATION = "a duration"
_PLUGINS = [{"name": str, "weight": int}]
_PROFILE = {
    "schedulerName": str,
    "percentageOfNodesToScore": int,
    "plugins": {point: {"enabled": _PLUGINS, "disabled": _PLUGINS} for point in (*EXTENSION_POINTS, "multiPoint")},
    "pluginConfig": [{"name": str, "args": dict}],
}
_EXTENDER = {
    **dict.fromkeys(("urlPrefix", "filterVerb", "preemptVerb", "prioritizeVerb", "bindVerb"), str),
    "httpTimeout": _DURATION,
    **dict.fromkeys(("enableHTTPS", "nodeCacheCapable", "ignorable"), bool),
    "weight": int,
    "tlsConfig": {
        "insecure": bool,
        **dict.fromkeys(("serverName", "certFile", "keyFile", "caFile", "certData", "keyData", "caData"), str),
    },
    "managedResources": [{"name": str, "ignoredByScheduler": bool}],
}
CONFIGURATION = {
    "apiVersion": str,
    "kind": str,
    "parallelism": int,
    "leaderElection": {
        "leaderElect": bool,
        **dict.fromkeys(("leaseDuration", "renewDeadline", "retryPeriod"), _DURATION),
        **dict.fromkeys(("resourceLock", "resourceName", "resourceNamespace"), str),
    },
    "clientConnection": {"kubeconfig": str, "acceptContentTypes": str, "contentType": str, "qps": float, "burst": int},
    **dict.fromkeys(("enableProfiling", "enableContentionProfiling", "delayCacheUntilActive"), bool),
    **dict.fromkeys(("percentageOfNodesToScore", "podInitialBackoffSeconds", "podMaxBackoffSeconds"), int),
    "profiles": [_PROFILE],
    "extenders": [_EXTENDER],
}

_RESOURCES = [{"name": str, "weight": int}]
_CURVE = [{"utilization": int, "score": int}]
_EXPRESSIONS = [{"key": str, "operator": str, "values": [str]}]
_NODE_TERM = {"matchExpressions": _EXPRESSIONS, "matchFields": _EXPRESSIONS}
_CONSTRAINT = {
    **dict.fromkeys(("maxSkew", "minDomains"), int),
    **dict.fromkeys(("topologyKey", "whenUnsatisfiable", "nodeAffinityPolicy", "nodeTaintsPolicy"), str),
    "labelSelector": dict,
    "matchLabelKeys": [str],
}
ARGUMENTS: dict[str, dict[str, Any]] = {
    "Coscheduling": dict.fromkeys(
        ("permitWaitingTimeSeconds", "podGroupBackoffSeconds", "podGroupRejectPercentage"), int
    ),
    "DefaultPreemption": {"minCandidateNodesPercentage": int, "minCandidateNodesAbsolute": int},
    "DynamicResources": {"filterTimeout": _DURATION},
    "InterPodAffinity": {"hardPodAffinityWeight": int, "ignorePreferredTermsOfExistingPods": bool},
    "NodeAffinity": {
        "addedAffinity": {
            REQUIRED: {"nodeSelectorTerms": [_NODE_TERM]},
            PREFERRED: [{"weight": int, "preference": _NODE_TERM}],
        }
    },
    "NodeResourcesBalancedAllocation": {"resources": _RESOURCES},
    "NodeResourcesFit": {
        "ignoredResources": [str],
        "ignoredResourceGroups": [str],
        "scoringStrategy": {"type": str, "resources": _RESOURCES, "requestedToCapacityRatio": {"shape": _CURVE}},
    },
    "PodTopologySpread": {"defaultConstraints": [_CONSTRAINT], "defaultingType": str},
    "VolumeBinding": {"bindTimeoutSeconds": int, "shape": _CURVE},
}

_TYPE_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a map",
}


def checked(value: Any, shape: Any, *path: Step, is_open: bool = False) -> Any:
    """A copy of the value without its null fields, or Misconfigured if it does not have the shape.

    If it `is_open`, fields that the shape lacks are kept, and only types are checked.
    """
    wanted = shape if isinstance(shape, type) else type(shape)
    if wanted is int and type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is not wanted and (wanted, type(value)) != (float, int):
        found = _TYPE_NAMES[type(value)] if type(value) in (list, dict) else repr(value)[:60]
        expected = "a duration, like 10s" if shape is _DURATION else _TYPE_NAMES[wanted]
        raise Misconfigured(f"{_spelt(path)} must be {expected}, not {'empty' if value is None else found}", *path)
    if wanted is int and abs(value) > INT32_MAX and not is_open:
        raise Misconfigured(f"{_spelt(path)} is too large; use at most {INT32_MAX}", *path)
    if shape is _DURATION and not is_open:
        with at(*path, saying=f"{_spelt(path)}: "):
            parse_duration(value)
    if isinstance(shape, list):
        return [checked(each, shape[0], *path, index, is_open=is_open) for index, each in enumerate(value)]
    if not isinstance(shape, dict):
        return value
    for key in value:
        if key not in shape and not is_open:
            near = nearest(str(key), shape, cutoff=0.85)
            advice = f"did you mean {near}?" if near else f"the fields here are {', '.join(shape)}"
            raise Misconfigured(f"{_spelt((*path, key))} is not a field; {advice}", *path, key)
    # Any field of a profile's plugins is an extension point.
    shapes = {key: shape.get(key, shape.get("multiPoint", type(each))) for key, each in value.items()}
    return {
        key: checked(each, shapes[key], *path, key, is_open=is_open) for key, each in value.items() if each is not None
    }


def _spelt(path: tuple[Step, ...]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
