"""A cluster as the actors see it that edit the sources' workloads: autoscalers, and the controllers of a hub."""

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.replay.workloads import SourceWorkloads
from seatrial.sim.ports import ClusterStore


class EditingStore:
    """A `ClusterStore` in which a recorded workload is taken over before it is edited or deleted."""

    def __init__(self, cluster: ClusterStore, workloads: SourceWorkloads) -> None:
        self._cluster = cluster
        self._workloads = workloads
        self.get, self.all, self.watch = cluster.get, cluster.all, cluster.watch
        self.create, self.bind = cluster.create, cluster.bind

    def update(self, old: Obj, new: Obj) -> Obj:
        if old.get("spec") != new.get("spec") or old["metadata"] != new["metadata"]:
            kind, key = kind_of(old), key_of(old)
            if self.get(kind, key) is old:
                self._workloads.take_over(kind, key)
                current = self.get(kind, key)
                if current is not None and current is not old:
                    old, new = current, _rebased(old, new, current)
        return self._cluster.update(old, new)

    def delete(self, kind: str, key: str, grace_seconds: int | None = None) -> None:
        self._workloads.take_over(kind, key)
        self._cluster.delete(kind, key, grace_seconds)


def _rebased(old: Obj, new: Obj, current: Obj) -> Obj:
    """`current`, with the changes that lead from `old` to `new`."""
    result = {name: value for name, value in current.items() if name in new or name not in old}
    for name, value in new.items():
        before = old.get(name)
        if value != before:
            nested = isinstance(value, dict) and isinstance(before, dict)
            result[name] = _rebased(old[name], value, current.get(name, EMPTY)) if nested else value
    return result
