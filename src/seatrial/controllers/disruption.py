"""The disruption controller: keeps the status of each PodDisruptionBudget in step with the simulated pods.

Mirrors pkg/controller/disruption/disruption.go.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from seatrial.kube.kinds import SCALABLE, WORKLOADS
from seatrial.kube.objects import EMPTY, Obj, condition_of, controller_of, edited, is_terminating, labels_of
from seatrial.kube.pods import phase_of
from seatrial.kube.selectors import Selector, label_selector, matches
from seatrial.kube.workloads import is_recorded
from seatrial.sim.ports import Clock, ClusterStore
from seatrial.sim.reconciler import Reconciler

_KIND = "PodDisruptionBudget"
_COUNTS = ("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods")
_WITHOUT_SCALE = ("Job", "DaemonSet", "Node")

_Owner = tuple[str, str]
"""Kind and key."""


class _BudgetPod(NamedTuple):
    """All that a budget sees of a pod."""

    labels: dict[str, str]
    healthy: bool
    owner: _Owner | None


@dataclass(slots=True, eq=False)
class _Budget:
    key: str
    namespace: str
    selector: Selector
    healthy: int = 0
    pods: Counter[_Owner | None] = field(default_factory=Counter)
    """How many pods match, by owner."""
    given: Obj = field(default_factory=dict)
    """The latest status from outside. Empty if the spec decides."""
    baseline: int | None = None
    """How many pods were healthy when the budget arrived with `given`. None once a later status has come."""
    simulated: bool = False
    """A simulated controller decides how many of its pods there are, so no status from outside describes them."""

    def count(self, member: _BudgetPod, step: int) -> None:
        self.healthy += step * member.healthy
        self.pods[member.owner] += step
        if not self.pods[member.owner]:
            del self.pods[member.owner]


class _BudgetIndex:
    """Budgets by namespace and by one label that they require, so that a pod is tried against few of them."""

    def __init__(self, budgets: Iterable[_Budget] = ()) -> None:
        self.namespaces: dict[str, dict[tuple[str, str] | None, list[_Budget]]] = {}
        for budget in budgets:
            self.add(budget)

    def add(self, budget: _Budget) -> None:
        self.namespaces.setdefault(budget.namespace, {}).setdefault(_required_label(budget), []).append(budget)

    def remove(self, budget: _Budget) -> None:
        self.namespaces[budget.namespace][_required_label(budget)].remove(budget)

    def matching(self, namespace: str, labels: dict[str, str]) -> list[_Budget]:
        by_label = self.namespaces[namespace]
        candidates = (budget for label in (None, *labels.items()) for budget in by_label.get(label, ()))
        return [budget for budget in candidates if matches(budget.selector, labels)]


class DisruptionBudgets(Reconciler):
    """Must settle first in each instant: a stored status is taken to describe the pods as they are then."""

    def __init__(self, cluster: ClusterStore, clock: Clock) -> None:
        super().__init__(cluster, clock)
        self._budgets: dict[str, _Budget] = {}
        self._uncounted: dict[str, _Budget] = {}
        self._index = _BudgetIndex()
        self._watching = False
        self._writing: str | None = None
        # The budgets whose expected pods were worked out from each owner.
        self._readers: dict[_Owner, dict[str, None]] = {}
        cluster.watch(_KIND, self._budget_changed)
        for key, budget in cluster.all(_KIND).items():
            self._budget_changed(key, None, budget)

    def settle(self) -> bool:
        if self._uncounted:
            self._count_pods()
        return bool(self._due) and super().settle()

    def reconcile(self, key: str) -> None:
        obj, budget = self.cluster.get(_KIND, key), self._budgets.get(key)
        if obj is None or budget is None:
            return
        counts = self._counts(budget, obj.get("spec", EMPTY))
        if counts.items() <= obj.get("status", EMPTY).items():
            return
        self._writing = key
        try:
            self.cluster.update(obj, edited(obj, "status", **counts))
        finally:
            self._writing = None

    def _budget_changed(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is not None and (new is None or _selector(old) != _selector(new)):
            stale = self._budgets.pop(key)
            if self._uncounted.pop(key, None) is None:
                self._index.remove(stale)
        if new is None or key == self._writing:
            return
        if key not in self._budgets:
            self._budgets[key] = self._uncounted[key] = _Budget(key, _namespace(key), _selector(new))
        budget, status = self._budgets[key], new.get("status", EMPTY)
        if old is None or status != old.get("status"):
            budget.given = status if "disruptionsAllowed" in status and not budget.simulated else {}
            # Within the instant of its arrival, a budget is still arriving.
            arriving = old is None or (key in self._uncounted and budget.baseline is not None)
            budget.baseline = 0 if arriving else None
        elif old.get("spec") != new.get("spec"):
            budget.given = {}
        self.wake(key)

    def _count_pods(self) -> None:
        """One pass over the pods serves all the budgets that are new in this instant."""
        fresh = _BudgetIndex(self._uncounted.values())
        for key, pod in self.cluster.all("Pod").items():
            if (namespace := _namespace(key)) in fresh.namespaces:
                for budget in fresh.matching(namespace, labels_of(pod)):
                    budget.count(_member(pod, namespace), 1)
        for budget in self._uncounted.values():
            for owner in budget.pods:
                self._note_owner(budget, owner)
            if budget.baseline is not None:
                budget.baseline = budget.healthy
            self._index.add(budget)
        self._uncounted.clear()
        if not self._watching:
            self._watching = True
            self.cluster.watch("Pod", self._pod_changed)
            for kind in WORKLOADS:
                self.cluster.watch(kind, self._owner_changed)

    def _pod_changed(self, key: str, old: Obj | None, new: Obj | None) -> None:
        namespace = _namespace(key)
        if namespace not in self._index.namespaces:
            return
        before, after = (None if pod is None else _member(pod, namespace) for pod in (old, new))
        if before == after:
            return
        for member, step in ((before, -1), (after, 1)):
            if member is not None:
                for budget in self._index.matching(namespace, member.labels):
                    budget.count(member, step)
                    self._note_owner(budget, member.owner)
                    if not _is_computed(budget.given):
                        budget.given = {}
                    self.wake(budget.key)

    def _owner_changed(self, key: str, old: Obj | None, new: Obj | None) -> None:
        owner = (new or old or EMPTY)["kind"], key
        for reader in self._readers.pop(owner, ()):
            self.wake(reader)
        if old and new and is_recorded(old) and not is_recorded(new):
            for budget in self._budgets.values():
                if owner in budget.pods:
                    self._note_owner(budget, owner)

    def _note_owner(self, budget: _Budget, owner: _Owner | None) -> None:
        workload = self.cluster.get(*owner) if owner and owner[0] in WORKLOADS and not budget.simulated else None
        if workload and not is_recorded(workload):
            budget.simulated, budget.given = True, {}
            self.wake(budget.key)

    def _counts(self, budget: _Budget, spec: Obj) -> dict[str, int]:
        allowed, healthy, desired, expected = (budget.given.get(name, 0) for name in _COUNTS)
        if budget.given and budget.baseline is not None:
            gained = budget.healthy - budget.baseline
            spare = allowed or min(healthy - desired, 0)
            changed = {"disruptionsAllowed": max(spare + gained, 0), "currentHealthy": max(healthy + gained, 0)}
            return {name: changed[name] for name in changed if name in budget.given}
        if not _is_computed(budget.given):
            if _needs_scale(spec) and any(owner and owner[0] in _WITHOUT_SCALE for owner in budget.pods):
                return {"disruptionsAllowed": 0}  # The real controller fails, and writes only this.
            desired, expected = self._wanted(budget, spec)
        allowed = max(budget.healthy - desired, 0) if expected > 0 else 0
        return dict(zip(_COUNTS, (allowed, budget.healthy, desired, expected), strict=True))

    def _wanted(self, budget: _Budget, spec: Obj) -> tuple[int, int]:
        """The healthy pods that the spec asks for, and the pods that it expects."""
        if "maxUnavailable" in spec:
            expected = self._scale(budget)
            return max(expected - _share(spec["maxUnavailable"], expected), 0), expected
        if "minAvailable" in spec:
            least = spec["minAvailable"]
            expected = self._scale(budget) if isinstance(least, str) else budget.pods.total()
            return _share(least, expected), expected
        return 0, 0

    def _scale(self, budget: _Budget) -> int:
        """The replicas of the pods' owners. Pods whose owner is not here count for themselves; bare ones never do."""
        replicas: dict[_Owner | None, int] = {}
        for owner, pods in budget.pods.items():
            if owner is None:
                continue
            workload = self._read(owner, budget)
            if workload is not None and workload["kind"] == "ReplicaSet":
                parent = _owner(workload, budget.namespace)
                if deployment := self._read(parent, budget):
                    owner, workload = parent, deployment
            replicas[owner] = pods if workload is None else workload.get("spec", EMPTY).get("replicas", 1)
        return sum(replicas.values())

    def _read(self, owner: _Owner | None, budget: _Budget) -> Obj | None:
        if owner is None or owner[0] not in SCALABLE:
            return None
        self._readers.setdefault(owner, {})[budget.key] = None
        return self.cluster.get(*owner)


