"""Every family of cases: the function that makes one, and the features that its nodes and pods may use."""

from tests.conformance.cases import oddities, plain, preemption, sequences, storage
from tests.conformance.cases.case import Draw

MOST = "resources taints nodeaffinity ports spread owners podaffinity"
FAMILIES = {
    "resources": (plain.ordinary, "resources"),
    "nodes": (plain.ordinary, "taints nodeaffinity ports images"),
    "spread": (plain.ordinary, "spread owners taints nodeaffinity"),
    "podaffinity": (plain.ordinary, "podaffinity"),
    "volumes": (plain.ordinary, "volumes"),
    "preemption": (plain.preemption, "preemption"),
    "config": (plain.ordinary, "config resources owners podaffinity nodeaffinity"),
    "mixed": (plain.ordinary, f"{MOST} images preemption"),
    "sampling": (plain.sampling, "taints"),
    "nominees": (preemption.nominees, "preemption ports spread"),
    "nominated-probes": (preemption.nominated_probes, "preemption taints ports"),
    "preempt-affinity": (preemption.for_affinity, "preemption"),
    "preempt-spread": (preemption.for_spread, "preemption"),
    "preempt-ports": (preemption.for_ports_and_slots, "preemption"),
    "preempt-volumes": (preemption.for_volumes, "preemption"),
    "namespaces": (plain.ordinary, "podaffinity namespaces"),
    "odd-labels": (oddities.odd_labels, "owners spread podaffinity"),
    "repeats": (oddities.repeats, "podaffinity nodeaffinity taints images"),
    "repeats-volumes": (oddities.repeats, "volumes"),
    "named-nodes": (oddities.named_nodes, "preemption taints"),
    "odd-resources": (oddities.odd_resources, "resources"),
    "odd-resources-config": (oddities.odd_resources, "resources config"),
    "odd-images": (oddities.odd_images, ""),
    "profiles": (oddities.several_profiles, f"{MOST} images"),
    "odd-sampling": (oddities.odd_sampling, "taints old-zones owners"),
    "attached-volumes": (storage.attached, "old-zones"),
    "unbound-claims": (storage.unbound, ""),
    "sequence": (sequences.small, MOST),
    "sequence-rules": (sequences.small, "spread podaffinity taints nodeaffinity"),
    "sequence-selectors": (sequences.small, "owners podaffinity namespaces selectors-change"),
    "sequence-volumes": (sequences.small, "volumes"),
    "sequence-images": (sequences.moving_images, "images"),
    "stale-images": (sequences.stale_images, ""),
    "sequence-large": (sequences.large, MOST),
    "rotation": (sequences.rotation, "taints old-zones owners"),
    "first-fit": (sequences.first_fit, "taints old-zones spread"),
}
KNOWN_GAPS = {"stale-images": "seatrial always counts an image's present holders"}
EXACT = [family for family in FAMILIES if family not in KNOWN_GAPS]
LARGE = {"sampling", "odd-sampling", "sequence-large", "rotation"}


def generate(family, seed):
    make, features = FAMILIES[family]
    draw = Draw(f"{family}/{seed}")
    draw.features = set(features.split())
    return make(draw)
