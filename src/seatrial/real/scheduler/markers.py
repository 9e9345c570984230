"""Pods that take no room, by which we learn how far a scheduler has got.

A scheduler handles changes in order, so once it logs a change to a marker it has dealt with all before it.
"""

from contextlib import suppress

from seatrial.client.client import ApiClient, ApiError
from seatrial.client.discovery import BUILT_IN
from seatrial.kube.objects import Obj
from seatrial.kube.pods import is_finished
from seatrial.real.store.api_server import MARKER
from seatrial.real.store.outgoing import OURS
from seatrial.real.store.target import TargetCluster
from seatrial.real.store.writer import ObjectWriter

BOUND = "kube-system/seatrial-marker-bound"
"""On a node that does not exist. It follows the changes to pods that have a node."""
QUEUED = "kube-system/seatrial-marker-queued"
"""Being deleted, so that each change takes it through the queue and the scheduling loop, which skips it."""
HOLDS = ("kube-system/seatrial-marker-hold-a", "kube-system/seatrial-marker-hold-b")
"""Tried before any other pod, to stop the scheduling loop. They take turns, as a failure goes by a pod's name."""
MARKERS = (BOUND, QUEUED, *HOLDS)
_HIGHEST_PRIORITY = 2**31 - 1
_PODS = BUILT_IN["Pod"]


def marker_pod(key: str, scheduler: str, count: int = 0) -> Obj:
    namespace, name = key.split("/")
    spec: Obj = {
        "schedulerName": scheduler,
        "containers": [{"name": "marker", "image": "none"}],
        "preemptionPolicy": "PreemptLowerPriority",
    }
    if key in HOLDS:
        spec |= {"priority": _HIGHEST_PRIORITY, "preemptionPolicy": "Never", "tolerations": [{"operator": "Exists"}]}
    else:
        spec |= {"nodeName": "seatrial-no-such-node"} if key == BOUND else {"nodeSelector": {MARKER: "no-such-node"}}
    meta = {"name": name, "namespace": namespace, "annotations": {OURS: "true", MARKER: str(count)}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}


class Markers:
    def __init__(self, client: ApiClient, scheduler: str, target: TargetCluster | None) -> None:
        self.count = 0
        self._writer = ObjectWriter(client)
        self._scheduler = scheduler
        self._create = target.create if target else ObjectWriter.create

    def touch(self, key: str) -> None:
        """A target's garbage collector ends both markers now and then, so they are made again as needed."""
        self.count += 1
        self._writer.patch(_PODS, key, {"metadata": {"annotations": {MARKER: str(self.count)}}})
        self._writer.outside.clear()
        known = self._writer.known("Pod", key)
        if known is None or is_finished(known):
            self.delete(key)
            self.create(key)
            if key == QUEUED:
                self._writer.terminate(_PODS, key, 0)
                self.touch(key)

    def create(self, key: str) -> None:
        self._create(self._writer, _PODS, marker_pod(key, self._scheduler, self.count))

    def delete(self, key: str) -> None:
        self._writer.remove(_PODS, key)

    def address_to(self, scheduler: str) -> None:
        if scheduler != self._scheduler:
            self.remove()
            self._scheduler = scheduler

    def remove(self) -> None:
        for key in (BOUND, QUEUED):
            with suppress(ApiError):
                self.delete(key)
