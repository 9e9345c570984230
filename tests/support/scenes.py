"""Small clusters and recordings, spelling out only what matters to a test."""

from seatrial import Simulation
from seatrial.kube.objects import edited
from tests.support.sources import at, event

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node(name, cpu=4, labels=None, **spec):
    room = {"cpu": str(cpu), "memory": "64Gi", "pods": "110"}
    meta = {"name": name, "labels": {HOST: name, **(labels or {})}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": meta, "spec": spec, "status": {"allocatable": room}}


def pod(name, cpu=1, labels=None, on=None, **spec):
    main = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": str(cpu), "memory": "1Gi"}}}
    meta = {"name": name, "namespace": "default", "labels": labels or {}}
    spec = {"containers": [main], **spec, **({"nodeName": on} if on else {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}


def timed(obj, create_at=None, delete_at=None, run_for=None):
    times = {"create-at": create_at, "delete-at": delete_at, "run-for": run_for}
    notes = {f"seatrial.io/{name}": f"{seconds}s" for name, seconds in times.items() if seconds is not None}
    return edited(obj, "metadata", annotations=notes)


def stored(obj, uid=None, owner=None):
    """As a cluster would send it. `owner` is the kind of its controller."""
    obj = edited(obj, "metadata", uid=uid or f"uid-{obj['metadata']['name']}")
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner, "name": "owner", "uid": "owner", "controller": True}
        obj = edited(obj, "metadata", ownerReferences=[reference])
    return obj


def bound(obj, node_name, phase="Running", **status):
    return edited(edited(obj, "spec", nodeName=node_name), "status", phase=phase, **status)


def terminating(obj, seconds):
    return edited(obj, "metadata", deletionTimestamp=at(seconds + 30), deletionGracePeriodSeconds=30)


def add(seconds, *objects):
    return [event(seconds, obj) for obj in objects]


def update(seconds, obj):
    return [event(seconds, obj, "Update")]


def delete(seconds, obj):
    meta = {key: value for key, value in obj["metadata"].items() if key in ("name", "namespace")}
    return [event(seconds, {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": meta}, "Delete")]


def avoiding(labels, key=HOST):
    return {"podAntiAffinity": {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": labels}}]}}


def wanting(labels, key=HOST):
    return {"podAffinity": avoiding(labels, key)["podAntiAffinity"]}


def spreading(labels, key=ZONE):
    selector = {"matchLabels": labels}
    return [{"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]


class Run:
    """A finished run of some lists of events or objects."""

    def __init__(self, *parts, until=None, **options):
        self.result = Simulation([each for part in parts for each in part], **options).run(until)
        self.summary = self.result.summary
        self.counts = self.summary["pods"]

    def pod(self, name, *columns):
        (row,) = (row for row in self.result.pods if row["name"] == name)
        return row[columns[0]] if len(columns) == 1 else tuple(row[column] for column in columns)

    def cpu(self, node_name):
        """(time, millicores requested) at each change."""
        rows = (row for row in self.result.allocation if (row["node"], row["resource"]) == (node_name, "cpu"))
        return [(row["time"], row["requested"]) for row in rows]

    def warning(self, fragment):
        (text,) = (text for text in self.result.warnings if fragment in text)
        return text
