"""The fields of a v1 KubeSchedulerConfiguration. kube-scheduler refuses any other, and so do we."""

from typing import Any

from seatrial.kube.validation import PREFERRED, REQUIRED
from seatrial.scheduler.framework.profile import EXTENSION_POINTS
from seatrial.scheduler.validation import DURATION

_PLUGINS = [{"name": str, "weight": int}]
_PROFILE = {
    "schedulerName": str,
    "percentageOfNodesToScore": int,
    "plugins": {point: {"enabled": _PLUGINS, "disabled": _PLUGINS} for point in (*EXTENSION_POINTS, "multiPoint")},
    "pluginConfig": [{"name": str, "args": dict}],
}
_EXTENDER = {
    **dict.fromkeys(("urlPrefix", "filterVerb", "preemptVerb", "prioritizeVerb", "bindVerb"), str),
    "httpTimeout": DURATION,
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
        **dict.fromkeys(("leaseDuration", "renewDeadline", "retryPeriod"), DURATION),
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
    "DynamicResources": {"filterTimeout": DURATION},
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
