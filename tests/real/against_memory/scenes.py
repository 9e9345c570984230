"""Seeded scenes in which everything happens at once: pods, workloads, preemption, volumes and changing nodes."""

import random

from seatrial.kube.objects import annotated, edited
from tests.conformance.cases.volumes import claim
from tests.support import storage
from tests.support.scenes import HOST, ZONE, add, avoiding, delete, node, pod, spreading, update, wanting
from tests.support.workloads import job, workload

STEP = 60
STEPS = 14
END = STEP * (STEPS + 4)
_APPS = ("red", "green", "blue")
_LEVELS = (0, 10, 100, 1000)
_TAINT = {"key": "reserved", "effect": "NoSchedule"}


def scene(seed):
    return _Scene(random.Random(seed)).events


class _Scene:
    """Nodes differ in size and pods in their requests, so that few decisions are ties. Many events share an instant."""

    def __init__(self, draw):
        self._draw = draw
        self._sizes = [f"{size}m" for size in draw.sample(range(2500, 7000, 450), 7)]
        self._nodes, self._pods, self._gated, self._scalable = {}, [], [], []
        self._names = 0
        self._now = 0
        classes = [
            {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": f"p{n}"}, "value": n}
            for n in _LEVELS
        ]
        self.events = add(0, *classes, storage.ZONAL, *map(self._budget, draw.sample(_APPS, 2)))
        for _ in range(3):
            self._join()
        changes = {self._pod: 12, self._workload: 4, self._scale: 1, self._delete: 2, self._ungate: 2}
        changes |= {self._join: 1, self._cordon: 1, self._taint: 1, self._leave: 0.5}
        for self._now in range(0, STEP * STEPS, STEP):
            for change in draw.choices(list(changes), list(changes.values()), k=draw.randint(1, 4)):
                change()

    def _name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def _budget(self, app):
        spec = {"minAvailable": self._draw.randint(1, 3), "selector": {"matchLabels": {"team": app}}}
        meta = {"name": app, "namespace": "default"}
        return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": meta, "spec": spec}

    def _spec(self, team):
        draw = self._draw
        other = {"team": draw.choice(_APPS)}
        rules = (
            {"affinity": avoiding(other)},
            {"affinity": wanting(other, draw.choice((HOST, ZONE)))},
            {"topologySpreadConstraints": spreading({"team": team}, draw.choice((HOST, ZONE)))},
            {"nodeSelector": {ZONE: draw.choice("ab")}},
            {"tolerations": [{"key": _TAINT["key"], "operator": "Exists"}]},
        )
        return {
            "cpu": f"{draw.randrange(500, 3500, 10)}m",
            "priorityClassName": f"p{draw.choice(_LEVELS)}",
            "terminationGracePeriodSeconds": draw.choice((0, 0, 30, STEP)),
            **(draw.choice(rules) if draw.random() < 0.5 else {}),
        }

    def _pod(self):
        draw, name, team = self._draw, self._name("pod"), self._draw.choice(_APPS)
        made = pod(name, labels={"team": team}, **self._spec(team))
        if draw.random() < 0.1:
            self.events += add(self._now, claim(name, "zonal"))
            made = edited(made, "spec", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
        if draw.random() < 0.6:
            made = annotated(made, {"seatrial.io/run-for": f"{STEP * draw.randint(1, 5)}s"})
        if draw.random() < 0.1:
            made = edited(made, "spec", schedulingGates=[{"name": "example.test/wait"}])
            self._gated.append(made)
        else:
            self._pods.append(made)
        self.events += add(self._now, made)

    def _workload(self):
        draw, team = self._draw, self._draw.choice(_APPS)
        kind = draw.choice(("Deployment", "Deployment", "StatefulSet", "Job", "Job", "DaemonSet"))
        name, spec = self._name(kind.lower()), self._spec(team)
        if kind == "Job":
            made = job(name, STEP * draw.randint(1, 3), pods=spec, completions=4, parallelism=2)
        elif kind == "DaemonSet":
            made = workload(kind, name, pods=spec | {"cpu": "300m"})
        else:
            made = workload(kind, name, pods=spec, replicas=draw.randint(2, 3))
            self._scalable.append(made)
        made["spec"]["template"]["metadata"]["labels"]["team"] = team
        if kind == "StatefulSet" and draw.random() < 0.5:
            made["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim("", "zonal")["spec"]}]
        self.events += add(self._now, made)

    def _scale(self):
        if self._scalable:
            scaled = edited(self._draw.choice(self._scalable), "spec", replicas=self._draw.randint(0, 4))
            self.events += update(self._now, scaled)

    def _delete(self):
        if self._pods:
            self.events += delete(self._now, self._pods.pop(self._draw.randrange(len(self._pods))))

    def _ungate(self):
        if self._gated:
            self.events += update(self._now, edited(self._gated.pop(0), "spec", schedulingGates=[]))

    def _join(self):
        if self._sizes:
            name = self._name("node")
            self._nodes[name] = node(name, self._sizes.pop(), {ZONE: "ab"[len(self._sizes) % 2]})
            self.events += add(self._now, self._nodes[name])

    def _cordon(self):
        self._toggle("unschedulable", True, False)

    def _taint(self):
        self._toggle("taints", [_TAINT], [])

    def _toggle(self, field, on, off):
        marked = [name for name, each in self._nodes.items() if each["spec"].get(field)]
        name = self._draw.choice(marked or list(self._nodes))
        self._nodes[name] = edited(self._nodes[name], "spec", **{field: off if marked else on})
        self.events += update(self._now, self._nodes[name])

    def _leave(self):
        if len(self._nodes) > 2:
            self.events += delete(self._now, self._nodes.pop(self._draw.choice(list(self._nodes))))
