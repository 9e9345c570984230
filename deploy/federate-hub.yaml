# What `seatrial federate` may do on the hub. Defining the kinds is left to an administrator: run --install-crds once.
#   kubectl --kubeconfig hub apply -f deploy/federate-hub.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: seatrial-federation, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: seatrial-federation-hub}
rules:
  # Templates and HPAs are never created or deleted. They get a finalizer, their total and their status.
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources:
      - deployments/scale
      - deployments/status
      - replicasets/scale
      - replicasets/status
      - statefulsets/scale
      - statefulsets/status
    verbs: [patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers/status]
    verbs: [patch]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings/status]
    verbs: [patch]
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies]
    verbs: [list, watch]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies, clusteroverridepolicies]
    verbs: [list, watch]
  # Only on a hub that Karmada runs: to have it retain the members' replicas.
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies]
    verbs: [get, create, patch]
  # To warn of objects that have no effect.
  - apiGroups: [autoscaling.karmada.io]
    resources: [federatedhpas, cronfederatedhpas]
    verbs: [list, watch]
  # To tell which cluster this is, and which controllers it runs.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames:
      - default
      - deployment-controller
      - generic-garbage-collector
      - horizontal-pod-autoscaler
      - namespace-controller
      - replicaset-controller
      - service-account-controller
      - statefulset-controller
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karmada-controller-manager, kube-controller-manager]
    verbs: [get]
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: seatrial-federation-hub}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-federation-hub}
subjects:
  - {kind: ServiceAccount, name: seatrial-federation, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: seatrial-federation-lease, namespace: kube-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [seatrial-federation]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: seatrial-federation-lease, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seatrial-federation-lease}
subjects:
  - {kind: ServiceAccount, name: seatrial-federation, namespace: kube-system}
