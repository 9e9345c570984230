"""Hand-written workloads, and a run whose cluster can be looked into."""

from seatrial import Simulation
from seatrial.kube.objects import annotated, edited, is_terminating
from seatrial.kube.pods import is_finished
from tests.support.scenes import Run, node, pod

NODES = [node(name, cpu=16) for name in "abc"]


def template(name, run_for=None, exit_code=None, image="app:1", cpu=1, **spec):
    notes = {"seatrial.io/run-for": run_for and f"{run_for}s", "seatrial.io/exit-code": exit_code and str(exit_code)}
    meta = {"labels": {"app": name}, "annotations": {key: value for key, value in notes.items() if value}}
    whole = pod(name, cpu, **spec)["spec"]
    return {"metadata": meta, "spec": {**whole, "containers": [{**whole["containers"][0], "image": image}]}}


def workload(kind, name="web", image="app:1", pods=None, **spec):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, image=image, **pods or {}), **spec}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec}


def job(name="work", run_for=10, exit_code=None, pods=None, **spec):
    spec = {"template": template(name, run_for, exit_code, restartPolicy="Never", **pods or {}), **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "default"}, "spec": spec}


def cron_job(schedule="* * * * *", run_for=10, exit_code=None, **spec):
    made = job("tick", run_for, exit_code, backoffLimit=0)
    return {**made, "kind": "CronJob", "spec": {"schedule": schedule, "jobTemplate": {"spec": made["spec"]}, **spec}}


def later(seconds, obj, **spec):
    """A later version of a hand-written object."""
    return annotated(edited(obj, "spec", **spec), {"seatrial.io/create-at": f"{seconds}s"})


def reporting(obj, **conditions):
    return edited(obj, "status", conditions=[{"type": kind, "status": status} for kind, status in conditions.items()])


class Trial(Run):
    """A run that can be taken further."""

    def __init__(self, *parts, until=None, **options):
        self.simulation = Simulation([each for part in parts for each in part], **options)
        self.cluster = self.simulation._engine.cluster.store
        self.to(until)

    def to(self, moment):
        self.result = self.simulation.run(moment)
        self.summary = self.result.summary
        self.counts = self.summary["pods"]
        return self

    def column(self, *names):
        return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in self.result.pods]

    def status(self, kind, name):
        return self.cluster.get(kind, f"default/{name}")["status"]

    def names(self, kind="Pod"):
        return [each["metadata"]["name"] for each in self.cluster.all(kind).values()]

    def living(self):
        return [each for each in self.cluster.all("Pod").values() if not is_terminating(each) and not is_finished(each)]

    def images(self):
        return sorted(each["spec"]["containers"][0]["image"] for each in self.living())
