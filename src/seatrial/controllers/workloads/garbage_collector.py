"""Who owns what, and the garbage collector. Mirrors pkg/controller/garbagecollector/garbagecollector.go."""

from functools import partial

from seatrial.controllers.volumes.pod_claims import remove
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj, annotated, edited
from seatrial.kube.volumes import CLAIM, DELETE_WHEN_UNUSED
from seatrial.kube.workloads import is_recorded
from seatrial.sim.claim_users import ClaimUsers
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler


class GarbageCollector(Reconciler):
    """Its keys are the uids of owners that have gone. An owner that it never saw is taken to exist."""

    def __init__(self, cluster: ClusterStore, clock: Clock) -> None:
        super().__init__(cluster, clock)
        self._dependents: dict[str, dict[tuple[str, str], None]] = {}
        self._claim_users = ClaimUsers(cluster)
        self._followed = {"Pod", CLAIM, *WORKLOADS}
        for kind in (*WORKLOADS, CLAIM, "Pod"):
            self._watch(kind)

    def dependents(self, owner: Obj, kind: str) -> list[Obj]:
        objects = self.cluster.all(kind)
        return [objects[key] for each, key in self._dependents.get(owner["metadata"]["uid"], ()) if each == kind]

    def reconcile(self, key: str) -> None:
        for kind, name in list(self._dependents.get(key, ())):
            dependent = self.cluster.get(kind, name)
            if dependent is None or is_recorded(dependent):
                continue
            others = [each for each in dependent["metadata"]["ownerReferences"] if each.get("uid") != key]
            if others:
                self.cluster.update(dependent, edited(dependent, "metadata", ownerReferences=others))
            elif kind == CLAIM and self._claim_users.of(name):
                self.cluster.update(dependent, annotated(dependent, {DELETE_WHEN_UNUSED: "true"}))
            elif kind == CLAIM:
                remove(self.cluster, dependent)
            else:
                self.cluster.delete(kind, name)

    def _watch(self, kind: str) -> None:
        self.cluster.watch(kind, partial(self._note, kind))
        for key, obj in self.cluster.all(kind).items():
            self._note(kind, key, None, obj)

    def _note(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if old and new and old["metadata"] is new["metadata"]:
            return
        if old and (new is None or new["metadata"]["uid"] != old["metadata"]["uid"]):
            self._note_departure(old["metadata"]["uid"])
        before = old["metadata"].get("ownerReferences", ()) if old else ()
        after = new["metadata"].get("ownerReferences", ()) if new else ()
        if before != after:
            for uid in {each.get("uid", "") for each in before} if before else ():
                del self._dependents[uid][kind, key]
                if not self._dependents[uid]:
                    del self._dependents[uid]
            for reference in after:
                self._dependents.setdefault(reference.get("uid", ""), {})[kind, key] = None
                if reference["kind"] not in self._followed:
                    self._follow(kind_of({"apiVersion": "v1", **reference}))

    def _note_departure(self, uid: str) -> None:
        if uid in self._dependents:
            self.wake(uid)

    def _follow(self, kind: str) -> None:
        if kind not in self._followed:
            self._followed.add(kind)
            self._watch(kind)
