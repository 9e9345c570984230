"""A workload adopts the pods that its selector matches and that have no controller, and lets go of the rest.

Mirrors pkg/controller/controller_ref_manager.go.
"""

from seatrial.controllers.workloads.owned_pods import OwnedPods
from seatrial.kube.defaults.workloads import selector_of
from seatrial.kube.objects import Obj, controller_of, edited, is_terminating, key_of, labels_of
from seatrial.kube.selectors import Selector, matches
from seatrial.kube.workloads import is_recorded, reference_to
from seatrial.sim.ports import ClusterStore

_Bucket = tuple[str, ...]
"""A namespace, alone or with a label and its value."""


class Adoption:
    """Starts to follow pods when first asked, since Jobs never ask."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._following = False
        self._orphans: dict[_Bucket, dict[str, None]] = {}
        self._owners: dict[_Bucket, dict[OwnedPods, None]] = {}
        self._selectors: dict[str, tuple[OwnedPods, _Bucket, Selector]] = {}
        """By the workload's uid."""
        self._candidates: dict[OwnedPods, dict[str, None]] = {}

    def claim_pods(self, workload: Obj, owned: OwnedPods, name_prefix: str = "") -> None:
        if owned.uid not in self._selectors:
            self._register(workload, owned)
        selector = self._selectors[owned.uid][2]
        for key in list(self._candidates.get(owned, ())):
            pod = self._cluster.get("Pod", key)
            if pod is None or is_terminating(pod):
                continue
            owner, references = controller_of(pod), pod["metadata"].get("ownerReferences", [])
            wanted = matches(selector, labels_of(pod)) and pod["metadata"]["name"].startswith(name_prefix)
            if owner is None and wanted:
                self._cluster.update(
                    pod, edited(pod, "metadata", ownerReferences=[*references, reference_to(workload)])
                )
            elif owner and owner.get("uid") == owned.uid and not wanted:
                others = [each for each in references if each is not owner]
                self._cluster.update(pod, edited(pod, "metadata", ownerReferences=others or None))
        self._candidates.pop(owned, None)

    def forget(self, owned: OwnedPods) -> None:
        if entry := self._selectors.pop(owned.uid, None):
            del self._owners[entry[1]][owned]
            self._candidates.pop(owned, None)

    def _register(self, workload: Obj, owned: OwnedPods) -> None:
        if not self._following:
            self._following = True
            for key, pod in self._cluster.all("Pod").items():
                self._on_pod(key, None, pod)
            self._cluster.watch("Pod", self._on_pod)
        selector, namespace = selector_of(workload), workload["metadata"]["namespace"]
        exact = (each for each in selector if each.operator == "In" and len(each.values) == 1)
        buckets: list[_Bucket] = [(namespace, each.key, each.values[0]) for each in exact]
        bucket = min(buckets, key=lambda each: len(self._orphans.get(each, ())), default=(namespace,))
        self._selectors[owned.uid] = owned, bucket, selector
        self._owners.setdefault(bucket, {})[owned] = None
        self._candidates[owned] = dict(self._orphans.get(bucket, {}))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old and new and old["metadata"] is new["metadata"]:
            return
        for bucket in _buckets(old):
            del self._orphans[bucket][key]
        for bucket in _buckets(new):
            self._orphans.setdefault(bucket, {})[key] = None
            for owned in self._owners.get(bucket, ()):
                self._propose(owned, key)
        relabelled = old and new and labels_of(old) != labels_of(new) and controller_of(new)
        if relabelled and (entry := self._selectors.get(relabelled.get("uid", ""))):
            self._propose(entry[0], key)

    def _propose(self, owned: OwnedPods, key: str) -> None:
        self._candidates.setdefault(owned, {})[key] = None
        owned.wake()


def _buckets(pod: Obj | None) -> list[_Bucket]:
    if pod is None or controller_of(pod) or is_recorded(pod):
        return []
    namespace = key_of(pod).partition("/")[0]
    return [(namespace,), *((namespace, *label) for label in labels_of(pod).items())]
