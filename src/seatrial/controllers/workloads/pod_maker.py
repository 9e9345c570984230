"""Makes the pods of workloads, and stops where that cannot work. Mirrors pkg/controller/controller_utils.go."""

from zlib import crc32

from seatrial.base.errors import InputError
from seatrial.base.limits import PODS
from seatrial.base.warnings import IfBuiltIn, Warnings
from seatrial.controllers.workloads.owned_pods import FailedCreate, OwnedPods, described
from seatrial.controllers.workloads.pod_limit import pods_asked_for, too_many_pods
from seatrial.kube.objects import EMPTY, Obj, annotations_of, controller_of, owner_key
from seatrial.kube.pods import CLAIMS_IGNORED
from seatrial.kube.templates.injection import with_injected
from seatrial.kube.workloads import INJECTED, KEEPS_RUNNING, NAME_LETTERS, RECURRING, SIMULATED, reference_to
from seatrial.sim.ports import ClusterStore
from seatrial.sim.quotas import QuotaError

_FEW_PODS = 5000
_LONGEST_PREFIX = 58
_PAIRS = [first + second for first in NAME_LETTERS for second in NAME_LETTERS]
_MARKS = {SIMULATED: "true"}
_RECURRING_MARKS = {**_MARKS, RECURRING: "true"}


class PodMaker:
    def __init__(self, cluster: ClusterStore, warnings: Warnings) -> None:
        self._cluster = cluster
        self._warnings = warnings
        self._next_count = min(_FEW_PODS, PODS.most)
        self._refused: dict[OwnedPods, None] = {}
        self.still_waiting: dict[tuple[str, str], FailedCreate] = {}
        """The workloads of an export that waited for quota, until all have been looked at. That counts as no try."""
        for kind in ("LimitRange", "PriorityClass", "RuntimeClass"):
            cluster.watch(kind, self._on_admission_change)

    def draft(self, workload: Obj, template: Obj, labels: Obj = EMPTY, *, recurring: bool = False) -> Obj:
        """A pod that lacks only a name."""
        given, marks = template.get("metadata", EMPTY), _RECURRING_MARKS if recurring else _MARKS
        spec = template["spec"]
        if KEEPS_RUNNING in annotations_of(workload):
            marks = {**marks, KEEPS_RUNNING: "true"}
        if "annotations" in workload["metadata"]:
            spec = self._with_sidecars(workload, spec)
        meta = {
            "namespace": workload["metadata"]["namespace"],
            "labels": {**given.get("labels", EMPTY), **labels},
            "annotations": {**given["annotations"], **marks} if "annotations" in given else marks,
            "ownerReferences": [reference_to(workload)],
        }
        if "finalizers" in given:
            text = "finalizers in pod templates were left out, since nothing here would remove them"
            self._warnings.add(text)
        return {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}

    def _with_sidecars(self, workload: Obj, spec: Obj) -> Obj:
        owner = controller_of(workload)
        parent = owner and self._cluster.get(owner["kind"], owner_key(workload, owner))
        text = annotations_of(workload).get(INJECTED) or annotations_of(parent or workload).get(INJECTED)
        return with_injected(spec, text) if text else spec

    def generated_name(self, owned: OwnedPods, suffix: str = "") -> str:
        """A free name that starts with the workload's. It is used up only once its pod is created."""
        namespace, _, name = owned.key.partition("/")
        prefix = f"{name[: _LONGEST_PREFIX - len(suffix) - 1]}{suffix}-"
        while True:
            # The factor shares no divisor with the number of endings, so a workload never repeats one.
            code, pairs = (crc32(owned.key.encode()) + owned.made + 1) * 7_368_787, len(_PAIRS)
            name = prefix + _PAIRS[code % pairs] + _PAIRS[code // pairs % pairs]
            name += NAME_LETTERS[code // pairs**2 % len(NAME_LETTERS)]
            if self._cluster.get("Pod", f"{namespace}/{name}") is None:
                return name
            owned.made += 1

    def create(self, workload: Obj, owned: OwnedPods, draft: Obj, name: str) -> bool:
        """False, with a warning, if admission refuses it. The workload is woken when that may have changed."""
        if len(self._cluster.all("Pod")) >= self._next_count:
            self._refuse_too_many(workload)
        try:
            self._cluster.create({**draft, "metadata": {"name": name, **draft["metadata"]}})
        except QuotaError as error:
            self._refused[owned] = None
            owned.refusal = self.still_waiting.get((owned.controller.kind, owned.key))
            if owned.refusal is None:
                owned.refusal = FailedCreate(error.reason, str(error))
                error.wake_later(owned.controller, owned.key)
            text = f"workloads waited for quota, which the waits of their pods do not include: {error.summary}"
            self._warn_once(workload, owned, text)
            return False
        except InputError as error:
            self._refused[owned] = None
            reason = str(error).removeprefix(f"{draft['kind']} {draft['metadata']['namespace']}/{name}: ")
            owned.refusal = FailedCreate(reason, str(error))
            text = f"workloads lack pods because the API server would refuse their {draft['kind']}: {reason}"
            self._warn_once(workload, owned, text)
            return False
        owned.made += 1
        if draft["spec"].get("resourceClaims"):
            self._warnings.count(IfBuiltIn(CLAIMS_IGNORED), "pod", f"{draft['metadata']['namespace']}/{name}")
        return True

    def _warn_once(self, workload: Obj, owned: OwnedPods, text: str) -> None:
        if not owned.warned:
            owned.warned = True
            self._warnings.count(text, "workload", described(workload))

    def _refuse_too_many(self, workload: Obj) -> None:
        present = len(self._cluster.all("Pod"))
        self._next_count = min(present + max(present // 4, _FEW_PODS), PODS.most)
        if max(present + 1, pods_asked_for(self._cluster)) > PODS.most:
            raise too_many_pods(described(workload))

    def _on_admission_change(self, *_: object) -> None:
        for owned in self._refused:
            owned.wake()
        self._refused.clear()
