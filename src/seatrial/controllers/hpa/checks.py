"""Mistakes in autoscalers and Loads that show without a run."""

from collections.abc import Iterator

from seatrial.controllers.annotation_checks import Mistake
from seatrial.controllers.hpa.loads import Load
from seatrial.controllers.hpa.pod_sets import PodFacts
from seatrial.controllers.hpa.proposals import request_of
from seatrial.controllers.hpa.spec import MetricTarget, parse_spec
from seatrial.controllers.hpa.usage import MetricError
from seatrial.kube.admission import admit
from seatrial.kube.kinds import LOAD, SCALABLE, kind_of
from seatrial.kube.objects import Obj
from seatrial.sim.ports import ClusterStore

_NO_TARGET = "its target is not among the sources; check the kind, the name and the namespace"


def mistakes(obj: Obj, cluster: ClusterStore) -> Iterator[Mistake]:
    """`obj` is a Load, an HPA or a FederatedHPA, and the cluster holds all that the sources ever add."""
    if kind_of(obj) == LOAD:
        target = Load(obj, 0).target
        if target and target.kind in SCALABLE and cluster.get(*target) is None:
            yield _NO_TARGET, str(target)
        return
    spec = parse_spec(obj)
    if spec.target.kind not in SCALABLE:
        yield f"only these kinds can be scaled here: {', '.join(SCALABLE)}", str(spec.target)
    elif (pod := _pod_of(spec.target, cluster)) is None:
        yield _NO_TARGET, str(spec.target)
    else:
        for metric in (each for each in spec.metrics if each.goal == "Utilization"):
            try:
                if not request_of(pod, metric):
                    yield "a Utilization target needs a request above 0; check the container's name", metric.name
            except MetricError as error:
                yield "a Utilization target needs a request in every container that it counts", str(error)


def _pod_of(target: MetricTarget, cluster: ClusterStore) -> PodFacts | None:
    workload = cluster.get(*target)
    if workload is None or "spec" not in workload["spec"].get("template", ()):
        return None
    identity = {name: workload["metadata"][name] for name in ("namespace", "name")}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": identity, "spec": workload["spec"]["template"]["spec"]}
    return PodFacts(target.key, admit(pod, cluster))
