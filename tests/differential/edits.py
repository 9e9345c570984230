"""Random edits to a dump of a scene, chosen so that no tie between nodes and no race between pods decides a count.

Of an edit, `what` describes it, `team` is whose pods it can affect, and `action` is `change`, `copy` or `delete`.
`dumped` is the object as a user would make it from the dump, and `manifest` as one would from its manifest.
"""

import json
from copy import deepcopy

from seatrial.kube.objects import condition_of, controller_of, key_of, labels_of
from seatrial.kube.pods import is_finished, is_ready, node_of
from tests.differential.scenes import NOWHERE, ROOMY, SYSTEM, TEAMS, TOO_MUCH, quota_for
from tests.support.scenes import HOST

ROLLING = ("Deployment", "StatefulSet", "DaemonSet")
WORKLOADS = (*ROLLING, "Job", "ReplicaSet", "ReplicationController")


def identity(obj):
    return obj["kind"], key_of(obj)


def random_edits(draw, dump, manifests):
    """Edits of some teams. To a DaemonSet's rollout the order of edits to nodes matters, so it meets one at most."""
    names = draw.sample([*TEAMS, ROOMY], draw.choice([1, 3, 4, 5, 5]))
    daemon_sets = [each for each in dump if each["kind"] == "DaemonSet"]
    stuck = [each for each in daemon_sets if not _is_rolled_out(each)]
    # Chance decides whether a rollout's next pod is one that no new pod will follow.
    left_alone = any(each["status"]["numberMisscheduled"] for each in stuck)
    system = draw.random() < 0.25 and not left_alone
    with_nodes = [] if system or left_alone else names[:1] if stuck else names
    teams = (Team(draw, name, dump, manifests) for name in [*names, *[SYSTEM] * system])
    return [edit for team in teams for edit in team.edits(of_nodes=team.name in with_nodes)]


