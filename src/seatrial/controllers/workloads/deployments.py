"""The Deployment controller.

Mirrors pkg/controller/deployment/deployment_controller.go and pkg/controller/deployment/sync.go.
"""

from typing import Any

from msgspec.structs import replace

from seatrial.controllers.workloads.controller import WorkloadController, without_zeros
from seatrial.controllers.workloads.owned_pods import OwnedPods, described
from seatrial.controllers.workloads.rollouts import ReplicaSetCounts, bounds, grown, in_proportion, shrunk
from seatrial.controllers.workloads.saved import SavedOwnedPods
from seatrial.kube.objects import EMPTY, Obj, annotated, annotations_of, condition_of, edited, is_terminating, key_of
from seatrial.kube.times import SECOND, format_time
from seatrial.kube.workloads import (
    DESIRED_REPLICAS,
    MAX_REPLICAS,
    REPLICA_FAILURE,
    REVISION_NUMBER,
    TEMPLATE_HASH,
    is_recorded,
    reference_to,
    template_hash,
)

_SET = "ReplicaSet"
_LONGEST_STEM = 242


class DeploymentState(OwnedPods):
    """A Deployment has no pods of its own."""

    progress: tuple[object, ...] = ("",)
    """The hash of the latest new set, and all else whose change counts as progress."""
    progressed = 0

    def __init__(self, controller: "DeploymentController", key: str, workload: Obj) -> None:
        super().__init__(controller, key, workload)
        self._hashes: dict[str, tuple[Obj, str]] = {}

    def saved(self, now: int) -> SavedOwnedPods:
        progress: Any = self.progress if len(self.progress) > 1 else None
        return replace(super().saved(now), progress=progress, progressed=self.progressed - now if progress else 0)

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        super().restore(saved, now)
        if saved.progress:
            self.progress, self.progressed = saved.progress, now + saved.progressed

    def hash_of(self, workload: Obj) -> str:
        uid, template = workload["metadata"]["uid"], workload["spec"].get("template", EMPTY)
        if uid not in self._hashes or self._hashes[uid][0] is not template:
            self._hashes[uid] = template, template_hash(template)
        return self._hashes[uid][1]


