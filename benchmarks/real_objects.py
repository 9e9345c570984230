"""Nodes and pods with the fields, and so the size, that a real API server gives them: about 6 kB each."""

import hashlib
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, lru_cache

from benchmarks.workloads import HOST, START, ZONE

GPU = "nvidia.com/gpu"
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_TOKEN_VOLUME = {
    "defaultMode": 420,
    "sources": [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
    ],
}
_PATIENCE = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for key in ("not-ready", "unreachable")
]


@lru_cache(maxsize=4096)
def stamp(seconds):
    return f"{START + timedelta(seconds=int(seconds)):%Y-%m-%dT%H:%M:%SZ}"


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def uid(text):
    code = digest(text)
    return f"{code[:8]}-{code[8:12]}-4{code[13:16]}-8{code[17:20]}-{code[20:32]}"


def node(name, zone, size, created):
    """`size` is cores, GiB and GPUs."""
    cores, gibibytes, gpus = size
    room = {"cpu": str(cores), "memory": f"{gibibytes << 20}Ki", "pods": "110", "ephemeral-storage": "94998384074"}
    room |= {"hugepages-1Gi": "0", "hugepages-2Mi": "0"} | ({GPU: str(gpus)} if gpus else {})
    labels = {HOST: name, ZONE: zone, "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
    labels["node.kubernetes.io/instance-type"] = f"c{cores}-m{gibibytes}-g{gpus}"
    times = {"lastHeartbeatTime": stamp(created), "lastTransitionTime": stamp(created)}
    healthy = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    images = [f"images.example.test/base-{(cores + at) % 60}" for at in range(25)]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "uid": uid(name), "creationTimestamp": stamp(created), "labels": labels},
        "spec": {"providerID": f"example://{zone}/{name}"}
        | ({"taints": [{"key": GPU, "value": "present", "effect": "NoSchedule"}]} if gpus else {}),
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": [
                {"type": kind, "status": status, "reason": f"Kubelet{kind}", "message": f"kubelet: {kind}", **times}
                for kind, status in healthy.items()
            ],
            "addresses": [{"type": "Hostname", "address": name}],
            "nodeInfo": {"machineID": digest(name)[:32], "bootID": uid(f"boot {name}"), "kubeletVersion": "v1.34.3"},
            "images": [
                {"names": [f"{image}@sha256:{digest(image)}", f"{image}:1"], "sizeBytes": 40_000_000 + 999 * len(image)}
                for image in images
            ],
        },
    }


@dataclass
class Revision:
    """One ReplicaSet or Job, and what its pods have in common."""

    kind: str
    namespace: str
    app: str
    number: int
    requests: tuple
    """Millicores, MiB and GPUs."""
    priority: int
    rules: dict = field(default_factory=dict)
    has_sidecar: bool = False
    settled: float = 0
    """When its rollout is over."""

    @cached_property
    def name(self):
        return f"{self.app}-{digest(f'{self.app} {self.number}')[:10]}"

    @cached_property
    def labels(self):
        own = "batch.kubernetes.io/job-name" if self.kind == "Job" else "pod-template-hash"
        return {"app": self.app, "app.kubernetes.io/part-of": self.namespace, own: self.name[-10:]}

    @cached_property
    def reference(self):
        version = "batch/v1" if self.kind == "Job" else "apps/v1"
        return {"apiVersion": version, "kind": self.kind, "name": self.name, "uid": uid(self.name), "controller": True}

    @cached_property
    def containers(self):
        millicores, mebibytes, gpus = self.requests
        if not self.has_sidecar:
            return [self._container("main", millicores, mebibytes, gpus)]
        return [self._container("main", millicores - 50, mebibytes - 64, gpus), self._container("proxy", 50, 64, 0)]

    @cached_property
    def spec(self):
        gpu_toleration = [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}] if self.requests[2] else []
        return {
            "containers": self.containers,
            "restartPolicy": "Never" if self.kind == "Job" else "Always",
            "terminationGracePeriodSeconds": 30,
            "dnsPolicy": "ClusterFirst",
            "serviceAccountName": self.app,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "schedulerName": "default-scheduler",
            "tolerations": gpu_toleration + _PATIENCE,
            "priority": self.priority,
            "enableServiceLinks": True,
            "preemptionPolicy": "PreemptLowerPriority",
            **self.rules,
        }

    @cached_property
    def managed_fields(self):
        owned = {"f:metadata": _owned({"labels": self.labels}), "f:spec": _owned(self.spec)}
        return [{"manager": "kube-controller-manager", "operation": "Update", "fieldsV1": owned}]

    def controller(self, replicas, created):
        meta = {"name": self.name, "namespace": self.namespace, "uid": uid(self.name), "labels": self.labels}
        spec = {
            "parallelism" if self.kind == "Job" else "replicas": replicas,
            "selector": {"matchLabels": self.labels},
            "template": {"metadata": {"labels": self.labels}, "spec": self.spec},
        }
        identity = {"apiVersion": self.reference["apiVersion"], "kind": self.kind}
        return identity | {"metadata": meta | {"creationTimestamp": stamp(created)}, "spec": spec}

    def _container(self, name, millicores, mebibytes, gpus):
        requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"} | ({GPU: str(gpus)} if gpus else {})
        probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
        return {
            "name": name,
            "image": f"images.example.test/{self.app}/{name}:{self.number}",
            "args": [f"--service={self.app}", "--listen=:8080"],
            "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
            "env": [{"name": f"SETTING_{at}", "value": digest(f"{self.app} {at}")[:16]} for at in range(6)],
            "resources": {"requests": requests, "limits": {key: requests[key] for key in requests if key != "cpu"}},
            "livenessProbe": probe,
            "readinessProbe": probe,
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
            "imagePullPolicy": "IfNotPresent",
        }


