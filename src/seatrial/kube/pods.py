"""Questions about a pod's state, and the marks that seatrial puts on pods."""

from seatrial.kube.objects import EMPTY, Obj, condition_of, controller_of, edited, is_terminating
from seatrial.kube.validation import REQUIRED

RUN_FOR = "seatrial.io/run-for"
EXIT_CODE = "seatrial.io/exit-code"
SOURCE_NAME = "seatrial.io/source-name"
"""The name of a pod that had to be given another, because an earlier pod of that name lives on."""
COPIED = "seatrial.io/copied"
"""On a copy of a cluster's pod, which no quota has admitted yet."""
RECORDED_DELETION = "seatrial.io/recorded-deletion"
"""A finalizer: the pod's deletion ends when the source says so, not after its grace period."""

FINAL_PHASES = ("Succeeded", "Failed")
PREEMPTION_REASON = "PreemptionByScheduler"
DEFAULT_SCHEDULER = "default-scheduler"
DEFAULT_GRACE_SECONDS = 30
CLAIMS_IGNORED = "DynamicResources is not modelled: pods are placed as if they had no resourceClaims"
_MUTABLE = ("tolerations", "schedulingGates", "activeDeadlineSeconds")
_MUTABLE_WHILE_GATED = (*_MUTABLE, "nodeSelector", "affinity.nodeAffinity")


def node_of(pod: Obj) -> str:
    node: str = pod.get("spec", EMPTY).get("nodeName", "")
    return node


def belongs_to_node(pod: Obj) -> bool:
    """A DaemonSet's pod or a static pod, which is there because its node is."""
    return (controller_of(pod) or EMPTY).get("kind") in ("DaemonSet", "Node")


def target_of(pod: Obj) -> str:
    """The node that a daemon pod is on or is meant for. Empty if it names none."""
    terms = (required_node_affinity(pod["spec"]) or EMPTY).get("nodeSelectorTerms", ())
    pins = (each for term in terms for each in term.get("matchFields", ()) if each["operator"] == "In")
    return str(pod["spec"].get("nodeName") or next((name for pin in pins for name in pin.get("values", ())), ""))


def required_node_affinity(spec: Obj) -> Obj | None:
    required: Obj | None = spec.get("affinity", EMPTY).get("nodeAffinity", EMPTY).get(REQUIRED)
    return required


def nomination_of(pod: Obj) -> str:
    node: str = pod.get("status", EMPTY).get("nominatedNodeName", "")
    return node


def phase_of(pod: Obj) -> str:
    phase: str = pod.get("status", EMPTY).get("phase", "Pending")
    return phase


def is_finished(pod: Obj) -> bool:
    return pod.get("status", EMPTY).get("phase") in FINAL_PHASES


def is_waiting(pod: Obj) -> bool:
    """Whether it still needs a node."""
    return not (node_of(pod) or is_finished(pod) or is_terminating(pod))


def is_ready(obj: Obj) -> bool:
    condition = condition_of(obj, "Ready")
    return condition is not None and condition.get("status") == "True"


def is_preemption_victim(pod: Obj) -> bool:
    condition = condition_of(pod, "DisruptionTarget")
    return condition is not None and condition.get("status") == "True" and condition.get("reason") == PREEMPTION_REASON


def scheduler_of(pod: Obj) -> str:
    return pod["spec"].get("schedulerName") or DEFAULT_SCHEDULER


def unschedulable_message(pod: Obj) -> str:
    """Why the scheduler last left the pod without a node; empty if it did not."""
    condition = condition_of(pod, "PodScheduled")
    return condition.get("message", "") if condition and condition.get("status") == "False" else ""


def is_sidecar(init_container: Obj) -> bool:
    return init_container.get("restartPolicy") == "Always"


def claims_of(pod: Obj) -> list[str]:
    """The names of the pod's volume claims, those of its ephemeral volumes included."""
    claims = []
    for volume in pod["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume:
            claims.append(volume["persistentVolumeClaim"]["claimName"])
        elif "ephemeral" in volume:
            claims.append(f"{pod['metadata']['name']}-{volume['name']}")
    return claims


def pod_made_by(workload: Obj, template: Obj) -> Obj:
    """One to ask the scheduler about, under the workload's own name."""
    meta = workload["metadata"]
    identity = {"name": meta["name"], "namespace": meta["namespace"]}
    # A Deployment's pods belong to a ReplicaSet, which is what gives them default spreading.
    owner = "ReplicaSet" if workload["kind"] == "Deployment" else workload["kind"]
    reference = {"apiVersion": workload["apiVersion"], "kind": owner, "name": meta["name"], "controller": True}
    pod_meta = {**template.get("metadata", EMPTY), **identity, "ownerReferences": [reference]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": pod_meta, "spec": template["spec"]}


def mutable_fields(spec: Obj) -> tuple[str, ...]:
    """The paths in a pod's spec that an update may change, beside its containers' images.

    They are those of ValidatePodUpdate in pkg/apis/core/validation/validation.go. That also lets a negative
    terminationGracePeriodSeconds become 1, which admission has already done. Only a resize changes resources.
    """
    return _MUTABLE_WHILE_GATED if spec.get("schedulingGates") else _MUTABLE


def allowed_edits(spec: Obj, update: Obj) -> Obj:
    """By field of the spec, its value once it has the update's changes to `mutable_fields`. None removes a field."""
    edits = {}
    for path in mutable_fields(spec):
        name, _, part = path.partition(".")
        value = update.get(name)
        if part and (allowed := edited(spec, name, **{part: (value or EMPTY).get(part)})[name]) != (value or EMPTY):
            value = allowed or None
        if value != spec.get(name):
            edits[name] = value
    return edits
