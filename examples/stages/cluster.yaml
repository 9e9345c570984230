apiVersion: v1
kind: Node
metadata:
  name: node-a
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
spec:
  completions: 8
  parallelism: 4
  template:
    metadata:
      annotations:
        example.com/training-time: 10m
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: example.com/train:1
        resources:
          requests: {cpu: "4", memory: 8Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: final-model
  annotations:
    seatrial.io/create-at: 5m
spec:
  template:
    metadata:
      annotations:
        example.com/training-time: 30m
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: example.com/train:1
        resources:
          requests: {cpu: "8", memory: 24Gi}
