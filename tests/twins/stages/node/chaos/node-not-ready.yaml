apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-not-ready
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.metadata.labels["node-not-ready.stage.kwok.x-k8s.io"]', operator: In, values: ["true"]}
      - {key: '.status.phase', operator: In, values: ["Running"]}
  weight: 10000
  delay:
    durationMilliseconds: 1000
    jitterDurationMilliseconds: 1000
    durationFrom: {expressionFrom: '.metadata.annotations["node-not-ready.stage.kwok.x-k8s.io/delay"]'}
    jitterDurationFrom: {expressionFrom: '.metadata.annotations["node-not-ready.stage.kwok.x-k8s.io/jitter-delay"]'}
  next:
    statusTemplate: |
      conditions: [{type: Ready, status: "False", reason: nodeFailed, lastHeartbeatTime: {{ Now | Quote }}}]
