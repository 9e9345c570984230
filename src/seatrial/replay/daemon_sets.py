"""Supplies a DaemonSet that the sources show only by its pods, so that new nodes get those too."""

from collections.abc import Callable
from contextlib import suppress

from seatrial.base.errors import InputError
from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.admission import admit
from seatrial.kube.objects import EMPTY, Obj, controller_of, edited, key_of, labels_of, owner_key
from seatrial.kube.validation import REQUIRED
from seatrial.kube.workloads import REVISION_HASH
from seatrial.sim.ports import ClusterStore

_UNKNOWN_NODES = Unknown(
    "these DaemonSets are in no source and run on only some nodes, so new nodes got none of their pods; "
    "add `kubectl get daemonsets -A -o yaml`"
)
_BY_CONTROLLER = (REVISION_HASH, "pod-template-generation")


def supply_daemon_set(
    cluster: ClusterStore, warnings: Warnings, draft: Obj, create: Callable[[Obj], object], *, ran_everywhere: bool
) -> None:
    """A pod does not show its template's node affinity, so only a DaemonSet that has had none is created."""
    if ran_everywhere:
        with suppress(InputError):  # Its pods may have been trimmed to less than a template needs.
            create(admit(draft, cluster))
            return
    warnings.add_provisional(_UNKNOWN_NODES, "DaemonSet", key_of(draft))


def daemon_set_of(pod: Obj) -> Obj:
    namespace, _, name = owner_key(pod, controller_of(pod) or EMPTY).partition("/")
    affinity = dict(pod["spec"].get("affinity", EMPTY))
    if preferences := {key: part for key, part in affinity.pop("nodeAffinity", EMPTY).items() if key != REQUIRED}:
        affinity["nodeAffinity"] = preferences
    labels = {key: value for key, value in labels_of(pod).items() if key not in _BY_CONTROLLER}
    spec = edited(pod, "spec", nodeName=None, affinity=affinity or None)["spec"]
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
    }
