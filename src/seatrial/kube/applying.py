"""What `kubectl apply` makes of an object that exists and a manifest for it."""

from collections.abc import Callable
from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.kinds import HPA, QUOTA, WORKLOADS, kind_of
from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, edited, without_annotations
from seatrial.kube.patches import MERGE_KEYS
from seatrial.kube.schema import checked
from seatrial.kube.workloads import REPLACES

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
APPLIED_SPEC = "seatrial.io/applied-spec"
"""What redaction leaves of that."""
STATUS_BY_CONTROLLER = (*WORKLOADS, HPA, "PodDisruptionBudget", QUOTA)

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_SET_BY_SERVER = dict.fromkeys(("uid", "resourceVersion", "generation", "creationTimestamp"))
_MERGED_LISTS = ("containers", "initContainers", "env", "volumes", "volumeMounts", "imagePullSecrets")


def as_replacement(stored: Obj) -> Obj:
    """The hand-written object that a user means by editing one from a cluster."""
    kind, written = kind_of(stored), edited(stored, "metadata", **_SET_BY_SERVER)
    if kind == "Pod" or kind in STATUS_BY_CONTROLLER:
        written.pop("status", None)
    return annotated(written, {REPLACES: "true"}) if kind == "Node" or kind in WORKLOADS else written


def last_applied(workload: Obj) -> Obj | None:
    """The manifest that kubectl last applied, if it is there and sound."""
    annotations = annotations_of(workload)
    try:
        manifest = msgspec.json.decode(
            annotations.get(LAST_APPLIED) or annotations.get(APPLIED_SPEC, ""), type=dict[str, Any]
        )
        return checked({**workload, "spec": manifest.get("spec"), "status": None}, may_be_newer=True)
    except (msgspec.DecodeError, RecursionError, InputError):
        return None


def with_applied_spec(cut: Obj, whole: Obj, cutting: Callable[[Obj], Obj]) -> Obj:
    """Gives what is left of a workload its last applied spec, cut in the same way, by which edits are told."""
    if kind_of(whole) not in WORKLOADS:
        return cut
    manifest = last_applied(whole) if LAST_APPLIED not in annotations_of(cut) else None
    if manifest is None:
        return without_annotations(cut, APPLIED_SPEC)
    return annotated(cut, {APPLIED_SPEC: msgspec.json.encode({"spec": cutting(manifest)["spec"]}).decode()})


def applied_workload(live: Obj, manifest: Obj) -> Obj:
    """The manifest, with what others have set on the live workload. Only kubectl's own note tells those apart."""
    is_whole = not annotations_of(manifest).keys().isdisjoint((REPLACES, LAST_APPLIED, APPLIED_SPEC))
    previous = None if is_whole else last_applied(live)
    applied = without_annotations(manifest, REPLACES)
    if previous:
        applied = annotated(applied, {LAST_APPLIED: msgspec.json.encode({"spec": manifest["spec"]}).decode()})
        spec = merged(live["spec"], previous["spec"], manifest["spec"])
        # A strategy's parts depend on its type, and the server fills them in again.
        strategies = {
            name: manifest["spec"][name] for name in ("strategy", "updateStrategy") if name in manifest["spec"]
        }
        return {**applied, "spec": spec | strategies}
    if "replicas" in live["spec"] and "replicas" not in manifest["spec"]:
        applied = edited(applied, "spec", replicas=live["spec"]["replicas"])
    restarted = live["spec"].get("template", EMPTY).get("metadata", EMPTY).get("annotations", EMPTY).get(_RESTARTED_AT)
    if restarted and not is_whole:
        kept = {"template": {"metadata": {"annotations": {_RESTARTED_AT: restarted}}}}
        applied = {**applied, "spec": merged(kept, EMPTY, applied["spec"])}
    return applied


def merged(live: Obj, previous: Obj, written: Obj) -> Obj:
    """The live map with what is written, and without what was written before and no longer is."""
    result = {name: value for name, value in live.items() if name not in previous or type(value) is dict}
    for name in [name for name in result if name in previous and name not in written]:
        if name in ("metadata", "labels", "annotations") and type(previous[name]) is dict:
            result[name] = merged(live[name], previous[name], EMPTY)
        else:
            del result[name]
    for name, value in written.items():
        before, present = previous.get(name), live.get(name)
        if type(value) is dict and type(present) is dict and name != "selector":
            result[name] = merged(present, before if type(before) is dict else EMPTY, value)
        elif name in _MERGED_LISTS and all(_have_keys(name, each) for each in (value, present, before or [])):
            result[name] = _merged_items(name, live[name], before or [], value)
        else:
            result[name] = value
    return result


def _merged_items(field: str, live: list[Obj], previous: list[Obj], written: list[Obj]) -> list[Obj]:
    key = MERGE_KEYS[field]
    present, before = ({each[key]: each for each in items} for items in (live, previous))
    keys = {each[key] for each in written}
    others = [each for each in live if each[key] not in keys and each[key] not in before]
    if field not in ("volumes", "volumeMounts"):
        written = [merged(present.get(each[key], EMPTY), before.get(each[key], EMPTY), each) for each in written]
    items = written + others
    if others and [each[key] for each in live if each[key] in keys] == [each[key] for each in written]:
        places = {each[key]: place for place, each in enumerate(live)}
        items.sort(key=lambda each: places[each[key]])  # An unchanged list keeps its order, or it would roll.
    return items


def _have_keys(field: str, items: object) -> bool:
    key = MERGE_KEYS[field]
    return type(items) is list and all(type(each) is dict and type(each.get(key)) is str for each in items)