class DeploymentController(WorkloadController[DeploymentState]):
    """Takes one step at a time. Each change to a ReplicaSet wakes it for the next."""

    def new_owned_pods(self, key: str, workload: Obj) -> DeploymentState:
        return DeploymentState(self, key, workload)

    def sync(self, workload: Obj, owned: DeploymentState) -> None:
        spec = workload["spec"]
        claimed = (
            each for each in self.dependents(workload, _SET) if not is_terminating(each) and not is_recorded(each)
        )
        members = [_member(each) for each in sorted(claimed, key=lambda each: each["metadata"]["creationTimestamp"])]
        new = next((each for each in members if owned.hash_of(each.obj) == owned.hash_of(workload)), None)
        old = [each for each in members if each is not new]
        rescaled = any(
            _number(each.obj, DESIRED_REPLICAS, spec["replicas"]) != spec["replicas"]
            for each in members
            if each.replicas
        )
        if new and self._refresh(workload, new, old):
            return
        if spec.get("paused") or rescaled:
            sizes = _rescaled(spec, members, new)
        elif spec["strategy"]["type"] == "Recreate" and any(map(self._has_pods, old)):
            sizes = {each: 0 for each in old if each.replicas}
        elif new is None:
            if not self._create_set(workload, owned, old):
                self.report(workload, self._status(workload, owned, members, new))
            return
        elif (size := grown(spec, new.replicas, sum(each.replicas for each in members))) != new.replicas:
            sizes = {new: size}
        else:
            sizes = shrunk(spec, new, old)
        for member, size in sizes.items():
            self._scale(workload, member, size)
        if not sizes:
            self._prune(spec, old)
        self.report(workload, self._status(workload, owned, members, new))

    def _refresh(self, deployment: Obj, new: ReplicaSetCounts, old: list[ReplicaSetCounts]) -> bool:
        """Make the set that has the present template the latest revision. True if that changed it."""
        delay = deployment["spec"].get("minReadySeconds", 0)
        revision = max(_next_revision(old), _number(new.obj, REVISION_NUMBER))
        if revision == _number(new.obj, REVISION_NUMBER) and delay == new.obj["spec"].get("minReadySeconds", 0):
            return False
        revised = annotated(new.obj, {REVISION_NUMBER: str(revision)})
        self.cluster.update(new.obj, edited(revised, "spec", minReadySeconds=delay))
        return True

    def _create_set(self, deployment: Obj, rollout: DeploymentState, old: list[ReplicaSetCounts]) -> bool:
        spec, meta, code = deployment["spec"], deployment["metadata"], rollout.hash_of(deployment)
        stem = meta["name"][:_LONGEST_STEM]
        while self.cluster.get(_SET, f"{meta['namespace']}/{stem}-{code}"):
            code = template_hash({"collided": code})
        labels = {**spec["template"].get("metadata", EMPTY).get("labels", EMPTY), TEMPLATE_HASH: code}
        selector = {
            **spec["selector"],
            "matchLabels": {**spec["selector"].get("matchLabels", EMPTY), TEMPLATE_HASH: code},
        }
        draft = {
            "apiVersion": "apps/v1",
            "kind": _SET,
            "metadata": {
                "namespace": meta["namespace"],
                "labels": labels,
                "annotations": {REVISION_NUMBER: str(_next_revision(old)), **_scale_marks(spec)},
                "ownerReferences": [reference_to(deployment)],
            },
            "spec": {
                "replicas": grown(spec, 0, sum(each.replicas for each in old)),
                "minReadySeconds": spec.get("minReadySeconds", 0),
                "selector": selector,
                "template": edited(spec["template"], "metadata", labels=labels),
            },
        }
        return self.context.maker.create(deployment, rollout, draft, f"{stem}-{code}")

    def _scale(self, deployment: Obj, member: ReplicaSetCounts, size: int) -> None:
        marks = _scale_marks(deployment["spec"])
        if size != member.replicas or not marks.items() <= annotations_of(member.obj).items():
            self.cluster.update(member.obj, edited(annotated(member.obj, marks), "spec", replicas=size))

    def _has_pods(self, member: ReplicaSetCounts) -> bool:
        pods = self.context.owned_pods.get(member.obj["metadata"]["uid"])
        return bool(member.replicas or (pods and (pods.active or pods.terminating)))

    def _prune(self, spec: Obj, old: list[ReplicaSetCounts]) -> None:
        by_revision = sorted(old, key=lambda each: _number(each.obj, REVISION_NUMBER))
        for member in by_revision[: max(len(old) - spec["revisionHistoryLimit"], 0)]:
            if not member.replicas and not _pods(member):
                self.cluster.delete(_SET, key_of(member.obj))

    def _status(
        self, deployment: Obj, rollout: DeploymentState, members: list[ReplicaSetCounts], new: ReplicaSetCounts | None
    ) -> Obj:
        spec = deployment["spec"]
        pods, available = sum(map(_pods, members)), sum(each.available for each in members)
        ready = sum(each.obj.get("status", EMPTY).get("readyReplicas", 0) for each in members)
        updated = _pods(new) if new else 0
        counts = without_zeros(
            replicas=pods,
            updatedReplicas=updated,
            readyReplicas=ready,
            availableReplicas=available,
            unavailableReplicas=max(sum(each.replicas for each in members) - available, 0),
        )
        serves = available >= spec["replicas"] - bounds(spec)[1]
        availability = str(serves), "MinimumReplicasAvailable" if serves else "MinimumReplicasUnavailable"
        progress = (
            rollout.hash_of(new.obj) if new else rollout.progress[0],
            spec.get("paused"),
            pods,
            updated,
            ready,
            available,
        )
        complete = pods == updated == available == spec["replicas"]
        conditions = [
            self._condition(deployment, "Available", *availability),
            self._condition(deployment, "Progressing", *self._progress(deployment, rollout, progress, complete)),
        ]
        failures = (condition_of(each.obj, REPLICA_FAILURE) for each in (new, *members) if each)
        if failure := next(filter(None, failures), None):
            conditions.append(failure)
        return {**counts, "conditions": conditions}

    def _progress(
        self, deployment: Obj, rollout: DeploymentState, progress: tuple[object, ...], complete: bool
    ) -> tuple[str, str]:
        spec, rolled_out = deployment["spec"], "NewReplicaSetAvailable"
        was_complete = (condition_of(deployment, "Progressing") or EMPTY).get("reason") == rolled_out
        same_set = progress[0] == rollout.progress[0]
        if progress != rollout.progress:
            rollout.progress, rollout.progressed = progress, self.clock.now
        self.clock.cancel_timer(self, rollout.key)
        if spec.get("paused"):
            return "Unknown", "DeploymentPaused"
        if rollout.refusal:
            return "False", "ReplicaSetCreateError"
        if complete or (was_complete and same_set):
            return "True", rolled_out
        deadline = rollout.progressed + spec["progressDeadlineSeconds"] * SECOND
        if deadline > self.clock.now:
            # It starts, ends and deletes nothing, so it does not extend a run.
            self.clock.set_timer(self, rollout.key, deadline, periodic=True)
            return "True", "ReplicaSetUpdated"
        if (condition_of(deployment, "Progressing") or EMPTY).get("status") != "False":
            text = "Deployments made no progress for their progressDeadlineSeconds"
            self.warnings.count(text, "case", described(deployment))
        return "False", "ProgressDeadlineExceeded"

    def _condition(self, deployment: Obj, kind: str, status: str, reason: str) -> Obj:
        before = condition_of(deployment, kind) or EMPTY
        since = before.get("lastTransitionTime") if before.get("status") == status else None
        since = since or format_time(self.clock.now)
        return {"type": kind, "status": status, "reason": reason, "lastTransitionTime": since}


