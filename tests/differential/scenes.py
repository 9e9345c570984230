"""Seeded small clusters, as manifests, in which the choice among nodes cannot change how many pods run.

A team has a namespace, nodes of its own and one workload, whose pods each take one whole CPU. Every node has half a CPU
more, which is room for all the DaemonSets' pods and small bare pods. The team `roomy` has several workloads, and room
for all of them on any one of its nodes. Workloads and bare pods have no hyphen in their names, so a pod's name shows
its owner.
"""

from tests.support.recorded_cluster import make
from tests.support.scenes import HOST, ZONE, avoiding

ROOMY, SYSTEM = "roomy", "kube-system"
TEAMS = ("red", "green", "blue", "gold")
RUN_FOR, BRIEF, LONG = "seatrial.io/run-for", "1s", "1000h"
TOO_MUCH, NOWHERE = "900", "nowhere"
PRIORITIES = {"urgent": 100, "kept": 1000}
STRATEGIES = [
    {},
    {},
    {"strategy": {"type": "Recreate"}},
    {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}},
    {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}},
    {"strategy": {"rollingUpdate": {"maxSurge": "50%", "maxUnavailable": "50%"}}},
]


def scene(draw):
    """Lists of manifests. Each list is loaded once the cluster is at rest after the one before."""
    ground = [make("v1", "Namespace", team) for team in (*TEAMS, ROOMY)]
    ground += [make("scheduling.k8s.io/v1", "PriorityClass", name, value=value) for name, value in PRIORITIES.items()]
    ground += [node(draw, f"{ROOMY}-{number}", ROOMY, 200) for number in range(2)]
    pods, workloads, late = [], [], []
    for team in TEAMS:
        sizes = [draw.randint(2, 4) for _ in range(draw.choice([1, 1, 2, 3]))]
        ground += [node(draw, f"{team}-{number}", team, size) for number, size in enumerate(sizes)]
        if draw.random() < 0.5:
            ground.append(node(draw, f"{team}-spare", f"{team}-spare", draw.randint(2, 5)))
        kind = draw.choice(["Deployment"] * 5 + ["StatefulSet"] * 3 + ["Job", "ReplicaSet", "ReplicationController"])
        main = workload(draw, kind, f"{team}app", team, draw.randint(1, min(sum(sizes) + 2, 7)))
        if draw.random() < 0.15:
            main["spec"]["template"]["spec"]["affinity"] = avoiding({"app": f"{team}app"})
        if draw.random() < 0.25:
            ground.append(limit_range(draw, team))
            del main["spec"]["template"]["spec"]["containers"][0]["resources"]
        ground += storage(draw, team, draw.choice([3, 10])) if kind == "StatefulSet" else []
        pods += bare_pods(draw, team)
        workloads.append(main)
        if draw.random() < 0.45:
            draw.choice([ground, ground, late]).append(quota(draw, team, main))
    ground += storage(draw, ROOMY, 10)
    pods += bare_pods(draw, ROOMY)
    for name, kind in {"web": "Deployment", "db": "StatefulSet", "train": "Job"}.items():
        workloads.append(workload(draw, kind, name, ROOMY, draw.randint(1, 3)))
    done = workload(draw, "Job", "migrate", ROOMY, 1)
    done["spec"]["completions"], done["spec"]["template"]["metadata"]["annotations"] = 1, {RUN_FOR: BRIEF}
    workloads += [done, *(daemon_set(draw, name) for name in ("agent", "logs")[: draw.randint(1, 2)])]
    return [ground, pods, workloads, late]


def node(draw, name, pool, cpus):
    room = {"cpu": f"{cpus}500m", "memory": "256Gi", "pods": "110"}
    labels = {HOST: name, ZONE: draw.choice("ab"), "pool": pool, "disk": draw.choice(["ssd", "hdd"])}
    labels |= {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady"}
    status = {"capacity": room, "allocatable": dict(room), "conditions": [ready]}
    return make("v1", "Node", name, metadata={"labels": labels}, spec={}, status=status)


def pod_spec(draw, cpu, **spec):
    main = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu, "memory": "64Mi"}}}
    if draw.random() < 0.5:
        main |= {"env": [{"name": "MODE", "value": "live"}], "ports": [{"containerPort": 80}]}
        main["readinessProbe"] = {"httpGet": {"port": 80}}
    return {"containers": [main], **spec}


