"""Turns configurations for other releases into the v1 of Kubernetes 1.34."""

from collections.abc import Iterator

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.kube.objects import EMPTY, Obj
from seatrial.scheduler.config.fields import ARGUMENTS, CONFIGURATION
from seatrial.scheduler.config.plugin_sets import listed
from seatrial.scheduler.plugins.registry import IN_TREE
from seatrial.scheduler.validation import Misconfigured, checked

KIND = "KubeSchedulerConfiguration"
_GROUP = "kubescheduler.config.k8s.io"
V1 = f"{_GROUP}/v1"

_VOLUME_LIMITS = ("AzureDiskLimits", "CinderLimits", "EBSLimits", "GCEPDLimits")
SUCCESSORS = {
    **dict.fromkeys(_VOLUME_LIMITS, "NodeVolumeLimits"),
    **dict.fromkeys(("SelectorSpread", "DefaultPodTopologySpread"), "PodTopologySpread"),
    **dict.fromkeys(
        ("NodeResourcesLeastAllocated", "NodeResourcesMostAllocated", "RequestedToCapacityRatio"),
        "the scoringStrategy of NodeResourcesFit",
    ),
    "NodeLabel": "NodeAffinity",
    "NodePreferAvoidPods": "TaintToleration",
    "ServiceAffinity": "InterPodAffinity",
}
"""Plugins that Kubernetes has removed, and what does their job now."""

_NEWER_POINTS = ("placementGenerate", "placementScore")
_DEVICES = "DynamicResources"
_REMOVED_FIELDS = ("healthzBindAddress", "metricsBindAddress")
_BETA_NOTES = {
    f"{_GROUP}/v1beta3": "",
    f"{_GROUP}/v1beta2": (
        "; by default v1beta2 gave TaintToleration, NodeAffinity and InterPodAffinity the weight 1, not 3, 2 and 2, "
        "so set those under plugins.score.enabled to keep them"
    ),
}


def as_v1(document: Obj, name: str, warnings: Warnings, *, is_open: bool = False) -> Obj:
    """The document as a well-formed v1. One with no version, as kube-scheduler-simulator exports it, may be old.

    If it `is_open`, it is for a binary that may know more fields than 1.34 does.
    """
    version = document.get("apiVersion")
    if version == V1:
        return _checked({**document, "kind": KIND}, name, warnings, is_open)
    if version in (f"{_GROUP}/v1beta1", f"{_GROUP}/v1alpha2", f"{_GROUP}/v1alpha1"):
        raise _too_old(document)
    if version not in (None, *_BETA_NOTES):
        raise Misconfigured(f"apiVersion is {str(version)[:80]!r}; use {V1}", "apiVersion")
    if version:
        warnings.add(
            f"{name} is {version.partition('/')[2]}, which Kubernetes 1.34 no longer reads. It is run as v1, "
            f"with 1.34's plugins and default weights{_BETA_NOTES[version]}"
        )
    kept = {key: value for key, value in document.items() if key not in _REMOVED_FIELDS}
    upgraded = _checked({**kept, "apiVersion": V1, "kind": KIND}, name, warnings, is_open)
    if dropped := [each for each in enabled_plugins(upgraded) if each in _VOLUME_LIMITS]:
        warnings.add(
            f"{name} enables {', '.join(dropped)}, which Kubernetes 1.34 no longer has. "
            "They are left out; NodeVolumeLimits counts those volumes now"
        )
    for profile in upgraded.get("profiles", ()):
        _upgrade(profile)
    return upgraded


def is_of_group(document: Obj) -> bool:
    return str(document.get("apiVersion")).startswith(f"{_GROUP}/")


def enabled_plugins(document: Obj) -> list[str]:
    """Every plugin that any profile enables by name, once each."""
    profiles = document.get("profiles", ())
    return list(dict.fromkeys(name for each in profiles for name in listed(each.get("plugins", EMPTY), "enabled")))


def _checked(document: Obj, name: str, warnings: Warnings, is_open: bool) -> Obj:
    copy: Obj = checked(document, CONFIGURATION, is_open=True)
    if is_open:
        return copy
    newer = [part for profile in copy.get("profiles", ()) for part in _take_out_newer(profile)]
    if newer:
        parts = ", ".join(dict.fromkeys(newer))
        warnings.add(f"{name} has settings of a Kubernetes after 1.34, which were left out: {parts}")
    return checked(copy if newer else document, CONFIGURATION)


def _take_out_newer(profile: Obj) -> Iterator[str]:
    """Those that matter only to devices, which have their own warning, or to nothing. Changes the profile in place."""
    plugins = profile.get("plugins", EMPTY)
    for point in _NEWER_POINTS:
        if point in plugins and not listed(plugins, "enabled", point):
            del plugins[point]
            yield point
    if _DEVICES in listed(plugins, "enabled", "score"):
        plugins["score"]["enabled"] = [each for each in plugins["score"]["enabled"] if each.get("name") != _DEVICES]
        yield f"the score of {_DEVICES}"
    for entry in profile.get("pluginConfig", ()):
        if entry.get("name") == _DEVICES and "bindingTimeout" in entry.get("args", EMPTY):
            entry["args"] = {key: value for key, value in entry["args"].items() if key != "bindingTimeout"}
            yield f"the bindingTimeout of {_DEVICES}"


def _upgrade(profile: Obj) -> None:
    """Changes the profile in place: it is a copy that `checked` made."""
    for plugin_set in profile.get("plugins", EMPTY).values():
        for switch, entries in plugin_set.items():
            plugin_set[switch] = [entry for entry in entries if entry.get("name") not in _VOLUME_LIMITS]
    for entry in profile.get("pluginConfig", ()):
        if entry.get("name") in ARGUMENTS and "apiVersion" in entry.get("args", EMPTY):
            entry["args"] = {**entry["args"], "apiVersion": V1}


def _too_old(document: Obj) -> InputError:
    try:
        enabled = enabled_plugins(checked({"profiles": document.get("profiles")}, CONFIGURATION))
    except InputError:
        enabled = []
    missing = ", ".join(name for name in enabled if name not in IN_TREE)
    return Misconfigured(
        f"{document['apiVersion'].partition('/')[2]} cannot be run: it is for Kubernetes 1.22 or older, whose default "
        f"plugins were different. Rewrite it as {V1}"
        + (f". It also enables plugins that the built-in scheduler does not have: {missing}" if missing else ""),
        "apiVersion",
    )
