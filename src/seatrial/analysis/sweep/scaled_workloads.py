"""A load factor, applied to the objects from which the simulation makes pods."""

from fractions import Fraction

from seatrial.analysis.sweep.grid import rounded
from seatrial.analysis.sweep.survey import SourceSurvey, job_spec_of
from seatrial.kube.kinds import HPA, LOAD, SCALABLE
from seatrial.kube.objects import Obj, controller_of, edited
from seatrial.kube.quantity import nanos

KINDS = frozenset((*SCALABLE, "Job", "CronJob", HPA, LOAD))


class ScaledWorkloads:
    """What rounding gives one workload, it takes from the next: ten of one replica at 1.5 have 15, not 20."""

    def __init__(self, survey: SourceSurvey, factor: Fraction) -> None:
        self._survey = survey
        self._factor = factor
        self._before: dict[tuple[str, str], int] = {}
        total = 0
        for name, workload in survey.workloads.items():
            self._before[name] = total
            total += workload.size

    def is_left_out(self, kind: str, key: str) -> bool:
        """A Job cannot have no pods."""
        workload = self._survey.workloads.get((kind, key)) if kind.endswith("Job") else None
        return bool(workload and workload.size and not self._share((kind, key), workload.size))

    def scaled(self, kind: str, key: str, obj: Obj) -> Obj:
        spec, name = obj["spec"], (kind, key)
        if kind == HPA:
            bounds = {"minReplicas": spec.get("minReplicas", 1), "maxReplicas": spec["maxReplicas"]}
            return edited(obj, "spec", **{field: self._some(count) for field, count in bounds.items()})
        if kind == LOAD:
            series = {name: self._points(spec[name]) for name in ("cpu", "memory") if name in spec}
            metrics = {name: self._points(points) for name, points in spec.get("metrics", {}).items()}
            return edited(obj, "spec", **series, **({"metrics": metrics} if metrics else {}))
        if kind == "ReplicaSet" and (owner := controller_of(obj)) and owner["kind"] == "Deployment":
            # Once its Deployment is taken over, it would remove the copies of its pods.
            name = "Deployment", f"{obj['metadata']['namespace']}/{owner['name']}"
        if name not in self._before:
            return obj
        if kind == "Job":
            return {**obj, "spec": self._job(name, spec)}
        if kind == "CronJob":
            if not (job := job_spec_of(obj)):
                return obj
            return edited(obj, "spec", jobTemplate={**spec["jobTemplate"], "spec": self._job(name, job)})
        if "replicas" not in spec and self._survey.workloads[name].has_replicas:
            return obj
        replicas = spec.get("replicas", 1)
        least = min(replicas, name in self._survey.autoscaled)  # An HPA leaves a workload at 0 alone.
        return edited(obj, "spec", replicas=max(self._share(name, replicas), int(least)))

    def _job(self, name: tuple[str, str], spec: Obj) -> Obj:
        parallelism = spec.get("parallelism", 1)
        if "parallelism" in spec and "completions" not in spec:
            return {**spec, "parallelism": self._share(name, parallelism)}
        completions = self._share(name, given := spec.get("completions", 1))
        at_once = completions if parallelism >= given else self._some(parallelism)
        return {**spec, "completions": completions, "parallelism": at_once}

    def _share(self, name: tuple[str, str], count: int) -> int:
        before = self._before[name]
        return rounded((before + count) * self._factor) - rounded(before * self._factor)

    def _some(self, count: int) -> int:
        return count and max(rounded(count * self._factor), 1)

    def _points(self, points: list[Obj] | Obj) -> list[Obj] | Obj:
        if isinstance(points, dict):
            return points  # A file that could not be read from here, which admission reports.
        return [{**point, "value": f"{rounded(nanos(point['value']) * self._factor)}n"} for point in points]
