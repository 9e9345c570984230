"""A workload adopts the pods that its selector matches and that have no controller, and lets go of the rest."""

from seatrial.controllers.workloads.owned_pods import OwnedPods
from seatrial.kube.defaults.workloads import selector_of
from seatrial.kube.objects import Obj, controller_of, edited, is_terminating, key_of, labels_of
from seatrial.kube.selectors import Selector, matches
from seatrial.kube.workloads import is_recorded, reference_to
from seatrial.sim.ports import ClusterStore

_Shelf = tuple[str, ...]
"""A namespace, alone or with a label and its value."""


class Adoption:
    """Starts to follow pods when first asked, since Jobs never ask."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._following = False
        self._orphans: dict[_Shelf, dict[str, None]] = {}
        self._seekers: dict[_Shelf, dict[OwnedPods, None]] = {}
        self._wishes: dict[str, tuple[OwnedPods, _Shelf, Selector]] = {}
        """By the workload's uid."""
        self._candidates: dict[OwnedPods, dict[str, None]] = {}

    def claim_pods(self, workload: Obj, brood: OwnedPods, name_prefix: str = "") -> None:
        if brood.uid not in self._wishes:
            self._enrol(workload, brood)
        selector = self._wishes[brood.uid][2]
        for key in list(self._candidates.get(brood, ())):
            pod = self._cluster.get("Pod", key)
            if pod is None or is_terminating(pod):
                continue
            owner, references = controller_of(pod), pod["metadata"].get("ownerReferences", [])
            wanted = matches(selector, labels_of(pod)) and pod["metadata"]["name"].startswith(name_prefix)
            if owner is None and wanted:
                self._cluster.update(
                    pod, edited(pod, "metadata", ownerReferences=[*references, reference_to(workload)])
                )
            elif owner and owner.get("uid") == brood.uid and not wanted:
                others = [each for each in references if each is not owner]
                self._cluster.update(pod, edited(pod, "metadata", ownerReferences=others or None))
        self._candidates.pop(brood, None)

    def forget(self, brood: OwnedPods) -> None:
        if wish := self._wishes.pop(brood.uid, None):
            del self._seekers[wish[1]][brood]
            self._candidates.pop(brood, None)

    def _enrol(self, workload: Obj, brood: OwnedPods) -> None:
        if not self._following:
            self._following = True
            for key, pod in self._cluster.all("Pod").items():
                self._on_pod(key, None, pod)
            self._cluster.watch("Pod", self._on_pod)
        selector, namespace = selector_of(workload), workload["metadata"]["namespace"]
        exact = (each for each in selector if each.operator == "In" and len(each.values) == 1)
        shelves: list[_Shelf] = [(namespace, each.key, each.values[0]) for each in exact]
        shelf = min(shelves, key=lambda each: len(self._orphans.get(each, ())), default=(namespace,))
        self._wishes[brood.uid] = brood, shelf, selector
        self._seekers.setdefault(shelf, {})[brood] = None
        self._candidates[brood] = dict(self._orphans.get(shelf, {}))

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old and new and old["metadata"] is new["metadata"]:
            return
        for shelf in _shelves(old):
            del self._orphans[shelf][key]
        for shelf in _shelves(new):
            self._orphans.setdefault(shelf, {})[key] = None
            for brood in self._seekers.get(shelf, ()):
                self._propose(brood, key)
        relabelled = old and new and labels_of(old) != labels_of(new) and controller_of(new)
        if relabelled and (wish := self._wishes.get(relabelled.get("uid", ""))):
            self._propose(wish[0], key)

    def _propose(self, brood: OwnedPods, key: str) -> None:
        self._candidates.setdefault(brood, {})[key] = None
        brood.wake()


def _shelves(pod: Obj | None) -> list[_Shelf]:
    if pod is None or controller_of(pod) or is_recorded(pod):
        return []
    namespace = key_of(pod).partition("/")[0]
    return [(namespace,), *((namespace, *label) for label in labels_of(pod).items())]
