"""What is kept of a KubeSchedulerConfiguration. Plugins keep their names, or the file could not run them."""

import re
from typing import Any

from seatrial.kube.kinds.pods import NODE_AFFINITY, SPREAD
from seatrial.kube.objects import Obj
from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names
from seatrial.record.anonymize.objects import rule_of
from seatrial.record.anonymize.rules import API_VERSION, among, each, matching, only, plain, renamed, text

_IDENTIFIER = matching(re.compile(r"\*|[A-Za-z][A-Za-z0-9_-]*"))
_KEYS = ("key", "resource")
_TEXTS = (*_KEYS, "node", "namespace", "priority-class", "storage-class", "value")
_PLUGINS = each(only("weight", name=_IDENTIFIER))
_POINTS = (
    "multiPoint preEnqueue queueSort preFilter filter postFilter preScore score reserve permit preBind bind postBind"
)
_RESOURCES = each(only("weight", name=renamed("resource")))
_CURVE = each(only("utilization score"))
_ARGS = {
    "Coscheduling": only("permitWaitingTimeSeconds podGroupBackoffSeconds podGroupRejectPercentage"),
    "DefaultPreemption": only("minCandidateNodesPercentage minCandidateNodesAbsolute"),
    "DynamicResources": only("filterTimeout"),
    "InterPodAffinity": only("hardPodAffinityWeight ignorePreferredTermsOfExistingPods"),
    "NodeAffinity": only(addedAffinity=rule_of(NODE_AFFINITY)),
    "NodeResourcesBalancedAllocation": only(resources=_RESOURCES),
    "NodeResourcesFit": only(
        ignoredResources=each(renamed("resource")),
        ignoredResourceGroups=each(text(Names.resource_group)),
        scoringStrategy=only("type", resources=_RESOURCES, requestedToCapacityRatio=only(shape=_CURVE)),
    ),
    "PodTopologySpread": only("defaultingType", defaultConstraints=each(rule_of(SPREAD))),
    "VolumeBinding": only("bindTimeoutSeconds", shape=_CURVE),
}


def own_arguments(config: Obj) -> list[str]:
    """The plugins whose arguments are not known here."""
    entries = (entry for profile in config.get("profiles") or () for entry in profile.get("pluginConfig") or ())
    return list(dict.fromkeys(str(entry.get("name")) for entry in entries if entry.get("name") not in _ARGS))


def _plugin_config(names: Names, entry: Any) -> Any:
    if not isinstance(entry, dict) or _IDENTIFIER(names, entry.get("name")) is None:
        return None
    return {"name": entry["name"], "args": _ARGS.get(entry["name"], _own_args)(names, entry.get("args") or {}) or {}}


def _own_args(names: Names, value: Any) -> Any:
    """A text is taken for whatever else has that name. A field's own name is part of the plugin, and stays."""
    if isinstance(value, dict):
        return {
            names.known(key, _KEYS) or _IDENTIFIER(names, key) or _own_args(names, key): _own_args(names, item)
            for key, item in value.items()
            if key not in ("apiVersion", "kind")
        }
    if isinstance(value, list):
        return [_own_args(names, item) for item in value]
    if not isinstance(value, str) or value in public.KEYS or public.RESOURCES.fullmatch(value):
        return value
    return names.known(value, _TEXTS) or plain(names, value) or names.of("argument", value, public.NAMESPACES)


_PROFILE = only(
    "percentageOfNodesToScore",
    schedulerName=renamed("scheduler"),
    plugins=only(**dict.fromkeys(_POINTS.split(), only(enabled=_PLUGINS, disabled=_PLUGINS))),
    pluginConfig=each(_plugin_config),
)
CONFIGURATION = only(
    "parallelism percentageOfNodesToScore podInitialBackoffSeconds podMaxBackoffSeconds",
    apiVersion=API_VERSION,
    kind=among(public.KIND_NAMES),
    profiles=each(_PROFILE),
)
