apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: csi.example.test
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a, b]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.example.test}
spec: {storageCapacity: true, attachRequired: true}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-1}
spec:
  drivers: [{name: csi.example.test, nodeID: one, topologyKeys: [topology.kubernetes.io/zone], allocatable: {count: 3}}]
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: room}
storageClassName: disk
capacity: 100Gi
nodeTopology: {matchLabels: {topology.kubernetes.io/zone: a}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: kept, labels: {topology.kubernetes.io/zone: a}}
spec:
  storageClassName: disk
  capacity: {storage: 5Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: csi.example.test, volumeHandle: kept}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: kept}
spec: {attacher: csi.example.test, nodeName: node-1, source: {persistentVolumeName: kept}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: writer, annotations: {seatrial.io/run-for: 30s}}
spec:
  containers: [{name: app, image: "app:1"}]
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: data}}
  - {name: cloud, awsElasticBlockStore: {volumeID: vol-1}}
  - name: scratch
    ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 9Gi}}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  selector: {matchLabels: {app: db}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}}]
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: "app:1"}]}
