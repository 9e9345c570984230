"""Builds a generated case on a real control plane and writes down what kube-scheduler does with it.

A record is `{"name", "config", "objects"}` plus one of:
- `"probes": [{"pod", "expect"}]`, where `expect` has keys of `seatrial explain -o json`;
- `"tie_free"` and `"steps"`, each step an `{"event", "resource"}` or a probe with its `"stored"` form and `"node"`.
"""

import time
from copy import deepcopy

from tests.conformance.cases.case import Delete, Patch, common_objects, labels_of, name_of
from tests.conformance.cases.families import generate
from tests.conformance.scheduler_log import SchedulerLog
from tests.support.plane import body_of, collection_url, object_url

CONFIG_HEADER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
BINDING, WAITING_FOR_VOLUMES = "Attempting to bind pod", "Trying to bind volumes"
FAILED = ("Unable to schedule pod", "Error scheduling pod")
GATED = "Pod moved to an internal scheduling queue, because the pod is gated"
# The scheduler logs nothing when it learns of a change to a Namespace or a Service.
UNLOGGED_CHANGE_SECONDS = 0.5


class Oracle:
    """Needs a plane to itself."""

    def __init__(self, plane):
        self.plane = plane
        self.common = [self._create(obj) for obj in common_objects()]

    def record(self, family, seed):
        self.case = case = generate(family, seed)
        try:
            objects = self._create_cluster()
            self.plane.scheduler(case.config, verbosity=10, flags=["--logging-format=json"])
            self.log = SchedulerLog(self.plane.log("kube-scheduler"))
            self.log.wait_for("Handlers synced")
            answers = self._play_steps() if case.steps else {"probes": [self._ask_alone(pod) for pod in case.probes]}
        finally:
            self.plane.stop("kube-scheduler")
            self._clear_cluster()
        config = case.config and CONFIG_HEADER | case.config
        return {"name": f"{family}-{seed}", "config": config, "objects": self.common + objects, **answers}

    def _create(self, obj):
        made = self.plane.create({key: value for key, value in obj.items() if key != "terminating"})
        if "status" in obj and obj["kind"] != "Node":
            made = self.plane.patch(obj, {"status": obj["status"]}, "status")
        if _terminating(obj):
            made = self.plane.delete(obj, grace_seconds=3600)
        return _stored(made)

    def _create_cluster(self):
        objects = [self._create(obj) for obj in self.case.objects]
        held = [self._create(_gated(pod)) for pod in self.case.probes if self._needs_holding(pod)]
        claims = [
            self._create(_owned(claim, pod))
            for pod in objects + held
            if pod["kind"] == "Pod"
            for claim in self.case.claims_of.get(name_of(pod), [])
        ]
        return objects + claims

    def _needs_holding(self, pod):
        """A status, or a claim that names the pod's UID, can only follow the pod, so a gate holds it meanwhile."""
        return "status" in pod or name_of(pod) in self.case.claims_of

    def _clear_cluster(self):
        made = self.case.objects + self.case.probes + [step for step in self.case.steps if isinstance(step, dict)]
        for obj in made:
            if "finalizers" in obj["metadata"] and self._exists(obj):
                self.plane.patch(obj, {"metadata": {"finalizers": None}})
        for url in {collection_url(obj) for obj in made}:
            body_of(self.plane.api.request("DELETE", url, json={"gracePeriodSeconds": 0}))
        for namespace in (obj for obj in self.common if obj["kind"] == "Namespace"):
            self.plane.patch(namespace, {"metadata": {"labels": labels_of(namespace)}})

    def _exists(self, obj):
        return self.plane.api.get(object_url(obj)).is_success

    def _ask_alone(self, pod):
        self.log.forget()
        if self._needs_holding(pod):
            pod = _stored(self.plane.patch(pod, {"spec": {"schedulingGates": None}}))
            pod["status"].pop("conditions", None)
        else:
            self.plane.create(pod)
        expect, _ = self._verdict(pod)
        self._remove(pod)
        if self.log.find(WAITING_FOR_VOLUMES, pod=pod):
            self.log.wait_for("Pod doesn't exist in informer cache", pod=pod)
        if pod is not self.case.probes[-1]:
            self._restore_victims(pod)
        return {"pod": pod, "expect": expect}

    def _verdict(self, pod):
        """What the scheduler found, and the node it chose among the best."""
        if pod["spec"].get("schedulingGates"):
            self.log.wait_for(GATED, pod=pod)
            return {"feasible": []}, None
        outcome = self.log.wait_for(BINDING, WAITING_FOR_VOLUMES, *FAILED, pod=pod)
        if outcome["msg"].startswith(FAILED):
            return {"feasible": [], "message": outcome["err"], **self._preemption(pod)}, None
        if outcome["msg"].startswith(BINDING):
            self.log.wait_for("Add event for scheduled pod", pod=pod)
        chosen = self.log.find(BINDING, "AssumePodVolumes", pod=pod)[0]["node"]["name"]
        totals = {entry["node"]: entry["score"] for entry in self.log.find("Calculated node's final", pod=pod)}
        scores = {}
        for entry in self.log.find("Plugin scored node", pod=pod):
            scores.setdefault(entry["node"], {})[entry["plugin"]] = entry["score"]
        best = sorted(node for node, total in totals.items() if total == max(totals.values())) or [chosen]
        return {"feasible": sorted(totals) or [chosen], "best": best, "scores": dict(sorted(scores.items()))}, chosen

    def _preemption(self, pod):
        targets = self.log.find("the target node for the preemption", pod=pod)
        if not targets:
            return {}
        self.log.wait_for("Async Preemption finished", preemptor=pod)
        names = sorted(f"{victim['metadata']['namespace']}/{name_of(victim)}" for victim in self._victims(pod))
        return {"nominated": targets[0]["node"], "victims": names}

    def _victims(self, pod):
        names = {entry["victim"]["name"] for entry in self.log.find("Preemptor Pod preempted", preemptor=pod)}
        return [each for each in self.case.all("Pod") if name_of(each) in names]

    def _restore_victims(self, pod):
        for victim in self._victims(pod):
            self._remove(victim)
            self._create(victim)
            self.log.wait_for("Add event for scheduled pod", pod=victim)

    def _remove(self, pod):
        state = "scheduled" if self.plane.delete(pod)["spec"].get("nodeName") else "unscheduled"
        self.log.wait_for(f"Delete event for {state} pod", pod=pod)

    def _play_steps(self):
        played = []
        for step in self.case.steps:
            self.log.forget()
            if isinstance(step, Patch):
                played += self._patch(step) if self._exists(step.target) else []
            elif isinstance(step, Delete):
                played += self._delete(step) if self._exists(step.target) else []
            elif step["kind"] == "Pod" and "nodeName" not in step["spec"]:
                probe = self._ask_and_keep(step)
                if self.case.tie_free and len(probe["expect"].get("best", [])) > 1:
                    break
                played.append(probe)
            else:
                played.append(self._seen("Add", self._create(step)))
        return {"tie_free": self.case.tie_free, "steps": played}

    def _ask_and_keep(self, pod):
        stored = self._create(pod)
        expect, node = self._verdict(pod)
        if node is None:
            self._remove(pod)
        return {"pod": pod, "expect": expect, "stored": stored, "node": node}

    def _patch(self, step):
        before = self.plane.get(step.target)
        return self._updated(before, self.plane.patch(step.target, step.patch, step.subresource))

    def _delete(self, step):
        before = self.plane.get(step.target)
        if step.grace_seconds:
            return self._updated(before, self.plane.delete(step.target, step.grace_seconds))
        doomed = [*self._pods_on(before), before] if before["kind"] == "Node" else [before]
        for obj in doomed:
            self.plane.delete(obj)
        return [self._seen("Delete", _stored(obj)) for obj in doomed]

    def _pods_on(self, node):
        """Finished pods are left out: the scheduler does not watch them."""
        fields = f"spec.nodeName={name_of(node)},status.phase!=Succeeded,status.phase!=Failed"
        listed = body_of(self.plane.api.get("/api/v1/pods", params={"fieldSelector": fields}))
        return [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in listed["items"]]

    def _updated(self, before, after):
        changed = before["metadata"]["resourceVersion"] != after["metadata"]["resourceVersion"]
        return [self._seen("Update", _stored(after))] if changed else []

    def _seen(self, event, obj):
        """The step to record, once the scheduler knows of it."""
        if obj["kind"] == "Pod":
            self.log.wait_for(f"{event} event for scheduled pod", pod=obj)
        elif obj["kind"] == "Node":
            self.log.wait_for(f"{event} event for node", node=obj)
        else:
            time.sleep(UNLOGGED_CHANGE_SECONDS)
        return {"event": event, "resource": obj}


def _terminating(obj):
    """A finished pod would vanish at once, so it is not deleted."""
    return obj.get("terminating", False) and obj["status"]["phase"] not in ("Succeeded", "Failed")


def _stored(obj):
    obj["metadata"].pop("managedFields", None)
    return obj


def _gated(pod):
    return pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": "example.test/not-yet"}]}}


def _owned(claim, pod):
    claim = deepcopy(claim)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": pod["metadata"]["uid"], "controller": True}
    claim["metadata"]["ownerReferences"] = [owner]
    return claim
