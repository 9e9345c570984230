apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchLabels: {app: staged}
    matchExpressions: [{key: .status.podIP, operator: DoesNotExist}, {key: .metadata.deletionTimestamp, operator: DoesNotExist}]
  weightFrom: {expressionFrom: '.metadata.annotations["example.test/weight"]'}
  delay: {durationMilliseconds: 1000, jitterDurationMilliseconds: 5000}
  next:
    finalizers: {add: [{value: example.test/hold}]}
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
      podIP: {{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions: [{type: Ready, status: "True"}]
      containerStatuses:
      {{ range .spec.containers }}
      - {name: {{ .name | Quote }}, ready: true}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: finish}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions: [{jq: {key: .status.phase, operator: In, values: [Running]}}]
  delay:
    durationFrom: {jq: {expression: '.metadata.annotations["example.test/takes"]'}}
  steps:
  - patch: {subresource: status, root: status, type: merge, template: "phase: Succeeded"}
  - patch: {type: json, template: '[{op: add, path: /metadata/labels/done, value: "yes"}]'}
  - event: {type: Normal, reason: Done, message: done}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions: [{key: .status.phase, operator: In, values: [Succeeded]}]
  immediateNextStage: true
  next: {finalizers: {empty: true}, delete: true}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-fails}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchLabels: {topology.kubernetes.io/zone: b}
    matchExpressions: [{key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["False"]}]
  delay: {durationMilliseconds: 15000}
  next:
    patches:
    - {subresource: status, root: status, type: strategic, template: 'conditions: [{type: Ready, status: "False"}]'}
---
apiVersion: batch/v1
kind: Job
metadata: {name: staged}
spec:
  completions: 3
  parallelism: 2
  template:
    metadata: {labels: {app: staged}, annotations: {example.test/takes: 20s, example.test/weight: "2"}}
    spec: {restartPolicy: Never, containers: [{name: app, image: "app:1", resources: {requests: {cpu: "1"}}}]}
