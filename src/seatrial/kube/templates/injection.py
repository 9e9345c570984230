"""The containers that a webhook added to a workload's pods in production, which its new pods get too."""

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.schema import checked

_SECTIONS = ("containers", "initContainers")
_READ = ("name", "image", "resources", "restartPolicy")


def container_names(pod: Obj | None) -> set[str]:
    spec = (pod or EMPTY).get("spec", EMPTY)
    return {each["name"] for section in _SECTIONS for each in spec.get(section, ())}


def only_containers(spec: Obj, names: set[str]) -> Obj:
    sections = (section for section in _SECTIONS if section in spec)
    return spec | {section: [each for each in spec[section] if each["name"] in names] for section in sections}


def injected_beyond(pod: Obj, names: set[str]) -> str:
    """The pod's other containers, as JSON. Empty if it has none."""
    spec = only_containers(pod["spec"], container_names(pod) - names)
    added = {
        section: [{field: each[field] for field in _READ if field in each} for each in spec[section]]
        for section in _SECTIONS
        if spec.get(section)
    }
    return msgspec.json.encode(added).decode() if added else ""


def with_injected(spec: Obj, injected: str) -> Obj:
    """`injected` has been through an annotation, which anyone may write."""
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "injected", "uid": "injected"}}
    try:
        added = checked({**pod, "spec": {"containers": [], **msgspec.json.decode(injected, type=dict)}})
    except (msgspec.DecodeError, RecursionError, InputError):
        return spec
    extra = only_containers(added["spec"], container_names(added) - container_names({"spec": spec}))
    return spec | {section: [*spec.get(section, ()), *extra[section]] for section in _SECTIONS if extra.get(section)}