def _is_computed(status: Obj) -> bool:
    """False for the zeros that a new budget has until a controller has looked at it."""
    return any(status.get(name) for name in ("observedGeneration", *_COUNTS))


def _member(pod: Obj, namespace: str) -> _BudgetPod:
    # Only a hand-written pod can be Running with no Ready condition, and its author means a working one.
    ready = condition_of(pod, "Ready")
    working = phase_of(pod) == "Running" if ready is None else ready.get("status") == "True"
    return _BudgetPod(labels_of(pod), working and not is_terminating(pod), _owner(pod, namespace))


def _owner(obj: Obj, namespace: str) -> _Owner | None:
    reference = controller_of(obj)
    return None if reference is None else (reference["kind"], f"{namespace}/{reference.get('name')}")


def _needs_scale(spec: Obj) -> bool:
    return "maxUnavailable" in spec or isinstance(spec.get("minAvailable"), str)


def _namespace(key: str) -> str:
    return key.partition("/")[0]


def _selector(budget: Obj) -> Selector:
    return label_selector(budget.get("spec", EMPTY).get("selector"))


def _required_label(budget: _Budget) -> tuple[str, str] | None:
    exact = (each for each in budget.selector if each.operator == "In" and len(each.values) == 1)
    return next(((each.key, each.values[0]) for each in exact), None)


def _share(bound: int | str, total: int) -> int:
    """A count, or a percentage of the total rounded up."""
    return -(-int(bound.removesuffix("%")) * total // 100) if isinstance(bound, str) else bound
