"""Sharing an HPA on a hub that Karmada runs, and when its controllers would undo or punish that.

An OverridePolicy gives the members' copies the retain label, so that Karmada leaves their replicas alone.
The hub's own workload must not have that label. Karmada's deploymentReplicasSyncer would then have the members' total
divided anew, and its hpaScaleTargetMarker would take the label away when the HPA is deleted.
"""

from collections.abc import Mapping

import msgspec

from seatrial.kube.objects import EMPTY, Obj, edited, key_of, labels_of
from seatrial.multicluster.hub.bindings import Ref, clusters_of, suspended
from seatrial.multicluster.hub.karmada import (
    BINDING,
    BINDING_ID,
    HPA,
    MANAGED,
    OVERRIDE,
    POLICY_NAMES,
    RETAIN,
    RETAINED,
)
from seatrial.multicluster.hub.placement_spec import Placement
from seatrial.multicluster.hub.ports import FIELD_MANAGER, Link, managers_of_label
from seatrial.multicluster.hub.specs import problem_in, read_spec
from seatrial.multicluster.hub.targets import Targets

_RULES = [{"overriders": {"labelsOverrider": [{"operator": "add", "value": {RETAIN: "true", RETAINED: "true"}}]}}]
Obstacle = tuple[str, str]
"""A condition's reason and message."""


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


def ask_for_retention(hub: Link, ref: Ref) -> None:
    wanted, stored = _policy(ref, hub.all(ref.kind)[ref.key]), hub.get(OVERRIDE, retention_key(ref))
    if stored is None:
        hub.create(wanted)
    elif any((stored.get("spec") or EMPTY).get(name) != value for name, value in wanted["spec"].items()):
        hub.update(stored, {**stored, "spec": wanted["spec"]})


def retention_awaited(hub: Link, ref: Ref, binding: Obj, members: Mapping[str, Link]) -> list[str]:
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


def is_propagated(hub: Link, hpa: Obj) -> bool:
    return hub.get(BINDING, Ref(HPA, key_of(hpa)).binding_key) is not None


def rival_hpa(hub: Link, ref: Ref, hpa: Obj, member_hpas: Mapping[str, Targets]) -> Obstacle | None:
    theirs = [each for hpas in member_hpas.values() for each in hpas.scaling(ref) if MANAGED in labels_of(each)]
    if not theirs and not is_propagated(hub, hpa):
        return None
    return "PropagatedByKarmada", (
        f"Karmada propagates HPA {key_of(theirs[0] if theirs else hpa)}, and would undo the shares; set"
        " preserveResourcesOnDeletion on its policy, take the HPA out of the policy, and delete the HPA's"
        " ResourceBinding"
    )


def unretainable(ref: Ref, template: Obj, binding: Obj) -> Obstacle | None:
    labels = labels_of(binding)
    # Karmada once named a binding's policy in a label.
    is_old = BINDING_ID not in labels and any(name in labels for name in POLICY_NAMES.values())
    if is_old or "placement" not in binding["spec"]:
        return "ReplicasNotRetained", "its binding is from a Karmada before 1.8, which cannot retain replicas"
    if ref.kind == "Deployment" or is_retained(template):
        return None
    return "ReplicasNotRetained", (
        f"Karmada retains replicas only for Deployments; give it a retention rule for {ref.kind}, and then label the"
        f" workload {RETAIN}=true"
    )


def threat(ref: Ref, template: Obj, binding: Obj) -> Obstacle | None:
    """Karmada's syncer, if it runs, acts on a Deployment that has the retain label on the hub. No read shows it."""
    if ref.kind != "Deployment" or not is_retained(template) or not (cause := _uneven(binding)):
        return None
    return "MemberCouldBeDropped", (
        f"{ref} has the label {RETAIN} on the hub. If Karmada runs its deploymentReplicasSyncer, it therefore divides"
        f" the members' total anew, and could delete the workload from a member at low load, as {cause}. Remove the"
        f" label there; OverridePolicy {retention_key(ref)} keeps it in the members"
    )


def _uneven(binding: Obj) -> str:
    """Why some total could leave a member with nothing.

    The syncer copies the pods that exist, which in a rollout may be as few as one in each member, whatever the HPAs'
    minima. Only equal weights give each member one then, under both the present rounding and that before 1.16.
    """
    try:
        placement = read_spec(binding["spec"]["placement"], Placement)
    except msgspec.ValidationError as error:
        return f"its placement is not understood ({problem_in(error)})"
    if placement.strategy == "Duplicated":
        return ""
    if placement.strategy != "StaticWeight":
        return "its replicas are divided by room"
    if len({entry.weight for entry in placement.weight_list}) > 1:
        return "its weights differ"
    weighed = [entry.target_cluster for entry in placement.weight_list]
    limits = [each for each in (weighed, [*placement.groups().values()]) if each and all(a.cluster_names for a in each)]
    named = [{name for affinity in each for name in affinity.cluster_names} for each in limits]
    if not named or set.intersection(*named) != clusters_of(binding).keys():
        return "a cluster that does not have it could take a member's place"
    return ""
