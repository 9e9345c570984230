"""Has Karmada leave the members' replicas alone, by an OverridePolicy that gives their copies the retain label.

The hub's own workload must not have that label. Karmada's deploymentReplicasSyncer would then have the members' total
divided anew, and its hpaScaleTargetMarker would take the label away when the HPA is deleted.
"""

from collections.abc import Mapping

from seatrial.kube.objects import EMPTY, Obj, edited, labels_of
from seatrial.multicluster.hub.bindings import Ref, clusters_of, suspended
from seatrial.multicluster.hub.karmada import OVERRIDE, RETAIN, RETAINED
from seatrial.multicluster.hub.ports import FIELD_MANAGER, Link, managers_of_label

_RULES = [{"overriders": {"labelsOverrider": [{"operator": "add", "value": {RETAIN: "true", RETAINED: "true"}}]}}]


def is_retained(workload: Obj) -> bool:
    return labels_of(workload).get(RETAIN) == "true"


def retention_key(ref: Ref) -> str:
    return f"{ref.binding_key}-retain-replicas"


def retained_by(override: Obj) -> Ref | None:
    """The workload, if the policy is one of ours that does nothing else."""
    meta = override["metadata"]
    match meta.get("ownerReferences"), override.get("spec"):
        case [{"kind": kind, "name": name}], {"overrideRules": rules} if rules == _RULES:
            return Ref(kind, f"{meta.get('namespace')}/{name}")
    return None


def ask_for(hub: Link, ref: Ref) -> None:
    wanted, stored = _policy(ref, hub.all(ref.kind)[ref.key]), hub.get(OVERRIDE, retention_key(ref))
    if stored is None:
        hub.create(wanted)
    elif any((stored.get("spec") or EMPTY).get(name) != value for name, value in wanted["spec"].items()):
        hub.update(stored, {**stored, "spec": wanted["spec"]})


def awaited(hub: Link, ref: Ref, binding: Obj, members: Mapping[str, Link]) -> list[str]:
    """The members that the label has yet to reach. With none left, the label that an earlier release set is removed."""
    template, paused = hub.all(ref.kind)[ref.key], suspended(binding, members)
    copies = {
        name: copy
        for name, member in members.items()
        if member.reachable and name in clusters_of(binding) and name not in paused and (copy := member.get(*ref))
    }
    late = [name for name, copy in copies.items() if not (is_retained(copy) and RETAINED in labels_of(copy))]
    if copies and not late and ref.kind == "Deployment" and managers_of_label(template, RETAIN) == {FIELD_MANAGER}:
        labels = {name: value for name, value in labels_of(template).items() if name != RETAIN}
        hub.update(template, edited(template, "metadata", labels=labels))
    return late


def _policy(ref: Ref, template: Obj) -> Obj:
    namespace, _, name = retention_key(ref).partition("/")
    workload = {"apiVersion": template["apiVersion"], "kind": ref.kind, "name": template["metadata"]["name"]}
    owner = {**workload, "uid": template["metadata"]["uid"]}
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": "OverridePolicy",
        "metadata": {"namespace": namespace, "name": name, "ownerReferences": [owner]},
        "spec": {"resourceSelectors": [{**workload, "namespace": namespace}], "overrideRules": _RULES},
    }
