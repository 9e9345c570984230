"""What is read from a live cluster unless the user asks for more."""

from seatrial.kube.kinds import KINDS

DEFAULT_KINDS = tuple(kind for kind in KINDS.values() if kind.name != "CustomResourceDefinition")
"""Everything that scheduling, volumes and workloads read here, each after those that it depends on."""

SELECTED_KIND = "Pod"
"""A label selector narrows this kind alone: the nodes, claims and budgets that a pod needs do not carry its labels."""
