"""The objects that were handed out, by which an edit is told to be stale."""

from collections import Counter, OrderedDict
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from seatrial.kube.kinds import HPA, KINDS, kind_of
from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, key_of
from seatrial.server.applying.merging import SIMULATED_ANNOTATIONS, without_record, writable
from seatrial.sim.memory_store import MemoryStore

MAX_VERSIONS = 10_000
_SIMULATED_FIELDS = dict.fromkeys(("nodeName", "volumeName", "claimRef"))

_Name = tuple[str, str, str]
"""Of a cluster, a kind and a key."""


class _ReadVersion(NamedTuple):
    obj: Obj
    edits: int


class ReadVersions:
    """To be used only under the session's lock."""

    def __init__(self) -> None:
        self._versions: OrderedDict[tuple[_Name, str], _ReadVersion] = OrderedDict()
        self._edits: Counter[_Name] = Counter()

    def stamped(self, cluster: str, obj: Obj, version: str = "") -> Obj:
        """With a resourceVersion: the one that streams have for it, or else one that its content gives."""
        name = cluster, kind_of(obj), key_of(obj)
        version = version or str(int.from_bytes(blake2b(msgspec.json.encode(obj), digest_size=7).digest()))
        self._versions[name, version] = _ReadVersion(obj, self._edits[name])
        self._versions.move_to_end((name, version))
        if len(self._versions) > MAX_VERSIONS:
            self._versions.popitem(last=False)
        return edited(obj, "metadata", resourceVersion=version)

    def note_edit(self, cluster: str, obj: Obj) -> None:
        self._edits[cluster, kind_of(obj), key_of(obj)] += 1

    def base_of(self, cluster: str, current: Obj, version: str, objects: MemoryStore) -> Obj | None:
        """The object as it was at that version, if only the simulation has written to it since."""
        name = cluster, kind_of(current), key_of(current)
        read = self._versions.get((name, version))
        if read is None or read.obj["metadata"]["uid"] != current["metadata"]["uid"]:
            return None
        is_unedited = read.edits == self._edits[name]
        is_scaled = is_unedited and _is_autoscaled(current, objects)
        before, now = (_authored(each, is_scaled=is_scaled) for each in (read.obj, current))
        return read.obj if before == now and (is_unedited or writable(read.obj) == writable(current)) else None


def _authored(obj: Obj, *, is_scaled: bool) -> Obj:
    obj = writable(without_record(obj))
    annotations = {
        name: text for name, text in annotations_of(obj).items() if not name.startswith(SIMULATED_ANNOTATIONS)
    }
    obj = {**edited(obj, "metadata", annotations=annotations, ownerReferences=None), "status": None}
    if kind_of(obj) not in KINDS:
        return obj
    taints = obj.get("spec", EMPTY).get("taints", ())
    taints = [each for each in taints if not each["key"].startswith("node.kubernetes.io/")]
    return edited(obj, "spec", taints=taints, **_SIMULATED_FIELDS, **({"replicas": None} if is_scaled else EMPTY))


def _is_autoscaled(obj: Obj, objects: MemoryStore) -> bool:
    """A Deployment scales its ReplicaSets."""
    meta = obj["metadata"]
    targets = ((each["metadata"]["namespace"], each["spec"]["scaleTargetRef"]) for each in objects.all(HPA).values())
    return "ownerReferences" in meta or any(
        (namespace, target["kind"], target["name"]) == (meta.get("namespace"), obj["kind"], meta["name"])
        for namespace, target in targets
    )
