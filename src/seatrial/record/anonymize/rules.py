"""Rules for a field's value. Each gives the new value, or None to leave the field out."""

import re
from collections.abc import Callable, Container
from typing import Any

from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names

Rule = Callable[[Names, Any], Any]


def plain(names: Names, value: Any) -> Any:
    """Numbers, flags, amounts, shifted times and the API's choices, alone or in a list."""
    if isinstance(value, list):
        return _PLAINS(names, value)
    if isinstance(value, str) and public.TIME.fullmatch(value):
        return names.times.text(value)
    return value if isinstance(value, int | float) or (isinstance(value, str) and public.is_plain(value)) else None


def only(plain_fields: str = "", /, **rules: Rule) -> Rule:
    """A map with nothing but these fields."""
    rules |= dict.fromkeys(plain_fields.split(), plain)

    def rule(names: Names, value: Any) -> Any:
        if not isinstance(value, dict):
            return None
        changed = ((name, rules[name](names, each)) for name, each in value.items() if name in rules)
        return {name: each for name, each in changed if each is not None}

    return rule


def each(item: Rule) -> Rule:
    def rule(names: Names, value: Any) -> Any:
        return [new for old in value if (new := item(names, old)) is not None] if isinstance(value, list) else None

    return rule


def keyed(key: Callable[[Names, str], str], item: Rule) -> Rule:
    def rule(names: Names, value: Any) -> Any:
        changed = (
            ((key(names, name), item(names, old)) for name, old in value.items()) if isinstance(value, dict) else ()
        )
        return {name: new for name, new in changed if new is not None} if isinstance(value, dict) else None

    return rule


def text(rename: Callable[[Names, str], str]) -> Rule:
    return lambda names, value: rename(names, value) if isinstance(value, str) else None


def named(sort: str, kept: Container[str] = ()) -> Rule:
    return text(lambda names, old: names.of(sort, old, kept))


def among(words: Container[str]) -> Rule:
    return lambda _, value: value if isinstance(value, str) and value in words else None


def matching(pattern: re.Pattern[str]) -> Rule:
    return lambda _, value: value if isinstance(value, str) and pattern.fullmatch(value) else None


def fixed(replacement: Any) -> Rule:
    """For what an API server requires and nothing reads."""
    return lambda *_: replacement


def labels(names: Names, value: Any) -> Any:
    if not isinstance(value, dict):
        return None
    return {names.key(key): names.value(key, old) for key, old in value.items() if isinstance(old, str)}


def keyed_by_label(plain_fields: str) -> Rule:
    """A requirement, a taint or a toleration: its values are renamed as those of its key."""
    rest = only(plain_fields, key=KEY)

    def rule(names: Names, value: Any) -> Any:
        if not isinstance(value, dict):
            return None
        key, kept = str(value.get("key", "")), rest(names, value)
        if value.get("operator") in ("Gt", "Lt"):
            names.compared_keys.add(key)
        if isinstance(value.get("value"), str):
            kept["value"] = names.value(key, value["value"]) if key else names.of("value", value["value"])
        if isinstance(value.get("values"), list):
            kept["values"] = [names.value(key, str(old)) for old in value["values"]]
        return kept

    return rule


def reference(names: Names, value: Any) -> Any:
    """To an owner, or to what is scaled."""
    if not isinstance(value, dict):
        return None
    kind = str(value.get("kind", ""))
    kept = _REFERENCE(names, value)
    if "apiVersion" in value:
        kept.setdefault("apiVersion", "example.com/v1")
    return kept | {
        "kind": names.of("owner-kind", kind, public.KIND_NAMES),
        "name": names.name(kind, str(value.get("name", ""))),
    }


_PLAINS = each(plain)
KEY, NODE, NAMESPACE, UID = text(Names.key), text(Names.node), text(Names.namespace), text(Names.uid)
RESOURCE, DRIVER = text(Names.resource), text(Names.driver)
API_VERSION = matching(public.API_VERSION)
_REFERENCE = only("controller blockOwnerDeletion", apiVersion=API_VERSION, uid=UID)
AMOUNTS = keyed(Names.resource, plain)
REQUIREMENTS = each(keyed_by_label("operator"))
LABEL_SELECTOR = only(matchLabels=labels, matchExpressions=REQUIREMENTS)
_FIELD = only("operator", key=lambda _, key: key if key == "metadata.name" else "metadata.other", values=each(NODE))
_NODE_TERM = only(matchExpressions=REQUIREMENTS, matchFields=each(_FIELD))
NODE_SELECTOR = only(nodeSelectorTerms=each(_NODE_TERM))
NODE_AFFINITY = only(
    requiredDuringSchedulingIgnoredDuringExecution=NODE_SELECTOR,
    preferredDuringSchedulingIgnoredDuringExecution=each(only("weight", preference=_NODE_TERM)),
)
SPREAD = only(
    "maxSkew whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy",
    topologyKey=KEY,
    labelSelector=LABEL_SELECTOR,
    matchLabelKeys=each(KEY),
)
