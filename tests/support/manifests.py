"""Valid manifests of each kind, and a way to change one field of them."""

import copy
import re

import yaml

GONE = object()

_TEXT = """
pod: &pod
  apiVersion: v1
  kind: Pod
  metadata: {labels: {app: web}, annotations: {note: text}}
  spec: &spec
    containers:
    - {name: app, image: nginx, resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}}
rich:
  <<: *pod
  spec:
    containers:
    - name: app
      image: nginx
      imagePullPolicy: Always
      command: [run]
      ports: [{name: http, containerPort: 80, hostPort: 8080, protocol: TCP}, {name: admin, containerPort: 81}]
      env:
      - {name: A, value: b}
      - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: C, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}
      - {name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      envFrom: [{prefix: X_, configMapRef: {name: c}}]
      resources: {requests: {cpu: 1, example.com/gpu: 1}, limits: {cpu: 2, example.com/gpu: 1}}
      volumeMounts: [{name: files, mountPath: /a, subPath: b, readOnly: true}, {name: tmp, mountPath: /tmp}]
      livenessProbe:
        httpGet: {path: /, port: http, scheme: HTTP, httpHeaders: [{name: A, value: b}]}
        periodSeconds: 5
      readinessProbe: {exec: {command: [ok]}, successThreshold: 2}
      startupProbe: {grpc: {port: 81}, failureThreshold: 9}
      lifecycle: {preStop: {sleep: {seconds: 5}}}
      securityContext: {runAsUser: 1000, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    initContainers: [{name: proxy, image: envoy, restartPolicy: Always, readinessProbe: {tcpSocket: {port: 90}}}]
    volumes:
    - {name: files, configMap: {name: c, defaultMode: 256, items: [{key: a, path: b}]}}
    - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
    - {name: host, hostPath: {path: /var, type: Directory}}
    - {name: data, persistentVolumeClaim: {claimName: data}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 600}}]}}
    - {name: info, downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.labels}}]}}
    - name: scratch
      ephemeral:
        volumeClaimTemplate: {spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    nodeSelector: {disk: ssd}
    tolerations: [{key: k, operator: Equal, value: v, effect: NoExecute, tolerationSeconds: 5}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 5, podAffinityTerm: {topologyKey: zone, namespaces: [a], labelSelector: {matchLabels: {app: web}}}}
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
    securityContext: {fsGroup: 1, sysctls: [{name: net.core.somaxconn, value: "1"}]}
    hostAliases: [{ip: 10.0.0.1, hostnames: [db]}]
    dnsConfig: {nameservers: [10.0.0.2], searches: [example.com], options: [{name: ndots, value: "2"}]}
    hostname: web
    serviceAccountName: web
    restartPolicy: OnFailure
    activeDeadlineSeconds: 100
    readinessGates: [{conditionType: example.com/ready}]
gated: {<<: *pod, spec: {<<: *spec, schedulingGates: [{name: wait}], nodeSelector: {disk: ssd}}}
deployment:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    replicas: 2
    selector: &selector {matchLabels: {app: web}}
    template: &template {metadata: {labels: {app: web}}, spec: *spec}
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 10%}}
    minReadySeconds: 5
    revisionHistoryLimit: 2
replicaset: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: *selector, template: *template}}
controller: {apiVersion: v1, kind: ReplicationController, spec: {selector: {app: web}, template: *template}}
statefulset:
  apiVersion: apps/v1
  kind: StatefulSet
  spec:
    serviceName: db
    selector: *selector
    template: *template
    updateStrategy: {rollingUpdate: {partition: 1}}
    volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]
daemonset:
  apiVersion: apps/v1
  kind: DaemonSet
  spec: {selector: *selector, template: *template, updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}
job:
  apiVersion: batch/v1
  kind: Job
  spec: &job
    completions: 4
    parallelism: 2
    backoffLimit: 1
    template: {spec: {<<: *spec, restartPolicy: Never}}
    podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: app, operator: In, values: [1, 2]}}]}
cronjob:
  apiVersion: batch/v1
  kind: CronJob
  spec: {schedule: 0 3 * * *, timeZone: Europe/Paris, concurrencyPolicy: Forbid, jobTemplate: {spec: *job}}
service:
  apiVersion: v1
  kind: Service
  spec:
    type: NodePort
    selector: {app: web}
    externalTrafficPolicy: Local
    sessionAffinity: ClientIP
    ports: [{name: http, port: 80, targetPort: http, protocol: TCP}, {name: admin, port: 81, targetPort: 8081}]
headless: {apiVersion: v1, kind: Service, spec: {clusterIP: None}}
claim: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {<<: *claim, storageClassName: slow, volumeMode: Block}}
volume:
  apiVersion: v1
  kind: PersistentVolume
  spec:
    capacity: {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    persistentVolumeReclaimPolicy: Retain
    csi: {driver: disk.example.com, volumeHandle: a, volumeAttributes: {a: b}}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
class:
  apiVersion: storage.k8s.io/v1
  kind: StorageClass
  provisioner: disk.example.com
  parameters: {type: ssd}
  reclaimPolicy: Delete
  allowVolumeExpansion: true
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
node:
  apiVersion: v1
  kind: Node
  spec: {podCIDR: 10.1.0.0/24, unschedulable: false, taints: [{key: k, value: v, effect: NoSchedule}]}
  status: {capacity: {cpu: 4, pods: 110}}
namespace: {apiVersion: v1, kind: Namespace}
priority: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10, preemptionPolicy: Never, description: a}
runtime: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: kata, overhead: {podFixed: {cpu: 1}}}
budget:
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  spec: {minAvailable: 1, selector: *selector, unhealthyPodEvictionPolicy: AlwaysAllow}
hpa:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    minReplicas: 2
    maxReplicas: 5
    metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
    - {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 5}}}
    behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
limits:
  apiVersion: v1
  kind: LimitRange
  metadata: {namespace: kube-public}
  spec: {limits: [{type: Container, min: {cpu: 1}, default: {cpu: 2}, max: {cpu: 4}, maxLimitRequestRatio: {cpu: 2}}]}
quota:
  apiVersion: v1
  kind: ResourceQuota
  metadata: {namespace: kube-public}
  spec: {hard: {pods: 5, requests.cpu: 2}, scopes: [NotTerminating]}
driver: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {attachRequired: false, fsGroupPolicy: File}}
configmap: {apiVersion: v1, kind: ConfigMap, data: {a.txt: b}, binaryData: {c: YQ==}}
secret: {apiVersion: v1, kind: Secret, type: kubernetes.io/tls, data: {tls.crt: YQ==}, stringData: {tls.key: b}}
account: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: a}]}
role: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
"""
VALID = yaml.safe_load(_TEXT)
CLUSTER_WIDE = ("volume", "class", "node", "namespace", "priority", "runtime", "driver")


