"""Which pods mount each volume claim."""

from seatrial.kube.objects import Obj
from seatrial.kube.pods import is_finished
from seatrial.kube.volumes import mounted_claims
from seatrial.sim.ports import ClusterStore


class ClaimUsers:
    """Starts to follow pods when first asked, so that a run without claims pays nothing."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._following = False
        self._pods: dict[str, dict[str, None]] = {}

    def of(self, claim_key: str) -> list[Obj]:
        """The pods that mount the claim and have not finished."""
        pods = self._cluster.all("Pod")
        if not self._following:
            self._following = True
            for key, pod in pods.items():
                self._note(key, None, pod)
            self._cluster.watch("Pod", self._note)
        return [pods[key] for key in self._pods.get(claim_key, ()) if not is_finished(pods[key])]

    def _note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old and new and old["spec"].get("volumes") is new["spec"].get("volumes"):
            return
        for claim in dict(mounted_claims(old)) if old else ():
            del self._pods[claim][key]
            if not self._pods[claim]:
                del self._pods[claim]
        for claim in dict(mounted_claims(new)) if new else ():
            self._pods.setdefault(claim, {})[key] = None
