// Starting points for the editor. Each can be created as it stands, any number of times.

const indented = (text, spaces) => text.replace(/^(?=.)/gm, " ".repeat(spaces));

const containers = (cpu, memory) => `containers:
- name: main
  image: registry.k8s.io/pause:3.10
  resources:
    requests:
      cpu: ${cpu}
      memory: ${memory}`;

export const node = (name, zone, cpu, memory) => `apiVersion: v1
kind: Node
metadata:
  name: ${name}
  labels:
    kubernetes.io/hostname: ${name}
    topology.kubernetes.io/zone: ${zone}
status:
  allocatable:
    cpu: ${cpu}
    memory: ${memory}
    pods: 110
`;

export const pod = (name, cpu, memory) => `apiVersion: v1
kind: Pod
metadata:
  name: ${name}
  namespace: default
spec:
${indented(containers(cpu, memory), 2)}
`;

export const workload = (kind, name, fields, cpu, memory) => `apiVersion: apps/v1
kind: ${kind}
metadata:
  name: ${name}
  namespace: default
spec:
${fields.map((field) => `  ${field}\n`).join("")}  selector:
    matchLabels: {app: ${name}}
  template:
    metadata:
      labels: {app: ${name}}
    spec:
${indented(containers(cpu, memory), 6)}
`;

const jobSpec = `template:
  metadata:
    annotations:
      seatrial.io/run-for: 2m  # How long each pod runs.
  spec:
    restartPolicy: Never
${indented(containers("1", "1Gi"), 4)}`;

const head = (apiVersion, kind, name, namespaced = false) => `apiVersion: ${apiVersion}
kind: ${kind}
metadata:
  name: ${name}
${namespaced ? "  namespace: default\n" : ""}`;

export const TEMPLATES = {
  Cluster: {
    Node: (id) => `${node(`node-${id}`, "zone-a", 8, "32Gi")}# spec:
#   taints: [{key: dedicated, value: batch, effect: NoSchedule}]
`,
    Namespace: (id) => head("v1", "Namespace", `team-${id}`),
    PriorityClass: (id) => `${head("scheduling.k8s.io/v1", "PriorityClass", `high-${id}`)}value: 1000
preemptionPolicy: PreemptLowerPriority
`,
  },
  Workloads: {
    Pod: (id) => `${pod(`pod-${id}`, "500m", "1Gi")}  # nodeSelector: {topology.kubernetes.io/zone: zone-a}
  # tolerations: [{key: dedicated, operator: Exists}]
`,
    Deployment: (id) => workload("Deployment", `web-${id}`, ["replicas: 3"], "500m", "512Mi"),
    StatefulSet: (id) => workload("StatefulSet", `db-${id}`, ["replicas: 3", `serviceName: db-${id}`], "1", "4Gi"),
    DaemonSet: (id) => workload("DaemonSet", `agent-${id}`, [], "100m", "128Mi"),
    Job: (id) => `${head("batch/v1", "Job", `job-${id}`, true)}spec:
  completions: 6
  parallelism: 2
${indented(jobSpec, 2)}
`,
    CronJob: (id) => `${head("batch/v1", "CronJob", `cron-${id}`, true)}spec:
  schedule: "*/5 * * * *"
  jobTemplate:
    spec:
${indented(jobSpec, 6)}
`,
  },
  Storage: {
    StorageClass: (id) => `${head("storage.k8s.io/v1", "StorageClass", `disks-${id}`)}provisioner: disks.example.com
volumeBindingMode: WaitForFirstConsumer
`,
    PersistentVolume: (id) => `${head("v1", "PersistentVolume", `volume-${id}`)}spec:
  storageClassName: manual
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /data}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - {key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}
`,
    PersistentVolumeClaim: (id) => `${head("v1", "PersistentVolumeClaim", `claim-${id}`, true)}spec:
  storageClassName: manual
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
`,
  },
};

const byKind = Object.assign({}, ...Object.values(TEMPLATES));
export const hasTemplate = (kind) => Object.hasOwn(byKind, kind);
export const templateText = (kind) => byKind[kind](Math.random().toString(36).slice(2, 6));
