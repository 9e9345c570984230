"""Turns the sources' events into those of a cluster with more or fewer nodes and pods."""

import uuid
from collections.abc import Iterable, Iterator
from fractions import Fraction
from hashlib import sha256

from msgspec.structs import replace

from seatrial.analysis.sweep.grid import NodeCount, decimal, rounded
from seatrial.analysis.sweep.node_mix import node_counts, shape_of
from seatrial.analysis.sweep.survey import SourceSurvey, claim_volumes, job_spec_of
from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import HPA, LOAD, SCALABLE, kind_of
from seatrial.kube.objects import HOSTNAME, Obj, annotated, controller_of, edited, key_of, labels_of
from seatrial.kube.pods import COPIED, node_of
from seatrial.kube.quantity import nanos
from seatrial.kube.validation import REQUIRED
from seatrial.kube.volumes import CLAIM, class_of
from seatrial.replay.repacking import without_its_node
from seatrial.scheduler.plugins.gangs import GROUP_LABEL, POD_GROUP
from seatrial.sources.event import Event
from seatrial.sources.timeline import Timeline

_LONGEST_LABEL = 63
_OF_A_NEW_CLAIM = ("accessModes", "resources", "volumeMode", "storageClassName")
_WORKLOAD_KINDS = frozenset((*SCALABLE, "Job", "CronJob", HPA, LOAD))


