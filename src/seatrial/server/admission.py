"""Checks all objects of a request before any is applied."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping

from seatrial.cluster.memory import MemoryCluster
from seatrial.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, kind_of
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.omissions import completed_node
from seatrial.kube.schema import described
from seatrial.server.pod_updates import updated_pod
from seatrial.server.refusals import Refusal
from seatrial.server.run import Run
from seatrial.server.spelling import misspelling
from seatrial.trace.event import Event


def check_spelling(run: Run, cluster: str | None, events: Iterable[Event]) -> None:
    objects = run.place(cluster).cluster
    for event in events:
        if fault := misspelling(event.obj, objects.get(kind_of(event.obj), key_of(event.obj))):
            raise InputError(f"{event.where}: {described(event.obj)}: {fault}")


def check_admission(run: Run, cluster: MemoryCluster, events: Iterable[Event], *, as_new: bool = False) -> None:
    """With `as_new`, none is taken for an update of the object that has its name."""
    draft = _Draft(cluster)
    for event in events:
        try:
            admitted = draft.take(event.obj, as_new=as_new)
            if run.real and admitted:
                from seatrial.server.real import rehearse

                rehearse(run.real, admitted)
        except InputError as error:
            raise Refusal(getattr(error, "status", 400), f"{event.where}: {error}") from None


class _Draft:
    """The cluster as admission would see it, were the objects so far applied."""

    def __init__(self, cluster: MemoryCluster) -> None:
        self._cluster = cluster
        self._new: defaultdict[str, dict[str, Obj]] = defaultdict(dict)

    def get(self, kind: str, key: str) -> Obj | None:
        return self._new[kind].get(key) or self._cluster.get(kind, key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        return ChainMap(self._new[kind], self._cluster.all(kind))  # type: ignore[arg-type]

    def take(self, obj: Obj, *, as_new: bool) -> Obj | None:
        """The object as it would be created, or None for an update."""
        kind, key = kind_of(obj), key_of(obj)
        if key in self._new[kind] and not as_new:
            raise InputError(f"{obj['kind']} {key} is there twice; keep one")
        current = None if as_new else self._cluster.get(kind, key)
        is_written = "uid" not in obj["metadata"]
        if is_written and kind == "Pod" and current:
            obj = updated_pod(current, obj, self)
        elif is_written:
            obj = admit(completed_node(obj) if kind == "Node" else obj, self)
        if is_written and not self._new[QUOTA]:  # Beside a new quota, what is over it is a shortfall of the run.
            self._cluster.check_quota(obj, current)
        self._new[kind][key] = obj
        return None if current else obj
