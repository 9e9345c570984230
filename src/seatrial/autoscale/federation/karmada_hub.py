"""When an HPA must not be shared on a hub that Karmada runs, since its controllers would undo or punish that."""

from collections.abc import Mapping

import msgspec

from seatrial.autoscale.federation.bindings import Ref, clusters_of
from seatrial.autoscale.federation.karmada import BINDING, HPA, MANAGED, RETAIN
from seatrial.autoscale.federation.placement_spec import Placement
from seatrial.autoscale.federation.ports import Link
from seatrial.autoscale.federation.rivals import managers_of
from seatrial.autoscale.federation.specs import problem_in, read_spec
from seatrial.autoscale.federation.suspension import suspended
from seatrial.autoscale.federation.targets import Targets
from seatrial.kube.objects import Obj, key_of, labels_of

Obstacle = tuple[str, str]
"""A condition's reason and message."""

_CONTROLLERS = "karmada-controller-manager"


def is_propagated(hub: Link, hpa: Obj) -> bool:
    return hub.get(BINDING, Ref(HPA, key_of(hpa)).binding_key) is not None


def is_retained(workload: Obj) -> bool:
    return labels_of(workload).get(RETAIN) == "true"


def rival_hpa(hub: Link, ref: Ref, hpa: Obj, member_hpas: Mapping[str, Targets]) -> Obstacle | None:
    theirs = [each for hpas in member_hpas.values() for each in hpas.scaling(ref) if MANAGED in labels_of(each)]
    if not theirs and not is_propagated(hub, hpa):
        return None
    return "PropagatedByKarmada", (
        f"Karmada propagates HPA {key_of(theirs[0] if theirs else hpa)}, and would undo the shares; set"
        " preserveResourcesOnDeletion on its policy, take the HPA out of the policy, and delete the HPA's"
        " ResourceBinding"
    )


def threat(ref: Ref, template: Obj, binding: Obj, *, syncer_is_off: bool) -> Obstacle | None:
    """What Karmada could do to the members once they scale by themselves."""
    if "placement" not in binding["spec"]:
        return "ReplicasNotRetained", "its binding has no placement, so this Karmada is too old to retain replicas"
    if ref.kind != "Deployment":
        text = f"Karmada retains replicas only for Deployments; give it a retention rule for {ref.kind}, and then"
        return None if is_retained(template) else ("ReplicasNotRetained", f"{text} label the workload {RETAIN}=true")
    has_synced = _CONTROLLERS in managers_of(template, "replicas")
    if (syncer_is_off and not has_synced) or not (cause := _uneven(binding)):
        return None
    remedy = "turn that controller off (it is by default) and give federate --no-replicas-syncer"
    if has_synced:
        remedy += f", and set spec.replicas yourself once, since {_CONTROLLERS} was the last to write it"
    return "MemberCouldBeDropped", (
        f"if Karmada runs its deploymentReplicasSyncer, it divides the members' total anew, and could delete {ref}"
        f" from a member at low load, as {cause}. Use Duplicated, or equal static weights for named clusters that all"
        f" have a replica; or {remedy}"
    )


def awaited_label(ref: Ref, binding: Obj, members: Mapping[str, Link]) -> Obstacle | None:
    """Until the label has reached a member, Karmada would undo each change of its replicas."""
    paused = suspended(binding, members)
    copies = {
        name: member.get(*ref)
        for name, member in members.items()
        if member.reachable and name in clusters_of(binding) and name not in paused
    }
    if late := [name for name, copy in copies.items() if copy and not is_retained(copy)]:
        return "ReplicasNotRetained", f"waiting for Karmada to bring the label {RETAIN} to {', '.join(late)}"
    return None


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
