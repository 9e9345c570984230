"""Turns a recorded workload and what it owns into what the simulated controllers would have made."""

from collections.abc import Collection
from functools import cached_property

from seatrial.kube.admission import admit
from seatrial.kube.applying import last_applied
from seatrial.kube.kinds import REVISION
from seatrial.kube.objects import (
    EMPTY,
    RECORDED,
    Obj,
    annotated,
    annotations_of,
    edited,
    is_terminating,
    key_of,
    labels_of,
    without_annotations,
)
from seatrial.kube.templates.comparison import is_made_from
from seatrial.kube.templates.injection import container_names, injected_beyond, only_containers
from seatrial.kube.templates.revisions import revision_template
from seatrial.kube.volumes import CLAIM, VOLUME, volume_name_of
from seatrial.kube.workloads import (
    DESIRED_REPLICAS,
    INJECTED,
    KEEPS_RUNNING,
    MAX_REPLICAS,
    OUTDATED,
    REVISION_HASH,
    REVISION_NUMBER,
    TEMPLATE_HASH,
    is_recorded,
    pod_template_of,
    reference_to,
    revision_name,
    says_run_time,
    scaled,
    template_hash,
)
from seatrial.record.redaction.template_versions import with_template_version
from seatrial.record.redaction.templates import is_redaction_of
from seatrial.replay.dependents import CHILDREN, Dependents, owner_uid
from seatrial.replay.source_pods import without_finalizers
from seatrial.sim.ports import ClusterStore

_GENERATION = "deprecated.daemonset.template.generation"


class PodOrigins:
    """Tells which of a workload's pods were made from its present template, by the best evidence in the sources."""

    def __init__(
        self, dependents: Dependents, workload: Obj, taken_out: Collection[str], *, is_release: bool = False
    ) -> None:
        """`is_release` says that the workload is a manifest, of which the cluster has seen nothing yet."""
        self._dependents = dependents
        self._workload = workload
        self._taken_out = taken_out
        self._is_release = is_release
        self._template = workload["spec"].get("template", EMPTY)
        self._verdicts: dict[str, bool] = {}

    def is_current(self, pod: Obj) -> bool:
        if revision := self.revision_of(pod):
            name = labels_of(pod)[REVISION_HASH]
            if name not in self._verdicts:
                self._verdicts[name] = is_redaction_of(revision, self._template, self._taken_out)
            return self._verdicts[name]
        if OUTDATED in annotations_of(pod):
            return False
        thorough = (self._is_release or self.applied is not None) and not self._taken_out
        return is_made_from(pod, self._template, self.applied, thorough=thorough)

    def revision_of(self, pod: Obj) -> Obj | None:
        """The template in its ControllerRevision. A StatefulSet's pod has that one's name, a DaemonSet's its end."""
        label = labels_of(pod).get(REVISION_HASH, "")
        return self._revisions.get(label) or self._revisions.get(f"{self._workload['metadata']['name']}-{label}")

    @cached_property
    def applied(self) -> Obj | None:
        return pod_template_of(manifest) if (manifest := last_applied(self._workload)) else None

    @cached_property
    def _revisions(self) -> dict[str, Obj | None]:
        found = self._dependents.named(REVISION, self._workload["kind"], key_of(self._workload))
        return {each["metadata"]["name"]: revision_template(each) for each in found}


