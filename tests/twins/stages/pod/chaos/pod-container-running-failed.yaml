apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-container-running-failed
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.labels["pod-container-running-failed.stage.kwok.x-k8s.io"]', operator: In, values: ["true"]}
      - {key: '.status.phase', operator: In, values: ["Running"]}
  weight: 10000
  delay:
    durationMilliseconds: 1000
    jitterDurationMilliseconds: 1000
    durationFrom: {expressionFrom: '.metadata.annotations["pod-container-running-failed.stage.kwok.x-k8s.io/delay"]'}
    jitterDurationFrom: {expressionFrom: '.metadata.annotations["pod-container-running-failed.stage.kwok.x-k8s.io/jitter-delay"]'}
  next:
    statusTemplate: |
      phase: Failed
