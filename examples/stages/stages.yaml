# A pod takes 5 to 15 s to pull its image, then trains for as long as its annotation says. One in five fails early.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pull-image
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .status.phase, operator: In, values: [Pending]}
  delay:
    durationMilliseconds: 5000
    jitterDurationMilliseconds: 15000 # An upper limit, not an addition.
  next:
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      conditions:
      - {type: Ready, status: "True"}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: train
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .status.phase, operator: In, values: [Running]}
  weight: 4
  delay:
    durationFrom:
      expressionFrom: '.metadata.annotations["example.com/training-time"]'
  next:
    statusTemplate: |
      phase: Succeeded
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: run-out-of-memory
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .status.phase, operator: In, values: [Running]}
  weight: 1
  delay:
    durationMilliseconds: 30000
    jitterDurationMilliseconds: 120000
  next:
    statusTemplate: |
      phase: Failed
      reason: OutOfMemory