class WorkloadTakeover:
    def __init__(self, cluster: ClusterStore, dependents: Dependents, taken_out: Collection[str]) -> None:
        """`taken_out` is what redaction took from the sources."""
        self._cluster = cluster
        self._dependents = dependents
        self._taken_out = taken_out

    def hand_over(self, workload: Obj, origins: PodOrigins | None, written: Obj | None) -> list[Obj]:
        """Gives the workloads that are no longer recorded.

        `origins` is given if the workload's template may not be the one that made its pods. `written` is the
        template of an edit that is about to follow.
        """
        cluster, dependents, kind = self._cluster, self._dependents, workload["kind"]
        if kind == "Deployment":
            self._supply_replica_sets(workload, origins)
        injected = self._injected(workload)
        if written and self._taken_out:
            workload = self._restore_templates(workload, written)
        if kind == "Deployment":
            self._set_old_twins_apart(workload)
        pods, revision = dependents.pods_of(workload), _revision(workload)
        for pod in pods:
            freed = without_finalizers(without_annotations(pod, RECORDED))
            if revision and _is_up_to_date(pod, workload) and (origins is None or origins.is_current(pod)):
                freed = edited(freed, "metadata", labels={**labels_of(pod), REVISION_HASH: revision})
            cluster.update(pod, freed)
            if kind == "StatefulSet" and not _has_ordinal(pod, workload):
                cluster.delete("Pod", key_of(pod), 0)  # It would stay for good, beside the pod made in its place.
        children = dependents.of(workload, CHILDREN[kind]) if kind in CHILDREN else []
        live = self._simulated(annotated(workload, injected) if injected else workload)
        status = workload.get("status", EMPTY)
        if kind == "StatefulSet" and not origins and status.get("currentRevision") == status.get("updateRevision"):
            live = edited(live, "status", currentRevision=revision)
        cluster.update(workload, live)
        for child in children:
            cluster.update(child, self._simulated(child))
        return [live, *children]

    def hand_over_claims(self, keys: list[str]) -> None:
        """A StatefulSet's claims and their volumes. No source will end a deletion that has begun, so that is undone."""
        for key in keys:
            claim = self._cluster.all(CLAIM)[key]
            for obj in filter(None, (self._cluster.get(VOLUME, volume_name_of(claim)), claim)):
                freed = without_annotations(obj, RECORDED)
                freed = edited(freed, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None)
                self._cluster.update(obj, freed)

    def _simulated(self, workload: Obj) -> Obj:
        live = admit(without_annotations(workload, RECORDED), self._cluster)
        if live["kind"] == "Job" and is_recorded(workload) and not says_run_time(live):
            return annotated(live, {KEEPS_RUNNING: "true"})
        return live

    def _injected(self, workload: Obj) -> dict[str, str]:
        """The annotation for containers that the newest pod has beyond its template, as a webhook's sidecars are."""
        kind = workload["kind"]
        owners = self._dependents.of(workload, CHILDREN[kind]) if kind in CHILDREN else [workload]
        made = [(pod, owner) for owner in owners for pod in self._dependents.of(owner, "Pod")]
        if not made:
            return {}
        pod, owner = max(made, key=lambda each: each[0]["metadata"]["creationTimestamp"])
        own = container_names(pod_template_of(owner))
        if not own or not own <= container_names(pod):
            return {}
        if applied := last_applied(workload):
            own |= container_names(pod_template_of(applied))
        if made_from := PodOrigins(self._dependents, workload, self._taken_out).revision_of(pod):
            own |= container_names(made_from)
        return {INJECTED: added} if (added := injected_beyond(pod, own)) else {}

    def _restore_templates(self, workload: Obj, written: Obj) -> Obj:
        """Values that redaction removed are taken to have been those of the edit, which so causes no rollout."""
        for each in self._dependents.of(workload, "ReplicaSet"):
            if (template := pod_template_of(each)) and is_redaction_of(template, written, self._taken_out):
                whole = edited(written, "metadata", labels=template.get("metadata", EMPTY).get("labels"))
                self._cluster.update(each, edited(each, "spec", template=whole))
        template = workload["spec"].get("template")
        if template and is_redaction_of(template, written, self._taken_out):
            return self._cluster.update(workload, edited(workload, "spec", template=written))
        return workload

    def _set_old_twins_apart(self, deployment: Obj) -> None:
        """After redaction, several sets may have the present template. The controller would roll to the oldest."""
        code, sets = template_hash(deployment["spec"]["template"]), self._dependents.of(deployment, "ReplicaSet")
        twins = [each for each in sets if template_hash(each["spec"].get("template", EMPTY)) == code]
        for old in sorted(twins, key=_recency)[:-1]:
            self._cluster.update(old, with_template_version(old, old["metadata"]["name"]))

    def _supply_replica_sets(self, deployment: Obj, origins: PodOrigins | None) -> None:
        """For pods whose ReplicaSet was not captured. Their newest has the Deployment's template, if it can have."""
        meta, spec = deployment["metadata"], deployment["spec"]
        strays: dict[str, list[Obj]] = {}
        pods = self._dependents.without_replica_set(deployment)
        for pod in sorted(pods, key=lambda each: each["metadata"]["creationTimestamp"], reverse=True):
            strays.setdefault(labels_of(pod)[TEMPLATE_HASH], []).append(pod)
        fitting = (code for code, members in strays.items() if not origins or any(map(origins.is_current, members)))
        current = next(fitting, None)
        marks, status = {}, deployment.get("status", EMPTY)
        if len(strays) > 1:
            marks = _size_marks(admit(deployment, self._cluster)["spec"], len(pods))
        elif status.get("updatedReplicas") == status.get("replicas"):
            # A new size then goes to this set before a new template is rolled out.
            marks = {DESIRED_REPLICAS: str(sum(not is_terminating(pod) for pod in pods))}
        for code, members in strays.items():
            template = spec["template"]
            labels = {**labels_of(members[0]), **spec["selector"].get("matchLabels", EMPTY)}
            if code == current:
                labels = {**template.get("metadata", EMPTY).get("labels", EMPTY), TEMPLATE_HASH: code}
            else:
                template = {**template, "spec": _spec_like(members[0], template)}
                if OUTDATED in annotations_of(members[0]):  # Nothing else may be left of the difference.
                    template = edited(template, "metadata", annotations={OUTDATED: "true"})
            replica_set = {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "metadata": {
                    "namespace": meta["namespace"],
                    "name": f"{meta['name']}-{code}",
                    "annotations": marks,
                    "ownerReferences": [reference_to(deployment)],
                },
                "spec": {
                    "replicas": sum(not is_terminating(pod) for pod in members),
                    "selector": edited(spec["selector"], "matchLabels", **{TEMPLATE_HASH: code}),
                    "template": edited(template, "metadata", labels=labels),
                },
            }
            if code != current:
                replica_set = with_template_version(replica_set, code)
            replica_set = edited(replica_set, "metadata", uid=owner_uid(members[0]) or None)
            adopt(self._cluster, self._cluster.create(replica_set, stored=True), members)


