"""JSON merge patches (RFC 7386)."""

from seatrial.kube.objects import Obj


def difference(old: Obj, new: Obj) -> Obj:
    patch: Obj = {name: None for name in old if name not in new}
    for name, value in new.items():
        before = old.get(name)
        if isinstance(value, dict) and isinstance(before, dict):
            if value is not before and (inner := difference(before, value)):
                patch[name] = inner
        elif value != before:
            patch[name] = value
    return patch


def patched(obj: Obj, patch: Obj) -> Obj:
    result = dict(obj)
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict):
            before = obj.get(name)
            result[name] = patched(before if isinstance(before, dict) else {}, value)
        else:
            result[name] = value
    return result
