apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-create
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.status.phase', operator: In, values: ["Pending"]}
      - {key: '.status.podIP', operator: DoesNotExist}
  weight: 1
  delay:
    durationMilliseconds: 1000
    jitterDurationMilliseconds: 5000
    durationFrom: {expressionFrom: '.metadata.annotations["pod-create.stage.kwok.x-k8s.io/delay"]'}
    jitterDurationFrom: {expressionFrom: '.metadata.annotations["pod-create.stage.kwok.x-k8s.io/jitter-delay"]'}
  next:
    statusTemplate: |
      podIP: {{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions: [{type: Initialized, status: "{{ if .spec.initContainers }}False{{ else }}True{{ end }}"}]
