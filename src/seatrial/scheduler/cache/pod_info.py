"""A pod as the scheduler holds it, parsed once. Mirrors PodInfo in pkg/scheduler/framework/types.go."""

import msgspec

from seatrial.kube.objects import EMPTY, Obj, condition_of
from seatrial.kube.resources import Amounts, nominal_requests, requests_of
from seatrial.scheduler.cache.signature import OWN_FIELDS, PodSignature, signature_fields

NOWHERE = -1
_SIGNATURES_KEPT = 20_000


class PodInfo:
    __slots__ = ("arrival", "key", "nominal", "nominated_row", "notes", "obj", "requests", "row", "signature")

    def __init__(self, key: str, obj: Obj, signature: PodSignature, arrival: int) -> None:
        self.key = key
        self.obj = obj
        self.signature = signature
        self.arrival = arrival
        self.requests = requests_of(obj)
        self.nominal: Amounts = self.requests if _names_all(obj) else nominal_requests(obj, incoming=False)
        """What the pod counts as in scores once it is on a node. The very same dict if that is its requests."""
        self.row = NOWHERE
        self.nominated_row = NOWHERE
        self.notes: dict[str, str] | None = None
        """Annotations that plugins gave it with its node."""


class PodSignatures:
    """Hands out one PodSignature for all pods that have the same."""

    def __init__(self) -> None:
        self._known: dict[bytes, PodSignature] = {}
        self._made = 0
        self._latest: tuple[list[object], PodSignature] | None = None

    def of(self, pod: Obj) -> PodSignature:
        fields = signature_fields(pod)
        identity = msgspec.json.encode(fields)
        signature = self._known.get(identity)
        if signature is None:
            if len(self._known) >= _SIGNATURES_KEPT:
                self._known.clear()
            signature = self._known[identity] = self._make(pod, identity, fields[OWN_FIELDS:])
        return signature

    def _make(self, pod: Obj, identity: bytes, common: list[object]) -> PodSignature:
        self._made += 1
        if self._latest and self._latest[0] == common:
            return self._latest[1].for_sibling(pod, identity, self._made)
        self._latest = common, PodSignature(pod, identity, self._made)
        return self._latest[1]


def _names_all(pod: Obj) -> bool:
    spec = pod["spec"]
    if "resources" in spec or "initContainers" in spec or condition_of(pod, "PodResizePending"):
        return False
    for container in spec["containers"]:
        requests = container.get("resources", EMPTY).get("requests", EMPTY)
        if "cpu" not in requests or "memory" not in requests:
            return False
    return True
