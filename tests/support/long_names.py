"""A replay whose names are as long as GKE's and EKS's, with pods in every state."""

from seatrial.kube.objects import edited
from tests.support.scenes import HOST, ZONE, add, bound, delete, node, pod, stored, update
from tests.support.sources import json_lines, written

GKE = [
    f"gke-production-europe-w-{pool}-{end}"
    for pool in ("default-pool-3f2a9c1b", "default-pool-8d41e07c")
    for end in ("x7k2", "q9zt", "m4hd")
]
EKS = [f"ip-10-128-{address}.eu-central-1.compute.internal" for address in ("101-17", "101-71", "117-17", "17-101")]
NODES = GKE + EKS
WEB = [f"checkout-recommendation-service-canary-7b6dbd988c-{end}" for end in ("v7kfn", "ffcfw", "cwk5v")]
VICTIM, PREEMPTOR, HUGE, STUCK, LATE = (
    f"nightly-warehouse-reconciliation-report-29104560-{end}" for end in ("victm", "urgnt", "large", "stuck", "later")
)
REUSED = "postgres-primary-with-point-in-time-recovery-0"


def long_names(folder):
    """At 10.25 s a pod preempts another, which leaves at 40.25 s and finds no other node. A node fails at 50 s."""
    nodes = [node(name, 4, {ZONE: f"europe-west4-{'ab'[name in EKS]}"}) for name in NODES]
    pinned = {"nodeSelector": {HOST: GKE[0]}}
    down = edited(nodes[-1], "status", conditions=[{"type": "Ready", "status": "Unknown"}])
    first, second = (stored(pod(REUSED, "100m"), uid) for uid in ("first", "second"))
    events = [
        *add(0, *nodes, stored(bound(pod(VICTIM, 4, **pinned), GKE[0]), owner="ReplicaSet")),
        *add(0, stored(bound(pod(STUCK), EKS[-1]))),
        *add(1.123456, *(pod(name) for name in WEB), pod(HUGE, 9)),
        *add(10.25, stored(pod(PREEMPTOR, 4, priority=1000, **pinned))),
        *add(20, first),
        *delete(30, first),
        *update(50, down),
        *add(60, second),
        *add(70, node("gke-production-europe-w-spare-pool-51c0de77-zz9p")),
        *add(100, pod(LATE)),
    ]
    return written(folder / "production-europe-west4-2026-01-31.jsonl", json_lines(*events))
