apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-init-container-completed
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.status.conditions.[] | select(.type == "Initialized") | .status', operator: In, values: ["False"]}
      - {key: '.status.initContainerStatuses', operator: Exists}
  weight: 1
  delay:
    durationMilliseconds: 1000
    jitterDurationMilliseconds: 5000
    durationFrom: {expressionFrom: '.metadata.annotations["pod-init-container-completed.stage.kwok.x-k8s.io/delay"]'}
    jitterDurationFrom: {expressionFrom: '.metadata.annotations["pod-init-container-completed.stage.kwok.x-k8s.io/jitter-delay"]'}
  next:
    statusTemplate: |
      conditions: [{type: Initialized, status: "True"}]
