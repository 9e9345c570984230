"""Lists, maps, defaults and types. Mirrors sprig's list.go, dict.go, defaults.go and reflect.go."""

from copy import deepcopy
from typing import Any

from seatrial.controllers.stages.go_template.formatting import shown
from seatrial.controllers.stages.go_template.values import (
    Functions,
    Lists,
    NilList,
    NilMap,
    Strings,
    reserve,
    type_name,
)
from seatrial.controllers.stages.sprig.numbers import to_int
from seatrial.controllers.stages.sprig.strings import cut

Map = dict[str, Any]

_KINDS = {"<nil>": "invalid", "json.Number": "string", "time.Time": "struct", "*semver.Version": "ptr"}


def _identity(value: Any) -> Any:
    """Equal for values that Go's `reflect.DeepEqual` finds equal, which takes their types too."""
    if isinstance(value, dict):
        return type(value), frozenset((key, _identity(each)) for key, each in value.items())
    return type(value), tuple(_identity(each) for each in value) if isinstance(value, list) else value


def _has(wanted: Any, values: Any) -> bool:
    if values is not None and not isinstance(values, list):
        raise TypeError(f"cannot look in {type_name(values)}")
    return _identity(wanted) in map(_identity, values or ())


def _without(values: list[Any], *unwanted: Any) -> list[Any]:
    identities = set(map(_identity, unwanted))
    return [each for each in values if _identity(each) not in identities]


def _slice(values: list[Any], *bounds: Any) -> Any:
    start, end = [*map(to_int, bounds[:2]), *(0, len(values))[len(bounds) :]]
    return type(values)(cut(values, start, end)) if values else None


def _chunk(size: int, values: list[Any]) -> Lists:
    if size < 1:
        raise ValueError("the size must be at least 1")
    return Lists(values[at : at + size] for at in range(0, len(values), size))


def _concat(*lists: list[Any]) -> list[Any]:
    reserve(8 * sum(map(len, lists)))
    return [each for values in lists for each in values] or NilList()


def _dict(*pairs: Any) -> Map:
    return dict(zip(map(shown, pairs[::2]), (*pairs[1::2], ""), strict=False))


def _set(mapping: Map, key: str, value: Any) -> Map:
    if isinstance(mapping, NilMap):
        raise TypeError("the map is missing")
    mapping[key] = value
    return mapping


def _unset(mapping: Map, key: str) -> Map:
    mapping.pop(key, None)
    return mapping


def _dig(*arguments: Any) -> Any:
    *keys, default, value = arguments
    for key in keys:
        if not isinstance(value, dict) or not isinstance(key, str):
            raise TypeError(f"cannot index {type_name(value)} with {type_name(key)}")
        if key not in value:
            return default
        value = value[key]
    return value


def _merge(overwrite: bool, target: Map, *sources: Map) -> Map:
    if isinstance(target, NilMap) and not all(isinstance(each, NilMap) for each in sources):
        target = {}
    for source in sources:
        for key, value in list(source.items()):
            old = target.get(key)
            if isinstance(old, dict) and isinstance(value, dict) and _merge(overwrite, old, value):
                continue
            if overwrite or (not old and value is not None):
                target[key] = value
    return target


def _copy(value: Any) -> Any:
    if value is None:
        raise TypeError("the value is missing")
    return deepcopy(value)


def _kind(value: Any) -> str:
    name = type_name(value)
    return "slice" if isinstance(value, list) else "map" if isinstance(value, dict) else _KINDS.get(name, name)


def _fail(message: str) -> None:
    raise ValueError(message)


FUNCTIONS: Functions = {
    "list": ("a*", lambda *values: list(values)),
    "append": ("la", lambda values, last: [*values, last]),
    "prepend": ("la", lambda values, first: [first, *values]),
    "first": ("l", lambda values: values[0] if values else None),
    "last": ("l", lambda values: values[-1] if values else None),
    "rest": ("l", lambda values: values[1:] if values else NilList()),
    "initial": ("l", lambda values: values[:-1] if values else NilList()),
    "reverse": ("l", lambda values: values[::-1]),
    "compact": ("l", lambda values: [each for each in values if each]),
    "uniq": ("l", lambda values: list({_identity(each): each for each in values}.values())),
    "without": ("la*", _without),
    "has": ("aa", _has),
    "slice": ("la*", _slice),
    "chunk": ("il", _chunk),
    "concat": ("l*", _concat),
    "dict": ("a*", _dict),
    "get": ("ms", lambda mapping, key: mapping.get(key, "")),
    "set": ("msa", _set),
    "unset": ("ms", _unset),
    "hasKey": ("ms", lambda mapping, key: key in mapping),
    "pluck": ("sm*", lambda key, *maps: [each[key] for each in maps if key in each]),
    "keys": ("m*", lambda *maps: Strings(key for each in maps for key in each)),
    "values": ("m", lambda mapping: list(mapping.values())),
    "pick": ("ms*", lambda mapping, *keys: {key: mapping[key] for key in keys if key in mapping}),
    "omit": ("ms*", lambda mapping, *keys: {key: each for key, each in mapping.items() if key not in keys}),
    "dig": ("aaaa*", _dig),
    "merge": ("mm*", lambda *maps: _merge(False, *maps)),
    "mergeOverwrite": ("mm*", lambda *maps: _merge(True, *maps)),
    "deepCopy": ("a", _copy),
    "deepEqual": ("aa", lambda first, second: _identity(first) == _identity(second)),
    "default": ("aa*", lambda default, given=None, *_: given or default),
    "empty": ("a", lambda value: not value),
    "coalesce": ("a*", lambda *values: next(filter(None, values), None)),
    "all": ("a*", lambda *values: all(values)),
    "any": ("a*", lambda *values: any(values)),
    "ternary": ("aab", lambda yes, no, condition: yes if condition else no),
    "fail": ("s", _fail),
    "typeOf": ("a", type_name),
    "typeIs": ("sa", lambda name, value: type_name(value) == name),
    "typeIsLike": ("sa", lambda name, value: type_name(value) in (name, "*" + name)),
    "kindOf": ("a", _kind),
    "kindIs": ("sa", lambda name, value: _kind(value) == name),
}
