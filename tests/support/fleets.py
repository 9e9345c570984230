"""Small hubs and members, as objects."""

from seatrial import Simulation


def node(name="node-1", cpu=16, **labels):
    status = {"allocatable": {"cpu": cpu, "memory": "64Gi", "pods": 110}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status}


def meta(name, at=None, namespace="shop"):
    return {"name": name, "namespace": namespace} | ({"annotations": {"seatrial.io/create-at": at}} if at else {})


def pod_spec(cpu="500m"):
    container = {"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}
    return {"terminationGracePeriodSeconds": 0, "containers": [container]}


def pod(name, cpu="500m", **where):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": meta(name, **where), "spec": pod_spec(cpu)}


def deployment(replicas=2, at=None):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec()}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": meta("web", at), "spec": spec}


def policy():
    """Equal weights."""
    spec = {
        "resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}],
        "placement": {"replicaScheduling": {"replicaSchedulingType": "Divided"}},
    }
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": "PropagationPolicy",
        "metadata": meta("web"),
        "spec": spec,
    }


def hpa(most=20, *, central=False):
    """One pod for each 250m of load."""
    target = {"type": "Utilization", "averageUtilization": 50}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "minReplicas": 2,
        "maxReplicas": most,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
    }
    version, kind = (
        ("autoscaling.karmada.io/v1alpha1", "FederatedHPA")
        if central
        else ("autoscaling/v2", "HorizontalPodAutoscaler")
    )
    return {"apiVersion": version, "kind": kind, "metadata": meta("web-hpa"), "spec": spec}


def load(cores_at, **more):
    points = [{"at": f"{seconds}s", "value": str(cores)} for seconds, cores in cores_at.items()]
    spec = {"target": {"kind": "Deployment", "name": "web"}, "cpu": points, **more}
    return {"apiVersion": "seatrial.io/v1alpha1", "kind": "Load", "metadata": meta("web"), "spec": spec}


def outage(of, begin=None, end=None, **more):
    spec = {name: value for name, value in {"of": of, "from": begin, "to": end}.items() if value is not None}
    return {
        "apiVersion": "seatrial.io/v1alpha1",
        "kind": "Outage",
        "metadata": {"generateName": "down-"},
        "spec": spec | more,
    }


def fleet(hub, east=(), west=None, **options):
    """Two members with a node each. Unless `west` is given, it holds what `east` does."""
    members = {"east": [node(), *east], "west": [node(), *(east if west is None else west)]}
    return Simulation(list(hub), members=members, **options)


def sizes(result, cluster):
    """Each new size of the workload, by its time."""
    rows = [row for row in result.replicas if row["cluster"] == cluster]
    changes = [
        row
        for row, before in zip(rows, [None, *rows], strict=False)
        if not before or before["desired"] != row["desired"]
    ]
    return {row["time"]: row["desired"] for row in changes}


def births(result, cluster):
    return [pod["created"] for pod in result.pods if pod["cluster"] == cluster]
