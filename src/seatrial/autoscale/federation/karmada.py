"""Karmada's kinds and marks, and those that seatrial adds."""

from seatrial.kube.kinds import kind_of

BINDING_VERSION = "work.karmada.io/v1alpha2"

POLICY = kind_of({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "PropagationPolicy"})
BINDING = kind_of({"apiVersion": BINDING_VERSION, "kind": "ResourceBinding"})
CLUSTER = kind_of({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster"})
HPA = "HorizontalPodAutoscaler"
SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet")
