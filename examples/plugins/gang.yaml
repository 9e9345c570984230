# Three workers that must start together, on a node that has room for all three only after a minute.
apiVersion: v1
kind: Node
metadata: {name: node-1}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata:
  name: backup
  annotations: {seatrial.io/run-for: 1m}
spec:
  nodeName: node-1
  containers:
  - {name: main, image: backup, resources: {requests: {cpu: "2"}}}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: train, namespace: default}
spec: {minMember: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      labels: {scheduling.x-k8s.io/pod-group: train}
      annotations: {seatrial.io/run-for: 10m}
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: train, resources: {requests: {cpu: "1"}}}
