"""The StatefulSet controller."""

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
    def __init__(self, kind: str, tools: ControllerContext) -> None:
        super().__init__(kind, tools)
        self._claims = StatefulClaims(tools)
        self._awaited: dict[str, tuple[StatefulSetPods, int]] = {}
        """By the key of a pod or claim that must go before the ordinal can have its pod."""
        self.cluster.watch("Pod", self._on_obstacle)
        self.cluster.watch(CLAIM, self._on_obstacle)

    def new_brood(self, key: str, workload: Obj) -> StatefulSetPods:
        return StatefulSetPods(self, key, workload)

    def sync(self, workload: Obj, brood: StatefulSetPods) -> None:
        self.tools.adoption.claim_pods(workload, brood, f"{workload['metadata']['name']}-")
        brood.ripen(workload)
        if workload["spec"] is not brood.spec:
            brood.follow(workload)
            for ordinal, pod in brood.pods.items():
                self._claims.set_owners(workload, ordinal, None if ordinal in brood.wanted else pod)
        in_order = workload["spec"]["podManagementPolicy"] == "OrderedReady"
        if self._fill(workload, brood, in_order) and self._trim(brood, in_order):
            self._roll(workload["spec"], brood)
        self.report(workload, _status(brood))

    def _fill(self, workload: Obj, brood: StatefulSetPods, in_order: bool) -> bool:
        """Give each ordinal its pod. False if that is not done, and nothing else may be."""
        while brood.doubtful:
            ordinal = brood.doubtful[0]
            pod, key = brood.pods.get(ordinal), brood.key_at(ordinal)
            if pod and is_finished(pod) and not is_terminating(pod):
                self.dismiss(brood, key)
                return False
            if pod is None and not self._create(workload, brood, ordinal) and (in_order or brood.refusal):
                return False
            if in_order and not brood.is_available(key):
                return False
            heappop(brood.doubtful)
        return True

    def _trim(self, brood: StatefulSetPods, in_order: bool) -> bool:
        """Delete the pods that are out of range, from the highest."""
        while brood.condemned:
            ordinal = -brood.condemned[0]
            if ordinal in brood.pods:
                key = brood.key_at(ordinal)
                if in_order and key in brood.active and not brood.is_available(key) and _is_behind(brood, ordinal):
                    return False
                self.dismiss(brood, key)
                if in_order and ordinal in brood.pods:
                    return False
            heappop(brood.condemned)
        return True

    def _roll(self, spec: Obj, brood: StatefulSetPods) -> None:
        """Replace the highest outdated pod, once all above it are available."""
        if spec["updateStrategy"]["type"] == "OnDelete":
            return
        while brood.outdated:
            ordinal = -brood.outdated[0]
            if ordinal in brood.pods and revision_of(brood.pods[ordinal]) != brood.update_revision:
                all_serve = len(brood.wanted) == len(brood.pods) == brood.available
                above = range(ordinal + 1, brood.wanted.stop)
                if ordinal >= _first_updated(brood) and (
                    all_serve or all(brood.is_available(brood.key_at(each)) for each in above)
                ):
                    self.dismiss(brood, brood.key_at(ordinal))
                return
            heappop(brood.outdated)

    def _create(self, workload: Obj, brood: StatefulSetPods, ordinal: int) -> bool:
        maker, key, spec = self.tools.maker, brood.key_at(ordinal), workload["spec"]
        taken = self.cluster.get("Pod", key)
        if taken and not is_terminating(taken):
            self.tools.warnings.add(
                f"StatefulSet {brood.key} cannot make its pod {key} while another pod has that name"
            )
        if obstacle := taken or self._claims.stale(workload, ordinal):
            self._awaited[key_of(obstacle)] = brood, ordinal
            return False
        if not maker.may_replace(workload, brood, spec["replicas"]):
            brood.spec = EMPTY  # So that every ordinal is looked at again.
            return False
        held_back = ordinal < _first_updated(brood) and brood.current_revision in brood.templates
        revision = brood.current_revision if held_back else brood.update_revision
        name = key.partition("/")[2]
        labels = {
            REVISION_HASH: revision,
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": str(ordinal),
        }
        draft = maker.draft(workload, brood.templates[revision], labels, recurring=brood.recurring)
        volumes = self._claims.provide(workload, brood, ordinal, draft["spec"].get("volumes", []))
        if volumes is None:
            return False
        return maker.create(workload, brood, edited(draft, "spec", volumes=volumes) if volumes else draft, name)

    def _on_obstacle(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None and key in self._awaited:
            brood, ordinal = self._awaited.pop(key)
            if ordinal in brood.wanted:
                heappush(brood.doubtful, ordinal)
            brood.wake()


def revision_of(pod: Obj) -> str:
    return labels_of(pod).get(REVISION_HASH, "")


def _first_updated(brood: StatefulSetPods) -> int:
    return brood.wanted.start + int(
        brood.spec.get("updateStrategy", EMPTY).get("rollingUpdate", EMPTY).get("partition", 0)
    )


def _is_behind(brood: StatefulSetPods, ordinal: int) -> bool:
    """Whether a lower pod is unavailable too."""
    return any(other < ordinal and not brood.is_available(brood.key_at(other)) for other in brood.pods)


def _status(brood: StatefulSetPods) -> Obj:
    updated = brood.revisions[brood.update_revision]
    if updated == len(brood.ready) == len(brood.pods) == len(brood.wanted):
        brood.current_revision = brood.update_revision
    counts = without_zeros(
        readyReplicas=len(brood.ready) + len(brood.lingering),
        currentReplicas=brood.revisions[brood.current_revision],
        updatedReplicas=updated,
    )
    revisions = {"currentRevision": brood.current_revision, "updateRevision": brood.update_revision}
    available = brood.available + len(brood.lingering)
    return {"replicas": len(brood.pods), "availableReplicas": available, **counts, **revisions}
