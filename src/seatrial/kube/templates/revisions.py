"""The pod template in a ControllerRevision."""

from seatrial.base.errors import InputError
from seatrial.kube.kinds import REVISION, kind_of
from seatrial.kube.objects import Obj
from seatrial.kube.schema import checked

_ANY_SPEC = {"containers": [{"name": "any"}]}


def revision_template(obj: Obj) -> Obj | None:
    """Of a StatefulSet's or DaemonSet's revision, if it is sound. Its data is a patch, which nothing has checked."""
    if kind_of(obj) != REVISION or type(data := obj.get("data")) is not dict or data.keys() != {"spec"}:
        return None
    template = data["spec"].get("template") if type(data["spec"]) is dict and len(data["spec"]) == 1 else None
    if type(template) is not dict:
        return None
    parts = {"metadata": template.get("metadata") or {}, "spec": template.get("spec")}
    try:
        pod = checked({"apiVersion": "v1", "kind": "Pod", **parts, "spec": _ANY_SPEC})
        stored = {**pod, "metadata": {"uid": "revision"}, "spec": parts["spec"]}
        pod = {**pod, "spec": checked(stored, may_be_newer=True)["spec"]}
    except InputError:
        return None
    return template | {part: pod[part] for part in parts}


def with_revision_template(revision: Obj, template: Obj) -> Obj:
    return {**revision, "data": {"spec": {"template": template}}}
