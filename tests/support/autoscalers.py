"""Autoscalers, their workloads and their Loads, as a user would write them."""

from seatrial import Simulation
from seatrial.kube.kinds import HPA
from seatrial.run.simulation import engine_of

WEB = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}


def made(api_version, kind, name="web", namespace="default", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def node(cpu=1000):
    return made("v1", "Node", "node", status={"allocatable": {"cpu": str(cpu), "memory": "1Ti", "pods": "1000"}})


def container(name="app", **requests):
    return {"name": name, "image": "app", "resources": {"requests": requests or {"cpu": "1", "memory": "1Gi"}}}


def deployment(replicas=2, annotations=None, containers=None, namespace="default", **spec):
    metadata = {"labels": {"app": "web"}, "annotations": annotations or {}}
    template = {"metadata": metadata, "spec": {"containers": containers or [container()]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template, **spec}
    return made("apps/v1", "Deployment", namespace=namespace, spec=spec)


def metric(kind="Resource", name="cpu", **target):
    target = target or {"averageUtilization": 50}
    goal = {"averageUtilization": "Utilization", "averageValue": "AverageValue", "value": "Value"}[next(iter(target))]
    source = {
        "Resource": {"name": name},
        "ContainerResource": {"name": name, "container": "app"},
        "Object": {"metric": {"name": name}, "describedObject": WEB},
    }.get(kind, {"metric": {"name": name}})
    return {"type": kind, kind[0].lower() + kind[1:]: {**source, "target": {"type": goal, **target}}}


def hpa(*metrics, least=1, most=40, name="web", namespace="default", **spec):
    spec = {
        "scaleTargetRef": WEB,
        "minReplicas": least,
        "maxReplicas": most,
        "metrics": [*metrics] or [metric()],
        **spec,
    }
    return made("autoscaling/v2", HPA, name, namespace, spec=spec)


def rules(window, *policies, select="Max"):
    listed = [{"type": kind, "value": value, "periodSeconds": period} for kind, value, period in policies]
    return {"stabilizationWindowSeconds": window, "selectPolicy": select} | ({"policies": listed} if listed else {})


def points(steps):
    return [{"at": f"{seconds}s", "value": str(value)} for seconds, value in steps.items()]


def load(name="web", namespace="default", **spec):
    return made("seatrial.io/v1alpha1", "Load", name, namespace, spec={"target": WEB, **spec})


def later(seconds, obj):
    return {**obj, "metadata": {**obj["metadata"], "annotations": {"seatrial.io/create-at": f"{seconds}s"}}}


class Run:
    """A simulation, with the second at which the Deployment `web` came to each number of replicas."""

    def __init__(self, sources, **options):
        self.simulation = Simulation(sources, **options)
        self.engine = engine_of(self.simulation)
        self.cluster = self.engine.cluster.store
        self.replicas = {}
        self.cluster.watch("Deployment", self._on_deployment)

    def until(self, moment=None):
        self.simulation.run(moment)
        return self

    @property
    def status(self):
        return self.cluster.get(HPA, "default/web").get("status", {})

    @property
    def reasons(self):
        return {each["type"]: each["reason"] for each in self.status["conditions"]}

    @property
    def warnings(self):
        return "\n".join(self.simulation.warnings)

    def _on_deployment(self, key, old, new):
        if new and (old is None or old["spec"]["replicas"] != new["spec"]["replicas"]):
            self.replicas[self.simulation.now] = new["spec"]["replicas"]


def federated(autoscaler):
    return {**autoscaler, "apiVersion": "autoscaling.karmada.io/v1alpha1", "kind": "FederatedHPA"}


def policy(scheduling="Divided"):
    placement = {"replicaScheduling": {"replicaSchedulingType": scheduling}}
    spec = {"resourceSelectors": [WEB], "placement": placement}
    return made("policy.karmada.io/v1alpha1", "PropagationPolicy", spec=spec)
