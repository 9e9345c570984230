"""What a Stage's steps do to objects, with the rules that the API server would apply to those requests.

Mirrors KWOK's pkg/utils/lifecycle/next.go.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from seatrial.base.errors import InputError
from seatrial.controllers.stages.eval_context import EvalContext
from seatrial.controllers.stages.templates import rendered
from seatrial.kube.admission import admit
from seatrial.kube.kinds import KINDS, kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.patches import json_patch, merge_patch, strategic_patch
from seatrial.kube.pods import allowed_edits
from seatrial.kube.schema import checked
from seatrial.sim.ports import ClusterStore

TYPED = ("Pod", "Node")
UNTYPED = ("kind", "apiVersion")
"""What Go's client drops from the objects of those kinds."""
Fields = frozenset[tuple[str, ...]]
_SET_BY_SERVER = ("name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
_TIME_FIELDS = ("Time", "At")
_FREE_TEXT = ("labels", "annotations")


class IgnoredError(InputError):
    """The API server would accept the request, and change nothing."""


def as_served(obj: Obj, kind: str) -> Obj:
    """Without the empty fields that Go leaves out, which a hand-written object may have."""
    for section in ("metadata", "spec", "status") if kind in TYPED else ("metadata",):
        part = obj.get(section)
        if part is None:
            obj = {**obj, section: {}}
        elif not all(part.values()):
            empty = [name for name, value in part.items() if value in ("", [], {}) or _is_off(name, value)]
            obj = edited(obj, section, **dict.fromkeys(empty)) if empty else obj
    return obj


def _is_off(name: str, value: Any) -> bool:
    return value is False and name in ("hostNetwork", "hostPID", "hostIPC", "unschedulable")


def patch_of(spec: Obj, kind: str, seen: Obj, context: EvalContext) -> tuple[str, Any]:
    """The type and body of the request."""
    body = _rendered(spec, kind, seen, context)
    style, root = spec.get("type") or ("strategic" if kind in TYPED else "merge"), spec.get("root")
    if root and style != "json":
        body = {root: body}
    elif body is None and style != "json":
        body = {}
    elif root and isinstance(body, list) and all(isinstance(each, dict) for each in body):
        body = [{**each, "path": f"/{root}{each.get('path', '')}"} for each in body]
    return style, body


def _rendered(spec: Obj, kind: str, seen: Obj, context: EvalContext) -> Any:
    if kind in TYPED:
        seen = {name: part for name, part in seen.items() if name not in UNTYPED}
    return rendered(spec.get("template", ""), kind, seen, context)


def patched(cluster: ClusterStore, current: Obj, style: str, body: Any, subresource: str) -> Obj:
    """The object as the API server would store it; `current` itself if that changes nothing."""
    kind = kind_of(current)
    if style == "strategic" and "." in kind and not kind.endswith(".k8s.io"):
        raise InputError("custom kinds take no strategic patch; use `type: merge`")
    if subresource == "scale" and style != "json":
        body, subresource = _scaling(cluster, current, body), ""
    if subresource not in ("", "status"):
        raise InputError(f"the subresource {subresource[:60]} is not modelled; only status and scale are")
    if subresource and _definition(cluster, current) and not _has_status(cluster, current):
        raise InputError(f"a {current['kind']} has no subresource status; add it to the definition, or name none")
    new = _merged(current, style, body)
    if not isinstance(new, dict) or not isinstance(new.get("metadata"), dict):
        raise InputError("its patch leaves the object without metadata")
    new = _allowed(cluster, kind, current, new, subresource)
    if kind in KINDS:
        new = _stored(new, current)
    new = checked(new)
    if kind == "Pod":
        _check_pod_spec(current["spec"], new["spec"])
        new = _with_addresses(new)
    elif new.get("spec") is not current.get("spec"):
        new = admit(new, cluster)
    return current if new == current else new


def _scaling(cluster: ClusterStore, current: Obj, body: Any) -> Any:
    """The patch of an object that does what this one of its Scale does."""
    scale = _subresources(cluster, current).get("scale", EMPTY)
    is_built_in = kind_of(current) in ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
    path = scale.get("specReplicasPath") or (".spec.replicas" if is_built_in else "")
    spec = body.get("spec") if isinstance(body, dict) else None
    if not path or not isinstance(spec, dict) or type(spec.get("replicas")) is not int:
        raise InputError("the subresource scale takes a whole number as spec.replicas, on a kind that has it")
    return _nested(path.split(".")[1:], spec["replicas"])


def _nested(path: Sequence[str], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def would_change(seen: Obj, style: str, body: Any) -> bool:
    """KWOK tries a patch on the object as it matched, and sends none that leaves that as it is."""
    try:
        return bool(_merged(seen, style, body) != seen)
    except InputError as error:
        raise InputError(f"{error}; as in KWOK, it must fit the object as it was when the Stage matched") from None


def _merged(obj: Obj, style: str, body: Any) -> Any:
    if style == "json":
        return json_patch(obj, body)
    if not isinstance(body, dict):
        raise InputError("its template must give a map of fields")
    return strategic_patch(obj, body) if style != "merge" and kind_of(obj) in KINDS else merge_patch(obj, body)


def with_finalizers(current: Obj, seen: Obj, change: Obj) -> Obj:
    """KWOK goes by the list as it matched: it removes by position, and replaces a list that would be empty."""
    before, now = (obj["metadata"].get("finalizers", []) for obj in (seen, current))
    added, removed = ([each["value"] for each in change.get(way, ())] for way in ("add", "remove"))
    gone = {position for position, name in enumerate(before) if change.get("empty") or name in removed}
    if len(gone) == len(before):
        after = added if added or before else now
    elif gone and max(gone) >= len(now):
        raise InputError("a finalizer that it removes is no longer where it was when the Stage matched")
    else:
        after = [name for position, name in enumerate(now) if position not in gone]
        after += [name for name in added if name not in before]
    return current if after == now else edited(current, "metadata", finalizers=after or None)


def object_to_apply(cluster: ClusterStore, spec: Obj, kind: str, seen: Obj, context: EvalContext) -> Obj:
    obj = _rendered(spec, kind, seen, context)
    meta = obj.get("metadata") if isinstance(obj, dict) else None
    if not isinstance(meta, dict) or not all(isinstance(obj.get(name), str) for name in ("apiVersion", "kind")):
        raise InputError("its apply template must give an object with apiVersion, kind and metadata")
    name = meta.get("name") or (meta.get("generateName") and f"{meta['generateName']}{context.below(16**8):08x}")
    if not isinstance(name, str) or not name:
        raise InputError("the object that it applies has no name")
    namespace = None
    if _is_namespaced(cluster, obj):
        namespace = meta.get("namespace") or seen["metadata"].get("namespace")
        if not namespace and kind_of(obj) in KINDS:
            raise InputError(f"the {obj['kind']} that it applies needs metadata.namespace")
    return edited(obj, "metadata", name=name, namespace=namespace)


def apply(cluster: ClusterStore, spec: Obj, obj: Obj, owned: Fields) -> Fields:
    """Server-side apply removes the fields that it alone had set and now leaves out. Gives those that it now owns."""
    current, subresource = cluster.get(kind_of(obj), key_of(obj)), spec.get("subresource", "")
    if current is not None:
        style = spec.get("type", "apply")
        if style == "apply":
            wanted, present = dict(_leaves(obj)), dict(_leaves(current))
            for path in sorted(owned - wanted.keys()):
                obj = _with_null(obj, path)
            owned = frozenset(path for path, value in wanted.items() if path in owned or present.get(path) != value)
        new = patched(cluster, current, style, obj, subresource)
        if new is not current:
            cluster.update(current, new)
        return owned
    if subresource:
        raise InputError(f"the {obj['kind']} whose {subresource} it applies does not exist")
    obj = {name: part for name, part in obj.items() if name != "status" or not _has_status(cluster, obj)}
    cluster.create(checked(_stored(obj, EMPTY)))
    return frozenset()


def _with_null(part: Any, path: Sequence[str]) -> Any:
    if not path or not isinstance(part, dict | None):
        return part or None
    return {**(part or EMPTY), path[0]: _with_null((part or EMPTY).get(path[0]), path[1:])}


def _leaves(part: Obj, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in part.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, name))
        elif value is not None:
            yield (*path, name), value


def _allowed(cluster: ClusterStore, kind: str, current: Obj, new: Obj, subresource: str) -> Obj:
    """Status is written through its subresource alone, and little else can be."""
    if subresource:
        new = {
            **current,
            "status": new.get("status") or {},
            "metadata": (new if kind in KINDS else current)["metadata"],
        }
    elif new.get("status") != current.get("status") and _has_status(cluster, current):
        if {**new, "status": None} == {**current, "status": None}:
            raise IgnoredError("it patches only status, which the API server ignores without `subresource: status`")
        new = {**new, "status": current.get("status", {})}
    new = {**new, "apiVersion": current["apiVersion"], "kind": current["kind"]}
    if new["metadata"] is not current["metadata"]:
        new = edited(new, "metadata", **{name: current["metadata"].get(name) for name in _SET_BY_SERVER})
    return new


def _check_pod_spec(before: Obj, after: Obj) -> None:
    """Which fields change is checked, but not whether a list of gates or tolerations changes the permitted way."""
    if before is after:
        return
    allowed, after = _without_images(before | allowed_edits(before, after)), _without_images(after)
    for name in sorted(allowed.keys() | after.keys()):
        if allowed.get(name) != after.get(name):
            raise InputError(f"the API server refuses a change to a pod's spec.{name}")


def _without_images(spec: Obj) -> Obj:
    sections = spec.keys() & {"containers", "initContainers"}
    return spec | {section: [each | {"image": ""} for each in spec[section]] for section in sections}


def _with_addresses(pod: Obj) -> Obj:
    """The API server keeps `podIP` as the first of `podIPs`."""
    status = pod.get("status", EMPTY)
    address, listed = status.get("podIP"), status.get("podIPs")
    first = listed[0].get("ip") if type(listed) is list and listed and type(listed[0]) is dict else None
    if address and address != first:
        return edited(pod, "status", podIPs=[{"ip": address}])
    return edited(pod, "status", podIP=first) if first and not address else pod


def _stored(value: Obj, before: Any) -> Obj:
    """Go's types keep no nulls or empty reasons, and whole seconds. Parts that the patch left alone are skipped."""
    before = before if type(before) is dict else EMPTY
    kept = {}
    for name, part in value.items():
        kind = type(part)
        if kind is str:
            if not part and name in ("reason", "message"):
                continue
            if len(part) > 20 and part[19] == "." and part[-1] == "Z" and name.endswith(_TIME_FIELDS):
                part = _whole_seconds(part)
        elif part is None:
            continue
        elif kind is dict and part is not before.get(name) and name not in _FREE_TEXT:
            part = _stored(part, before.get(name))
        elif kind is list and part is not before.get(name):
            part = [_stored(each, EMPTY) if type(each) is dict else each for each in part]
        kept[name] = part
    return kept


@lru_cache(maxsize=4)
def _whole_seconds(time: str) -> str:
    """Cached so that the objects of one instant share the text."""
    return time[:19] + "Z"


def _definition(cluster: ClusterStore, obj: Obj) -> Obj | None:
    group = obj["apiVersion"].rpartition("/")[0]
    for definition in cluster.all("CustomResourceDefinition").values():
        spec: Obj = definition.get("spec") or EMPTY
        if spec.get("group") == group and (spec.get("names") or EMPTY).get("kind") == obj["kind"]:
            return spec
    return None


def _is_namespaced(cluster: ClusterStore, obj: Obj) -> bool:
    known = KINDS.get(kind_of(obj))
    return known.namespaced if known else (_definition(cluster, obj) or EMPTY).get("scope") != "Cluster"


def _has_status(cluster: ClusterStore, obj: Obj) -> bool:
    """Whether status is a subresource. A kind whose definition is not at hand may write it either way."""
    return kind_of(obj) in KINDS or "status" in _subresources(cluster, obj)


def _subresources(cluster: ClusterStore, obj: Obj) -> Obj:
    versions = (_definition(cluster, obj) or EMPTY).get("versions") or ()
    return {name: part or EMPTY for each in versions for name, part in (each.get("subresources") or EMPTY).items()}
