"""Makes each object ready to use, whichever format it came in."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from seatrial.base.errors import InputError, nearest
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.defaults.autoscaler_versions import as_v2
from seatrial.kube.field_schema import UnknownField
from seatrial.kube.kinds import ADDED_KINDS, HPA, KINDS, OTHERS_IN_NAMESPACES, OVERRIDE_POLICIES, WORKLOADS, kind_of
from seatrial.kube.kinds.common import Kind
from seatrial.kube.objects import Obj, edited
from seatrial.kube.schema import checked, described
from seatrial.kube.workloads import NAME_LETTERS
from seatrial.sources.event import Event
from seatrial.sources.interning import PodInterner
from seatrial.sources.missing_kinds import advice_for

_USUAL = {(kind.api_version, kind.name): kind for kind in (*KINDS.values(), *ADDED_KINDS.values())}
_BY_LOWER_CASE = {name.lower(): kind for name, kind in KINDS.items()}
_ADDED_BY_LOWER_CASE = {kind.name.lower(): kind for kind in ADDED_KINDS.values()}
_CUSTOM_KINDS = (*ADDED_KINDS, *OVERRIDE_POLICIES, "Stage.kwok.x-k8s.io", "PodGroup.scheduling.x-k8s.io")
_SUFFIX_LENGTH = 5
_LONGEST_PREFIX = 58


class Intake:
    """Takes the objects of one source. `number` tells it from the others, so that generated names differ."""

    is_strict = False
    """Whether each document must be an object that says its kind."""

    def __init__(self, number: int, warnings: Warnings, interner: PodInterner, namespace: str = "default") -> None:
        self._namespace = namespace
        self._number = number
        self._warnings = warnings
        self._interner = interner
        self._generated: dict[tuple[str, str], int] = {}

    def prepare(self, event: Event) -> None:
        """Put right the event's object, which has just been decoded and may still be changed in place."""
        known = self.identify(event)
        obj = event.obj
        obj["metadata"].pop("managedFields", None)
        if event.action == "Delete":
            event.obj = _checked_remains(obj)
            return
        strays: list[UnknownField] = []
        event.obj = obj = checked(as_v2(obj) if known is KINDS[HPA] else obj, strays, may_be_newer=not self.is_strict)
        if known and known.name in WORKLOADS and not event.origin.recorded:
            strays += _misspellings_in_dumped(obj)
        for stray in strays:
            self._warnings.count(Unknown(stray), "object", f"{event.where_is(stray.field)}, {described(obj)}")
        if event.action == "Add" and known is not None:
            if known.name == "Pod":
                self._interner.share(obj)
            elif known.name == "Job":
                self._interner.share_template(obj)

    def identify(self, event: Event) -> Kind | None:
        """Settle apiVersion, kind, name and namespace."""
        obj = event.obj
        try:
            known: Kind | None = _USUAL[obj["apiVersion"], obj["kind"]]
        except (KeyError, TypeError):
            known = self._unusual_kind(event)
        meta = obj.get("metadata")
        if type(meta) is not dict:
            raise InputError(f"this {obj['kind']} has no metadata; give it metadata.name").at("metadata")
        if meta.get("name") in (None, ""):
            meta["name"] = self._generated_name(obj["kind"], meta.get("generateName"))
        namespace = meta.get("namespace")
        if known and not known.namespaced:
            meta.pop("namespace", None)
        elif type(namespace) is str and "/" in namespace:
            raise InputError(f"{described(obj)}: a namespace cannot have a slash in it, as {namespace[:60]!r} has").at(
                "metadata.namespace"
            )
        elif namespace in (None, "") and (known or obj["kind"] == "PodGroup" or kind_of(obj) in OTHERS_IN_NAMESPACES):
            meta["namespace"] = self._namespace
        return known

    def _unusual_kind(self, event: Event) -> Kind | None:
        obj = event.obj
        kind, version = obj.get("kind"), obj.get("apiVersion") or ""
        if not kind or not isinstance(kind, str):
            raise InputError(f"this object has no kind; {advice_for(obj)}")
        if not (kind.isascii() and kind.replace("-", "").isalnum()):
            raise InputError(f"{kind[:60]!r} is not a kind; write one word of plain letters, such as Pod").at("kind")
        known = _BY_LOWER_CASE.get(kind.lower())
        if not isinstance(version, str) or not (version or known):
            raise InputError(f"this {kind[:60]} has no apiVersion; add one such as `apiVersion: v1`")
        group = version.rpartition("/")[0]
        added = _ADDED_BY_LOWER_CASE.get(kind.lower())
        if added and (version.startswith((added.api_version.rpartition("/")[0], "seatrial")) or not group):
            return self._as_known(event, added, version, group)
        if group == "seatrial.io":
            raise InputError(f"there is no {kind[:60]} in seatrial.io; its kinds are Load and Outage").at("kind")
        is_custom = "." in group and not group.endswith(".k8s.io")
        if is_custom or known is None:
            if meant := _meant_kind(kind, group if is_custom else ""):
                text = f"The kind {kind} is not known; did you mean {meant}?"
                is_stored = isinstance(obj.get("metadata"), dict) and obj["metadata"].get("uid")
                self._warnings.count(text if is_stored else Unknown(text), "object", event.where_is("kind"))
            return None
        return self._as_known(event, known, version, group)

    def _as_known(self, event: Event, known: Kind, version: str, group: str) -> Kind:
        obj = event.obj
        if group and group not in (known.api_version.rpartition("/")[0], "extensions"):
            raise InputError(f"there is no {known.name} in {version[:60]}; write `apiVersion: {known.api_version}`").at(
                "apiVersion"
            )
        if obj["kind"] != known.name:
            self._warnings.count(f"The kind {obj['kind']} was read as {known.name}", "object", event.where)
            obj["kind"] = known.name
        if not group and version != known.api_version:
            text = f"A {known.name} with {f'apiVersion {version[:60]}' if version else 'no apiVersion'}"
            self._warnings.count(f"{text} was read as {known.api_version}", "object", event.where)
            obj["apiVersion"] = known.api_version
        return known

    def _generated_name(self, kind: str, prefix: Any) -> str:
        if not prefix or not isinstance(prefix, str):
            raise InputError(f"this {kind[:60]} has no name; give it metadata.name or metadata.generateName").at(
                "metadata.name"
            )
        stem = prefix[:_LONGEST_PREFIX]
        count = self._generated[kind, stem] = self._generated.get((kind, stem), 0) + 1
        # The factor shares no divisor with the number of suffixes, so one source never repeats a name.
        code, base = (self._number * 1_000_003 + count) * 7_368_787, len(NAME_LETTERS)
        return stem + "".join(NAME_LETTERS[code // base**place % base] for place in range(_SUFFIX_LENGTH))


def identity_of(obj: Obj) -> Obj:
    meta = {key: value for key in ("name", "namespace", "uid") if (value := obj["metadata"].get(key))}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": meta}


def _misspellings_in_dumped(workload: Obj) -> list[UnknownField]:
    """Users edit a dump's workloads. An unknown field that is like no other may be one of a newer Kubernetes."""
    strays: list[UnknownField] = []
    if "uid" in workload["metadata"] and "ownerReferences" not in workload["metadata"]:
        with suppress(InputError):  # It has a value that only a stored object may.
            checked(edited(workload, "metadata", uid=None), strays)
    return [each for each in strays if each.meant]


def _checked_remains(obj: Obj) -> Obj:
    """A Delete needs only an identity. The object's last state is kept if it is there and sound."""
    if "spec" in obj:
        try:
            return checked(obj)
        except InputError:
            pass
    if not all(isinstance(obj["metadata"].get(key), str | None) for key in ("name", "namespace", "uid")):
        raise InputError(f"the name, namespace and uid of this {obj['kind']} must be text; put them in quotes")
    return identity_of(obj)


@lru_cache(maxsize=256)
def _meant_kind(kind: str, custom_group: str) -> str | None:
    names = [name for name, _, group in (each.partition(".") for each in _CUSTOM_KINDS) if group == custom_group]
    return None if kind in names else nearest(kind, names if custom_group else KINDS, cutoff=0.85)
