"""Which of the sources' workloads and nodes follow the source, and which are left to the simulated controllers."""

from seatrial.cluster.ports import Cluster
from seatrial.errors import InputError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import WORKLOADS
from seatrial.kube.objects import EMPTY, RECORDED, Obj, annotated, controller_of, edited, key_of, labels_of
from seatrial.kube.volumes import CLAIM, VOLUME, claim_key_of
from seatrial.kube.workload_defaults import selector_of
from seatrial.kube.workloads import is_recorded
from seatrial.notices import Notices
from seatrial.trace.event import Event
from seatrial.transfer.source_pods import SourcePods

_MARK = {RECORDED: "true"}
_INJECTED = (
    "the pods of taken-over workloads have containers that their template lacks, as a webhook's sidecars are; "
    "new pods get only the template's, so add those to it"
)
_NO_DAEMONS = (
    "recorded DaemonSets put no pods on hand-written nodes, which so have more room than real ones would; "
    "take their requests off status.allocatable, or give a hand-written version of each"
)


class SourceWorkloads:
    def __init__(self, cluster: Cluster, pods: SourcePods, notices: Notices) -> None:
        self._cluster = cluster
        self._pods = pods
        self._notices = notices
        self._holds_pods = pods.shows_recorded_pods
        self.may_drop = False
        self._taken: dict[tuple[str, str], str] = {}
        """By kind and key, the objects whose recorded events are dropped, each with the warning that counts them."""
        self._taken_uids: dict[str, str] = {}
        self._taken_claims: dict[str, str] = {}
        """The same for a StatefulSet's claims, by their key without its ordinal."""
        self.new_nodes: list[str] = []
        """The hand-written ones of this instant."""
        self._podless_uids: set[str] = set()
        """Of the workloads from a cluster whose pods are simulated."""
        self._with_own_conditions: set[str] = set()
        self.opening = True

    def drops(self, kind: str, key: str, event: Event) -> bool:
        """Whether the event is production's, about something that the simulation now decides."""
        if kind == "Node" and event.action == "Delete":
            self._taken.pop((kind, key), None)
        if is_edit(event):
            return False
        text = self._taken.get((kind, key))
        if text is None and (owner := controller_of(event.obj)):
            text = self._taken_uids.get(owner.get("uid", ""))
        if text is None and (kind == CLAIM or (kind == VOLUME and event.action != "Delete")):
            text = self._taken_claims.get(_without_ordinal(key if kind == CLAIM else claim_key_of(event.obj)))
        if text is None:
            return False
        self._take(kind, key, event.obj, text)
        self._notices.count(text, "event", f"{event.where}: {event.action} of {kind} {key}")
        return True

    def take_over(self, kind: str, key: str) -> None:
        """Leave a recorded workload, and all that it owns, to the simulated controllers. Others stay as they are."""
        from seatrial.transfer.takeover import hand_over, hand_over_claims, injected_containers

        workload = self._cluster.get(kind, key)
        if workload is None or (kind, key) in self._taken:
            return
        if is_recorded(workload) or workload["metadata"]["uid"] in self._podless_uids:
            text = f"{kind} {key} was taken over, so the source's later events for it and what it owns were dropped"
            owners, pod_keys = hand_over(self._cluster, self._pods, workload) if self._holds_pods else ([workload], [])
            for owner in owners:
                self._take(owner["kind"], key_of(owner), owner, text)
            self._taken |= dict.fromkeys((("Pod", each) for each in pod_keys), text)
            if templates := workload["spec"].get("volumeClaimTemplates") if kind == "StatefulSet" else None:
                namespace, _, name = key.partition("/")
                stems = {f"{namespace}/{each['metadata']['name']}-{name}": text for each in templates}
                self._taken_claims |= stems
                hand_over_claims(
                    self._cluster, [each for each in self._cluster.all(CLAIM) if _without_ordinal(each) in stems]
                )
            if names := injected_containers(self._cluster, owners):
                self._notices.count(_INJECTED, "workload", f"{kind} {key}: {', '.join(names)}")

    def check_new_nodes(self) -> None:
        if any(map(is_recorded, self._cluster.all("DaemonSet").values())):
            for key in self.new_nodes:
                self._notices.count(_NO_DAEMONS, "node", key)
        self.new_nodes.clear()

    def adapt(self, kind: str, key: str, event: Event) -> Obj | None:
        """What to write for the source's version of a workload, or None for nothing."""
        obj, current = event.obj, self._cluster.get(kind, key)
        if "uid" in obj["metadata"] and self._holds_pods:
            if current is None or is_recorded(current):
                return _marked(obj)
            text = f"{kind} {key} is also hand-written, so the source's events for it and what it owns were dropped"
            self._take(kind, key, obj, text)
            self.drops(kind, key, event)
            return None
        if "uid" in obj["metadata"]:
            self._podless_uids.add(obj["metadata"]["uid"])
            self._notices.say("the sources hold workloads from a cluster but no pods, so their pods are simulated")
        if current is None:
            return admit(obj, self._cluster) if event.action == "Add" and self._is_wanted(kind, key, obj) else None
        if "replicas" in current["spec"] and "replicas" not in obj["spec"]:
            obj = edited(obj, "spec", replicas=current["spec"]["replicas"])
        obj = admit(obj, self._cluster)
        _check_unchanged(admit(current, self._cluster), obj)
        if is_edit(event):
            self.take_over(kind, key)
        current = self._cluster.all(kind)[key]
        owners = current["metadata"].get("ownerReferences")
        return {**edited(obj, "metadata", ownerReferences=owners), "status": current.get("status", {})}

    def adapt_node(self, key: str, node: Obj) -> Obj:
        """A later hand-written version keeps the status that it does not mention, unless its author set that."""
        if "uid" in node["metadata"]:
            return _marked(node)
        current, node = self._cluster.get("Node", key), admit(node, self._cluster)
        written = node.get("status", EMPTY)
        if current is None:
            self.new_nodes.append(key)
        else:
            if is_recorded(current):
                self._take(
                    "Node", key, node, f"Node {key} was edited, so the source's later updates of it were dropped"
                )
            if ("Node", key) in self._taken:
                node = edited(node, "metadata", labels={**labels_of(current), **labels_of(node)})
            if key in self._with_own_conditions:
                current = edited(current, "status", conditions=None)
            node = {**node, "status": {**current.get("status", EMPTY), **written}}
        if "conditions" in written:
            self._with_own_conditions.add(key)
        else:
            self._with_own_conditions.discard(key)
        return node

    def _is_wanted(self, kind: str, key: str, workload: Obj) -> bool:
        """False for what a simulated owner makes for itself. A CronJob's earlier Jobs are not made again."""
        owner = controller_of(workload)
        if owner is None or owner["kind"] not in WORKLOADS or (kind == "Job" and self.opening):
            return True
        parent = self._cluster.get(owner["kind"], f"{workload['metadata']['namespace']}/{owner['name']}")
        if parent is None or is_recorded(parent):
            return True
        text = f"the source's {kind}s and their pods were dropped where a simulated owner makes its own"
        self._take(kind, key, workload, text)
        self._notices.count(text, "event", f"Add of {kind} {key}")
        return False

    def _take(self, kind: str, key: str, obj: Obj, text: str) -> None:
        self.may_drop = True
        self._taken[kind, key] = text
        if kind in WORKLOADS and "uid" in obj["metadata"]:
            self._taken_uids[obj["metadata"]["uid"]] = text


def is_edit(event: Event) -> bool:
    """Whether a person wrote it. A recording's Delete may lack its uid."""
    return "uid" not in event.obj["metadata"] and not (event.action == "Delete" and event.origin.recorded)


def _without_ordinal(key: str) -> str:
    stem, _, ordinal = key.rpartition("-")
    return stem if ordinal.isdecimal() else ""


def _marked(obj: Obj) -> Obj:
    return annotated(obj, _MARK)


def _check_unchanged(current: Obj, new: Obj) -> None:
    if new["kind"] == "Job":
        field, changed = "completionMode", new["spec"]["completionMode"] != current["spec"]["completionMode"]
    else:
        field, changed = "selector", selector_of(new) != selector_of(current)
    if changed:
        raise InputError(
            f"{new['kind']} {key_of(new)}: spec.{field} cannot change; keep the earlier one, or use another name"
        )
