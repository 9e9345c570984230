"""When an HPA must not be shared on a hub that Karmada runs, since its controllers would undo or punish that."""

from collections.abc import Mapping

import msgspec

from seatrial.kube.objects import Obj, key_of, labels_of
from seatrial.multicluster.hub.bindings import Ref, clusters_of
from seatrial.multicluster.hub.karmada import BINDING, BINDING_ID, HPA, MANAGED, POLICY_NAMES, RETAIN
from seatrial.multicluster.hub.placement_spec import Placement
from seatrial.multicluster.hub.ports import Link
from seatrial.multicluster.hub.retention import is_retained, retention_key
from seatrial.multicluster.hub.specs import problem_in, read_spec
from seatrial.multicluster.hub.targets import Targets

Obstacle = tuple[str, str]
"""A condition's reason and message."""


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
