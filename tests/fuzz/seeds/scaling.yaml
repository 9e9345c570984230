apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, labels: {federatedhpa.karmada.io/enabled: "true"}}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
  - {type: ContainerResource, containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "80"}}}
  - {type: External, external: {metric: {name: requests}, target: {type: Value, value: "200"}}}
  - type: Object
    object:
      describedObject: {apiVersion: apps/v1, kind: Deployment, name: web}
      metric: {name: requests}
      target: {type: AverageValue, averageValue: "90"}
  behavior:
    scaleUp: {tolerance: 50m, policies: [{type: Percent, value: 100, periodSeconds: 15}]}
    scaleDown: {stabilizationWindowSeconds: 15, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 30}]}
---
apiVersion: seatrial.io/v1alpha1
kind: Load
metadata: {name: web}
spec:
  target: {kind: Deployment, name: web}
  cpu: [{at: 0s, value: 500m}, {at: 20s, value: "2"}, {at: 70s, value: 300m}]
  memory: 1Gi
  metrics:
    requests: [{at: 0s, value: "100"}]
