# Karmada's FederatedHPA: the hub reads all members' metrics and decides the total.
apiVersion: autoscaling.karmada.io/v1alpha1
kind: FederatedHPA
metadata: {name: checkout, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 6
  maxReplicas: 60
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]
