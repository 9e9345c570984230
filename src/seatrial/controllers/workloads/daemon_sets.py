"""The DaemonSet controller. It looks only at the nodes on which something has changed.

Mirrors pkg/controller/daemon/daemon_controller.go and pkg/controller/daemon/update.go.
"""

from collections import OrderedDict
from itertools import islice

from msgspec.structs import replace

from seatrial.controllers.workloads.controller import ControllerContext, WorkloadController, without_zeros
from seatrial.controllers.workloads.daemon_pods import DaemonTemplate
from seatrial.controllers.workloads.owned_pods import ServingPods
from seatrial.controllers.workloads.saved import SavedOwnedPods
from seatrial.kube.objects import EMPTY, Obj, labels_of
from seatrial.kube.pods import is_finished, is_ready, target_of
from seatrial.kube.taints import taints_of
from seatrial.kube.workloads import REVISION_HASH, scaled

_COUNTS = ("desiredNumberScheduled", "currentNumberScheduled", "numberMisscheduled", "numberReady")
_STATES = (*_COUNTS, "updatedNumberScheduled", "numberAvailable", "serving", "outdated", "surging")


class DaemonSetPods(ServingPods):
    def __init__(self, controller: "DaemonSetController", key: str, workload: Obj) -> None:
        super().__init__(controller, key, workload)
        self.spec: Obj = EMPTY
        self.template = DaemonTemplate(workload["spec"]["template"])
        self.on_node: dict[str, dict[str, Obj]] = {}
        """The oldest first."""
        self.changed: dict[str, None] = {}
        self.lacking: OrderedDict[str, None] = OrderedDict()
        """The nodes for which a pod could not be made."""
        self.nodes: dict[str, dict[str, None]] = {state: {} for state in _STATES}
        """A serving node has an available pod, which on an outdated one is old. A surging one has a new pod too."""

    def saved(self, now: int) -> SavedOwnedPods:
        return replace(super().saved(now), outdated=list(self.nodes["outdated"]), lacking=list(self.lacking))

    def restore(self, saved: SavedOwnedPods, now: int) -> None:
        super().restore(saved, now)
        self.nodes["outdated"], self.lacking = dict.fromkeys(saved.outdated), OrderedDict.fromkeys(saved.lacking)
        self.changed = dict.fromkeys((*saved.lacking, *saved.outdated))

    def note(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super().note(key, old, new)
        node = target_of(old or new or EMPTY)
        if new is None or target_of(new) != node:
            self.on_node.get(node, {}).pop(key, None)
            self.changed[node] = None
        if new:
            node = target_of(new)
            self.on_node.setdefault(node, {})[key] = new
            self.changed[node] = None

    def is_updated(self, key: str) -> bool:
        return labels_of(self.active[key]).get(REVISION_HASH) == self.template.hash

    def living(self, node: str) -> list[str]:
        return [key for key in self.on_node.get(node, ()) if key in self.active]


class DaemonSetController(WorkloadController[DaemonSetPods]):
    def __init__(self, kind: str, context: ControllerContext) -> None:
        super().__init__(kind, context)
        self.cluster.watch("Node", self._on_node)

    def new_owned_pods(self, key: str, workload: Obj) -> DaemonSetPods:
        return DaemonSetPods(self, key, workload)

    def sync(self, workload: Obj, owned: DaemonSetPods) -> None:
        self.context.adoption.claim_pods(workload, owned)
        if workload["spec"] is not owned.spec:
            owned.spec, owned.template = workload["spec"], DaemonTemplate(workload["spec"]["template"])
            owned.changed |= dict.fromkeys(self.cluster.all("Node"))
        owned.changed |= dict.fromkeys(target_of(owned.active[key]) for key in owned.update_availability(workload))
        self._provide(workload, owned)
        self._roll(workload, owned)
        counts = {state: len(nodes) for state, nodes in owned.nodes.items()}
        more = without_zeros(
            updatedNumberScheduled=counts["updatedNumberScheduled"],
            numberAvailable=counts["numberAvailable"],
            numberUnavailable=counts["desiredNumberScheduled"] - counts["numberAvailable"],
        )
        self.report(workload, {name: counts[name] for name in _COUNTS} | more)

    def _provide(self, workload: Obj, owned: DaemonSetPods) -> None:
        """Tend the nodes that have changed, and then those that lack a pod, until one is refused."""
        for name in list(owned.changed):
            if self._tend(workload, owned, name):
                owned.lacking.pop(name, None)
            else:
                owned.lacking[name] = None
        while owned.lacking and not owned.refusal and self._tend(workload, owned, next(iter(owned.lacking))):
            owned.lacking.popitem(last=False)
        owned.changed = {}

    def _tend(self, workload: Obj, owned: DaemonSetPods, name: str) -> bool:
        """Do all for one node that needs no budget. False if it lacks a pod that could not be made."""
        node = self.cluster.get("Node", name)
        should_run, may_stay = owned.template.verdict(node) if node else (False, False)
        for key, pod in list(owned.on_node.get(name, EMPTY).items()):
            if key not in owned.terminating and (is_finished(pod) or not may_stay):
                self.delete_pod(owned, key)
        for key in _surplus(owned, owned.living(name)):
            self.delete_pod(owned, key)
        living, provided = owned.living(name), True
        if _rolling(owned.spec, "maxSurge"):
            needs_pod = not living or not (owned.is_updated(living[-1]) or owned.is_available(living[-1]))
        else:
            needs_pod = not owned.on_node.get(name)
        if should_run and needs_pod:
            provided = self._create(workload, owned, name)
        _classify(owned, name, should_run)
        return provided

    def _roll(self, workload: Obj, owned: DaemonSetPods) -> None:
        desired = len(owned.nodes["desiredNumberScheduled"])
        if surge := _rolling(owned.spec, "maxSurge"):
            allowed = scaled(surge, desired, round_up=True) - len(owned.nodes["surging"])
        elif unavailable := _rolling(owned.spec, "maxUnavailable"):
            lacking = desired + len(owned.nodes["numberMisscheduled"]) - len(owned.nodes["serving"])
            allowed = scaled(unavailable, desired, round_up=True) - lacking
        else:
            return
        for name in list(islice(owned.nodes["outdated"], max(allowed, 0))):
            if surge:
                self._create(workload, owned, name)
            else:
                self.delete_pod(owned, owned.living(name)[0])

    def _create(self, workload: Obj, owned: DaemonSetPods, node: str) -> bool:
        maker, template = self.context.maker, owned.template
        if owned.refusal or not self.replacements.may_replace(
            workload, owned, len(owned.nodes["desiredNumberScheduled"])
        ):
            return False
        draft = maker.draft(
            workload, template.pinned_to(node), {REVISION_HASH: template.hash}, recurring=owned.recurring
        )
        return maker.create(workload, owned, draft, maker.generated_name(owned))

    def _on_node(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if old is None or new is None or labels_of(old) != labels_of(new) or taints_of(old) != taints_of(new):
            for owned in self.owned_pods.values():
                owned.changed[key] = None
                owned.wake()


def _rolling(spec: Obj, bound: str) -> int | str:
    """0 unless the update is a rolling one."""
    strategy = spec["updateStrategy"]
    value: int | str = strategy["rollingUpdate"][bound] if strategy["type"] == "RollingUpdate" else 0
    return 0 if value == "0%" else value


def _surplus(owned: DaemonSetPods, living: list[str]) -> list[str]:
    """The pods of one node that can go at no cost."""
    if not _rolling(owned.spec, "maxSurge"):
        useless = living and not owned.is_updated(living[0]) and not owned.is_available(living[0])
        return living if useless and _rolling(owned.spec, "maxUnavailable") else living[1:]
    new, old = ([key for key in living if owned.is_updated(key) == wanted] for wanted in (True, False))
    superseded = new and old and (owned.is_available(new[0]) or old[0] not in owned.ready)
    return new[1:] + (old if superseded else old[1:])


def _classify(owned: DaemonSetPods, node: str, should_run: bool) -> None:
    # Without a surge, a rollout also takes the pod of a node that will get no new one.
    is_rolled = should_run or not _rolling(owned.spec, "maxSurge")
    pods, living = owned.on_node.get(node, EMPTY), owned.living(node) if is_rolled else []
    serving = bool(living) and owned.is_available(living[0])
    # The status goes by the node's oldest pod, even if that is terminating.
    oldest = next(iter(pods), "") if should_run else ""
    lingers = oldest in owned.terminating and is_ready(pods[oldest])
    holds = (
        should_run,
        should_run and bool(pods),
        not should_run and bool(pods),
        lingers or oldest in owned.ready,
        bool(oldest) and labels_of(pods[oldest]).get(REVISION_HASH) == owned.template.hash,
        lingers or owned.is_available(oldest),
        serving,
        serving and len(living) == 1 and not owned.is_updated(living[0]),
        len(living) > 1,
    )
    for nodes, is_so in zip(owned.nodes.values(), holds, strict=True):
        if is_so:
            nodes[node] = None
        else:
            nodes.pop(node, None)
