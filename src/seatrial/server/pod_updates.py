"""An edit of a pod, within what an API server allows."""

from seatrial.kube.admission import admit
from seatrial.kube.defaults import Lookup
from seatrial.kube.objects import Obj, annotations_of, edited, key_of, labels_of
from seatrial.kube.omissions import with_requests
from seatrial.server.annotations import own_annotations
from seatrial.server.refusals import Refusal

_EDITABLE = ("tolerations", "schedulingGates", "activeDeadlineSeconds", "resources")
_EDITABLE_WHILE_GATED = ("nodeSelector", "affinity")
_CONTAINER_LISTS = ("containers", "initContainers")


def updated_pod(current: Obj, written: Obj, cluster: Lookup) -> Obj:
    """The edit may be of the pod as it is stored, or of the shorter one that was first sent."""
    if "nodeName" in current["spec"]:
        written = edited(written, "spec", nodeName=written["spec"].get("nodeName", current["spec"]["nodeName"]))
    if _fixed_differences(current["spec"], written["spec"]):
        written = admit(written, cluster)
    if fields := _fixed_differences(current["spec"], written["spec"]):
        raise Refusal(
            422,
            f"Pod {key_of(current)}: {', '.join(fields)} cannot change once a pod exists; delete it and create it "
            "again. Labels, annotations, tolerations, gates, images and resources can",
        )
    lists = {
        name: list(map(with_requests, written["spec"][name])) for name in _CONTAINER_LISTS if name in written["spec"]
    }
    kept = {name: text for name, text in annotations_of(current).items() if _is_ours(name, current)}
    annotations, labels = kept | annotations_of(written), dict(labels_of(written))
    pod = edited(current, "metadata", annotations=annotations or None, labels=labels or None)
    return {**pod, "spec": {**written["spec"], **lists}}


def _is_ours(annotation: str, pod: Obj) -> bool:
    return annotation.startswith("seatrial.io/") or annotation not in own_annotations(pod)


def _fixed_differences(old: Obj, new: Obj) -> list[str]:
    editable = (*_EDITABLE, *(_EDITABLE_WHILE_GATED if old.get("schedulingGates") else ()))
    changed = [name for name in old | new if name not in editable and _fixed(old, name) != _fixed(new, name)]
    if any(gate not in old.get("schedulingGates", ()) for gate in new.get("schedulingGates", ())):
        changed.append("schedulingGates")
    return [f"spec.{name}" for name in changed]


def _fixed(spec: Obj, name: str) -> object:
    if name in _CONTAINER_LISTS:
        return [{**each, "image": None, "resources": None} for each in spec.get(name, ())]
    return spec.get(name)
