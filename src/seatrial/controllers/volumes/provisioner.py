"""Stands in for every external provisioner: it makes the volume that a claim of some class would get."""

from collections import Counter

from seatrial.base.warnings import Warnings
from seatrial.kube.in_tree import BY_PLUGIN
from seatrial.kube.objects import BETA_ZONE, EMPTY, HOSTNAME, ZONE, Obj, key_of, labels_of
from seatrial.kube.volumes import PROVISIONED_BY, VOLUME, allowed_terms, allowed_topologies, reference_to
from seatrial.sim.ports import ClusterStore

_NODE_LOCAL = ("rancher.io/local-path", "openebs.io/local", "microk8s.io/hostpath")
"""These tie a volume to its node. They are not CSI drivers, so no CSINode says so."""

_Segment = tuple[tuple[str, str], ...]
"""The labels that a node needs to reach a volume."""


class Provisioner:
    def __init__(self, cluster: ClusterStore, warnings: Warnings) -> None:
        self._cluster = cluster
        self._warnings = warnings
        self._segments: dict[str, list[_Segment]] = {}
        self._turns: Counter[str] = Counter()
        """How many volumes of each class were given a topology of its own choice."""
        for kind in ("Node", "CSINode", "StorageClass"):
            cluster.watch(kind, self._forget_segments)

    def volume_for(self, claim: Obj, storage_class: Obj, node: Obj | None) -> Obj:
        """`node` is the one that the scheduler selected, if the claim waited for that."""
        # Not the usual pvc-UID, which a recording uses for the volume that production made for the same claim.
        name = f"seatrial-{claim['metadata']['uid']}"
        while self._cluster.get(VOLUME, name):
            name += "-again"
        driver, wanted = _driver_of(storage_class), claim["spec"]
        source = (
            {"hostPath": {"path": f"/{name}"}} if "/" in driver else {"csi": {"driver": driver, "volumeHandle": name}}
        )
        spec = {
            **source,
            **{
                key: wanted[key]
                for key in ("accessModes", "volumeMode", "volumeAttributesClassName")
                if wanted.get(key)
            },
            "capacity": {"storage": wanted["resources"]["requests"]["storage"]},
            "claimRef": reference_to(claim),
            "storageClassName": key_of(storage_class),
            "persistentVolumeReclaimPolicy": storage_class.get("reclaimPolicy", "Delete"),
        }
        terms = self._next_in_turn(claim, storage_class) if node is None else self._near(claim, storage_class, node)
        if terms:
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        meta = {"name": name, "annotations": {PROVISIONED_BY: storage_class["provisioner"]}}
        return {"apiVersion": "v1", "kind": VOLUME, "metadata": meta, "spec": spec}

    def _near(self, claim: Obj, storage_class: Obj, node: Obj) -> list[Obj]:
        segment = self._segment(storage_class, node)
        zone = _values(node, [ZONE]) or _values(node, [BETA_ZONE])
        if zone and not segment:
            self._warnings.count(
                "Provisioned volumes were assumed to be tied to their node's zone, as no CSINode gives their "
                "driver's topologyKeys",
                "claim",
                key_of(claim),
            )
        return _terms(segment or zone)

    def _next_in_turn(self, claim: Obj, storage_class: Obj) -> list[Obj]:
        name = key_of(storage_class)
        if name not in self._segments:
            terms = allowed_terms(storage_class)
            nodes = self._cluster.all("Node").values()
            allowed = (node for node in nodes if terms is None or any(term.accepts(node) for term in terms))
            self._segments[name] = sorted({self._segment(storage_class, node) for node in allowed} - {()})
        segments = self._segments[name]
        if not segments:
            return allowed_topologies(storage_class)
        if len(segments) > 1:
            self._warnings.count(
                "Volumes of an Immediate class were provisioned in each zone in turn; a real driver may choose others",
                "claim",
                key_of(claim),
            )
        self._turns[name] += 1
        return _terms(segments[(self._turns[name] - 1) % len(segments)])

    def saved(self) -> dict[str, int]:
        return dict(self._turns)

    def restore(self, turns: dict[str, int]) -> None:
        self._turns.update(turns)

    def _segment(self, storage_class: Obj, node: Obj) -> _Segment:
        driver = _driver_of(storage_class)
        if driver in _NODE_LOCAL:
            return _values(node, [HOSTNAME])
        installed = (self._cluster.get("CSINode", key_of(node)) or EMPTY).get("spec", EMPTY).get("drivers") or ()
        own_keys = [key for each in installed if each.get("name") == driver for key in each.get("topologyKeys") or ()]
        terms = allowed_terms(storage_class) or ()
        class_keys = next(([each.key for each in term.labels] for term in terms if term.accepts(node)), [])
        return _values(node, own_keys) or _values(node, class_keys)

    def _forget_segments(self, *_: object) -> None:
        self._segments.clear()


def _driver_of(storage_class: Obj) -> str:
    provisioner: str = storage_class["provisioner"]
    return BY_PLUGIN[provisioner].driver if provisioner in BY_PLUGIN else provisioner


def _values(node: Obj, keys: list[str]) -> _Segment:
    labels = labels_of(node)
    return tuple((key, labels[key]) for key in sorted(set(keys)) if key in labels)


def _terms(segment: _Segment) -> list[Obj]:
    expressions = [{"key": key, "operator": "In", "values": [value]} for key, value in segment]
    return [{"matchExpressions": expressions}] if expressions else []