def adopt(cluster: ClusterStore, owner: Obj, dependents: list[Obj]) -> None:
    """For objects that name the owner, but by no UID or by an earlier one."""
    for obj in dependents:
        if owner_uid(obj) != owner["metadata"]["uid"]:
            others = [each for each in obj["metadata"]["ownerReferences"] if not each.get("controller")]
            cluster.update(obj, edited(obj, "metadata", ownerReferences=[*others, reference_to(owner)]))


def _recency(replica_set: Obj) -> tuple[int, str, str]:
    """A rollback gives an old set the latest revision."""
    revision = annotations_of(replica_set).get(REVISION_NUMBER, "")
    return len(revision), revision, replica_set["metadata"]["creationTimestamp"]


def _size_marks(spec: Obj, pods: int) -> dict[str, str]:
    """What the controller had noted on the sets of a rollout that rests at so many pods, which is its full surge."""
    surge = spec["strategy"].get("rollingUpdate", EMPTY).get("maxSurge", 0)
    sizes = (size for size in (spec["replicas"], *range(pods + 1)) if size + scaled(surge, size, round_up=True) == pods)
    size = next(sizes, None)
    return {} if size is None else {DESIRED_REPLICAS: str(size), MAX_REPLICAS: str(pods)}


def _spec_like(pod: Obj, template: Obj) -> Obj:
    """The pod's spec, without the sidecars that it has beyond a later template."""
    own = container_names(template)
    spec: Obj = edited(pod, "spec", nodeName=None)["spec"]
    return only_containers(spec, own) if own <= container_names(pod) else spec


def _revision(workload: Obj) -> str:
    if workload["kind"] == "StatefulSet":
        return revision_name(workload)
    return template_hash(workload["spec"]["template"]) if workload["kind"] == "DaemonSet" else ""


def _is_up_to_date(pod: Obj, workload: Obj) -> bool:
    """True, too, if the workload does not say."""
    if workload["kind"] == "StatefulSet":
        label, latest = REVISION_HASH, workload.get("status", EMPTY).get("updateRevision")
    else:
        label, latest = "pod-template-generation", annotations_of(workload).get(_GENERATION)
    return latest is None or labels_of(pod).get(label, latest) == latest


def _has_ordinal(pod: Obj, stateful_set: Obj) -> bool:
    """A sweep's copy of a pod has none, nor has one that was renamed."""
    return key_of(pod).removeprefix(f"{key_of(stateful_set)}-").isdecimal()
