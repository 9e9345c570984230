"""A first pass over the sources, for what scaling must know before their first event."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from seatrial.base.warnings import Warnings
from seatrial.kube.kinds import HPA, SCALABLE, kind_of
from seatrial.kube.objects import EMPTY, Obj, controller_of, is_terminating, key_of, labels_of
from seatrial.kube.pods import belongs_to_node, is_finished, target_of
from seatrial.kube.resources import requests_of
from seatrial.kube.volumes import CLAIM, can_provision, class_of, is_default_class
from seatrial.kube.workloads import pod_template_of
from seatrial.run.plan import Plan
from seatrial.scheduler.plugins.gangs import GROUP_LABEL
from seatrial.sources.state import state_at

_SHARED = {"ReadWriteMany", "ReadOnlyMany"}
_FILE = "survey.pickle"


class PodUnit(NamedTuple):
    """Pods that are copied or left out together: one, or a gang."""

    likeness: tuple[object, ...]
    pods: list[str]


class SourceWorkload(NamedTuple):
    size: int
    has_replicas: bool


@dataclass
class SourceSurvey:
    nodes: dict[str, Obj] = field(default_factory=dict)
    """Those at the beginning of the run or, if it begins with none, all."""
    later_nodes: dict[str, Obj] = field(default_factory=dict)
    node_pods: dict[str, str] = field(default_factory=dict)
    """DaemonSet and static pods, with their nodes."""
    units: dict[tuple[str, str], PodUnit] = field(default_factory=dict)
    """By kind and key: Pod or PodGroup."""
    claims_of_pods: dict[str, list[str]] = field(default_factory=dict)
    claim_classes: dict[str, str | None] = field(default_factory=dict)
    """Of the claims that are for one node. None stands for the default class."""
    provisioning: set[str | None] = field(default_factory=set)
    workloads: dict[tuple[str, str], SourceWorkload] = field(default_factory=dict)
    gang_workloads: set[str] = field(default_factory=set)
    autoscaled: set[tuple[str, str]] = field(default_factory=set)
    has_recorded_pods: bool = False
    seen_pods: set[str] = field(default_factory=set)

    def pod_count(self) -> int:
        """About how many pods a load factor applies to."""
        simulated = sum(each.size for each in self.workloads.values())
        return max(sum(len(each.pods) for each in self.units.values()), simulated)

    def note(self, obj: Obj, *, is_opening: bool) -> None:
        kind, key = kind_of(obj), key_of(obj)
        if kind == "Pod":
            self._note_pod(key, obj)
        elif kind == "Node" and key not in self.nodes:
            (self.nodes if is_opening else self.later_nodes).setdefault(key, obj)
        elif kind == CLAIM and not _SHARED.intersection(obj["spec"].get("accessModes", ())):
            self.claim_classes[key] = class_of(obj) or (None if "storageClassName" not in obj["spec"] else "")
        elif kind == "StorageClass" and can_provision(obj):
            self.provisioning.add(key)
            if is_default_class(obj):
                self.provisioning.add(None)
        elif kind == HPA:
            target = obj["spec"]["scaleTargetRef"]
            self.autoscaled.add((target["kind"], f"{obj['metadata']['namespace']}/{target['name']}"))
        elif kind in (*SCALABLE, "Job", "CronJob"):
            self._note_workload(kind, key, obj)

    def _note_pod(self, key: str, pod: Obj) -> None:
        if key in self.seen_pods:
            return
        self.has_recorded_pods |= "uid" in pod["metadata"]
        if belongs_to_node(pod):
            self.node_pods[key] = target_of(pod)
        elif is_finished(pod) or is_terminating(pod):
            return
        else:
            namespace, gang = pod["metadata"]["namespace"], labels_of(pod).get(GROUP_LABEL)
            likeness = (sorted(requests_of(pod).items()), namespace, (controller_of(pod) or EMPTY).get("name", ""))
            name = ("PodGroup", f"{namespace}/{gang}") if gang else ("Pod", key)
            self.units.setdefault(name, PodUnit(likeness, [])).pods.append(key)
            if claims := [each["claimName"] for each in claim_volumes(pod).values()]:
                self.claims_of_pods[key] = [f"{namespace}/{claim}" for claim in claims]
        self.seen_pods.add(key)

    def _note_workload(self, kind: str, key: str, workload: Obj) -> None:
        if GROUP_LABEL in (pod_template_of(workload) or EMPTY).get("metadata", EMPTY).get("labels", EMPTY):
            self.gang_workloads.add(f"{kind} {key}")
        elif (controller_of(workload) or EMPTY).get("kind") != "Deployment":
            spec = job_spec_of(workload) if kind.endswith("Job") else workload["spec"]
            size = next((spec[name] for name in ("replicas", "completions", "parallelism") if name in spec), 1)
            self.workloads.setdefault((kind, key), SourceWorkload(size, "replicas" in spec))


def survey_of(plan: Plan) -> SourceSurvey:
    survey, timeline = SourceSurvey(), plan.timeline(Warnings())
    for event in state_at(timeline, timeline.begin, Warnings()):
        if event.action == "Add":
            survey.note(event.obj, is_opening=True)
    while timeline.next_time() is not None:
        for event in timeline.take():
            if event.action == "Add":
                survey.note(event.obj, is_opening=False)
    if not survey.nodes:
        survey.nodes, survey.later_nodes = survey.later_nodes, {}
    return survey


def save_survey(survey: SourceSurvey, folder: Path) -> None:
    """Beside the copies of the inputs, so that it reaches every worker as they do."""
    (folder / _FILE).write_bytes(pickle.dumps(survey))


def saved_survey(folder: Path) -> SourceSurvey:
    survey: SourceSurvey = pickle.loads((folder / _FILE).read_bytes())
    return survey


def claim_volumes(pod: Obj) -> dict[str, Obj]:
    """By the volume's name."""
    volumes = pod["spec"].get("volumes", ())
    return {each["name"]: each["persistentVolumeClaim"] for each in volumes if "persistentVolumeClaim" in each}


def job_spec_of(workload: Obj) -> Obj:
    """Empty if it lacks one, which admission will report."""
    holder = workload["spec"].get("jobTemplate", EMPTY) if workload["kind"] == "CronJob" else workload
    spec: Obj = holder.get("spec", EMPTY)
    return spec
