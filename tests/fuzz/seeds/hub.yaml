apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web}
spec:
  priority: 1
  preemption: Always
  conflictResolution: Overwrite
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  placement:
    clusterAffinity: {clusterNames: [east, west], exclude: [north]}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference:
        staticWeightList:
        - {targetCluster: {clusterNames: [east]}, weight: 2}
        - {targetCluster: {labelSelector: {matchLabels: {region: far}}}, weight: 1}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: rest}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}]
  placement:
    replicaScheduling: {replicaSchedulingType: Divided, weightPreference: {dynamicWeight: AvailableReplicas}}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: west, labels: {region: far}}
spec: {syncMode: Push}
---
apiVersion: seatrial.io/v1alpha1
kind: Outage
metadata: {name: hub-down}
spec: {of: hub, from: 25s, to: 40s}
---
apiVersion: seatrial.io/v1alpha1
kind: Outage
metadata: {name: west-cut-off}
spec: {of: member/west, from: 50s, to: 100s}
