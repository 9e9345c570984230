apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: checkout}}
  template:
    metadata:
      labels: {app: checkout}
      annotations: {pod-ready.stage.kwok.x-k8s.io/delay: 30s}    # from binding to Ready
    spec:
      containers:
      - {name: app, image: checkout, resources: {requests: {cpu: "1", memory: 1Gi}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: checkout, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 2
  maxReplicas: 30
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
  - {type: Pods, pods: {metric: {name: requests_per_second}, target: {type: AverageValue, averageValue: "80"}}}
  behavior:
    scaleDown:
      policies: [{type: Pods, value: 2, periodSeconds: 120}]
---
apiVersion: seatrial.io/v1alpha1
kind: Load
metadata: {name: checkout, namespace: shop}
spec:
  target: {kind: Deployment, name: checkout}
  cpu: {csv: requests.csv, scale: 10m}    # each request a second takes 10 millicores
  metrics:
    requests_per_second: {csv: requests.csv}
