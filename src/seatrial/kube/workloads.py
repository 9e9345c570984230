"""Questions about workloads, and the marks that seatrial and the real controllers put on what they make."""

import re
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import EMPTY, RECORDED, Obj, condition_of
from seatrial.kube.pods import RUN_FOR
from seatrial.kube.quantity import nanos

SIMULATED = "seatrial.io/simulated"
"""On each pod that a simulated controller made."""
RECURRING = "seatrial.io/recurring"
"""On a Job or pod that is one of an endless series. Its timers are periodic, so that they never extend a run."""
TEMPLATE_VERSION = "seatrial.io/template-version"
"""Keeps apart templates that redaction has made equal. One without it has version 1."""
FAILED_CREATE = "seatrial.io/failed-create"
"""On a workload: why its controller last could not create a pod."""
REPLICA_FAILURE = "ReplicaFailure"
REPLACES = "seatrial.io/replaces"
"""On a node or workload that was edited whole, so that what it leaves out was taken out on purpose."""
INJECTED = "seatrial.io/injected"
"""On a workload: as JSON, the containers that a webhook added to its pods in production. New pods get them too."""
KEEPS_RUNNING = "seatrial.io/keeps-running"
"""On a Job from a cluster, and on its new pods. No source says how long those take, so they do not end."""
OUTDATED = "seatrial.io/outdated"
"""On a pod that differed from its workload's template in what redaction took out."""
ROLLING = ("Deployment", "StatefulSet", "DaemonSet")
TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"
REVISION_NUMBER = "deployment.kubernetes.io/revision"
DESIRED_REPLICAS = "deployment.kubernetes.io/desired-replicas"
MAX_REPLICAS = "deployment.kubernetes.io/max-replicas"
NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"

_COUNTED_IN = {"DaemonSet": "currentNumberScheduled", "Job": "active"}
_HASH_LENGTH = 10
_ALWAYS_FILLED_IN = ("$patch", "creationTimestamp", "imagePullPolicy", "serviceAccount", TEMPLATE_HASH)
_OMITTED_IF_ZERO = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
]
_TEMPLATE_DEFAULTS = {
    **dict.fromkeys(_OMITTED_IF_ZERO, 0),
    TEMPLATE_VERSION: "1",
    "apiVersion": "v1",
    "defaultMode": 0o644,
    "dnsPolicy": "ClusterFirst",
    "divisor": "0",
    "expirationSeconds": 3600,
    "failureThreshold": 3,
    "path": "/",
    "periodSeconds": 10,
    "protocol": "TCP",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "volumeMode": "Filesystem",
}


def is_recorded(obj: Obj) -> bool:
    return RECORDED in obj["metadata"].get("annotations", EMPTY)


def reference_to(owner: Obj) -> Obj:
    meta = owner["metadata"]
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": meta["name"],
        "uid": meta["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }


def job_ending(job: Obj) -> Obj | None:
    """The condition, Complete or Failed, of a Job that has finished."""
    for kind in ("Complete", "Failed"):
        if (condition := condition_of(job, kind)) and condition.get("status") == "True":
            return condition
    return None


def refusing_quota(message: str) -> str:
    """The name of the ResourceQuota that a controller's message blames. Empty if it blames none."""
    found = re.search(r" is forbidden: (?:exceeded|failed) quota: ([^,: ]+)", message)
    return found[1] if found else ""


def pods_in_status(workload: Obj) -> int | None:
    """How many pods its own controller last counted. None if it has no status."""
    status = workload.get("status")
    count = status.get(_COUNTED_IN.get(workload["kind"], "replicas"), 0) if status else None
    return count if isinstance(count, int) else None


def scaled(bound: int | str, total: int, *, round_up: bool) -> int:
    """A count, or a percentage of the total."""
    if isinstance(bound, int):
        return bound
    return (int(bound.removesuffix("%")) * total + 99 * round_up) // 100


def template_hash(template: Obj) -> str:
    """The same for a template as it was written and as the API server returns it."""
    text = msgspec.json.encode(_essence(template), order="sorted")
    code, base = int.from_bytes(blake2b(text, digest_size=8).digest()), len(NAME_LETTERS)
    return "".join(NAME_LETTERS[code // base**place % base] for place in range(_HASH_LENGTH))


def revision_name(stateful_set: Obj) -> str:
    return f"{stateful_set['metadata']['name']}-{template_hash(stateful_set['spec']['template'])}"


def _essence(value: Any, field: str = "") -> Any:
    if isinstance(value, list):
        return [_essence(each) for each in value]
    if not isinstance(value, dict):
        return _amount(value) if field in ("sizeLimit", "divisor") else value
    if field in ("requests", "limits"):
        return {name: _amount(quantity) for name, quantity in value.items()}
    parts = ((name, _essence(part, name)) for name, part in value.items() if name not in _ALWAYS_FILLED_IN)
    return {name: part for name, part in parts if part not in (None, "", {}, [], _TEMPLATE_DEFAULTS.get(name))}


def _amount(quantity: Any) -> Any:
    with suppress(InputError):  # In a part that seatrial does not read, it has not been checked.
        return str(nanos(str(quantity)))
    return quantity


def pod_template_of(workload: Obj) -> Obj | None:
    """None for any other kind, where a field of that name has not been checked."""
    kind = kind_of(workload)
    spec = workload.get("spec", EMPTY) if kind in WORKLOADS else EMPTY
    if kind == "CronJob":
        spec = spec.get("jobTemplate", EMPTY).get("spec", EMPTY)
    template: Obj | None = spec.get("template")
    return template if template and "spec" in template else None


def says_run_time(workload: Obj) -> bool:
    """Whether its template says how long a pod takes, in seatrial's way or for KWOK's Stages."""
    annotations = (pod_template_of(workload) or EMPTY).get("metadata", EMPTY).get("annotations", ())
    return any(name == RUN_FOR or "kwok.x-k8s.io/" in name for name in annotations)
