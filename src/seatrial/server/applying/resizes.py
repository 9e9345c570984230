"""A change of a pod's resources, as its resize subresource and its kubelet would take it."""

from seatrial.kube.defaults.core import Lookup
from seatrial.kube.objects import Obj, key_of
from seatrial.kube.pods import is_finished, node_of
from seatrial.kube.quantity import canonical, nanos
from seatrial.kube.resources import qos_class, requests_and_limits
from seatrial.server.strict.places import Faults, FieldValue
from seatrial.server.strict.updates import changes

_RESIZABLE = ("cpu", "memory")


def resize_faults(old: Obj, new: Obj, cluster: Lookup) -> Faults:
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
