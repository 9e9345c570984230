"""The StatefulSet controller. Mirrors pkg/controller/statefulset/stateful_set_control.go."""

from collections import Counter
from heapq import heappop, heappush

from msgspec.structs import replace

from seatrial.controllers.workloads.controller import ControllerContext, WorkloadController, without_zeros
from seatrial.controllers.workloads.owned_pods import ServingPods
from seatrial.controllers.workloads.saved import SavedOwnedPods
from seatrial.controllers.workloads.stateful_claims import StatefulClaims
from seatrial.kube.objects import EMPTY, Obj, edited, is_terminating, key_of, labels_of
from seatrial.kube.pods import is_finished, is_ready
from seatrial.kube.volumes import CLAIM
from seatrial.kube.workloads import REVISION_HASH, revision_name


class StatefulSetPods(ServingPods):
    def __init__(self, controller: "StatefulSetController", key: str, workload: Obj) -> None:
        super().__init__(controller, key, workload)
        self.spec: Obj = EMPTY
        self.wanted = range(0)
        self.pods: dict[int, Obj] = {}
        self.doubtful: list[int] = []
        """A heap. Every wanted ordinal that is not in it has an available pod, or one that it need not wait for."""
        self.condemned: list[int] = []
        self.outdated: list[int] = []
        """These two are heaps of negated ordinals, and may hold some that no longer belong."""
        self.revisions: Counter[str] = Counter()
        """Of the pods that are not terminating."""
        self.lingering: set[str] = set()
        """Terminating but still Ready, which the status counts as serving."""
        self.update_revision = ""
        self.templates: dict[str, Obj] = {}
        self.current_revision: str = workload.get("status", EMPTY).get("currentRevision", "")

    def saved(self, now: int) -> SavedOwnedPods:
        former = self.current_revision if self.current_revision != self.update_revision else ""
        return replace(
            super().saved(now), templates={former: self.templates[former]} if former in self.templates else {}
        )

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        super().restore(saved, now)
        self.templates |= saved.templates

    def follow(self, workload: Obj) -> None:
        """Start afresh from a new spec."""
        self.spec = spec = workload["spec"]
        start = spec.get("ordinals", EMPTY).get("start", 0)
        self.wanted = range(start, start + spec["replicas"])
        self.update_revision = revision_name(workload)
        self.templates[self.update_revision] = spec["template"]
        self.current_revision = self.current_revision or self.update_revision
        self.doubtful, self.condemned, self.outdated = list(self.wanted), [], []
        for ordinal in self.pods:
            self._review(ordinal)

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super().note(key, old, new)
        if new and key in self.terminating and is_ready(new):
            self.lingering.add(key)
        else:
            self.lingering.discard(key)
        if (ordinal := self.ordinal_of(key)) is None:
            return
        for pod, step in ((self.pods.pop(ordinal, None), -1), (new, 1)):
            if pod and not is_terminating(pod):
                self.revisions[revision_of(pod)] += step
        if new:
            self.pods[ordinal] = new
            if old is None:
                self._review(ordinal)
        if ordinal in self.wanted and not self.is_available(key):
            heappush(self.doubtful, ordinal)

    def ordinal_of(self, key: str) -> int | None:
        stem, _, number = key.rpartition("-")
        return int(number) if stem == self.key and number.isdecimal() and len(number) < 11 else None

    def key_at(self, ordinal: int) -> str:
        return f"{self.key}-{ordinal}"

    def _review(self, ordinal: int) -> None:
        if ordinal not in self.wanted:
            heappush(self.condemned, -ordinal)
        elif revision_of(self.pods[ordinal]) != self.update_revision:
            heappush(self.outdated, -ordinal)


