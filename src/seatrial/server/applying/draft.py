"""The cluster as admission would see it, were a request's objects so far applied."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping

from seatrial.kube.kinds import QUOTA, kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.volumes import CLAIM, class_of, request_of
from seatrial.server.applying.resizes import resize_faults
from seatrial.server.strict.places import Faults, FieldValue
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sim.quotas import Quotas


class DraftCluster:
    def __init__(self, cluster: MemoryStore, clock: Clock, size: int) -> None:
        """`size` is the number of objects in the request."""
        self._cluster, self._clock, self._size = cluster, clock, size
        self.new: defaultdict[str, dict[str, Obj]] = defaultdict(dict)
        self._accounts: dict[str, tuple[defaultdict[str, dict[str, Obj]], Quotas]] = {}
        self._node_ports: dict[int, str] | None = None

    def get(self, kind: str, key: str) -> Obj | None:
        return self.new[kind].get(key) or self._cluster.get(kind, key)

    def all(self, kind: str) -> Mapping[str, Obj]:
        return ChainMap(self.new[kind], self._cluster.all(kind))  # type: ignore[arg-type]

    def clashes(self, obj: Obj, old: Obj | None) -> Faults:
        """What the other objects rule out."""
        kind, key, place = kind_of(obj), key_of(obj), FieldValue(obj)
        if kind == "Pod" and old:
            yield from resize_faults(old, obj, self)
        elif kind == "PriorityClass" and obj.get("globalDefault") and not (old and old.get("globalDefault")):
            for other in (name for name, each in self.all(kind).items() if each.get("globalDefault") and name != key):
                yield place["globalDefault"].fault(f"is true of {other} already; there can be only one")
        elif kind == CLAIM and old and request_of(obj) > request_of(old):
            if not (self.get("StorageClass", class_of(old)) or EMPTY).get("allowVolumeExpansion"):
                yield place["spec.resources.requests.storage"].fault(
                    "can grow only if its class has allowVolumeExpansion"
                )
        elif kind == "Service":
            for port in filter(None, (each["nodePort"] for each in place["spec.ports"])):
                if (holder := self._holders().setdefault(port.value, key)) != key:
                    yield port.fault(f"is taken by the Service {holder}; choose another")

    def take(self, obj: Obj, old: Obj | None) -> None:
        """QuotaError if it exceeds a quota together with those before it."""
        kind, key, namespace = kind_of(obj), key_of(obj), obj["metadata"].get("namespace")
        quotas = self._cluster.quotas
        if self._size == 1:
            self._cluster.check_quota(obj, old)
        elif namespace and (kind == QUOTA or namespace in self._accounts or (quotas and quotas.tallies(namespace))):
            objects, accounts = self._accounts_of(namespace)
            accounts.check(obj, old)
            before, objects[kind][key] = objects[kind].get(key), _as_counted(obj)
            accounts.note(kind, key, before, objects[kind][key])
        self.new[kind][key] = obj

    def _accounts_of(self, namespace: str) -> tuple[defaultdict[str, dict[str, Obj]], Quotas]:
        if namespace not in self._accounts:
            objects: defaultdict[str, dict[str, Obj]] = defaultdict(dict)
            for kind in self._cluster.kinds():
                for key, obj in self.all(kind).items():
                    if key.startswith(f"{namespace}/"):
                        objects[kind][key] = _as_counted(obj)
            accounts = Quotas(objects, self._clock)
            for key, tally in self._cluster.quotas.tallies(namespace).items() if self._cluster.quotas else ():
                for resource in tally.hard:
                    tally.used(resource)  # Works out what is unseen.
                accounts.tallies(namespace)[key].inherit(tally)
            self._accounts[namespace] = objects, accounts
        return self._accounts[namespace]

    def _holders(self) -> dict[int, str]:
        if self._node_ports is None:
            services = self._cluster.all("Service").items()
            self._node_ports = {
                port["nodePort"].value: key for key, each in services for port in FieldValue(each)["spec.ports"]
            }
        return self._node_ports


def _as_counted(obj: Obj) -> Obj:
    """A quota's status would be taken for a source cluster's totals."""
    if obj["kind"] != QUOTA:
        return obj
    return {name: part for name, part in edited(obj, "metadata", uid=key_of(obj)).items() if name != "status"}
