"""What a generated case is, and the seeded dice that make one."""

import random
from dataclasses import dataclass, field

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
GPU = "example.test/gpu"
APPS = ["web", "db", "cache", "worker"]
NAMESPACES = {"default": {}, "shop": {"tier": "front"}, "batch": {"tier": "back"}}
PRIORITIES = {"low": 100, "mid": 1000, "high": 100000}
IMAGES = {
    "example.test/web:1": 90_000_000,
    "example.test/db:2": 420_000_000,
    "example.test/ml:3": 3_100_000_000,
    "example.test/tool:latest": 700_000_000,
}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@dataclass
class Case:
    """A cluster, and either `probes`, each asked alone, or `steps`, whose effects add up.

    An object marked `"terminating": True` is deleted once created, and lingers.
    """

    config: dict | None = None
    objects: list = field(default_factory=list)
    probes: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    claims_of: dict = field(default_factory=dict)  # pod name: the claims of its ephemeral volumes
    tie_free: bool = False  # the steps end before the first pod with two best nodes

    def all(self, kind):
        return [obj for obj in self.objects if obj["kind"] == kind]


@dataclass
class Patch:
    """A step that changes an object, if it still exists. A step that is a plain object creates it."""

    target: dict
    patch: dict
    subresource: str = ""


@dataclass
class Delete:
    """A step that deletes an object, if it still exists. A node's pods go first."""

    target: dict
    grace_seconds: int = 0


class Draw(random.Random):
    """The order of draws defines the cases, so changing it means recording the corpus again."""

    def __init__(self, seed):
        super().__init__(seed)
        self.features = set()
        self.nodes = []
        self.bound_claims = []

    def chance(self, probability):
        return self.random() < probability

    def maybe(self, feature, probability):
        return feature in self.features and self.chance(probability)

    def node_name(self):
        return name_of(self.choice(self.nodes))

    def zone(self):
        return f"zone-{self.choice('abc')}"

    def zones(self, count):
        return [f"zone-{letter}" for letter in self.sample("abc", count)]


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def name_of(obj):
    return obj["metadata"]["name"]


def labels_of(obj):
    return obj["metadata"].setdefault("labels", {})


def expression(key, operator, *values):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def common_objects():
    """What every case may refer to. A `-polite` priority class never preempts."""
    objects = []
    for name, value in PRIORITIES.items():
        for suffix, policy in (("", {}), ("-polite", {"preemptionPolicy": "Never"})):
            objects.append(manifest("scheduling.k8s.io/v1", "PriorityClass", name + suffix, value=value, **policy))
    overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
    objects.append(manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox", overhead=overhead))
    for name, labels in NAMESPACES.items():
        if name != "default":
            objects.append(manifest("v1", "Namespace", name))
            labels_of(objects[-1]).update(labels)
    return objects
