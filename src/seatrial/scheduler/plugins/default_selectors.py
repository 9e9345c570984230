"""The pods that count in default spread constraints. Mirrors pkg/scheduler/framework/plugins/helper/spread.go."""

from seatrial.base.warnings import IfBuiltIn
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.selectors import Selector, equality_selector, label_selector
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.signature import PodSignature

OWNER_VERSIONS = {"ReplicationController": "v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1"}
_PER_POD_LABELS = ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash")


class DefaultSelectors:
    """The selectors of the pod's Services and of its owner, all of which a peer must match."""

    def __init__(self, cache: Cache) -> None:
        self.version = 0
        self._cache = cache
        self._services: dict[str, dict[str, dict[str, str]]] = {}
        self._inferred: set[str] = set()
        cache.watches.add("Service", self._on_service)
        for kind in OWNER_VERSIONS:
            cache.watches.add(kind, self._on_owner)

    def of(self, signature: PodSignature) -> Selector:
        labels: dict[str, str] = {}
        for selector in self._services.get(signature.namespace, EMPTY).values():
            if selector.items() <= signature.labels.items():
                labels |= selector
        of_owner = self._owner_selector(signature)
        return equality_selector(labels) + of_owner if labels else of_owner

    def _owner_selector(self, signature: PodSignature) -> Selector:
        reference = signature.controller
        if reference is None or OWNER_VERSIONS.get(reference.get("kind", ""), "") != reference.get("apiVersion"):
            return ()
        kind, key = reference["kind"], f"{signature.namespace}/{reference.get('name')}"
        owner = self._cache.cluster.get(kind, key)
        if owner is None:
            return self._infer(signature, f"{kind} {key}")
        selector = selector_of(owner)
        if selector is None:
            return ()
        return equality_selector(selector) if kind == "ReplicationController" else label_selector(selector)

    def _infer(self, signature: PodSignature, owner: str) -> Selector:
        if owner not in self._inferred:
            self._inferred.add(owner)
            self._cache.warnings.count(
                IfBuiltIn(
                    "the source lacks some pods' ReplicaSets or StatefulSets, "
                    "so their selectors for default spreading were inferred from the pods' labels"
                ),
                "owner",
                owner,
            )
        return equality_selector({key: value for key, value in signature.labels.items() if key not in _PER_POD_LABELS})

    def _on_service(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if selector_of(old) != selector_of(new):
            self.version += 1
            self._services.setdefault(key.partition("/")[0], {})[key] = selector_of(new) or {}

    def _on_owner(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self.version += selector_of(old) != selector_of(new)


def selector_of(obj: Obj | None) -> Obj | None:
    selector: Obj | None = obj and obj.get("spec", EMPTY).get("selector")
    return selector
