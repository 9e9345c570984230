"""A small cluster as `kubectl get` would return it, and a way to give its parts as files."""

import json

from seatrial import Simulation
from seatrial.kube.objects import annotated, edited
from seatrial.kube.workloads import reference_to
from tests.support.scenes import node
from tests.support.workloads import Trial, job, workload

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
REVISION = "deployment.kubernetes.io/revision"
_WAITS = [
    {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for state in ("not-ready", "unreachable")
]


def served(obj, owner=None, **status):
    name = obj["metadata"]["name"]
    meta = {"uid": f"{obj['kind']}-{name}", "resourceVersion": "7", "creationTimestamp": "2026-03-01T00:00:00Z"}
    obj = edited(obj, "metadata", **meta, ownerReferences=owner and [reference_to(owner)])
    if obj["kind"] in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"):
        obj, status = edited(obj, "metadata", generation=1), {"observedGeneration": 1, **status}
    return edited(obj, "status", **status)


def served_node(name, cpu=4, **spec):
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastHeartbeatTime": "2026-03-01T00:00:00Z"}
    return served(node(name, cpu, **spec), conditions=[ready])


def pod_of(owner, name, on, **labels):
    template = owner["spec"]["template"]
    meta = {"name": name, "namespace": "default", "labels": template["metadata"]["labels"] | labels}
    spec = {"tolerations": [] if owner["kind"] == "DaemonSet" else _WAITS, **template["spec"]}
    made = edited({"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}, "spec", nodeName=on or None)
    ready = [{"type": "Ready", "status": "True"}] if on else []
    return served(made, owner, phase="Running" if on else "Pending", conditions=ready)


def dumped(kind, hosts="ab", manifest=None):
    """A workload called web, what it owns, and a pod on each of these nodes. A space stands for a pending pod."""
    count = len(hosts)
    if kind == "Job":
        owner = served(manifest or job("web", None, parallelism=count, completions=10), active=count)
        return [owner, *(pod_of(owner, f"web-{at}", on.strip()) for at, on in enumerate(hosts))]
    written = manifest or workload(kind, **{} if kind == "DaemonSet" else {"replicas": count})
    scheduled = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled"), count)
    status = scheduled if kind == "DaemonSet" else {"replicas": count, "readyReplicas": count, "updatedReplicas": count}
    owners = [served(written, **status)]
    labels = {"controller-revision-hash": "web-h"}
    if kind == "Deployment":
        labels = {"pod-template-hash": "h"}
        template = edited(written["spec"]["template"], "metadata", labels={"app": "web", **labels})
        spec = {"replicas": count, "selector": {"matchLabels": {"app": "web", **labels}}, "template": template}
        marks = {REVISION: "1", "deployment.kubernetes.io/desired-replicas": str(count)}
        meta = {"name": "web-h", "namespace": "default", "annotations": marks}
        replica_set = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": meta, "spec": spec}
        owners = [annotated(owners[0], {REVISION: "1"}), served(replica_set, owners[0], **status)]
    stem = owners[-1]["metadata"]["name"]
    return [*owners, *(pod_of(owners[-1], f"{stem}-{at}", on.strip(), **labels) for at, on in enumerate(hosts))]


def refused(message, quota):
    """A node, a Deployment that was refused its third pod, and a quota that has been raised to have room for it."""
    failure = [{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message}]
    web, replica_set, *pods = dumped("Deployment", "aa")
    replica_set = annotated(replica_set, {"deployment.kubernetes.io/desired-replicas": "3"})
    owners = [edited(edited(each, "spec", replicas=3), "status", conditions=failure) for each in (web, replica_set)]
    meta = {"name": quota, "namespace": "default"}
    raised = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": meta, "spec": {"hard": {"pods": "3"}}}
    return [served_node("a"), served(raised, hard={"pods": "2"}, used={"pods": "2"}), *owners, *pods]


def applied_as(obj, manifest):
    return annotated(obj, {LAST_APPLIED: json.dumps(manifest)})


def with_container(obj, **fields):
    """A pod or workload with these fields in its first container."""
    if obj["kind"] != "Pod":
        template = with_container({"kind": "Pod", **obj["spec"]["template"]}, **fields)
        return edited(obj, "spec", template={name: template[name] for name in ("metadata", "spec")})
    first, *others = obj["spec"]["containers"]
    return edited(obj, "spec", containers=[first | fields, *others])


def asking(obj, cpu):
    return with_container(obj, resources={"requests": {"cpu": str(cpu), "memory": "1Gi"}})


def write_files(folder, *files):
    paths = [folder / f"{number}.json" for number in range(len(files))]
    for path, objects in zip(paths, files, strict=True):
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return paths


class Files(Trial):
    """A run of lists of objects, each in a file of its own."""

    def __init__(self, paths, until=None, **options):
        self.simulation = Simulation(paths, **options)
        self.cluster = self.simulation._engine.cluster.store
        self.to(until)

    def cores(self):
        """What each living pod requests, in order."""
        pods = (pod["spec"]["containers"] for pod in self.living())
        return sorted(sum(float(each["resources"]["requests"]["cpu"]) for each in containers) for containers in pods)
