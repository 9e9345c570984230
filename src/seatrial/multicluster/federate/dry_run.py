"""A link for `--dry-run`: it reads the cluster once, and its writes change only its own cache."""

from uuid import uuid4

from seatrial.kube.objects import Obj, edited, is_terminating
from seatrial.kube.patches import merge_patch
from seatrial.multicluster.federate.link import ApiLink, Mail
from seatrial.multicluster.federate.writes import ApiWrite
from seatrial.sim.ports import ConflictError, UnavailableError


class DryRunLink(ApiLink):
    def receive(self, news: Mail) -> None:
        if not self.reachable:
            super().receive(news)
            if self.reachable:
                self.close()

    def _write(self, write: ApiWrite, known: Obj | None) -> Obj | None:
        if not self.reachable:
            raise UnavailableError(f"{self.remote.title} is out of reach")
        if self.get(write.resource.kind, write.key) != known:
            raise ConflictError(f"{write.resource.kind} {write.key} has changed since it was read")
        result = _foreseen(write, known)
        self.store(write.resource.kind, write.key, result)
        self._overseer.wrote(self.remote, write, None)
        return result


def _foreseen(write: ApiWrite, known: Obj | None) -> Obj | None:
    if known is None:
        return edited(write.body, "metadata", uid=str(uuid4()), generation=1)
    if write.verb == "delete":
        result = edited(known, "metadata", deletionTimestamp="1970-01-01T00:00:00Z")
    else:
        result = merge_patch(known, write.body)
        if "spec" in write.body and "generation" in known["metadata"]:
            result = edited(result, "metadata", generation=known["metadata"]["generation"] + 1)
    return None if is_terminating(result) and not result["metadata"].get("finalizers") else result