def _member(replica_set: Obj) -> ReplicaSetCounts:
    available = replica_set.get("status", EMPTY).get("availableReplicas", 0)
    return ReplicaSetCounts(replica_set, replica_set["spec"]["replicas"], available, _number(replica_set, MAX_REPLICAS))


def _pods(member: ReplicaSetCounts) -> int:
    return int(member.obj.get("status", EMPTY).get("replicas", 0))


def _rescaled(spec: Obj, members: list[ReplicaSetCounts], new: ReplicaSetCounts | None) -> dict[ReplicaSetCounts, int]:
    active = [each for each in members if each.replicas]
    if len(active) <= 1:
        return dict.fromkeys(active or ([new] if new else members[-1:]), int(spec["replicas"]))
    if new and new.replicas == new.available == _number(new.obj, DESIRED_REPLICAS) == spec["replicas"]:
        return {each: 0 for each in active if each is not new}
    if spec["strategy"]["type"] == "Recreate":
        return {each: each.replicas for each in active}
    return in_proportion(spec, active, sum(map(_pods, members)))


def _scale_marks(spec: Obj) -> dict[str, str]:
    return {DESIRED_REPLICAS: str(spec["replicas"]), MAX_REPLICAS: str(spec["replicas"] + bounds(spec)[0])}


def _next_revision(old: list[ReplicaSetCounts]) -> int:
    return max((_number(each.obj, REVISION_NUMBER) for each in old), default=0) + 1


def _number(obj: Obj, annotation: str, default: int = 0) -> int:
    text = annotations_of(obj).get(annotation, "")
    return int(text) if text.isdecimal() and len(text) < 19 else default
