"""The annotations that scheduling or a lifecycle reads, here or upstream, whatever their values look like."""

import re
from collections.abc import Iterator
from typing import Any

from seatrial.base.warnings import Lenient, Unknown, Warnings
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, RESOURCE_USAGE, STAGE, kind_of
from seatrial.kube.mentions import keys_in
from seatrial.kube.objects import Obj
from seatrial.sources.event import Event

READERS = (STAGE, RESOURCE_USAGE, CLUSTER_RESOURCE_USAGE)
"""The kinds whose expressions read other objects' annotations."""

_DOMAINS = """seatrial.io kwok.x-k8s.io scheduling.x-k8s.io kueue.x-k8s.io karpenter.sh cluster-autoscaler.kubernetes.io
    autoscaling.alpha.kubernetes.io scheduler.alpha.kubernetes.io deployment.kubernetes.io controller.kubernetes.io
    batch.kubernetes.io resource.kubernetes.io pv.kubernetes.io volume.kubernetes.io storageclass.kubernetes.io
    storageclass.beta.kubernetes.io storage.alpha.kubernetes.io"""
_KEYS = """kubernetes.io/config.mirror kubernetes.io/config.source deprecated.daemonset.template.generation
    volume.beta.kubernetes.io/storage-class volume.beta.kubernetes.io/storage-provisioner
    propagationpolicy.karmada.io/name clusterpropagationpolicy.karmada.io/name
    node.alpha.kubernetes.io/ttl vpaUpdates"""
_READ = re.compile(
    rf"(.*\.)?({'|'.join(map(re.escape, _DOMAINS.split()))})/.*|{'|'.join(map(re.escape, _KEYS.split()))}"
)


def is_read(key: str) -> bool:
    return _READ.fullmatch(key) is not None


def read_by(obj: Obj) -> set[str]:
    """What one of the `READERS` may read."""
    if kind_of(obj) not in READERS:
        return set()
    entries = list(_entries(obj.get("spec")))
    matched = (key for name, value in entries if name == "matchAnnotations" and type(value) is dict for key in value)
    return {*matched, *keys_in((value for _, value in entries if type(value) is str), "annotations")}


def named_in(config: Obj | None) -> set[str]:
    """What the plugins of a scheduler configuration may read: any text among their arguments may be a key."""
    arguments = [value for name, value in _entries(config) if name == "args"]
    entries = list(_entries(arguments))
    return {value for _, value in entries if type(value) is str} | {name for name, _ in entries if "/" in name}


class LostAnnotations:
    """Tells when a Stage or a plugin reads what redaction has taken out of a source."""

    def __init__(self, warnings: Warnings, read_by_plugins: frozenset[str]) -> None:
        self._read_by_plugins = read_by_plugins
        self._warnings = warnings
        self._read: set[str] = set()
        self._removed: set[str] = set()
        self._latest: frozenset[str] = frozenset()

    def note(self, kind: str, event: Event) -> None:
        removed = event.origin.removed_annotations
        if kind in READERS or (removed and removed is not self._latest):
            self._latest = removed
            self._removed |= removed
            self._read |= read_by(event.obj)
            for key in sorted(self._removed & self._read):
                self._warnings.add(Unknown(_lost("a KWOK object reads", key)))
            for key in sorted(self._removed & self._read_by_plugins):
                self._warnings.add(Lenient(_lost("a plugin mentions", key)))


def _lost(reader: str, key: str) -> str:
    fix = f"record or convert again with --keep-annotation {key}"
    return f"{reader} the annotation {key}, which redaction took out; {fix}"


def _entries(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every value at any depth, with its field's name."""
    yield name, value
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _entries(each, str(key))
    elif isinstance(value, list):
        for each in value:
            yield from _entries(each, name)