class Pod:
    """Gives the pod as it is at each point of its life."""

    __slots__ = ("code", "created", "deleted", "node", "revision", "serial")

    def __init__(self, revision, serial, created):
        self.revision, self.serial, self.created = revision, serial, created
        self.code = digest(f"pod {serial}")
        self.node = self.deleted = None

    def waiting(self, message=None):
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
        return self._with(
            {"phase": "Pending", "qosClass": "Burstable"} | ({"conditions": [condition]} if message else {})
        )

    def bound(self):
        return self._with(
            {"phase": "Pending", "qosClass": "Burstable", "conditions": self._conditions(True)[-1:]}, True
        )

    def starting(self):
        return self._on_node("Pending", {"waiting": {"reason": "ContainerCreating"}})

    def running(self):
        return self._on_node("Running", {"running": {"startedAt": stamp(self.created + 3)}})

    def ended(self, now):
        state = {"exitCode": 0, "reason": "Completed", "startedAt": stamp(self.created + 3), "finishedAt": stamp(now)}
        return self._on_node("Succeeded", {"terminated": state})

    def identity(self):
        meta = {"name": f"{self.revision.name}-{self.serial:05x}", "namespace": self.revision.namespace}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": meta}

    def _conditions(self, ready):
        times = {"lastProbeTime": None, "lastTransitionTime": stamp(self.created + 3 * ready)}
        return [{"type": kind, "status": str(ready or "Ready" not in kind), **times} for kind in _CONDITIONS]

    def _on_node(self, phase, state):
        ready, address = phase == "Running", f"10.{self.serial >> 16}.{self.serial >> 8 & 255}.{self.serial & 255}"
        states = [
            {
                "name": each["name"],
                "state": state,
                "lastState": {},
                "ready": ready,
                "restartCount": 0,
                "image": each["image"],
                "imageID": f"{each['image']}@sha256:{self.revision.reference['uid']}",
                "containerID": f"containerd://{self.code}",
                "started": ready,
                "allocatedResources": each["resources"]["requests"],
                "resources": each["resources"],
            }
            for each in self.revision.containers
        ]
        status = {"phase": phase, "conditions": self._conditions(ready), "podIP": address, "podIPs": [{"ip": address}]}
        status |= {"startTime": stamp(self.created), "containerStatuses": states, "qosClass": "Burstable"}
        pod = self._with(status, True)
        if self.deleted is not None:
            pod["metadata"] |= {"deletionTimestamp": stamp(self.deleted + 30), "deletionGracePeriodSeconds": 30}
        return pod

    def _with(self, status, is_bound=False):
        revision, code, pod = self.revision, self.code, self.identity()
        pod["metadata"] |= {
            "generateName": f"{revision.name}-",
            "uid": f"{code[:8]}-{code[8:12]}-4{code[13:16]}-8{code[17:20]}-{code[20:32]}",
            "resourceVersion": str(self.serial * 8 + len(status)),
            "creationTimestamp": stamp(self.created),
            "labels": revision.labels,
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "8080"},
            "ownerReferences": [revision.reference],
            "managedFields": revision.managed_fields,
        }
        volume = f"kube-api-access-{code[:5]}"
        mounts = [{"name": volume, "readOnly": True, "mountPath": _TOKEN_PATH}]
        spec = revision.spec | {
            "volumes": [{"name": volume, "projected": _TOKEN_VOLUME}],
            "containers": [each | {"volumeMounts": mounts} for each in revision.containers],
        }
        return pod | {"spec": spec | ({"nodeName": self.node} if is_bound else {}), "status": status}


def _owned(value):
    if isinstance(value, list):
        return {
            f'k:{{"name":"{each["name"]}"}}': _owned(each)
            for each in value
            if isinstance(each, dict) and "name" in each
        }
    return {f"f:{key}": _owned(each) for key, each in value.items()} if isinstance(value, dict) else {}
