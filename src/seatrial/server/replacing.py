"""An imported object that has a uid takes the place of the one that has its name."""

from collections.abc import Sequence

from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj, controller_of, key_of
from seatrial.kube.uids import number_of
from seatrial.kube.volumes import CLAIM, VOLUME
from seatrial.kube.workloads import is_recorded
from seatrial.replay.source_pods import without_finalizers
from seatrial.run.cluster import SimulatedCluster
from seatrial.sources.event import Event


def make_way(cluster: SimulatedCluster, opening: Sequence[Event]) -> dict[str, str]:
    """Remove what cannot be updated in place. Gives the UIDs of the others, by those that they have in the import."""
    store = cluster.store
    going: dict[tuple[str, str], None] = {}
    known_uids = {}
    for event in opening:
        kind, key, uid = kind_of(event.obj), key_of(event.obj), event.obj["metadata"].get("uid")
        current = store.get(kind, key)
        if (uid and _must_go(current, event)) if current else cluster.applier.knows(kind, key):
            going[kind, key] = None
        elif uid and current:
            known_uids[uid] = current["metadata"]["uid"]
    owners = {each["metadata"]["uid"] for kind, key in going if kind in WORKLOADS and (each := store.get(kind, key))}
    for kind in ("ReplicaSet", "Job", "Pod") if owners else ():
        for key, obj in store.all(kind).items():
            if (owner := controller_of(obj)) and owner.get("uid") in owners:
                going[kind, key] = None
                owners.add(obj["metadata"]["uid"])
    for kind, key in sorted(going, key=lambda each: (each[0] != "Pod", each[0] not in ("ReplicaSet", "Job"))):
        _remove(cluster, kind, key)
    return known_uids


def _must_go(current: Obj, event: Event) -> bool:
    kind, uid = kind_of(current), event.obj["metadata"]["uid"]
    is_same = uid == current["metadata"]["uid"] and is_recorded(current)
    if kind == "Pod":
        return event.origin.is_saved or not is_same
    if kind in WORKLOADS:
        return not is_same or (event.origin.is_saved and not is_recorded(event.obj))
    return kind in (CLAIM, VOLUME) and uid != current["metadata"]["uid"] and not number_of(uid)


def _remove(cluster: SimulatedCluster, kind: str, key: str) -> None:
    """At once, and so that nothing brings it back."""
    if cluster.applier.knows(kind, key):
        if kind == "Pod":
            cluster.pods.forget_run_time(key)
            cluster.pods.delete(key)
        cluster.applier.state.forget(kind, key)
    if current := cluster.store.get(kind, key):
        cluster.store.update(current, without_finalizers(current))
        cluster.store.delete(kind, key, 0)
