"""Turns a recorded workload and what it owns into what the simulated controllers would have made."""

from seatrial.cluster.ports import Cluster
from seatrial.kube.admission import admit
from seatrial.kube.objects import (
    EMPTY,
    RECORDED,
    Obj,
    annotations_of,
    controller_of,
    edited,
    key_of,
    labels_of,
    without_annotations,
)
from seatrial.kube.pods import pod_template_of
from seatrial.kube.volumes import CLAIM, VOLUME, volume_name_of
from seatrial.kube.workloads import REVISION_HASH, TEMPLATE_HASH, reference_to, revision_name, template_hash
from seatrial.transfer.rollouts import with_template_version
from seatrial.transfer.source_pods import SourcePods, without_finalizers

_CHILDREN = {"Deployment": "ReplicaSet", "CronJob": "Job"}
_REVISION = "deployment.kubernetes.io/revision"
_GENERATION = "deprecated.daemonset.template.generation"


def hand_over(cluster: Cluster, pods: SourcePods, workload: Obj) -> tuple[list[Obj], list[str]]:
    """Gives the workloads that are no longer recorded, and the source's keys for their pods."""
    # A recorded one has not been checked, and nothing may change if it is faulty.
    simulated = _simulated(workload, cluster)
    if workload["kind"] == "Deployment":
        _supply_replica_sets(cluster, workload)
        _set_old_twins_apart(cluster, workload)
    children = cluster.all(_CHILDREN[workload["kind"]]).values() if workload["kind"] in _CHILDREN else ()
    owners = [workload, *(each for each in children if _owner_uid(each) == workload["metadata"]["uid"])]
    uids = {each["metadata"]["uid"] for each in owners}
    owned = {key: pod for key, pod in cluster.all("Pod").items() if _owner_uid(pod) in uids}
    source_keys = pods.release(owned)
    revision = _revision(workload)
    for pod in owned.values():
        freed = without_finalizers(without_annotations(pod, RECORDED))
        if revision and _is_up_to_date(pod, workload):
            freed = edited(freed, "metadata", labels={**labels_of(pod), REVISION_HASH: revision})
        cluster.update(pod, freed)
        if workload["kind"] == "StatefulSet" and not _has_ordinal(pod, workload):
            cluster.delete("Pod", key_of(pod), 0)  # It would stay for good, beside the pod that is made in its place.
    for owner in owners:
        cluster.update(owner, simulated if owner is workload else _simulated(owner, cluster))
    return owners, source_keys


def hand_over_claims(cluster: Cluster, keys: list[str]) -> None:
    """A StatefulSet's claims and their volumes. No source will end a deletion that has begun, so that is undone."""
    for key in keys:
        claim = cluster.all(CLAIM)[key]
        for obj in filter(None, (cluster.get(VOLUME, volume_name_of(claim)), claim)):
            freed = without_annotations(obj, RECORDED)
            cluster.update(obj, edited(freed, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None))


def injected_containers(cluster: Cluster, owners: list[Obj]) -> list[str]:
    """Those that the owners' pods have and none of their templates does, as when a webhook adds a sidecar."""
    uids = {each["metadata"]["uid"] for each in owners}
    written = {name for each in owners for name in _containers(pod_template_of(each) or EMPTY)}
    found = {name for pod in cluster.all("Pod").values() if _owner_uid(pod) in uids for name in _containers(pod)}
    return sorted(found - written)


def _containers(pod: Obj) -> list[str]:
    spec = pod.get("spec", EMPTY)
    return [each["name"] for section in ("containers", "initContainers") for each in spec.get(section, ())]


def _simulated(workload: Obj, cluster: Cluster) -> Obj:
    live = admit(without_annotations(workload, RECORDED), cluster)
    status = workload.get("status", EMPTY)
    if workload["kind"] == "StatefulSet" and status.get("currentRevision") == status.get("updateRevision"):
        return edited(live, "status", currentRevision=_revision(workload))
    return live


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


def _set_old_twins_apart(cluster: Cluster, deployment: Obj) -> None:
    """After redaction, several ReplicaSets may have the present template. The controller would roll to the oldest."""
    uid, code = deployment["metadata"]["uid"], template_hash(deployment["spec"]["template"])
    sets = (each for each in cluster.all("ReplicaSet").values() if _owner_uid(each) == uid)
    twins = [each for each in sets if template_hash(each["spec"].get("template", EMPTY)) == code]
    for old in sorted(twins, key=_recency)[:-1]:
        cluster.update(old, with_template_version(old, old["metadata"]["name"]))


def _recency(replica_set: Obj) -> tuple[int, str, str]:
    """A rollback gives an old set the latest revision."""
    revision = annotations_of(replica_set).get(_REVISION, "")
    return len(revision), revision, replica_set["metadata"]["creationTimestamp"]


def _supply_replica_sets(cluster: Cluster, deployment: Obj) -> None:
    """For pods whose ReplicaSet was not captured. Their newest is taken to have the Deployment's template."""
    meta, spec = deployment["metadata"], deployment["spec"]
    strays: dict[str, list[Obj]] = {}
    for pod in sorted(
        cluster.all("Pod").values(), key=lambda each: each["metadata"]["creationTimestamp"], reverse=True
    ):
        owner, code = controller_of(pod) or EMPTY, labels_of(pod).get(TEMPLATE_HASH)
        key = f"{pod['metadata']['namespace']}/{owner.get('name')}"
        if code and key == f"{key_of(deployment)}-{code}" and "uid" in owner and not cluster.get("ReplicaSet", key):
            strays.setdefault(code, []).append(pod)
    for age, (code, members) in enumerate(strays.items()):
        own_spec = edited(members[0], "spec", nodeName=None)["spec"] if age else spec["template"]["spec"]
        labels = {**spec["template"].get("metadata", EMPTY).get("labels", EMPTY), TEMPLATE_HASH: code}
        replica_set = {
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {
                "namespace": meta["namespace"],
                "name": f"{meta['name']}-{code}",
                "uid": _owner_uid(members[0]),
                "ownerReferences": [reference_to(deployment)],
            },
            "spec": {
                "replicas": sum("deletionTimestamp" not in pod["metadata"] for pod in members),
                "selector": edited(spec["selector"], "matchLabels", **{TEMPLATE_HASH: code}),
                "template": {**edited(spec["template"], "metadata", labels=labels), "spec": own_spec},
            },
        }
        cluster.create(replica_set, stored=True)


def _owner_uid(obj: Obj) -> str:
    return str((controller_of(obj) or EMPTY).get("uid", ""))
