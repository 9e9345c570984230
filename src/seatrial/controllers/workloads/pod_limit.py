"""How many pods a cluster's workloads ask for together, which is known long before they have all been made."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from seatrial.base.errors import LimitError
from seatrial.base.limits import PODS, REPLICAS
from seatrial.kube.kinds import HPA, SCALABLE, kind_of
from seatrial.kube.objects import EMPTY, Obj, controller_of, key_of
from seatrial.kube.workloads import is_recorded, job_ending
from seatrial.sim.ports import ClusterStore
from seatrial.sources.event import Event


def pods_asked_for(cluster: ClusterStore) -> int:
    """At least so many: a DaemonSet counts only if it takes every untainted node."""

    def own(kind: str) -> list[Obj]:
        return [each for each in cluster.all(kind).values() if not is_recorded(each)]

    replicas = sum(each["spec"]["replicas"] for kind in SCALABLE for each in own(kind) if not controller_of(each))
    nodes = sum(not node.get("spec", EMPTY).get("taints") for node in cluster.all("Node").values())
    daemons = sum(
        not any(each["spec"]["template"]["spec"].get(field) for field in ("nodeSelector", "affinity", "nodeName"))
        for each in own("DaemonSet")
    )
    return replicas + daemons * nodes + sum(map(_at_a_time, own("Job")))


def refuse_too_many_ahead(written: Iterable[Event], begin: int, until: int | None) -> None:
    """Workloads that come one after another would fill the memory before the last of them is refused."""
    events = [event for event in written if event.obj["kind"] in (*SCALABLE, HPA)]
    autoscalers = (event.obj for event in events if event.action == "Add" and kind_of(event.obj) == HPA)
    autoscaled = {f"{each['metadata']['namespace']}/{each['spec']['scaleTargetRef']['name']}" for each in autoscalers}
    asked: dict[tuple[str, str], int] = {}
    total = 0
    for time, instant in groupby(events, attrgetter("time")):
        if until is not None and time > until:
            return
        for event in instant:
            kind, key = kind_of(event.obj), key_of(event.obj)
            if kind in SCALABLE and key not in autoscaled:
                before = asked.get((kind, key), 0)
                asked[kind, key] = _written_replicas(event, before)
                total += asked[kind, key] - before
        if time >= begin and total > PODS.most:
            kind, key = max(asked, key=asked.__getitem__)
            raise too_many_pods(f"{kind} {key}")


def too_many_pods(workload: str) -> LimitError:
    return PODS.refusal(f"{workload} and the other workloads take the cluster past {PODS} pods", "ask for fewer")


def _written_replicas(event: Event, before: int) -> int:
    if event.action != "Add" or "uid" in event.obj["metadata"] or controller_of(event.obj):
        return 0
    return int(min(event.obj["spec"].get("replicas", before), REPLICAS.most))  # More have a refusal of their own.


def _at_a_time(job: Obj) -> int:
    spec = job["spec"]
    if spec["suspend"] or job_ending(job):
        return 0
    return int(min(spec["parallelism"], spec.get("completions", spec["parallelism"])))