class Scaling:
    """Each object has a count: 0 leaves it out, and 3 adds two copies, which share all of its events."""

    def __init__(self, survey: SourceSurvey, nodes: NodeCount, load: Fraction, warnings: Warnings) -> None:
        self._survey = survey
        self._warnings = warnings
        self._counts: dict[tuple[str, str], int] = {}
        self._workloads = ScaledWorkloads(survey, load) if load != 1 else None
        self.changes_load = load != 1
        self._mark = "-copy"
        while any(self._mark in name for name in (*survey.seen_pods, *survey.nodes, *survey.later_nodes)):
            self._mark += "x"
        if survey.nodes and (wanted := nodes.of(len(survey.nodes))) != len(survey.nodes):
            self._count_nodes(wanted)
        if load != 1:
            self._count_pods(load)

    def events(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if event.action == "Snapshot":
                yield event
                continue
            for obj in self._versions(event):
                yield event if obj is event.obj else replace(event, obj=obj)

    def skimmed(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pods keep their recorded nodes here, since their run times count from that binding."""
        for event in events:
            yield event
            if event.action != "Snapshot":
                for number in range(1, self._counts.get(("Pod", key_of(event.obj)), 1)):
                    yield replace(event, obj=self._renamed(event.obj, number))

    def _count_nodes(self, wanted: int) -> None:
        survey, ratio = self._survey, Fraction(wanted, len(self._survey.nodes))
        counts = node_counts(survey.nodes, wanted)
        kept = {shape_of(node) for name, node in survey.nodes.items() if counts[name]}
        for name, node in survey.nodes.items():
            if shape_of(node) not in kept:
                self._warnings.count("with fewer nodes, none is left of some rare shapes", "node", name)
        if later := survey.later_nodes:
            counts |= node_counts(later, rounded(ratio * len(later)))
        self._counts |= {(kind, name): count for name, count in counts.items() for kind in ("Node", "CSINode")}
        self._counts |= {("Pod", key): counts.get(node, 1) for key, node in survey.node_pods.items()}

    def _count_pods(self, load: Fraction) -> None:
        """Like pods are neighbours, and rounding carries over, so each size and each owner gets its share."""
        survey, counts, so_far = self._survey, self._counts, 0
        for position, ((kind, key), unit) in enumerate(sorted(survey.units.items(), key=lambda each: each[1].likeness)):
            count = rounded((position + 1) * load) - so_far
            so_far += count
            if kind == "PodGroup":
                counts[POD_GROUP, key] = count
            for pod in unit.pods:
                counts["Pod", pod] = count
                for claim in survey.claims_of_pods.get(pod, ()) if count > 1 else ():
                    if survey.claim_classes.get(claim, "") in survey.provisioning:
                        counts[CLAIM, claim] = max(counts.get((CLAIM, claim), 1), count)
                    elif claim in survey.claim_classes:
                        text = "copies of pods run without the claims that no StorageClass in the sources can provision"
                        self._warnings.add_provisional(text, "claim", claim)
        for name in sorted(survey.gang_workloads if not survey.has_recorded_pods else ()):
            self._warnings.count("a load factor leaves workloads whose pods form a gang as they are", "workload", name)
        if not survey.units and not survey.workloads:
            self._warnings.add(f"the sources hold no pod or workload that the load factor {decimal(load)} applies to")

    def _versions(self, event: Event) -> list[Obj]:
        obj, is_whole = event.obj, event.action != "Delete"
        kind, key = kind_of(obj), key_of(obj)
        if self._workloads and kind in _WORKLOAD_KINDS:
            if self._workloads.is_left_out(kind, key):
                return []
            return [self._workloads.scaled(kind, key, obj) if is_whole else obj]
        count = self._counts.get((kind, key), 1)
        if not count:
            return []
        if kind == CLAIM:
            numbers = range(1, 1 if event.action == "Update" else count)
            return [obj, *(_new_claim(self._renamed(obj, number), is_whole=is_whole) for number in numbers)]
        copies = [self._renamed(obj, number) for number in range(1, count)]
        if kind == "Node" and is_whole:
            copies = [_with_own_hostname(each, key) for each in copies]
        elif kind == "Pod" and is_whole:
            copies = [self._pod_copy(key, each, number) for number, each in enumerate(copies, 1)]
            obj = without_its_node(obj) if self._counts.get(("Node", node_of(obj))) == 0 else obj
        return [obj, *copies]

    def _pod_copy(self, original: str, pod: Obj, number: int) -> Obj:
        if original in self._survey.node_pods:
            return _moved_to(pod, self._name(self._survey.node_pods[original], number))
        if "uid" in pod["metadata"]:
            pod = annotated(pod, {COPIED: "true"})
        if gang := labels_of(pod).get(GROUP_LABEL):
            pod = edited(pod, "metadata", labels={**labels_of(pod), GROUP_LABEL: self._name(gang, number)})
        if claim_volumes(pod):
            namespace = pod["metadata"]["namespace"]
            volumes = [self._volume(namespace, each, number) for each in pod["spec"]["volumes"]]
            pod = edited(pod, "spec", volumes=volumes)
        return without_its_node(pod) if node_of(pod) else pod

    def _volume(self, namespace: str, volume: Obj, number: int) -> Obj:
        claim = volume.get("persistentVolumeClaim")
        if not claim or (key := f"{namespace}/{claim['claimName']}") not in self._survey.claim_classes:
            return volume
        if number >= self._counts.get((CLAIM, key), 1):
            return {"name": volume["name"], "emptyDir": {}}
        return {**volume, "persistentVolumeClaim": {**claim, "claimName": self._name(claim["claimName"], number)}}

    def _renamed(self, obj: Obj, number: int) -> Obj:
        identity = {"name": self._name(obj["metadata"]["name"], number)}
        if uid := obj["metadata"].get("uid"):
            identity["uid"] = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{uid}/{number}"))
        return edited(obj, "metadata", **identity)

    def _name(self, name: str, number: int) -> str:
        """Short enough for a label's value."""
        if len(whole := f"{name}{self._mark}{number}") <= _LONGEST_LABEL:
            return whole
        return f"{name[:40].rstrip('.-')}-{sha256(whole.encode()).hexdigest()[:16]}"


class ScaledTimeline(Timeline):
    """Takes the place of a timeline that has not been read yet."""

    is_scaled = True

    def __init__(self, unread: Timeline, scaling: Scaling) -> None:
        vars(self).update(vars(unread))
        self._scaling = scaling
        self.is_thinned = scaling.changes_load

    def take(self) -> list[Event]:
        return list(self._scaling.events(super().take()))

    def skim(self) -> Iterator[Event]:
        return self._scaling.skimmed(super().skim())

    def written_ahead(self) -> Iterator[Event]:
        return iter(())  # They are scaled only as they are taken.


def _with_own_hostname(node: Obj, original: str) -> Obj:
    name, labels = node["metadata"]["name"], labels_of(node)
    own = {key: name for key, value in labels.items() if value == original or key == HOSTNAME}
    return edited(node, "metadata", labels={**labels, **own}) if own else node


def _moved_to(pod: Obj, node: str) -> Obj:
    if node_of(pod):
        pod = edited(pod, "spec", nodeName=node)
    if "nodeAffinity" not in (affinity := pod["spec"].get("affinity", {})):
        return pod
    pin = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}
    return edited(pod, "spec", affinity={**affinity, "nodeAffinity": {**affinity["nodeAffinity"], REQUIRED: pin}})


def _new_claim(claim: Obj, *, is_whole: bool) -> Obj:
    """As if written by hand, so that the simulation provisions it."""
    meta = {name: claim["metadata"][name] for name in ("name", "namespace")}
    new = {"apiVersion": "v1", "kind": CLAIM, "metadata": meta}
    if not is_whole:
        return new
    spec = {name: value for name, value in claim["spec"].items() if name in _OF_A_NEW_CLAIM}
    return {**new, "spec": spec | ({"storageClassName": class_of(claim)} if class_of(claim) else {})}


class ScaledWorkloads:
    """A load factor, applied to the objects from which the simulation makes pods.

    What rounding gives one workload, it takes from the next: ten of one replica at 1.5 have 15, not 20.
    """

    def __init__(self, survey: SourceSurvey, factor: Fraction) -> None:
        self._survey = survey
        self._factor = factor
        self._before: dict[tuple[str, str], int] = {}
        total = 0
        for name, workload in survey.workloads.items():
            self._before[name] = total
            total += workload.size

    def is_left_out(self, kind: str, key: str) -> bool:
        """A Job cannot have no pods."""
        workload = self._survey.workloads.get((kind, key)) if kind.endswith("Job") else None
        return bool(workload and workload.size and not self._share((kind, key), workload.size))

    def scaled(self, kind: str, key: str, obj: Obj) -> Obj:
        spec, name = obj["spec"], (kind, key)
        if kind == HPA:
            bounds = {"minReplicas": spec.get("minReplicas", 1), "maxReplicas": spec["maxReplicas"]}
            return edited(obj, "spec", **{field: self._some(count) for field, count in bounds.items()})
        if kind == LOAD:
            series = {name: self._points(spec[name]) for name in ("cpu", "memory") if name in spec}
            metrics = {name: self._points(points) for name, points in spec.get("metrics", {}).items()}
            return edited(obj, "spec", **series, **({"metrics": metrics} if metrics else {}))
        if kind == "ReplicaSet" and (owner := controller_of(obj)) and owner["kind"] == "Deployment":
            # Once its Deployment is taken over, it would remove the copies of its pods.
            name = "Deployment", f"{obj['metadata']['namespace']}/{owner['name']}"
        if name not in self._before:
            return obj
        if kind == "Job":
            return {**obj, "spec": self._job(name, spec)}
        if kind == "CronJob":
            if not (job := job_spec_of(obj)):
                return obj
            return edited(obj, "spec", jobTemplate={**spec["jobTemplate"], "spec": self._job(name, job)})
        if "replicas" not in spec and self._survey.workloads[name].has_replicas:
            return obj
        replicas = spec.get("replicas", 1)
        least = min(replicas, name in self._survey.autoscaled)  # An HPA leaves a workload at 0 alone.
        return edited(obj, "spec", replicas=max(self._share(name, replicas), int(least)))

    def _job(self, name: tuple[str, str], spec: Obj) -> Obj:
        parallelism = spec.get("parallelism", 1)
        if "parallelism" in spec and "completions" not in spec:
            return {**spec, "parallelism": self._share(name, parallelism)}
        completions = self._share(name, given := spec.get("completions", 1))
        at_once = completions if parallelism >= given else self._some(parallelism)
        return {**spec, "completions": completions, "parallelism": at_once}

    def _share(self, name: tuple[str, str], count: int) -> int:
        before = self._before[name]
        return rounded((before + count) * self._factor) - rounded(before * self._factor)

    def _some(self, count: int) -> int:
        return count and max(rounded(count * self._factor), 1)

    def _points(self, points: list[Obj] | Obj) -> list[Obj] | Obj:
        if isinstance(points, dict):
            return points  # A file that could not be read from here, which admission reports.
        return [{**point, "value": f"{rounded(nanos(point['value']) * self._factor)}n"} for point in points]
