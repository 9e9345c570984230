"""Karmada's kinds and marks, and those that seatrial adds."""

from seatrial.kube import kinds

POLICY, BINDING, CLUSTER, HPA = kinds.PROPAGATION_POLICY, kinds.RESOURCE_BINDING, kinds.MEMBER_CLUSTER, kinds.HPA
CLUSTER_POLICY = kinds.CLUSTER_PROPAGATION_POLICY
OVERRIDE, CLUSTER_OVERRIDE = OVERRIDE_KINDS = kinds.OVERRIDE_POLICIES
BINDING_VERSION = kinds.ADDED_KINDS[BINDING].api_version
SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet")

ENABLED = "federatedhpa.karmada.io/enabled"
"""A label that hands a hub HPA to the federated controller."""
RETAIN = "resourcetemplate.karmada.io/retain-replicas"
"""A label on a workload as the hub sends it: updates leave each member's replicas as they are."""
POLICY_NAMES = {POLICY: "propagationpolicy.karmada.io/name", CLUSTER_POLICY: "clusterpropagationpolicy.karmada.io/name"}
"""For each kind of policy, the annotation on a binding that names the one which has it."""
BINDING_ID = "resourcebinding.karmada.io/permanent-id"
"""A label on a binding, which came to Karmada in the same release as retaining replicas."""
MANAGED = "karmada.io/managed"
"""A label on a member's object that Karmada keeps as its hub has it."""
OBSERVED_GROUP = "schedulerObservingAffinityName"
"""The field of a binding's status that names the one of `clusterAffinities` in use."""

INVALID_POLICY, UNSUPPORTED_POLICY = "InvalidPolicy", "UnsupportedPolicy"
"""Reasons of a binding's `Scheduled` condition, under which its members are left as they are."""
RETAINED = "seatrial.io/retained"
"""A label on a member's workload that has the retain label from our OverridePolicy, and not only from its template."""
FINALIZER = "seatrial.io/federated-hpa"
COPY = "seatrial.io/copy"
"""An annotation on a member's object that follows the hub's."""
SHARE = "seatrial.io/share"
"""An annotation on a member's HPA that holds a share of the hub's."""
PLACED = "seatrial.io/placed"
"""An annotation on a binding: a digest of what its clusters were worked out from."""
WEIGHTS = "seatrial.io/weights"
"""An annotation on a binding: the weights by which a federated HPA's range is split."""
LEFT_OUT = "seatrial.io/left-out"
"""An annotation on a binding: members that got no weight because adopting the others must add no replica."""
RECORD = "seatrial.io/shares"
"""An annotation on a binding: what the federated HPA has given to each member, and last saw there."""
LEFTOVERS = "seatrial.io/leftovers"
"""An annotation on a binding: members that were given up on, and still have a share of an HPA that was let go."""
