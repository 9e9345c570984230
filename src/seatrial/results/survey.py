"""What one cluster lacks at the present moment: each workload's pods against what it wants."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from seatrial.base.warnings import listed
from seatrial.kube.kinds import SCALABLE, WORKLOADS
from seatrial.kube.node_health import is_down
from seatrial.kube.objects import EMPTY, Obj, controller_of, is_terminating, key_of
from seatrial.kube.pods import FINAL_PHASES, node_of, phase_of, scheduler_of
from seatrial.kube.times import format_time
from seatrial.kube.workloads import is_recorded, pods_in_status
from seatrial.results import wants
from seatrial.results.ledger import NEVER, Ledger
from seatrial.results.owners import Owner, direct_owner, parent_of, top_owner
from seatrial.results.pod_figures import last_message, pending_rows
from seatrial.results.reasons import gist
from seatrial.sim.arrivals import Arrivals
from seatrial.sim.ports import ClusterStore

_NO_SUCH_NODE = (
    "pods are on nodes that are in no source, so they were not placed; add the nodes, or place them with --repack"
)
_NO_PODS = "the sources lack pods of these workloads, so the room that they need is not counted; add the pods"
_NOT_DUE = "these CronJobs started no Job before the run ended, and their first may not run; give a later --until"
_LEAVING = "its pod is still terminating"
_KEDA = "KEDA is not simulated, and would raise these to their minReplicaCount; set their replicas to that"
_MANAGED = "these Jobs are left to the controller in their spec.managedBy, which is not simulated"


class Shortfall(NamedTuple):
    object: str
    """Its kind and key."""
    wanted: int
    have: int
    reason: str
    missing: int
    """The pods that it lacks now, and those that were deleted without a node."""
    cluster: str = ""
    is_of_pods: bool = True
    """False for an object that was itself refused."""
    rows: tuple[int, ...] = ()
    """Those of its pods that do not run. A pod that was never made has none."""


def refused(name: str, reason: str) -> Shortfall:
    return Shortfall(name, 1, 0, reason, 1, is_of_pods=False)


class SurveyContext(NamedTuple):
    """What a survey needs to know of the run, beside the cluster and its ledger."""

    begin: int = 0
    is_simulated: bool = True
    """False if no scheduler and no controller has run."""
    is_down: bool = False
    is_thinned: bool = False
    schedulers: Collection[str] | None = None
    """The names that pods can ask for, if those are known."""
    omissions: Sequence[str] = ()
    """Those of the scheduler configuration in force."""
    refusals: Mapping[str, str] = EMPTY
    cut_short: Mapping[str, tuple[int, int, str]] = EMPTY
    first_job_doubt: Callable[[Obj], str] | None = None
    """Says why a CronJob's Job might not run if it started now, or nothing if it would."""


class _OwnerPods(Struct):
    """Those of one owner."""

    live: int = 0
    """On a node that is up."""
    troubles: list[str] = field(default_factory=list)
    """Why each of the other unfinished ones does not run."""
    leaving: list[str] = field(default_factory=list)
    """The same for each terminating pod, which its replacement may have to wait for."""
    stuck: list[str] = field(default_factory=list)
    """The keys of those, among both, that are on no live node and that nothing replaces."""
    succeeded: int = 0
    failed: int = 0

    @property
    def active(self) -> int:
        return self.live + len(self.troubles)


class _TopLevelWorkload(Struct):
    """A top-level workload, which need not be in the cluster."""

    pods: dict[Owner, _OwnerPods] = field(default_factory=dict)
    """By direct owner."""
    workloads: dict[Owner, Obj] = field(default_factory=dict)


