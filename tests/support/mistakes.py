"""Changes to the manifests of `manifests.py`, by what an API server makes of them.

A line is `BASE PATH = YAML`, where `-` removes the field and `;` adds another change. The error must be within the
last field that is changed, or within the one after `@`. In a path, `C` is the first container and `T` the template.
"""

from typing import NamedTuple

import yaml

from tests.support.manifests import GONE, changed, manifest, steps_of

_SHORT = {"C": "spec.containers.0", "T": "spec.template", "R": "requiredDuringSchedulingIgnoredDuringExecution"}

REFUSED = """
deployment kind = Deploymnet
deployment kind = deployment
deployment kind = - @ apiVersion
deployment apiVersion = apps/v2
deployment apiVersion = v1
deployment apiVersion = extensions/v1beta1
deployment apiVersion = app/v1
cronjob apiVersion = batch/v1beta1
budget apiVersion = policy/v1beta1
hpa apiVersion = autoscaling/v2beta2
configmap kind = Configmap
configmap apiVersion = v2
role apiVersion = rbac.authorization.k8s.io/v1beta1
deployment spec.replica = 3
deployment replicas = 3
deployment spec.replicas = "3"
deployment spec.replicas = -1
deployment spec.replicas = 1.5
deployment spec.serviceName = web
deployment spec.containers = []
deployment spec.selector = - @ spec
deployment spec.selector.matchLabels.app = other @ spec.selector
deployment spec.selector = {app: web}
deployment spec.strategy.type = Recreate @ spec.strategy.rollingUpdate
deployment spec.strategy.rollingUpdate = {maxSurge: 0, maxUnavailable: 0}
deployment spec.strategy.rollingUpdate.maxUnavailable = 110%
deployment spec.progressDeadlineSeconds = 5
deployment status.readyReplica = 1
deployment T.C.resource = {requests: {cpu: 1}}
deployment T.C.resources.request = {cpu: 1}
deployment T.C.resources.limits.cpu = 50m
deployment T.C.resources.requests.memory = 1GB
deployment T.C.resources.requests.gpu = 1
deployment T.C.resources.requests.[nvidia.com/gpu] = 1
deployment T.C.resources.limits.[nvidia.com/gpu] = 0.5
deployment T.C.resources.limits.hugepages-big = 1Gi
deployment T.C.image = - @ T.C
deployment T.C.env = [{name: PORT, value: 8080}]
deployment T.C.env = [{name: DEBUG, value: true}]
deployment T.C.env = {PORT: "8080"}
deployment T.C.volumeMounts = [{name: config, mountPath: /etc}]
deployment T.C.command = run
deployment T.C.args = [--port, 80]
deployment T.C.nodeSelector = {a: b}
deployment T.spec.containers.1 = {name: app, image: other}
deployment T.spec.initContainers = [{name: app, image: other}]
deployment T.spec.restartPolicy = Never
deployment T.spec.activeDeadlineSeconds = 5
deployment T.spec.tolerations = [{key: a, operator: Exists, value: b}]
deployment T.spec.affinity = {podAffinity: {R: [{labelSelector: {}}]}}
deployment T.metadata.labels.version = 1.2
deployment T.metadata.labels.version = two words
deployment metadata.name = Web
deployment metadata.label = {a: b}
deployment metadata.annotations = {a/b/c: d}
pod spec.containers = [] @ spec
pod spec.nodeName = Node_1
pod spec.priorityClassName = none
pod spec.runtimeClassName = none
pod spec.dnsPolicy = None @ spec
pod spec.ephemeralContainers = [{name: debug, image: busybox}]
pod spec.hostPID = true ; spec.shareProcessNamespace = true
pod spec.os = {name: windows} ; C.securityContext = {runAsUser: 1}
pod spec.schedulingGates = [{name: a}, {name: a}]
pod spec.resources = {requests: {cpu: 50m}}
pod C.image = "nginx "
pod C.imagePullPolicy = always
pod C.securityContext = {privileged: true, allowPrivilegeEscalation: false}
pod C.securityContext = {fsGroup: 1}
pod C.securityContext = {seccompProfile: {type: Localhost}}
pod C.resources.claims = [{name: gpu}]
pod metadata.ownerReferences = [{kind: ReplicaSet, name: web}]
rich C.ports.1.name = http
rich C.ports.1.name = a-very-long-port-name
rich C.ports.1.hostPort = 8080 @ C.ports.1
rich C.ports.1.containerPort = 70000
rich C.ports.1.containerPort = "81"
rich C.ports.1.port = 81
rich C.ports.0.protocol = HTTP
rich spec.hostNetwork = true @ C.ports.0.hostPort
rich C.env.0.valueFrom = {fieldRef: {fieldPath: metadata.name}}
rich C.env.1.valueFrom.fieldRef.fieldPath = spec.node
rich C.env.2.valueFrom.secretKeyRef.key = - @ C.env.2.valueFrom.secretKeyRef
rich C.env.0.name = A=B
rich C.livenessProbe.tcpSocket = {port: 80}
rich C.livenessProbe.httpGet = - @ C.livenessProbe
rich C.livenessProbe.httpGet.port = "80"
rich C.livenessProbe.httpGet.url = /
rich C.livenessProbe.successThreshold = 2
rich C.livenessProbe.periodSeconds = 5s
rich C.readinessProbe.terminationGracePeriodSeconds = 5
rich C.lifecycle.preStop.sleep.seconds = 31
rich C.volumeMounts.1.mountPath = /a
rich C.volumeMounts.0.subPath = ../b
rich C.volumeMounts.1.mountPropagation = Bidirectional
rich C.volumeDevices = [{name: host, devicePath: /dev/a}]
rich C.resources.limits.[example.com/gpu] = 2
rich spec.initContainers.0.restartPolicy = - @ spec.initContainers.0.readinessProbe
rich spec.volumes.2.name = tmp
rich spec.volumes.1.secret = {secretName: a}
rich spec.volumes.0.configMap.defaultMode = 644
rich spec.volumes.0.configMap.secretName = a
rich spec.volumes.3.persistentVolumeClaim = {name: data}
rich spec.volumes.6.ephemeral.volumeClaimTemplate.spec.accessModes = []
rich spec.tolerations.0.effect = NoSchedule @ spec.tolerations.0.tolerationSeconds
rich spec.affinity.nodeAffinity.R.nodeSelectorTerms.0.matchExpressions.0.values = []
rich spec.affinity.nodeAffinity.R.nodeSelectorTerms.0.matchExpressions.0.operator = Equals
rich spec.topologySpreadConstraints.0.maxSkew = 0
rich spec.topologySpreadConstraints.0.whenUnsatisfiable = Never
rich spec.nodeSelector.gpu = true
rich spec.hostAliases.0.ip = db
statefulset spec.volumeClaimTemplates.0.spec.resources = {}
statefulset spec.strategy = {type: Recreate}
statefulset metadata.name = a.b
daemonset spec.replicas = 2
daemonset spec.updateStrategy.rollingUpdate.maxSurge = 1
replicaset T.spec = - @ T
controller spec.selector = {matchLabels: {app: web}}
job T.spec.restartPolicy = Always
job T.spec.restartPolicy = - @ T.spec
job spec.selector = {matchLabels: {app: web}}
job spec.backoffLimitPerIndex = 1
job spec.podFailurePolicy.rules.0.onExitCodes.values = [0]
job spec.podFailurePolicy.rules.0.onExitCodes.containerName = other
cronjob spec.schedule = "* * *"
cronjob spec.schedule = TZ=UTC 0 3 * * *
cronjob spec.timeZone = Paris
cronjob spec.jobTemplate.T.C.resources.limits.memory = 1Mi
service spec.type = Nodeport
service spec.ports = []
service spec.ports.1.name = - @ spec.ports.1
service spec.ports.1.port = 80 @ spec.ports.1
service spec.ports.0.nodePort = 80
service spec.ports.0.targetPort = "80"
service spec.ports.0.containerPort = 80
service spec.selector = {matchLabels: {app: web}}
service spec.clusterIP = None
service spec.type = ClusterIP @ spec.externalTrafficPolicy
service spec.loadBalancerSourceRanges = [10.0.0.0/8]
service metadata.name = 1web
headless spec = {type: ExternalName}
claim spec.accessModes = [ReadWrite]
claim spec.accessModes = [ReadWriteOncePod, ReadOnlyMany]
claim spec.resources.requests.storage = 0
claim spec.storageClass = fast
claim spec.capacity = {storage: 1Gi}
volume spec.csi = - @ spec
volume spec.hostPath = {path: /data}
volume spec.persistentVolumeReclaimPolicy = Keep
volume spec.csi = - ; spec.nodeAffinity = - ; spec.local = {path: /data} @ spec
class volumeBindingMode = Lazy
class parameters.iops = 3000
class spec = {provisioner: a}
node spec.taints.1 = {key: k, effect: NoSchedule}
node spec.taints.0.effect = Never
node spec.unschedulable = "true"
node status.allocatble = {cpu: 1}
node status.capacity.pods = 1.5
namespace metadata.name = a.b
priority value = 2000000000
priority metadata.name = system-mine
runtime handler = - @ apiVersion
budget spec.maxUnavailable = 1
budget spec.minAvailable = 150%
budget spec.minAvailable = "1"
hpa spec.maxReplicas = 1
hpa spec.minReplicas = 0
hpa spec.scaleTargetRef.apiVersion = - @ spec.scaleTargetRef
hpa spec.targetCPUUtilizationPercentage = 50
hpa spec.metrics.0.type = Pods
hpa spec.metrics.0.resource.targetAverageUtilization = 50
limits spec.limits.0.min.cpu = 3
limits spec.limits.0.type = Pod @ spec.limits.0.default
quota spec.hard.cpus = 1
quota spec.scopes = [BestEffort] @ spec.hard.[requests.cpu]
configmap data.port = 8080
configmap data.a/b = c
secret data.password = not base64
secret stringData = - @ type
account secret = a
"""
ACCEPTED = """
pod metadata.creationTimestamp = null ; status = {}
pod C.resources = null
pod spec.initContainers = [{name: a, image: b, restartPolicy: Never}]
pod C.restartPolicy = Always
pod C.resources = {limits: {cpu: 0.1, memory: 1e9}}
pod C.resources.requests.memory = 100m
pod C.env = [{name: a.b-c d}, {name: A, value: ""}, {name: A, value: b}]
pod C.ports = [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53}]
pod C.imagePullPolicy = ""
pod spec.volumes = [{name: plain}]
pod spec.tolerations = [{operator: Exists}]
pod spec.nodeName = nowhere
pod spec.schedulerName = other
pod spec.terminationGracePeriodSeconds = 0
pod spec.affinity = {}
pod metadata.labels.empty = ""
pod metadata.annotations.[Example.com/Note] = any text
rich C.livenessProbe.periodSeconds = 0
rich C.env.1.valueFrom.fieldRef.fieldPath = metadata.labels['app']
deployment spec.replicas = 0
deployment spec.strategy = {type: Recreate}
deployment spec.strategy.rollingUpdate.maxSurge = 200%
deployment T.spec.priorityClassName = later
deployment T.metadata.creationTimestamp = null
statefulset T.C.volumeMounts = [{name: data, mountPath: /data}]
statefulset spec.serviceName = -
job spec.manualSelector = true ; spec.selector = {matchLabels: {a: b}} ; T.metadata = {labels: {a: b}}
cronjob spec.schedule = "@hourly"
service spec.ports.1 = {name: dns, port: 80, protocol: UDP}
headless spec = {type: ExternalName, externalName: db.example.com.}
claim spec.storageClassName = ""
budget spec = {}
hpa apiVersion = autoscaling/v1 ; spec.metrics = - ; spec.behavior = - ; spec.targetCPUUtilizationPercentage = 50
node metadata.namespace = default
priority value = -5
role metadata.name = system:Viewer
"""
REFUSED_EDITS = """
pod C.name = other
pod C.env = [{name: A, value: b}]
pod C.command = [run]
pod spec.containers.1 = {name: more, image: nginx} @ spec.containers
pod spec.nodeSelector = {disk: ssd}
pod spec.nodeName = a
pod spec.restartPolicy = Never
pod spec.schedulingGates = [{name: late}]
pod spec.terminationGracePeriodSeconds = 5
pod C.resources.requests.ephemeral-storage = 1Gi
pod C.resources.limits.memory = - @ C.resources.limits
pod C.resources.limits = {cpu: 100m, memory: 64Mi}
pod metadata.labels.app = two words
rich spec.activeDeadlineSeconds = 200
rich spec.tolerations.0.value = other @ spec.tolerations
rich C.imagePullPolicy = Never
gated spec.nodeSelector.disk = hdd
deployment T.metadata.labels.app = b ; spec.selector.matchLabels.app = b
deployment spec.replica = 3
deployment T.C.resources.limits.memory = 1Mi
replicaset T.metadata.labels.app = b ; spec.selector.matchLabels.app = b
daemonset T.metadata.labels.app = b ; spec.selector.matchLabels.app = b
statefulset spec.serviceName = other
statefulset spec.podManagementPolicy = Parallel
statefulset spec.volumeClaimTemplates.0.spec.resources.requests.storage = 2Gi
statefulset spec.volumeClaimTemplates = - @ spec
job T.C.image = other
job spec.completions = 5
job spec.completionMode = Indexed
job spec.podFailurePolicy.rules.0.action = Ignore
service spec.type = ClusterIP ; spec.externalTrafficPolicy = - ; spec.clusterIP = None
headless spec.ports = [{port: 80}] ; spec.clusterIP = 10.96.0.99
claim spec.resources.requests.storage = 2Gi
claim spec.storageClassName = fast
claim spec.accessModes = [ReadWriteMany]
volume spec.csi.volumeHandle = b
volume spec.volumeMode = Block
volume spec.nodeAffinity.required.nodeSelectorTerms.0.matchExpressions.0.values = [b]
class parameters.type = hdd
class reclaimPolicy = Retain
class volumeBindingMode = Immediate
priority value = 11
priority preemptionPolicy = PreemptLowerPriority
runtime handler = other
node spec.podCIDR = 10.2.0.0/24
quota spec.scopes = [Terminating]
driver spec.attachRequired = true
secret type = Opaque
"""
ACCEPTED_EDITS = """
pod C.image = other
pod metadata.labels = {tier: front}
pod spec.activeDeadlineSeconds = 50
pod C.resources.requests.cpu = 0.1
gated spec.schedulingGates = -
gated spec.nodeSelector.zone = a
deployment spec.replicas = 3
deployment spec.replicas = -
deployment T.C.image = other
deployment spec.strategy = {type: Recreate}
controller T.metadata.labels.app = b ; spec.selector.app = b
statefulset spec.replicas = 2 ; T.C.image = other
daemonset T.spec.nodeSelector = {a: b}
job spec.parallelism = 1 ; spec.suspend = true
cronjob spec.schedule = 0 4 * * * ; spec.jobTemplate.T.C.image = other
service spec.type = ClusterIP ; spec.externalTrafficPolicy = -
service spec.selector.app = other
claim spec.volumeName = a
claim spec.resources.requests.storage = 1024Mi
volume spec.capacity.storage = 2Gi ; spec.persistentVolumeReclaimPolicy = Delete
class allowVolumeExpansion = false
priority description = b
node spec.unschedulable = true ; spec.taints = -
budget spec.minAvailable = - ; spec.maxUnavailable = 1
hpa spec.maxReplicas = 9
configmap data = {b: c}
"""
ONLY_HERE = {
    "A namespace that does not exist": "pod metadata.namespace = unmade",
    "A custom resource with no CustomResourceDefinition": "role apiVersion = example.com/v1",
    "A pod's own `priority` or `overhead`": "pod spec.priority = 5\npod spec.overhead = {cpu: 1}",
    "A mistake beyond `metadata` in a kind that is not checked": "role rule = []",
    "A mistake deep in a `status` that is not read": "service status.loadBalancer.ingres = []",
    "Empty text where a field must be set or left out": 'claim spec.volumeMode = ""',
    "A Service's `clusterIP` outside the cluster's range": "service spec.clusterIP = 192.0.2.1",
    "A wrong combination of a storage driver's own fields": """
        pod spec.volumes = [{name: a, iscsi: {targetPortal: a, iqn: wrong, lun: 0}}]""",
}
"""By the first words of their rows in the docs."""
EDITS_ONLY_HERE = {"A change of a pod's `cpu` or `memory`": "pod C.resources.requests.cpu = 200m"}
ONLY_THERE = {
    "More replicas than the [limit](limits.md)": "deployment spec.replicas = 1000000",
    "A LimitRange with no name": "limits metadata.name = -",
    "A `status` that cannot be read": "pod status.phase = Sleeping",
}


class Case(NamedTuple):
    line: str
    before: dict
    after: dict
    place: list


def _steps(path):
    return steps_of(".".join(_SHORT.get(step, step) for step in path.split(".")))


def cases(table, prefix):
    """Each has a name of its own."""
    for number, line in enumerate(filter(None, map(str.strip, table.splitlines()))):
        base, _, rest = line.partition(" ")
        changes, _, place = rest.partition(" @ ")
        after = before = manifest(base, f"{prefix}-{number}")
        for change in changes.split(" ; "):
            path, _, text = change.partition(" = ")
            value = GONE if text == "-" else yaml.safe_load(text.replace("{R:", f"{{{_SHORT['R']}:"))
            after = changed(after, _steps(path), value)
        yield Case(line, before, after, _steps(place or path))
