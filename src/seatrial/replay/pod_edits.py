"""What a replay takes from a source's pod, and what it leaves to the simulation."""

from seatrial.kube.defaults.omissions import with_requests
from seatrial.kube.objects import EMPTY, Obj, annotations_of, condition_of, edited, labels_of
from seatrial.kube.pods import allowed_edits

_FIXED = ("nodeSelector", "affinity", "topologySpreadConstraints", "priorityClassName", "schedulerName", "volumes")
"""A change that no API server would allow is worth a warning only where it bears on placement."""
_STATUS_LISTS = ("containerStatuses", "initContainerStatuses")
_RESIZE_PENDING = "PodResizePending"


def unscheduled(pod: Obj, *, keep_nomination: bool) -> Obj:
    """The pod as it was before any scheduler or kubelet saw it."""
    status = {"phase": "Pending"}
    if keep_nomination and (node := pod["status"].get("nominatedNodeName")):
        status["nominatedNodeName"] = node
    fresh = {**pod, "status": status}
    return edited(fresh, "spec", nodeName=None) if "nodeName" in pod["spec"] else fresh


def as_admitted(pod: Obj, previous: Obj, current: Obj) -> Obj:
    """A later version of a hand-written pod, with what admission made of the fields that it leaves unchanged."""
    spec, before = pod["spec"], previous["spec"]
    edits = {name: spec.get(name) for name in before | spec if spec.get(name) != before.get(name)}
    if "tolerations" in edits:
        kept = current["spec"].get("tolerations", [])
        edits["tolerations"] = kept + [each for each in edits["tolerations"] or () if each not in kept]
    for section in ("containers", "initContainers"):
        if edits.get(section):
            edits[section] = [with_requests(each) for each in edits[section]]
    return {**pod, "spec": edited(current, "spec", **{**edits, "nodeName": spec.get("nodeName")})["spec"]}


def changed_fixed_fields(previous: Obj, pod: Obj) -> list[str]:
    spec, before = pod["spec"], previous["spec"]
    allowed = before | allowed_edits(before, spec)
    return [name for name in _FIXED if spec.get(name) != allowed.get(name)]


def with_recorded_edits(current: Obj, recorded: Obj, *, follow_resize_status: bool) -> Obj:
    """The simulated pod with the source's labels, annotations, tolerations, gates and sizes; itself if it has them."""
    pod = current
    spec, recorded_spec = current["spec"], recorded["spec"]
    if edits := allowed_edits(spec, recorded_spec):
        pod = edited(pod, "spec", **edits)
    if follow_resize_status or not _is_refused_resize(recorded):
        pod = _resized(pod, recorded_spec)
    if labels_of(recorded) != labels_of(current):
        pod = edited(pod, "metadata", labels=dict(labels_of(recorded)))
    ours = {name: value for name, value in annotations_of(current).items() if name.startswith("seatrial.io/")}
    if (annotations := {**annotations_of(recorded), **ours}) != annotations_of(current):
        pod = edited(pod, "metadata", annotations=annotations)
    if follow_resize_status and _resize_status(recorded) != _resize_status(current):
        status = recorded.get("status", EMPTY)
        conditions = [each for each in pod["status"].get("conditions", ()) if each.get("type") != _RESIZE_PENDING]
        conditions += filter(None, [condition_of(recorded, _RESIZE_PENDING)])
        pod = edited(pod, "status", conditions=conditions, **{name: status.get(name) for name in _STATUS_LISTS})
    return pod


def _is_refused_resize(pod: Obj) -> bool:
    return (condition_of(pod, _RESIZE_PENDING) or EMPTY).get("reason") == "Infeasible"


def _resized(pod: Obj, recorded_spec: Obj) -> Obj:
    """Nothing else about a container that scheduling reads can change once its pod exists."""
    if recorded_spec.get("resources") != pod["spec"].get("resources"):
        pod = edited(pod, "spec", resources=recorded_spec.get("resources"))
    for section in ("containers", "initContainers"):
        containers = pod["spec"].get(section, [])
        if recorded_spec.get(section, []) != containers:
            sizes = {each["name"]: each.get("resources", EMPTY) for each in recorded_spec.get(section, ())}
            resized = [_with_resources(each, sizes.get(each["name"])) for each in containers]
            pod = pod if resized == containers else edited(pod, "spec", **{section: resized})
    return pod


def _with_resources(container: Obj, resources: Obj | None) -> Obj:
    unchanged = resources is None or resources == container.get("resources", EMPTY)
    return container if unchanged else {**container, "resources": resources}


def _resize_status(pod: Obj) -> list[object]:
    status = pod.get("status", EMPTY)
    states = (state for name in _STATUS_LISTS for state in status.get(name, ()) if "resources" in state)
    sizes: list[object] = [(state["resources"], state.get("allocatedResources")) for state in states]
    return [*sizes, condition_of(pod, _RESIZE_PENDING)] if sizes else sizes
