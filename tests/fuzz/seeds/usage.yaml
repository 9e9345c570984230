apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {kwok.x-k8s.io/usage-cpu: 300m}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}}}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: db}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  maxReplicas: 5
  targetCPUUtilizationPercentage: 50
---
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetrics
metadata: {name: db-0}
timestamp: "2026-01-01T00:00:40Z"
window: 15s
containers: [{name: app, usage: {cpu: 400m, memory: 1Gi}}]
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ResourceUsage
metadata: {name: db-1}
spec:
  usages: [{containers: [app], usage: {cpu: {value: 600m}}}]
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterResourceUsage
metadata: {name: rest}
spec:
  selector: {matchNamespaces: [default], matchNames: [db-2]}
  usages: [{usage: {cpu: {expression: 'Quantity("200m")'}}}]
---
apiVersion: seatrial.io/v1alpha1
kind: Outage
metadata: {name: blind}
spec: {of: metrics, from: 40s, to: 60s}
