"""Stages and Jobs, spelling out only what matters to a test."""

from seatrial.kube.objects import edited
from tests.support.scenes import pod

KWOK = "stage.kwok.x-k8s.io"


def stage(name, *terms, kind="Pod", group="v1", after=None, status=None, **spec):
    """`after` is seconds, or a range of them."""
    spec = {"resourceRef": {"apiGroup": group, "kind": kind}, "selector": {"matchExpressions": list(terms)}, **spec}
    if after is not None:
        bounds = after if isinstance(after, tuple) else (after,)
        fields = ("durationMilliseconds", "jitterDurationMilliseconds")
        spec["delay"] = {field: round(seconds * 1000) for field, seconds in zip(fields, bounds, strict=False)}
    if status:
        spec["next"] = {"statusTemplate": status}
    return {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "Stage", "metadata": {"name": name}, "spec": spec}


def is_in(key, *values):
    return {"key": key, "operator": "In", "values": list(values)}


def lacks(key):
    return {"key": key, "operator": "DoesNotExist"}


def cel(expression):
    return {"cel": {"expression": expression}}


def phase(name):
    return is_in(".status.phase", name)


def starter(after=None):
    return stage("start", phase("Pending"), after=after, status="phase: Running")


def finisher(after, name="finish", outcome="Succeeded", **spec):
    return stage(name, phase("Running"), after=after, status=f"phase: {outcome}", **spec)


def delays(**by_stage):
    return {f"pod-{name.replace('_', '-')}.{KWOK}/delay": text for name, text in by_stage.items()}


def job(name, notes=None, restart="Never", **spec):
    template = {"metadata": {"annotations": notes or {}}, "spec": pod(name, restartPolicy=restart)["spec"]}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": template, **spec}}


def deployment(name, notes):
    template = {"metadata": {"labels": {"app": name}, "annotations": notes}, "spec": pod(name)["spec"]}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def with_ready(node, status):
    return edited(node, "status", conditions=[{"type": "Ready", "status": status}])


def lives(result):
    return [(row["started"], row["finished"], row["outcome"]) for row in result.pods]


def stored_object(simulation, kind, key):
    return simulation._engine.cluster.store.get(kind, key)
