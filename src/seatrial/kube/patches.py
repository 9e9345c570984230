"""The API server's three kinds of patch. None changes its arguments, and untouched parts are shared.

It follows k8s.io/apimachinery/pkg/util/strategicpatch/patch.go.
"""

from typing import Any

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj

_FIELDS_BY_MERGE_KEY = {
    "type": "conditions addresses",
    "ip": "podIPs hostIPs hostAliases",
    "uid": "ownerReferences",
    "mountPath": "volumeMounts",
    "devicePath": "volumeDevices",
    "topologyKey": "topologySpreadConstraints",
    "containerPort": "ports",
    "name": """containers initContainers ephemeralContainers env volumes imagePullSecrets schedulingGates
        resourceClaims resourceClaimStatuses secrets drivers""",
    "": "finalizers podCIDRs",  # Lists of plain values, merged as sets.
}
MERGE_KEYS = {field: key for key, fields in _FIELDS_BY_MERGE_KEY.items() for field in fields.split()}
_ORDER, _REMOVE = "$setElementOrder/", "$deleteFromPrimitiveList/"


def merge_patch(target: Any, patch: Obj) -> Obj:
    """RFC 7386: maps merge, null deletes, and all else replaces."""
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value) if isinstance(value, dict) else value
    return merged


def difference(old: Obj, new: Obj) -> Obj:
    """The merge patch that makes `new` of `old`."""
    patch: Obj = {name: None for name in old if name not in new}
    for name, value in new.items():
        before = old.get(name)
        if isinstance(value, dict) and isinstance(before, dict):
            if value is not before and (inner := difference(before, value)):
                patch[name] = inner
        elif value != before:
            patch[name] = value
    return patch


def json_patch(target: Obj, operations: Any) -> Any:
    """RFC 6902."""
    import jsonpatch  # type: ignore[import-untyped,unused-ignore]

    if not isinstance(operations, list) or not all(isinstance(each, dict) for each in operations):
        raise InputError("a JSON patch must be a list of maps with op and path")
    try:
        return jsonpatch.apply_patch(_copy(target), _copy(operations), in_place=True)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError, LookupError) as error:
        raise InputError(f"the JSON patch does not apply: {str(error)[:120]}") from None


def strategic_patch(target: Obj, patch: Obj) -> Obj:
    """Like a merge patch, but the lists that built-in kinds mark for it merge by a key, and `$` directives work."""
    directive = patch.get("$patch")
    if directive == "delete":
        return {}
    if directive not in (None, "replace"):
        raise InputError(f"$patch must be replace or delete, not {str(directive)[:60]}")
    merged = {} if directive else dict(target)
    for name, value in patch.items():
        if name[:1] == "$" and _follow_directive(merged, patch, name):
            continue
        if type(value) is dict:
            before = merged.get(name)
            merged[name] = strategic_patch(before if isinstance(before, dict) else EMPTY, value)
        elif value is None:
            merged.pop(name, None)
        elif type(value) is list and name in MERGE_KEYS:
            merged[name] = _merged_list(name, merged.get(name), value, patch.get(_ORDER + name))
        else:
            merged[name] = value
    return merged


def _follow_directive(merged: Obj, patch: Obj, name: str) -> bool:
    field = name.partition("/")[2]
    if name != "$retainKeys" and not name.startswith((_ORDER, _REMOVE)):
        return name == "$patch"
    if not isinstance(patch[name], list):
        raise InputError(f"{name[:60]} must be a list")
    if name == "$retainKeys":
        for other in [other for other in merged if other not in patch[name]]:
            del merged[other]
    elif isinstance(merged.get(field), list):
        if name.startswith(_REMOVE):
            merged[field] = [item for item in merged[field] if item not in patch[name]]
        elif field not in patch and field in MERGE_KEYS:
            merged[field] = _merged_list(field, merged[field], [], patch[name])
    return True


def _merged_list(field: str, before: Any, items: list[Any], order: Any) -> list[Any]:
    if {"$patch": "replace"} in items:
        return [item for item in items if item != {"$patch": "replace"}]
    before = before if isinstance(before, list) else []
    key = MERGE_KEYS[field]
    if field == "ports" and any(isinstance(item, dict) and "port" in item for item in before or items):
        key = "port"  # A Service's.
    merged: dict[Any, Any] = {}
    for item in before:
        identity = _identity(field, key, item)
        # A node may have two addresses of one type. A patch reaches the first.
        merged[(identity, len(merged)) if identity in merged else identity] = item
    places = {identity: place for place, identity in enumerate(merged)}
    named = []
    # Deletions come first, so a patch may delete an item and write it anew.
    for item in sorted(items, key=lambda item: not _is_deletion(item)):
        identity = _identity(field, key, item)
        if _is_deletion(item):
            merged.pop(identity, None)
            places.pop(identity, None)
        else:
            named.append(identity)
            merged[identity] = strategic_patch(merged.get(identity, EMPTY), item) if key else item
    if isinstance(order, list):
        named = [_identity(field, key, item) for item in order] + named
    first = dict.fromkeys(identity for identity in named if identity in merged)
    rest = [identity for identity in merged if identity not in first]
    return [merged[identity] for identity in _interleaved(list(first), rest, places)]


def _is_deletion(item: Any) -> bool:
    return isinstance(item, dict) and item.get("$patch") == "delete"


def _interleaved(named: list[Any], rest: list[Any], places: dict[Any, int]) -> list[Any]:
    """The patch's items keep its order. Each other item stays ahead of those that it was ahead of."""
    ordered, taken = [], 0
    for identity in named:
        while taken < len(rest) and places[rest[taken]] < places.get(identity, -1):
            ordered.append(rest[taken])
            taken += 1
        ordered.append(identity)
    return ordered + rest[taken:]


def _identity(field: str, key: str, item: Any) -> Any:
    identity = item if not key else item.get(key) if isinstance(item, dict) else None
    if not isinstance(identity, str | int):
        raise InputError(f"each item of {field} needs `{key}`" if key else f"each item of {field} must be text")
    return identity


def _copy(value: Any) -> Any:
    """Unlike `deepcopy`, this parts the values that an object holds twice."""
    if isinstance(value, dict):
        return {name: _copy(each) for name, each in value.items()}
    return [_copy(each) for each in value] if isinstance(value, list) else value