class ShortfallSurvey:
    def __init__(self, cluster: ClusterStore, arrivals: Arrivals, ledger: Ledger, setting: SurveyContext) -> None:
        self._cluster = cluster
        self._arrivals = arrivals
        self._columns = columns = ledger.pods
        self._setting = setting
        self._live = {
            name: node for name, node in cluster.all("Node").items() if not (setting.is_down or is_down(node))
        }
        self._ever_there = {ledger.node_names[number] for _, number, _ in ledger.node_labels}
        self._families: defaultdict[Owner, _TopLevelWorkload] = defaultdict(_TopLevelWorkload)
        self._unknown: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._have: dict[str, int] = {}
        self._gists: dict[str, str] = {}
        self._short: dict[str, Shortfall] = {}
        pending = pending_rows(columns)
        self._unseen = dict.fromkeys(pending)
        """The pending pods that have not been found in the cluster."""
        self.total = len(columns.name)
        self.stranded = sum(columns.ever_placed[row] for row in pending)
        self.never_placed = len(pending) - self.stranded
        self.has_placed = ledger.bindings > 0 and setting.is_simulated
        self._sort_pods()
        self._sort_workloads()
        for top, family in self._families.items():
            self._weigh(top, family)
        self._add_gone(ledger)
        self._note_keda()
        for name, reason in setting.refusals.items():
            self._short.setdefault(name, refused(name, reason))
        for name, (wanted, have, reason) in setting.cut_short.items():
            self._short.setdefault(name, Shortfall(name, wanted, have, reason, wanted - have))
        self.shortfalls = list(self._short.values())
        self.unknowns = [listed(text, "workload", list(cases)) for text, cases in self._unknown.items()]
        self.unknowns += self._on_absent_nodes(ledger)
        self.omissions = setting.omissions

    def excuse(self, workloads: Collection[str]) -> None:
        """What these lack here does not count, since they run elsewhere."""
        self.shortfalls = [each for each in self.shortfalls if each.object not in workloads]

    def _sort_pods(self) -> None:
        by_owner: dict[tuple[str, str, str], _OwnerPods] = {}
        live = self._live
        for key, pod in self._cluster.all("Pod").items():
            if "ownerReferences" not in pod["metadata"] and pod["spec"].get("nodeName") in live:
                continue
            reference, phase = controller_of(pod), phase_of(pod)
            if reference is None or reference["kind"] == "Node":
                if phase not in FINAL_PHASES and reference is None and (trouble := self._trouble(key, pod)):
                    rows = (self._arrivals.number(key),)
                    self._short[f"Pod {key}"] = Shortfall(f"Pod {key}", 1, 0, trouble, 1, rows=rows)
                continue
            name = reference["kind"], pod["metadata"]["namespace"], reference["name"]
            pods = by_owner.get(name)
            if pods is None:
                owner, top = direct_owner(pod), top_owner(pod, self._cluster)
                assert owner and top
                pods = by_owner[name] = self._families[top].pods[owner] = _OwnerPods()
            if phase in FINAL_PHASES:
                pods.succeeded += phase == "Succeeded"
                pods.failed += phase == "Failed"
            elif is_terminating(pod):
                trouble = self._trouble(key, pod) if node_of(pod) else ""
                pods.leaving.append(f"{_LEAVING}, and {trouble}" if trouble else _LEAVING)
                if trouble and reference["kind"] == "StatefulSet":
                    pods.stuck.append(key)
            elif node_of(pod) in live or not (trouble := self._trouble(key, pod)):
                pods.live += 1
            elif reference["kind"] != "DaemonSet" or not node_of(pod):  # It wants none on a node that is down.
                pods.troubles.append(trouble)
                pods.stuck.append(key)

    def _trouble(self, key: str, pod: Obj) -> str:
        """Why an unfinished pod is on no live node; empty if it is on one, or on one that is in no source."""
        node = node_of(pod)
        if node:
            if node in self._live or node not in self._ever_there:
                return ""
            if self._setting.is_down:
                return "the cluster is down"
            return f"node {node} is down" if self._cluster.get("Node", node) else f"node {node} is gone"
        row = self._arrivals.number(key)
        self._unseen.pop(row, None)
        if gates := pod["spec"].get("schedulingGates"):
            return f"held by the scheduling gate {', '.join(gate['name'] for gate in gates)}"
        if self._setting.schedulers is not None and scheduler_of(pod) not in self._setting.schedulers:
            return f"no profile of the scheduler configuration is named {scheduler_of(pod)}"
        return self._reason(row)

    def _reason(self, row: int) -> str:
        message = last_message(self._columns, row)
        if message not in self._gists:
            self._gists[message] = gist(message)
        return self._gists[message]

    def _sort_workloads(self) -> None:
        for kind in WORKLOADS:
            for key, workload in self._cluster.all(kind).items():
                if not is_terminating(workload):
                    self._families[parent_of(workload) or Owner(kind, key)].workloads[Owner(kind, key)] = workload

    def _weigh(self, top: Owner, family: _TopLevelWorkload) -> None:
        lack: Counter[str] = Counter()
        have = in_lacking = accounted = 0
        for owner in [each for each in family.pods | family.workloads if each.kind != "Deployment"]:
            pods = family.pods.get(owner) or _OwnerPods()
            own = Counter(pods.troubles)
            wanted = self._wanted(workload, pods) if (workload := family.workloads.get(owner)) else 0
            if workload and wanted > pods.active:
                own += self._unmade(top, workload, wanted, pods)
            elif workload is None and owner.kind == "StatefulSet":
                own.update(why for why in pods.leaving if why != _LEAVING)  # Its name is taken, so none replaces it.
            lack += own
            have, accounted = have + pods.live, accounted + max(wanted, pods.active)
            in_lacking += pods.live if own else 0
        root = family.workloads.get(top)
        wanted = self._wanted(root, _OwnerPods()) if root and top.kind in SCALABLE else 0
        if root and top.kind == "Deployment" and wanted > accounted and not lack:
            leaving = [why for pods in family.pods.values() for why in pods.leaving]
            lack += self._unmade(top, root, wanted, _OwnerPods(live=accounted, leaving=leaving))
        if root and top.kind == "CronJob" and not lack and not self._follows_source(root):
            lack += self._unstarted(top, root)
        if not lack:
            self._have[str(top)] = have
            return
        reason = lack.most_common(1)[0][0]
        if in_lacking < wanted <= have:
            have, reason = in_lacking, f"the rollout cannot go on: {reason}"
        wanted = wanted if wanted > have else have + lack.total()
        rows = tuple(self._arrivals.number(key) for pods in family.pods.values() for key in pods.stuck)
        self._short[str(top)] = Shortfall(str(top), wanted, have, reason, wanted - have, rows=rows)

    def _wanted(self, workload: Obj, pods: _OwnerPods) -> int:
        if workload["kind"] == "Job":
            return wants.job_wants(workload, active=pods.active, succeeded=pods.succeeded, failed=pods.failed)
        if workload["kind"] == "DaemonSet":
            return wants.daemons_wanted(workload, self._live.values(), active=pods.active)
        return 0 if workload["kind"] == "CronJob" else int(workload["spec"].get("replicas", 1))

    def _follows_source(self, workload: Obj) -> bool:
        return not self._setting.is_simulated or is_recorded(workload)

    def _unmade(self, top: Owner, workload: Obj, wanted: int, pods: _OwnerPods) -> Counter[str]:
        """Why it has fewer pods than it wants. Those that the sources only leave out are unknown, and not counted."""
        gap, hindrance = wanted - pods.active, wants.hindrance(workload)
        if wants.is_managed_elsewhere(workload):
            self._unknown[_MANAGED][str(top)] = None
            return Counter()
        if hindrance and not self._follows_source(workload):
            return Counter({hindrance: gap})
        reasons = Counter(pods.leaving[:gap])
        gap -= reasons.total()
        if gap and self._follows_source(workload):
            if self._setting.is_thinned and not hindrance:
                return reasons
            counted_there = pods_in_status(workload)
            lacked_there = (gap if hindrance else 0) if counted_there is None else max(wanted - counted_there, 0)
            if lacked_there < gap:
                self._unknown[_NO_PODS][str(top)] = None
            reasons[hindrance or "its controller had not made them in the source"] += min(gap, lacked_there)
        elif gap:
            reasons[pods.troubles[0] if pods.troubles else wants.likely_cause(workload)] += gap
        return +reasons

    def _unstarted(self, top: Owner, cron_job: Obj) -> Counter[str]:
        if hindrance := wants.hindrance(cron_job):
            return Counter({hindrance: 1})
        last = str(cron_job.get("status", EMPTY).get("lastScheduleTime", ""))
        if last < format_time(self._setting.begin) and not cron_job["spec"].get("suspend"):
            ask = self._setting.first_job_doubt
            if ask is None:
                self._unknown[_NOT_DUE][str(top)] = None
            elif doubt := ask(cron_job):
                self._unknown[_NOT_DUE][f"{top}: {doubt}"] = None
            else:
                self.has_placed = True
        return Counter()

    def _note_keda(self) -> None:
        for key, scaler in self._cluster.all("ScaledObject.keda.sh").items():
            spec = scaler.get("spec")
            if not isinstance(spec, dict) or not isinstance(target := spec.get("scaleTargetRef"), dict):
                continue
            namespace = scaler["metadata"].get("namespace")
            workload = self._cluster.get(str(target.get("kind", "Deployment")), f"{namespace}/{target.get('name')}")
            least = spec.get("minReplicaCount")
            is_scalable = workload is not None and workload["kind"] in SCALABLE and "idleReplicaCount" not in spec
            if workload and is_scalable and isinstance(least, int) and least > workload["spec"].get("replicas", 1):
                self._unknown[_KEDA][f"{workload['kind']} {key_of(workload)}, by ScaledObject {key}"] = None

    def _add_gone(self, ledger: Ledger) -> None:
        """The pods that ended without a node are counted with their workload, beside those that it has now."""
        columns = self._columns
        gone: defaultdict[str, list[int]] = defaultdict(list)
        for row in (*self._unseen, *ledger.lost):
            gone[ledger.owners.get(row) or f"Pod {columns.namespace[row]}/{columns.name[row]}"].append(row)
        for name, rows in gone.items():
            if now := self._short.get(name):
                self._short[name] = now._replace(missing=now.missing + len(rows), rows=(*now.rows, *rows))
            else:
                have, reason = self._have.get(name, 0), self._reason(rows[-1])
                if not name.startswith("Pod "):
                    reason = f"removed while still without a node: {reason}"
                self._short[name] = Shortfall(name, have + len(rows), have, reason, len(rows), rows=tuple(rows))

    def _on_absent_nodes(self, ledger: Ledger) -> list[str]:
        """Those that have asked for room there, as one that came finished has not."""
        absent = [number for number, name in enumerate(ledger.node_names) if name not in self._ever_there]
        if not absent:
            return []
        log, columns = ledger.requested, self._columns
        rows = dict.fromkeys(np.array(log.pod)[np.isin(log.node, absent)].tolist())
        cases = [f"{columns.namespace[row]}/{columns.name[row]}" for row in rows if row != NEVER]
        return [listed(_NO_SUCH_NODE, "pod", cases)] if cases else []
