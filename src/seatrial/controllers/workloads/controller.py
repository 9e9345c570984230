"""What all workload controllers have in common."""

from abc import abstractmethod
from typing import Generic, TypeVar

from seatrial.base.warnings import Warnings
from seatrial.controllers.workloads.adoption import Adoption
from seatrial.controllers.workloads.garbage_collector import GarbageCollector
from seatrial.controllers.workloads.owned_pods import OwnedPods, Replacements, described
from seatrial.controllers.workloads.pod_maker import PodMaker
from seatrial.controllers.workloads.saved import SavedOwnedPods
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import (
    EMPTY,
    Obj,
    annotated,
    annotations_of,
    controller_of,
    is_terminating,
    key_of,
    without_annotations,
)
from seatrial.kube.pods import is_finished
from seatrial.kube.workloads import FAILED_CREATE, SIMULATED, is_recorded
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler

B = TypeVar("B", bound=OwnedPods)


class ControllerContext:
    """What the controllers of one cluster share. It tells each `OwnedPods` of its pods."""

    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        self.cluster = cluster
        self.clock = clock
        self.warnings = warnings
        self.cut_short: dict[str, tuple[int, int, str]] = {}
        """The workloads that ended for want of their pods: how many each wanted and had, and why."""
        self.garbage_collector = GarbageCollector(cluster, clock)
        self.adoption = Adoption(cluster)
        self.replacements = Replacements(cluster, warnings)
        self.maker = PodMaker(cluster, warnings)
        self.owned_pods: dict[str, OwnedPods] = {}
        """By the uid of their workload."""
        cluster.watch("Pod", self._on_pod)
        for pod in cluster.all("Pod").values():
            self._warn_if_doubled(pod)

    def owner_of(self, obj: Obj) -> OwnedPods | None:
        owner = controller_of(obj)
        return self.owned_pods.get(owner.get("uid", "")) if owner else None

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        owned = self.owner_of(new) if new else None
        if old is None:
            if new and SIMULATED not in new["metadata"].get("annotations", EMPTY):
                self.replacements.note_input()
                self._warn_if_doubled(new)
        elif new is None or old["metadata"] is not new["metadata"]:
            former = self.owner_of(old)
            if former is not owned:
                if former:
                    former.note(key, old, None)
                old = None
        if owned:
            owned.note(key, old, new)

    def _warn_if_doubled(self, pod: Obj) -> None:
        """As in a dump from which the uids were stripped."""
        owner = controller_of(pod)
        if owner is None or is_recorded(pod) or owner["kind"] not in WORKLOADS:
            return
        key = f"{pod['metadata']['namespace']}/{owner['name']}"
        named = self.cluster.get(owner["kind"], key)
        if named is None and owner["kind"] == "ReplicaSet":
            named = self.cluster.get("Deployment", key.rpartition("-")[0])
        is_over = is_finished(pod) or is_terminating(pod)
        if named and not (is_over or is_recorded(named)) and named["metadata"]["uid"] != owner.get("uid"):
            text = "hand-written pods name an owner that makes its own pods as well; leave out one or the other"
            self.warnings.count(text, "pod", key_of(pod))


class WorkloadController(Reconciler, Generic[B]):
    """Acts for the workloads of one kind that are not recorded."""

    def __init__(self, kind: str, context: ControllerContext) -> None:
        super().__init__(context.cluster, context.clock)
        self.kind = kind
        self.context = context
        self.warnings = context.warnings
        self.replacements = context.replacements
        self.owned_pods: dict[str, B] = {}
        self.restored: dict[str, SavedOwnedPods] = {}
        """By key, what an export says of each workload, until its `OwnedPods` is made."""

    @abstractmethod
    def new_owned_pods(self, key: str, workload: Obj) -> B: ...

    @abstractmethod
    def sync(self, workload: Obj, owned: B) -> None: ...

    def restore(self, saved: dict[str, SavedOwnedPods]) -> None:
        workloads = self.cluster.all(self.kind)
        self.restored = {key: each for key, each in saved.items() if key in workloads}

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        """A workload has come or gone, or its spec or metadata may have changed."""
        if old and (new is None or is_recorded(new) or new["metadata"]["uid"] != old["metadata"]["uid"]):
            self._note_end(key, old)
            self.forget(key)
        if new and not is_recorded(new):
            self.wake(key)
            if controller_of(new) is None and (old is None or old["spec"] != new["spec"]):
                self.replacements.note_input()

    def _note_end(self, key: str, workload: Obj) -> None:
        """One that goes while its pods are refused is as short as one whose pending pods are deleted."""
        if (owned := self.owned_pods.get(key)) and owned.refusal:
            have = len(owned.active)
            wanted = max(workload["spec"].get("replicas", workload["spec"].get("parallelism", 0)), have + 1)
            reason = f"removed while its pods were refused: {owned.refusal.reason}"
            self.context.cut_short.setdefault(described(workload), (wanted, have, reason))

    def forget(self, key: str) -> None:
        if owned := self.owned_pods.pop(key, None):
            del self.context.owned_pods[owned.uid]
            self.context.adoption.forget(owned)
        self.clock.cancel_timer(self, key)

    def reconcile(self, key: str) -> None:
        workload = self.cluster.get(self.kind, key)
        if workload is None or "deletionTimestamp" in workload["metadata"]:
            return
        owned = self.owned_pods.get(key)
        if owned is None:
            if is_recorded(workload):
                return
            owned = self.owned_pods[key] = self.new_owned_pods(key, workload)
            self.context.owned_pods[owned.uid] = owned
            if key in self.restored:
                owned.restore(self.restored.pop(key), self.clock.now)
            for pod in self.dependents(workload, "Pod"):
                owned.note(key_of(pod), None, pod)
            owned.filling = False
        owned.refusal = None
        self.sync(workload, owned)
        if owned.refusal or FAILED_CREATE in annotations_of(workload):
            self._mark_refusal(owned)

    def _mark_refusal(self, owned: B) -> None:
        workload, reason = self.cluster.get(self.kind, owned.key), owned.refusal and owned.refusal.reason
        if workload and annotations_of(workload).get(FAILED_CREATE) != reason:
            was_due = owned.key in self._due
            unmarked = without_annotations(workload, FAILED_CREATE)
            self.cluster.update(workload, annotated(unmarked, {FAILED_CREATE: reason}) if reason else unmarked)
            if not was_due:
                self._due.pop(owned.key, None)  # The mark is no cause to try again.

    def dependents(self, workload: Obj, kind: str) -> list[Obj]:
        uid = workload["metadata"]["uid"]
        dependents = self.context.garbage_collector.dependents(workload, kind)
        return [each for each in dependents if (controller_of(each) or EMPTY).get("uid") == uid]

    def delete_pod(self, owned: OwnedPods, key: str) -> None:
        if key in owned.active:
            owned.dismissed.add(key)
        self.cluster.delete("Pod", key)

    def report(self, workload: Obj, status: Obj) -> None:
        """Write the status, if it differs."""
        if "generation" in workload["metadata"] and self.kind not in ("Job", "CronJob"):
            status["observedGeneration"] = workload["metadata"]["generation"]
        if status != workload.get("status"):
            self.cluster.update(workload, {**workload, "status": status})


def without_zeros(**counts: object) -> Obj:
    """As the API server leaves them out."""
    return {name: count for name, count in counts.items() if count}