class StatefulSetController(WorkloadController[StatefulSetPods]):
    def __init__(self, kind: str, context: ControllerContext) -> None:
        super().__init__(kind, context)
        self._claims = StatefulClaims(context)
        self._awaited: dict[str, tuple[StatefulSetPods, int]] = {}
        """By the key of a pod or claim that must go before the ordinal can have its pod."""
        self.cluster.watch("Pod", self._on_obstacle)
        self.cluster.watch(CLAIM, self._on_obstacle)

    def new_owned_pods(self, key: str, workload: Obj) -> StatefulSetPods:
        return StatefulSetPods(self, key, workload)

    def sync(self, workload: Obj, owned: StatefulSetPods) -> None:
        self.context.adoption.claim_pods(workload, owned, f"{workload['metadata']['name']}-")
        owned.update_availability(workload)
        if workload["spec"] is not owned.spec:
            owned.follow(workload)
            for ordinal, pod in owned.pods.items():
                self._claims.set_owners(workload, ordinal, None if ordinal in owned.wanted else pod)
        in_order = workload["spec"]["podManagementPolicy"] == "OrderedReady"
        if self._fill(workload, owned, in_order) and self._trim(owned, in_order):
            self._roll(workload["spec"], owned)
        self.report(workload, _status(owned))

    def _fill(self, workload: Obj, owned: StatefulSetPods, in_order: bool) -> bool:
        """Give each ordinal its pod. False if that is not done, and nothing else may be."""
        while owned.doubtful:
            ordinal = owned.doubtful[0]
            pod, key = owned.pods.get(ordinal), owned.key_at(ordinal)
            if pod and is_finished(pod) and not is_terminating(pod):
                self.delete_pod(owned, key)
                return False
            if pod is None and not self._create(workload, owned, ordinal) and (in_order or owned.refusal):
                return False
            if in_order and not owned.is_available(key):
                return False
            heappop(owned.doubtful)
        return True

    def _trim(self, owned: StatefulSetPods, in_order: bool) -> bool:
        """Delete the pods that are out of range, from the highest."""
        while owned.condemned:
            ordinal = -owned.condemned[0]
            if ordinal in owned.pods:
                key = owned.key_at(ordinal)
                if in_order and key in owned.active and not owned.is_available(key) and _is_behind(owned, ordinal):
                    return False
                self.delete_pod(owned, key)
                if in_order and ordinal in owned.pods:
                    return False
            heappop(owned.condemned)
        return True

    def _roll(self, spec: Obj, owned: StatefulSetPods) -> None:
        """Replace the highest outdated pod, once all above it are available."""
        if spec["updateStrategy"]["type"] == "OnDelete":
            return
        while owned.outdated:
            ordinal = -owned.outdated[0]
            if ordinal in owned.pods and revision_of(owned.pods[ordinal]) != owned.update_revision:
                all_serve = len(owned.wanted) == len(owned.pods) == owned.available
                above = range(ordinal + 1, owned.wanted.stop)
                if ordinal >= _first_updated(owned) and (
                    all_serve or all(owned.is_available(owned.key_at(each)) for each in above)
                ):
                    self.delete_pod(owned, owned.key_at(ordinal))
                return
            heappop(owned.outdated)

    def _create(self, workload: Obj, owned: StatefulSetPods, ordinal: int) -> bool:
        maker, key, spec = self.context.maker, owned.key_at(ordinal), workload["spec"]
        taken = self.cluster.get("Pod", key)
        if taken and not is_terminating(taken):
            self.warnings.add(f"StatefulSet {owned.key} cannot make its pod {key} while another pod has that name")
        if obstacle := taken or self._claims.stale(workload, ordinal):
            self._awaited[key_of(obstacle)] = owned, ordinal
            return False
        if not self.replacements.may_replace(workload, owned, spec["replicas"]):
            owned.spec = EMPTY  # So that every ordinal is looked at again.
            return False
        held_back = ordinal < _first_updated(owned) and owned.current_revision in owned.templates
        revision = owned.current_revision if held_back else owned.update_revision
        name = key.partition("/")[2]
        labels = {
            REVISION_HASH: revision,
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": str(ordinal),
        }
        draft = maker.draft(workload, owned.templates[revision], labels, recurring=owned.recurring)
        volumes = self._claims.provide(workload, owned, ordinal, draft["spec"].get("volumes", []))
        if volumes is None:
            return False
        return maker.create(workload, owned, edited(draft, "spec", volumes=volumes) if volumes else draft, name)

    def _on_obstacle(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None and key in self._awaited:
            owned, ordinal = self._awaited.pop(key)
            if ordinal in owned.wanted:
                heappush(owned.doubtful, ordinal)
            owned.wake()


def revision_of(pod: Obj) -> str:
    return labels_of(pod).get(REVISION_HASH, "")


def _first_updated(owned: StatefulSetPods) -> int:
    return owned.wanted.start + int(
        owned.spec.get("updateStrategy", EMPTY).get("rollingUpdate", EMPTY).get("partition", 0)
    )


def _is_behind(owned: StatefulSetPods, ordinal: int) -> bool:
    """Whether a lower pod is unavailable too."""
    return any(other < ordinal and not owned.is_available(owned.key_at(other)) for other in owned.pods)


def _status(owned: StatefulSetPods) -> Obj:
    updated = owned.revisions[owned.update_revision]
    if updated == len(owned.ready) == len(owned.pods) == len(owned.wanted):
        owned.current_revision = owned.update_revision
    counts = without_zeros(
        readyReplicas=len(owned.ready) + len(owned.lingering),
        currentReplicas=owned.revisions[owned.current_revision],
        updatedReplicas=updated,
    )
    revisions = {"currentRevision": owned.current_revision, "updateRevision": owned.update_revision}
    available = owned.available + len(owned.lingering)
    return {"replicas": len(owned.pods), "availableReplicas": available, **counts, **revisions}
