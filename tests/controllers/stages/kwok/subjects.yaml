# What the expressions of expressions.jsonl read, as an API server would serve it.
pod:
  apiVersion: v1
  kind: Pod
  metadata:
    name: web-1
    namespace: shop
    uid: u-1
    generation: 1
    creationTimestamp: "2026-01-01T00:00:00Z"
    labels: {app: web, tier: Front, replica: "3"}
    annotations: {delay: 1m30s, weight: "07", ratio: "0.5", steps: '{"b": 2, "a": [1, 2.5]}', list: "a, b,c", city: Zürich}
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: web, uid: u-0, controller: true}]
  spec:
    nodeName: a
    priority: 100
    restartPolicy: Never
    terminationGracePeriodSeconds: 30
    containers:
    - name: main
      image: example.com/web:1.2
      ports: [{containerPort: 80, protocol: TCP}]
      env: [{name: SLEEP, value: "20"}]
      resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {example.com/gpu: "2"}}
    - {name: side, image: example.com/side, resources: {}}
  status:
    phase: Running
    startTime: "2026-01-01T00:00:05Z"
    conditions:
    - {type: Ready, status: "True", lastProbeTime: null, lastTransitionTime: "2026-01-01T00:00:07Z"}
    containerStatuses:
    - {name: main, image: i, imageID: "", ready: true, restartCount: 2, lastState: {}, state: {running: {startedAt: "2026-01-01T00:00:06Z"}}}
    - {name: side, image: i, imageID: "", ready: false, restartCount: 0, lastState: {}, state: {waiting: {reason: Pulling}}}
node:
  apiVersion: v1
  kind: Node
  metadata: {name: a, creationTimestamp: "2026-01-01T00:00:00Z"}
  spec: {taints: [{key: gpu, effect: NoSchedule}]}
  status: {allocatable: {cpu: "8", memory: 32Gi}}
widget:
  apiVersion: example.com/v1
  kind: Widget
  metadata: {name: w, namespace: shop, creationTimestamp: "2026-01-01T00:00:00Z", labels: {app: web}}
  spec: {replicas: 3, ratio: 0.5, size: 2Gi, paused: false, wait: 45s, sizes: [3, 1, 2], nothing: null}
  status: {ready: 2}
