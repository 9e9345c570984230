"""A pod that is put on the API server for a moment, without the simulation's knowledge."""

from seatrial.client.discovery import BUILT_IN
from seatrial.kube.objects import Obj, edited, is_terminating, key_of
from seatrial.kube.pods import node_of, nomination_of
from seatrial.real.store.api_server import ApiServerStore, shared_part
from seatrial.real.store.writer import OutsideChange

_UID = "seatrial-trial"


class ProbePod:
    def __init__(self, cluster: ApiServerStore, pod: Obj) -> None:
        self._cluster = cluster
        self._pod = edited(pod, "metadata", uid=_UID)
        while cluster.get("Pod", key_of(self._pod)):
            self._pod = edited(self._pod, "metadata", name=f"{self._pod['metadata']['name'][:240]}-new")
        self.key = key_of(self._pod)

    def begin(self) -> None:
        self._cluster.mirror.create("Pod", self.key, self._pod)

    def end(self) -> None:
        self._cluster.mirror.remove("Pod", self.key, self._pod)

    def undo(self) -> bool:
        """Take back what the scheduler is known to have done meanwhile. True if there was any."""
        self._cluster.listen()
        writer = self._cluster.mirror.writer
        changes, writer.outside = writer.outside, []
        first = {(change.kind, change.key): change for change in reversed(changes)}
        return any([self._undo(change) for change in first.values()])  # noqa: C419 (all must run)

    def _undo(self, change: OutsideChange) -> bool:
        kind, key, before, _ = change
        mirror, own = self._cluster.mirror, self._cluster.get(kind, key)
        present = mirror.writer.known(kind, key)
        if own is None or before is None:
            return False
        if kind == "Pod":
            if present and _standing(present) == _standing(own):
                return False
            # Neither a binding nor a deletion can be taken back.
            mirror.remove(kind, key, own)
            mirror.create(kind, key, own)
        elif present:
            mirror.writer.update(BUILT_IN[kind], key, shared_part(present), shared_part(before))
            mirror.note_write(kind)
        return True


def _standing(pod: Obj) -> tuple[object, ...]:
    return node_of(pod), is_terminating(pod), nomination_of(pod)