def workload(draw, kind, name, team, count):
    pods = pod_spec(draw, draw.choice(["1", "1000m", 1]), nodeSelector={"pool": team})
    template = {"metadata": {"labels": {"app": name}}, "spec": pods}
    spec = {"replicas": count, "selector": {"matchLabels": {"app": name}}, "template": template}
    if kind == "Job":
        pods["restartPolicy"], template["metadata"]["annotations"] = "Never", {RUN_FOR: LONG}
        spec = {"parallelism": count, "completions": 20, "podReplacementPolicy": "Failed", "template": template}
        ignoring = {
            "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]
        }
        spec |= draw.choice([{}, {"backoffLimit": 0}, {"podFailurePolicy": ignoring}, {"completionMode": "Indexed"}])
        return make("batch/v1", kind, name, team, spec=spec)
    if kind == "ReplicationController":
        return make("v1", kind, name, team, spec={**spec, "selector": {"app": name}})
    if kind == "Deployment":
        spec |= draw.choice(STRATEGIES)
    if kind == "StatefulSet":
        claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": team}
        claim["resources"] = {"requests": {"storage": "1Gi"}}
        spec |= {"serviceName": name, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}
        spec |= draw.choice([{}, {}, {"podManagementPolicy": "Parallel"}, {"updateStrategy": {"type": "OnDelete"}}])
    return make("apps/v1", kind, name, team, spec=spec)


def daemon_set(draw, name):
    where = draw.choice([{}, {"nodeSelector": {"disk": "ssd"}}, {"tolerations": [{"operator": "Exists"}]}])
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(draw, "20m", priorityClassName="kept", **where)}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    if bounds := draw.choice([None, {"maxUnavailable": 3}, {"maxUnavailable": 0, "maxSurge": 3}]):
        spec["updateStrategy"] = {"rollingUpdate": bounds}
    return make("apps/v1", "DaemonSet", name, SYSTEM, spec=spec)


def bare_pods(draw, team):
    """One that takes a whole CPU before the workload comes, and a small one that may wait for a label."""
    specs = {
        "tool": pod_spec(draw, "1", nodeSelector={"pool": team}, priorityClassName="kept"),
        "probe": pod_spec(draw, "10m", nodeSelector={"pool": team, "disk": "ssd"}, priorityClassName="kept"),
    }
    return [make("v1", "Pod", team + name, team, spec=spec) for name, spec in specs.items() if draw.random() < 0.35]


def storage(draw, team, count):
    mode = draw.choice(["Immediate", "Immediate", "WaitForFirstConsumer"])
    fields = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": mode}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": team}
    spec["nfs"] = {"server": "files.invalid", "path": "/"}
    volumes = [make("v1", "PersistentVolume", f"{team}-{number}", spec=spec) for number in range(count)]
    return [make("storage.k8s.io/v1", "StorageClass", team, **fields), *volumes]


def limit_range(draw, team):
    limit = {"type": "Container", "defaultRequest": {"cpu": "1", "memory": "64Mi"}}
    return make(
        "v1", "LimitRange", "defaults", team, spec={"limits": [limit | draw.choice([{}, {"max": {"cpu": "3"}}])]}
    )


def quota(draw, team, workload):
    """Parallel pods would race for the last claims."""
    in_order = workload["kind"] == "StatefulSet" and "podManagementPolicy" not in workload["spec"]
    storage_names = ["persistentvolumeclaims", "requests.storage"] if in_order else []
    name = draw.choice(["pods", "count/pods", "requests.cpu", "cpu", "requests.memory", *storage_names])
    return make("v1", "ResourceQuota", "budget", team, spec={"hard": {name: quota_for(name, draw.randint(2, 6))}})


def quota_for(name, pods):
    amounts = {"cpu": f"{pods}500m", "memory": f"{pods * 64}Mi", "storage": f"{pods}Gi"}
    return amounts.get(name.removeprefix("requests."), str(pods))
