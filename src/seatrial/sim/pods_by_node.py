"""The keys of the pods on each node. Make one when it is first needed: from then on it costs every pod's change."""

from seatrial.kube.objects import Obj
from seatrial.sim.ports import ClusterStore


class PodsByNode:
    def __init__(self, cluster: ClusterStore) -> None:
        self._keys: dict[str, dict[str, None]] = {}
        for key, pod in cluster.all("Pod").items():
            self._on_pod(key, None, pod)
        cluster.watch("Pod", self._on_pod)

    def on(self, node: str) -> list[str]:
        return list(self._keys.get(node, ()))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is not None and "nodeName" in new["spec"]:
            self._keys.setdefault(new["spec"]["nodeName"], {})[key] = None
        elif old is not None and "nodeName" in old["spec"]:
            del self._keys[old["spec"]["nodeName"]][key]
