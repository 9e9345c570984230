"""The cluster as admission would see it, were a request's objects so far applied."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping

from seatrial.kube.defaults.core import Lookup
from seatrial.kube.kinds import QUOTA, kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.quantity import canonical, nanos
from seatrial.kube.resources import qos_class, requests_and_limits
from seatrial.kube.volumes import CLAIM, class_of, request_of
from seatrial.server.strict.places import Faults, FieldValue
from seatrial.server.strict.updates import changes
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.ports import Clock
from seatrial.sim.quotas import Quotas

_RESIZABLE = ("cpu", "memory")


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
                size = place["spec.resources.requests.storage"]
                yield size.fault("can grow only if its class has allowVolumeExpansion")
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


def resize_faults(old: Obj, new: Obj, cluster: Lookup) -> Faults:
    """What a pod's resize subresource, or its kubelet, would refuse of a change to its resources."""
    changed: dict[str, FieldValue] = {}
    for before, after in zip(_containers(old), _containers(new), strict=True):
        is_done = after.path.startswith("spec.init") and after["restartPolicy"].value != "Always"
        for size in changes(before["resources"], after["resources"]):
            name = size.path.rpartition(".")[2]
            changed.setdefault(name, size)
            if name not in _RESIZABLE or is_done or is_finished(old) or "resources" in old["spec"]:
                yield size.fault("cannot change; only the cpu and memory of containers that keep running can")
            elif not size.is_set:
                yield size.fault("cannot be removed once the pod exists")
    for size in list(changed.values())[:1]:
        if (was := qos_class(old["spec"])) != (would_be := qos_class(new["spec"])):
            yield size.fault(f"would take the pod's QoS class from {was} to {would_be}, which is fixed")
    if changed and (node := cluster.get("Node", node_of(old))):
        yield from _of_capacity(old, new, node, changed, cluster)


def _of_capacity(old: Obj, new: Obj, node: Obj, changed: dict[str, FieldValue], cluster: Lookup) -> Faults:
    had, wants = (requests_and_limits({**pod, "status": {}})[0] for pod in (old, new))
    pods = [pod for pod in cluster.all("Pod").values() if node_of(pod) == key_of(node) and not is_finished(pod)]
    others = [requests_and_limits(pod)[0] for pod in pods if key_of(pod) != key_of(old)]
    for name, size in changed.items():
        offered = FieldValue(node)["status.allocatable"][name].value or 0
        free = nanos(offered) - sum(each.get(name, 0) for each in others)
        if wants.get(name, 0) > max(free, had.get(name, 0)):
            reason = "Infeasible" if wants[name] > nanos(offered) else "Deferred"
            left = f"{key_of(node)} has room for {canonical(max(free, 0), offered)} of {name}"
            yield size.fault(
                f"would not take effect: {left}, so its kubelet would mark the resize {reason} and change nothing"
            )


def _containers(pod: Obj) -> list[FieldValue]:
    return [*FieldValue(pod)["spec.containers"], *FieldValue(pod)["spec.initContainers"]]
