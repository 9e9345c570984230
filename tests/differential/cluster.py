"""A real control plane with every controller and admission plugin that is on by default, and faked kubelets."""

import json
import subprocess
import time
from collections import Counter

import yaml

from seatrial.kube.kinds import KINDS
from seatrial.kube.objects import condition_of, is_terminating
from seatrial.kube.pods import is_finished, is_ready, node_of
from seatrial.kube.times import SECOND, format_time
from tests.differential.scenes import BRIEF, RUN_FOR
from tests.support.plane import MERGE_PATCH, Plane, body_of, collection_url, object_url

DUMPED = """nodes,namespaces,pods,deployments,replicasets,replicationcontrollers,statefulsets,daemonsets,\
controllerrevisions,jobs,cronjobs,hpa,pdb,services,resourcequotas,limitranges,pv,pvc,storageclasses,csidrivers,csinodes,\
csistoragecapacities,volumeattachments,priorityclasses,runtimeclasses"""
POD_MAKERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job")
NODE_FAILURES = {"False": "not-ready", "Unknown": "unreachable"}
PATIENCE_SECONDS = 180
QUIET_SECONDS = 1.5
"""The Job controller, the scheduler's volume binding and the eviction from a failed node each wait for a second."""


def tally(pods):
    """{namespace/workload: [running, pending]} from each living pod's namespace, name and node."""
    counts = Counter((f"{namespace}/{name.split('-')[0]}", bool(node)) for namespace, name, node in pods)
    return {owner: [counts[owner, True], counts[owner, False]] for owner, _ in sorted(counts)}


def counts_of(objects):
    living = (each for each in objects if each["kind"] == "Pod" and not is_finished(each))
    return tally((pod["metadata"]["namespace"], pod["metadata"]["name"], node_of(pod)) for pod in living)


