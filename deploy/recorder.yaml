# An always-on recorder. Set `image` to where you pushed the image of deploy/Dockerfile, then:
#   kubectl apply -f deploy/recorder.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: recorder, namespace: seatrial}
---
# The default kinds. For each of --kinds, add its rule; for a custom resource, also `get` on its
# customresourcedefinitions in apiextensions.k8s.io.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: seatrial-recorder}
rules:
  - apiGroups: [""]
    resources:
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: seatrial-recorder}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: seatrial-recorder}
subjects:
  - {kind: ServiceAccount, name: recorder, namespace: seatrial}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: recording, namespace: seatrial}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recorder, namespace: seatrial}
spec:
  replicas: 1
  strategy: {type: Recreate} # A folder takes one recorder at a time.
  selector:
    matchLabels: {app.kubernetes.io/name: seatrial-recorder}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seatrial-recorder}
    spec:
      serviceAccountName: recorder
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch # Otherwise every mount would open the segments to the group.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: recorder
          image: registry.example/seatrial:latest
          args: [record, --path, /data/recording, --rotate, 1h, --keep, 14d]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: recording}
