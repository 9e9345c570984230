"""Small clusters with storage."""

import seatrial
from seatrial.kube.objects import edited
from seatrial.kube.volumes import CLAIM, VOLUME
from tests.conformance.cases.case import HOST, ZONE, manifest
from tests.conformance.cases.volumes import DRIVER, NO_PROVISIONER, STORAGE_API, claim, storage_class

LOCAL = storage_class("local", NO_PROVISIONER)
ZONAL = storage_class("zonal", DRIVER)
IMMEDIATE = storage_class("disk", DRIVER, "Immediate")


def node(name, zone=None, **labels):
    made = manifest("v1", "Node", name, status={"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}})
    return edited(made, "metadata", labels={HOST: name, **({ZONE: zone} if zone else {}), **labels})


def pod(name, *volumes, cpu="100m", only_on=None, **spec):
    """A volume is a claim's name, or a source."""
    sources = [{"persistentVolumeClaim": {"claimName": each}} if isinstance(each, str) else each for each in volumes]
    spec["volumes"] = [{"name": f"v{index}", **source} for index, source in enumerate(sources)]
    spec["containers"] = [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}]
    if only_on:
        spec["nodeSelector"] = {HOST: only_on}
    return manifest("v1", "Pod", name, "default", spec=spec)


def ephemeral(class_name):
    return {"ephemeral": {"volumeClaimTemplate": {"spec": claim("", class_name)["spec"]}}}


def attachment(volume, node_name):
    spec = {"attacher": DRIVER, "nodeName": node_name, "source": {"persistentVolumeName": volume}}
    return manifest(STORAGE_API, "VolumeAttachment", volume, spec=spec)


def with_spec(obj, **fields):
    return edited(obj, "spec", **fields)


def marked(obj, annotations):
    return edited(obj, "metadata", annotations=obj["metadata"].get("annotations", {}) | annotations)


def created_at(seconds, obj):
    return marked(obj, {"seatrial.io/create-at": f"{seconds}s"})


def deleted_at(seconds, obj):
    return marked(obj, {"seatrial.io/delete-at": f"{seconds}s"})


class Run:
    def __init__(self, *sources, until=None):
        self.simulation = seatrial.Simulation(sources)
        result = self.simulation.run(until)
        self.warnings = "\n".join(result.warnings)
        self.pods = {row["name"]: row for row in result.pods}
        self.placed = {name: (row["node"], row["scheduled"]) for name, row in self.pods.items() if row["node"]}
        cluster = self.simulation._engine.cluster.store
        self.volumes = cluster.all(VOLUME)
        self.claims = {key.partition("/")[2]: each for key, each in cluster.all(CLAIM).items()}
        self.bound = {name: each["spec"].get("volumeName") for name, each in self.claims.items()}

    def ask(self, new_pod):
        return seatrial.explain_new(self.simulation, [new_pod])[0]

    def reach(self, claim_name):
        """The labels that a node needs to use the claim's volume."""
        affinity = self.volumes[self.bound[claim_name]]["spec"].get("nodeAffinity")
        terms = affinity["required"]["nodeSelectorTerms"] if affinity else []
        return {each["key"]: each["values"] for term in terms for each in term["matchExpressions"]}