class Cluster(Plane):
    def __enter__(self):
        super().__enter__()
        try:
            self.scheduler({"podMaxBackoffSeconds": 1})
            # No kubelet sends heartbeats.
            flags = ["--node-monitor-grace-period=24h", "--node-monitor-period=200ms", "--node-eviction-rate=100"]
            self.controllers(["*"], flags)
            self._wait(lambda: self.api.get("/api/v1/namespaces/default/serviceaccounts/default").is_success)
        except BaseException:
            self.__exit__()
            raise
        return self

    def apiserver(self):
        self._plane.start_api_server([], [f"--default-{each}-toleration-seconds=1" for each in NODE_FAILURES.values()])

    def all(self, kind):
        known = {"apiVersion": "v1" if kind == "ResourceQuota" else KINDS[kind].api_version, "kind": kind}
        return [known | each for each in body_of(self.api.get(collection_url({**known, "metadata": {}})))["items"]]

    def dump(self):
        return yaml.load(self.kubectl("get", DUMPED, "-A", "-o", "yaml"), yaml.CSafeLoader)["items"]

    def counts(self):
        return counts_of(self.all("Pod"))

    def send(self, verb, objects):
        """`kubectl apply` or `create`. What a quota refuses is left out, as it is for a user."""
        try:
            self.kubectl(verb, "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        except subprocess.CalledProcessError as error:
            faults = [line for line in error.stderr.splitlines() if not line.startswith("Warning")]
            assert all("exceeded quota" in line for line in faults), error.stderr

    def rest(self, quiet=QUIET_SECONDS):
        """Play the kubelets until the controllers have caught up and no pod has changed for `quiet` seconds."""
        seen, since, retried = None, 0, False

        def is_at_rest():
            nonlocal seen, since, retried
            pods = self.all("Pod")
            self._play_kubelets(pods)
            versions = [pod["metadata"]["resourceVersion"] for pod in pods]
            if versions != seen:
                seen, since, retried = versions, time.monotonic(), False
            elif not retried and self._has_caught_up(pods):
                self._retry_refused()
                since, retried = time.monotonic(), True
            return retried and time.monotonic() - since > quiet and self._has_caught_up(pods)

        self._wait(is_at_rest)

    def _wait(self, is_done):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done():
            assert time.monotonic() < deadline, self.kubectl("get", "nodes,all,quota", "-A")
            time.sleep(0.1)

    def _has_caught_up(self, pods):
        tried = all(pod["status"].get("conditions") for pod in pods)
        workloads = (each for kind in ("Deployment", *POD_MAKERS) if kind != "Job" for each in self.all(kind))
        return (
            tried
            and all(each["status"].get("hard") == each["spec"]["hard"] for each in self.all("ResourceQuota"))
            and all(map(_has_its_taints, self.all("Node")))
            and all(_is_observed(each) for each in workloads)
        )

    def _retry_refused(self):
        """After a quota's refusals a controller waits for up to 1000 s, unless its workload is written to."""
        limited = {each["metadata"]["namespace"] for each in self.all("ResourceQuota")}
        for each in (each for kind in POD_MAKERS for each in self.all(kind)):
            if each["metadata"]["namespace"] in limited:
                for value in ("now", None):
                    self.patch(each, {"metadata": {"annotations": {"retry": value}}})

    def _play_kubelets(self, pods):
        """Also removes the pods of deleted nodes, which the real garbage collector does only after a minute."""
        nodes = {each["metadata"]["name"]: is_ready(each) for each in self.all("Node")}
        for pod in (each for each in pods if node_of(each) and nodes.get(node_of(each), True)):
            if node_of(pod) not in nodes or is_terminating(pod):
                if not is_finished(pod):
                    self._report(pod, "Failed", *([] if node_of(pod) in nodes else ["DisruptionTarget"]))
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
                self.api.request("DELETE", object_url(pod), json=options)
            elif not is_ready(pod) and not is_finished(pod):
                brief = pod["metadata"].get("annotations", {}).get(RUN_FOR) == BRIEF
                self._report(pod, *(["Succeeded"] if brief else ["Running", "ContainersReady", "Ready"]))

    def _report(self, pod, phase, *true):
        now = format_time(time.time_ns() // SECOND * SECOND)
        conditions = {each["type"]: each for each in pod["status"].get("conditions", ())}
        for name in ("ContainersReady", "Ready", *true):
            conditions[name] = {"type": name, "status": str(name in true), "lastTransitionTime": now}
        # A Job's back-off counts from its pod's end, so an end long ago spares the wait.
        end = "2020-01-01T00:00:00Z" if phase == "Failed" else now
        ended = {"terminated": {"exitCode": 137 if phase == "Failed" else 0, "startedAt": end, "finishedAt": end}}
        running = phase == "Running"
        main = {"name": "main", "image": pod["spec"]["containers"][0]["image"], "imageID": "", "restartCount": 0}
        main |= {"ready": running, "state": {"running": {"startedAt": now}} if running else ended}
        status = {"phase": phase, "startTime": now, "conditions": [*conditions.values()], "containerStatuses": [main]}
        patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        answer = self.api.patch(f"{object_url(pod)}/status", json=patch, headers=MERGE_PATCH)
        assert answer.is_success or answer.status_code in (404, 409) or "metadata.uid" in answer.text, answer.text


def _has_its_taints(node):
    failure = NODE_FAILURES.get(condition_of(node, "Ready")["status"])
    due = [failure] * 2 * bool(failure) + ["unschedulable"] * node["spec"].get("unschedulable", False)
    keys = (each["key"].partition("node.kubernetes.io/")[2] for each in node["spec"].get("taints", ()))
    return sorted(filter(None, keys)) == due


def _is_observed(workload):
    # A StatefulSet whose pod is refused gets no new status.
    return workload["kind"] == "StatefulSet" or (
        workload["status"].get("observedGeneration") == workload["metadata"]["generation"]
    )
