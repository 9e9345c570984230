"""A member's copy of a hub object: what travels, and when the copy needs a write.

Mirrors Karmada's pkg/resourceinterpreter/default/native/retain.go and prune/prune.go.
"""

from contextlib import suppress
from typing import Any

from msgspec import Struct

from seatrial.kube.objects import EMPTY, RECORDED, Obj, annotations_of, edited, labels_of
from seatrial.multicluster.hub.bindings import digest
from seatrial.multicluster.hub.karmada import COPY, ENABLED, SHARE
from seatrial.multicluster.hub.records import read_note, with_note
from seatrial.sim.ports import ClusterStore, ConflictError

_STAY_ON_HUB = frozenset(
    (
        COPY,
        ENABLED,
        RECORDED,
        SHARE,
        "seatrial.io/create-at",
        "seatrial.io/delete-at",
        "deployment.kubernetes.io/revision",
        "kubectl.kubernetes.io/last-applied-configuration",
        # With these, a GitOps tool in the member would take the copy for its own, and prune it.
        "argocd.argoproj.io/tracking-id",
        "kustomize.toolkit.fluxcd.io/name",
        "kustomize.toolkit.fluxcd.io/namespace",
    )
)


class _Mark(Struct, omit_defaults=True):
    digest: str
    labels: list[str] = []
    annotations: list[str] = []
    """The names that came from the hub, so that one removed there is removed here."""


class Original:
    """What a hub object wants of its copies, apart from the fields of its spec that differ by member."""

    def __init__(self, template: Obj, *own_fields: str) -> None:
        self._own_fields = own_fields
        self._source = self._parts(template)
        meta = template["metadata"]
        self._identity = {"name": meta["name"], "namespace": meta["namespace"]}
        self._type = {"apiVersion": template["apiVersion"], "kind": template["kind"]}
        self.spec, labels, annotations = self._source
        self._maps = {"labels": _travelling(labels), "annotations": _travelling(annotations)}
        self._mark = _Mark(digest(self.spec, self._maps), *(sorted(each) for each in self._maps.values()))
        self._accepted: dict[str, tuple[Obj, Obj, Obj]] = {}
        """By member, the copy as last found or left in order. A server may alter what it is sent."""

    def is_of(self, template: Obj) -> bool:
        return self._parts(template) == self._source

    def create(self, name: str, member: ClusterStore, fields: Obj, notes: dict[str, object] = EMPTY) -> Obj:
        namespace = self._identity["namespace"]
        if member.get("Namespace", namespace) is None:
            with suppress(ConflictError):
                member.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        copy = self.conformed({**self._type, "metadata": self._identity, "spec": {}})
        for note, value in notes.items():
            copy = with_note(copy, note, value)
        copy = member.create(edited(copy, "spec", **fields))
        self.accept(name, copy)
        return copy

    def is_current(self, name: str, copy: Obj) -> bool:
        parts = self._parts(copy)
        if self._accepted.get(name) == parts:
            return True
        found = dict(zip(("spec", "labels", "annotations"), parts, strict=True))
        if self.was_sent(copy) and _within({"spec": self.spec, **self._maps}, found):
            self._accepted[name] = parts
            return True
        return False

    def was_sent(self, copy: Obj) -> bool:
        """Whether this version was written to the copy, whatever has become of it since."""
        return read_note(copy, COPY, _Mark) == self._mark

    def accept(self, name: str, copy: Obj) -> None:
        self._accepted[name] = self._parts(copy)

    def conformed(self, copy: Obj, *, whole: bool = False) -> Obj:
        """The copy, brought up to date. Labels and annotations that the member added stay."""
        earlier = read_note(copy, COPY, _Mark)
        maps = {}
        for part, wanted in self._maps.items():
            sent = getattr(earlier, part, ())
            kept = {name: value for name, value in copy["metadata"].get(part, EMPTY).items() if name not in sent}
            maps[part] = kept | wanted or None
        # Adopting a workload that already says all that the hub does must not roll its pods.
        if whole or earlier or not _within(self.spec, copy["spec"]):
            own = {name: copy["spec"][name] for name in self._own_fields if name in copy["spec"]}
            copy = {**copy, "spec": self.spec | own}
        return with_note(edited(copy, "metadata", **maps), COPY, self._mark)

    def _parts(self, obj: Obj) -> tuple[Obj, Obj, Obj]:
        spec = {name: value for name, value in obj["spec"].items() if name not in self._own_fields}
        return spec, labels_of(obj), annotations_of(obj)


def is_copy(obj: Obj) -> bool:
    return COPY in annotations_of(obj)


def _travelling(entries: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in entries.items() if name not in _STAY_ON_HUB and "policy.karmada" not in name}


def _within(wanted: Any, found: Any) -> bool:
    """Whether `found` says all that `wanted` does. It may say more, as defaults do."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            _within(part, found[name]) if name in found else not part for name, part in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(found, list) and len(wanted) == len(found) and all(map(_within, wanted, found))
    return bool(wanted == found)