class Team:
    def __init__(self, draw, name, dump, manifests):
        self.draw, self.name = draw, name
        self.dumped = {identity(each): each for each in dump}
        own = [
            each
            for each in manifests
            if identity(each) in self.dumped
            and name in (each["metadata"].get("namespace"), each["metadata"]["name"].split("-")[0])
        ]
        self.nodes, self.bare_pods, self.quotas = (
            [each for each in own if each["kind"] == kind] for kind in ("Node", "Pod", "ResourceQuota")
        )
        self.workloads = [each for each in own if each["kind"] in WORKLOADS]
        self.pods = [
            each
            for each in dump
            if each["kind"] == "Pod" and each["metadata"]["namespace"] == name and not is_finished(each)
            if controller_of(each)
        ]
        self.down = [each for each in dump if each["kind"] == "Node" and not is_ready(each)]
        self.has_room = name in (ROOMY, SYSTEM)
        wanting = [each for each in self.workloads if each["spec"].get(_count_field(each))]
        self.is_shared = len(wanting) > 1
        self.workload = draw.choice(self.workloads if self.has_room else wanting or self.workloads)

    def edits(self, of_nodes):
        choices = {self.reapply: 2}
        if self.name != SYSTEM:
            choices |= {self.scale_to_zero: 1}
        if len(self.workloads) > 1 and (self.has_room or len(self.workloads) == 2):
            choices |= {self.delete_workload: 1}
        if of_nodes and self.nodes:
            choices |= {self.close_node: 1}
        if self.has_room or (not self.is_shared and self._has_one_template()):
            choices |= {self.copy_workload: 3}
            choices |= {self.scale: 5} if self.name != SYSTEM else {}
            choices |= {self.copy_pod: 2} if self.bare_pods else {}
            choices |= {self.change_quota: 4} if self.quotas else {}
            choices |= {self.delete_pod: 2} if self._pods_to_delete() else {}
            if self.workload["kind"] in ROLLING and self._rolls_in_any_order():
                choices |= {self.change_template: 7}
            if of_nodes and self.nodes:
                choices |= {self.evict: 2, self.delete_node: 2, self.copy_node: 2, self.label_node: 2}
                choices |= {self.close_node_and_scale: 2}
                choices |= {self.open_node: 6} if self._closed_nodes() else {}
                # Two teams cannot take so many nodes down that a zone's evictions stop. A quota takes minutes to
                # let go of the pods that are left terminating.
                choices |= {self.fail_or_repair_node: 6} if self.name in TEAMS[:2] and not self.quotas else {}
        elif not self.is_shared and self.workload["kind"] == "Deployment" and self._can_never_run():
            choices |= {} if self.quotas else {self.scale: 3, self.roll_back: 3}
        return self.draw.choices([*choices], [*choices.values()])[0]()

    def reapply(self):
        everything = [*self.workloads, *self.nodes, *self.bare_pods, *self.quotas]
        return [self._change("re-apply", each, lambda obj: None) for each in everything]

    def scale(self):
        return self._scale_to(self.draw.randint(1, 8))

    def scale_to_zero(self):
        return self._scale_to(0)

    def _scale_to(self, count):
        field = _count_field(self.workload)
        return [self._change(f"set {field} to {count}", self.workload, lambda obj: obj["spec"].update({field: count}))]

    def change_template(self):
        """Pods of two sizes or selectors come to share nodes only where it cannot matter which pod is where."""
        draw = self.draw
        changes = [{"image": f"app:{draw.randint(1, 4)}"}] * 3 + [{"pool": NOWHERE}]
        changes += (
            [] if self.dumped[identity(self.workload)]["status"].get("numberMisscheduled") else [{"cpu": TOO_MUCH}]
        )
        if self.name == SYSTEM:
            changes += [{"cpu": "30m"}, {"disk": "hdd"}, {"disk": "ssd"}]
        elif self.has_room or len(self._nodes_in_use()) == 1 or _is_recreated(self.workload):
            changes += [{"cpu": "1"}, {"cpu": "2"}, {"cpu": "3"}, {"disk": "ssd"}]
        if any(labels_of(each)["pool"].endswith("spare") for each in self.nodes):
            changes += [{"pool": f"{self.name}-spare"}] * 2
        change = draw.choice(changes)
        if self.name == ROOMY and draw.random() < 0.3:
            change = change | {"replicas": draw.randint(1, 6)}
        return [self._change(f"set {change}", self.workload, lambda obj: _set_in_template(obj, change))]

    def roll_back(self):
        """To what the pods that still run have."""
        running = [pod["spec"] for pod in self.pods if node_of(pod)]
        if len({_shape(spec) for spec in running}) != 1:
            return self.reapply()
        image, cpu, selector = _shape(running[0])
        change = {"image": image, "cpu": cpu, **dict(selector)}
        return [self._change(f"roll back to {change}", self.workload, lambda obj: _set_in_template(obj, change))]

    def copy_workload(self):
        old = self.workload["metadata"]["name"]
        new, everywhere = self._new_name("twin"), self.draw.random() < 0.5
        is_job, pods = self.workload["kind"] == "Job", self.workload["spec"]["template"]["spec"]
        preempts = not (is_job or self.quotas or self.has_room or "affinity" in pods) and self.draw.random() < 0.3

        def rename(obj):
            obj |= json.loads(json.dumps(obj).replace(old, new)) if everywhere else {}
            obj["metadata"]["name"] = new
            if preempts:
                obj["spec"]["template"]["spec"]["priorityClassName"] = "urgent"

        what = f"copy as {new}{', labels too' * everywhere}{', urgent' * preempts}"
        edit = self._change(what, self.workload, rename, "copy")
        # The API server refuses a copy of a Job's generated selector.
        return [edit | {"dumped": edit["manifest"]} if is_job else edit]

    def copy_pod(self):
        new = self._new_name("extra")

        def rename(obj):
            obj["metadata"]["name"] = new
            obj["spec"].pop("nodeName", None)

        return [self._change(f"copy as {new}", self.draw.choice(self.bare_pods), rename, "copy")]

    def delete_pod(self):
        return [self._change("delete", self.draw.choice(self._pods_to_delete()), lambda obj: None, "delete")]

    def delete_workload(self):
        return [self._change("delete", self.workload, lambda obj: None, "delete")]

    def change_quota(self):
        (quota,) = self.quotas
        hard = {name: quota_for(name, self.draw.randint(1, 9)) for name in quota["spec"]["hard"]}
        return [self._change(f"set {hard}", quota, lambda obj: obj["spec"].update(hard=dict(hard)))]

    def close_node(self):
        if self.draw.random() < 0.5:
            return self._taint("NoSchedule")
        return [self._change("cordon", self._node(), lambda obj: obj["spec"].update(unschedulable=True))]

    def close_node_and_scale(self):
        return self.close_node() + self.scale()

    def evict(self):
        return self._taint("NoExecute")

    def _taint(self, effect):
        taint = {"key": self._new_name("repair"), "effect": effect}
        return [self._change(effect, self._node(), lambda obj: obj["spec"].setdefault("taints", []).append(taint))]

    def open_node(self):
        """The taint that came with a cordon is left to its controller."""

        def reopen(obj):
            kept = [each for each in obj["spec"].get("taints", ()) if not each["key"].startswith("repair")]
            obj["spec"].update(unschedulable=False, taints=kept)

        return [self._change("uncordon and untaint", self.draw.choice(self._closed_nodes()), reopen)]

    def label_node(self):
        node = self._node()
        labels = labels_of(node)
        other_pool = self.name if labels["pool"] != self.name else f"{self.name}-spare"
        label = self.draw.choice([{"pool": other_pool}, {"disk": "hdd" if labels["disk"] == "ssd" else "ssd"}])
        return [self._change(f"label {label}", node, lambda obj: obj["metadata"]["labels"].update(label))]

    def copy_node(self):
        new, hostname_too = self._new_name(f"{self.name}-new"), self.draw.random() < 0.7

        def rename(obj):
            obj["metadata"]["name"] = new
            obj["metadata"]["labels"] |= {HOST: new} if hostname_too else {}

        node = self._node()
        return [self._change(f"copy as {new}", node, rename, "copy")] if is_ready(node) else self.reapply()

    def fail_or_repair_node(self):
        down = [each for each in self.nodes if not is_ready(each)]
        status = "True" if down else self.draw.choice(["False", "Unknown"])

        def report(obj):
            condition_of(obj, "Ready")["status"] = status

        return [self._change(f"Ready is {status}", down[0] if down else self._node(), report)]

    def delete_node(self):
        return [self._change("delete", self._node(), lambda obj: None, "delete")]

    def _change(self, what, manifest, change, action="change"):
        forms = {"dumped": deepcopy(self.dumped[identity(manifest)]), "manifest": deepcopy(manifest)}
        for each in forms.values():
            change(each)
        return {"what": f"{' '.join(identity(manifest))}: {what}", "team": self.name, "action": action, **forms}

    def _node(self):
        return self.draw.choice(self.nodes)

    def _new_name(self, stem):
        return f"{stem}{self.draw.randrange(10**5, 10**6)}"

    def _pods_to_delete(self):
        """None of a Job, for which it matters whether the pod failed or never was."""
        owned = [pod for pod in self.pods if controller_of(pod)["kind"] != "Job"]
        down = {key_of(each) for each in self.down}
        return [pod for pod in [*self.bare_pods, *owned] if node_of(self.dumped[identity(pod)]) not in down]

    def _closed_nodes(self):
        return [each for each in self.nodes if each["spec"].get("unschedulable") or each["spec"].get("taints")]

    def _open_nodes(self):
        wanted = self.workload["spec"]["template"]["spec"]["nodeSelector"].items()
        chosen = (each for each in self.nodes if wanted <= labels_of(each).items() and each not in self._closed_nodes())
        return {each["metadata"]["name"] for each in chosen}

    def _nodes_in_use(self):
        return self._open_nodes() | set(filter(None, map(node_of, self.pods)))

    def _rolls_in_any_order(self):
        """Whether a rollout gains the same room whichever old pod goes first."""
        if self.has_room:
            return self.name == ROOMY or not self.down
        return len(self._nodes_in_use()) <= 1 or self._nodes_in_use() == self._open_nodes()

    def _has_one_template(self):
        """Whether all pods are as new ones would be, so that it is all the same which of them gets a place."""
        shapes = {_shape(spec) for spec in (self.workload["spec"]["template"]["spec"], *(p["spec"] for p in self.pods))}
        return len(shapes) == 1 and _is_rolled_out(self.dumped[identity(self.workload)])

    def _can_never_run(self):
        _, cpu, selector = _shape(self.workload["spec"]["template"]["spec"])
        return cpu == TOO_MUCH or ("pool", NOWHERE) in selector


def _count_field(workload):
    return "parallelism" if workload["kind"] == "Job" else "replicas"


def _is_rolled_out(workload):
    status = workload["status"]
    if workload["kind"] == "DaemonSet":
        return status.get("updatedNumberScheduled", 0) == status["desiredNumberScheduled"]
    return workload["kind"] not in ROLLING or status.get("updatedReplicas", 0) == status.get("replicas", 0)


def _is_recreated(workload):
    return workload["spec"].get("strategy") == {"type": "Recreate"}


def _shape(spec):
    (main,) = spec["containers"]
    cpu = str(main.get("resources", {}).get("requests", {}).get("cpu", "1")).replace("1000m", "1")
    return main["image"], cpu, tuple(sorted(spec["nodeSelector"].items()))


def _set_in_template(workload, change):
    spec = workload["spec"]["template"]["spec"]
    (main,) = spec["containers"]
    for name, value in change.items():
        if name == "replicas":
            workload["spec"][name] = value
        elif name == "image":
            main[name] = value
        elif name == "cpu":
            main.setdefault("resources", {}).setdefault("requests", {})[name] = value
        else:
            spec.setdefault("nodeSelector", {})[name] = value