def manifest(base, name):
    # Through text, so that parts which the anchors share become copies.
    obj = yaml.safe_load(yaml.dump(VALID[base], Dumper=_NoAliases))
    place = {} if base in CLUSTER_WIDE else {"namespace": "default"}
    return {**obj, "metadata": {"name": name, **place, **obj.get("metadata", {})}}


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def steps_of(path):
    """From a path like `spec.containers.0.limits.[example.com/gpu]`."""
    return [int(step) if step.isdigit() else step.strip("[]") for step in re.findall(r"\[.*?\]|[^.]+", path)]


def changed(obj, steps, value):
    obj = holder = copy.deepcopy(obj)
    *parents, last = steps
    for step in parents:
        holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder[step]
    if value is GONE:
        del holder[last]
    elif isinstance(holder, list):
        holder[last : last + 1] = [value]
    else:
        holder[last] = value
    return obj


def mutations(value, steps=()):
    """Each way to spoil one field, as the steps to it and its new value."""
    if steps:
        yield steps, GONE
        wrong = {str: (7, "Not Valid!", "other"), int: ("text", -1, 0, 70_000), bool: ("true", not value)}
        yield from ((steps, each) for each in wrong.get(type(value), ("text", type(value)())))
    if isinstance(value, dict):
        yield (*steps, "unheardOf"), "1"
    if isinstance(value, list):
        yield (*steps, len(value)), value[0]
    for step, part in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from mutations(part, (*steps, step))
