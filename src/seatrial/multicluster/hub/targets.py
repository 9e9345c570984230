"""Which HPAs of a cluster scale which workload."""

from seatrial.kube.objects import EMPTY, Obj, is_terminating, key_of, labels_of
from seatrial.multicluster.hub.bindings import Ref
from seatrial.multicluster.hub.karmada import ENABLED, HPA
from seatrial.sim.ports import ClusterStore


class Targets:
    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._keys: dict[Ref, list[str]] = {}
        cluster.watch(HPA, self._on_hpa)
        for key, hpa in cluster.all(HPA).items():
            self._on_hpa(key, None, hpa)

    def has(self, workload: Ref) -> bool:
        return workload in self._keys

    def scaling(self, workload: Ref) -> list[Obj]:
        """The oldest first."""
        found = [hpa for key in self._keys.get(workload, ()) if (hpa := self._cluster.get(HPA, key))]
        return sorted(found, key=_age) if len(found) > 1 else found

    def federated_hpa(self, workload: Ref) -> Obj | None:
        """The federated HPA that has the workload."""
        for hpa in self.scaling(workload):
            if is_federated(hpa):
                return hpa
        return None

    def _on_hpa(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old and new and old["spec"] is new["spec"]:
            return
        if old and key in (keys := self._keys.get(target_of(old), [])):
            keys.remove(key)
            if not keys:
                del self._keys[target_of(old)]
        if new and key not in (keys := self._keys.setdefault(target_of(new), [])):
            keys.append(key)


def target_of(hpa: Obj) -> Ref:
    target = hpa["spec"].get("scaleTargetRef", EMPTY)
    return Ref(target.get("kind", ""), f"{hpa['metadata'].get('namespace')}/{target.get('name')}")


def is_federated(hpa: Obj) -> bool:
    return labels_of(hpa).get(ENABLED) == "true" and not is_terminating(hpa)


def range_of(hpa: Obj) -> tuple[int, int]:
    return hpa["spec"].get("minReplicas", 1), hpa["spec"]["maxReplicas"]


def _age(hpa: Obj) -> tuple[str, str]:
    return hpa["metadata"].get("creationTimestamp", ""), key_of(hpa)
