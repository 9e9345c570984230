"""Sums the status of the members' copies into the hub's object, as Karmada does.

Mirrors Karmada's pkg/resourceinterpreter/default/native/aggregatestatus.go.
"""

from collections.abc import Mapping
from functools import partial

from seatrial.base.warnings import Warnings
from seatrial.kube.objects import EMPTY, Obj, is_terminating
from seatrial.multicluster.hub.bindings import Ref, binding_of, bound_ref, clusters_of
from seatrial.multicluster.hub.copies import Original
from seatrial.multicluster.hub.hub_actor import HubActor, is_edit
from seatrial.multicluster.hub.karmada import BINDING, HPA, SCALABLE
from seatrial.multicluster.hub.ports import Link
from seatrial.multicluster.hub.targets import is_federated
from seatrial.sim.ports import Clock

_COMMON = ("replicas", "readyReplicas", "availableReplicas")
_COUNTS = {
    "Deployment": (*_COMMON, "updatedReplicas", "unavailableReplicas"),
    "StatefulSet": (*_COMMON, "updatedReplicas", "currentReplicas"),
    "ReplicaSet": (*_COMMON, "fullyLabeledReplicas"),
    HPA: ("currentReplicas", "desiredReplicas"),
}
_REQUIRED = {"StatefulSet": "replicas", "ReplicaSet": "replicas", HPA: "desiredReplicas"}


class TemplateStatus(HubActor):
    def __init__(self, hub: Link, members: Mapping[str, Link], clock: Clock, warnings: Warnings) -> None:
        super().__init__(hub, members, clock, warnings)
        for kind in (*SCALABLE, HPA):
            hub.watch(kind, partial(self._on_template, kind))
            for member in members.values():
                member.watch(kind, partial(self._on_copy, kind))
        hub.watch(BINDING, self._on_binding)
        self.wake_all()

    def wake_all(self) -> None:
        for binding in self.hub.all(BINDING).values():
            self._on_binding("", None, binding)

    def _on_template(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if is_edit(old, new):
            self.wake(f"{kind} {key}")

    def _on_copy(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        if self.hub.get(BINDING, Ref(kind, key).binding_key):
            self.wake(f"{kind} {key}")

    def _on_binding(self, key: str, old: Obj | None, new: Obj | None) -> None:
        is_news = new and (old is None or old.get("spec") != new.get("spec"))
        if new and is_news and (ref := bound_ref(new)) and ref.kind in _COUNTS:
            self.wake(str(ref))

    def reconcile(self, ref: Ref) -> None:
        template, binding = self.hub.get(*ref), binding_of(self.hub, ref)
        if template is None or binding is None or is_terminating(template):
            self.forget(ref)
            return
        if ref.kind == HPA and is_federated(template):
            return
        links = [self.members[name] for name in clusters_of(binding) if name in self.members]
        copies = [link.get(*ref) for link in links]
        if any(copy is None and not link.reachable for link, copy in zip(links, copies, strict=True)):
            return  # Not seen since the start. The sum that stands includes it, and a new one would not.
        statuses = [copy.get("status", EMPTY) for copy in copies if copy]
        sums = {name: sum([each.get(name, 0) for each in statuses]) for name in _COUNTS[ref.kind]}
        status = {name: count for name, count in sums.items() if count or name == _REQUIRED.get(ref.kind)}
        generation = template["metadata"].get("generation")
        observed = template.get("status", EMPTY).get("observedGeneration")
        if generation != observed and generation and _have_caught_up(template, copies):
            observed = generation
        self.report(ref, template, {**status, "observedGeneration": observed} if observed else status)


def _have_caught_up(template: Obj, copies: list[Obj | None]) -> bool:
    original = Original(template, "replicas")
    return all(
        copy
        and original.was_sent(copy)
        and copy.get("status", EMPTY).get("observedGeneration", 0) >= copy["metadata"].get("generation", 0)
        for copy in copies
    )
