"""What kube-apiserver does to a new object, wherever scheduling or a pod's life can notice it."""

from seatrial.base.errors import InputError
from seatrial.kube.defaults.core import Lookup
from seatrial.kube.defaults.pods import check_pod_spec
from seatrial.kube.kinds import ALL_KINDS, kind_of
from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.kube.workloads import pod_template_of


def admit(obj: Obj, cluster: Lookup) -> Obj:
    """The object as it would be stored, or InputError. Its fields must already have the right types.

    Unlike the API server, this keeps a status, priority or overhead that the author wrote.
    """
    kind = ALL_KINDS.get(kind_of(obj))
    if kind is None or kind.admit is None:
        return obj
    try:
        return kind.admit(obj, cluster)
    except InputError as error:
        raise type(error)(f"{obj['kind']} {key_of(obj)}: {error}").at(error.field) from None


def check_template(workload: Obj) -> None:
    """The API server refuses the workload itself, and not only its pods."""
    spec = (pod_template_of(workload) or EMPTY).get("spec")
    try:
        if spec:
            check_pod_spec(spec)
    except InputError as error:
        holder = "spec.jobTemplate.spec" if workload["kind"] == "CronJob" else "spec"
        text = f"{workload['kind']} {key_of(workload)}: {error}"
        raise InputError(text).at(f"{holder}.template.spec.{error.field}") from None
