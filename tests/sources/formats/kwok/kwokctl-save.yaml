apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T13:54:05Z"
  name: a
  uid: 41eece26-4f81-4abe-81b7-89f286dc592d
spec: {}
status:
  allocatable:
    cpu: "4"
    pods: "10"
  capacity:
    cpu: "4"
    pods: "10"
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T13:54:06Z"
  generation: 1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources:
              .: {}
              f:requests:
                .: {}
                f:cpu: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: python-httpx
    operation: Update
    time: "2027-01-02T13:54:06Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:phase: {}
    manager: python-httpx
    operation: Update
    subresource: status
    time: "2027-01-02T13:54:06Z"
  name: old
  namespace: default
  uid: d8b7b562-1547-4528-aeef-3a7cf6affe93
spec:
  containers:
  - image: example.com/i:1
    imagePullPolicy: IfNotPresent
    name: main
    resources:
      requests:
        cpu: "1"
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: a
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: "2027-01-02T13:54:06Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:clusterIP: {}
        f:internalTrafficPolicy: {}
        f:sessionAffinity: {}
        f:type: {}
    manager: python-httpx
    operation: Update
    time: "2027-01-02T13:54:06Z"
  name: web
  namespace: default
  uid: 0c91f2d7-735c-480d-b2d6-6d92964fa736
spec:
  clusterIP: None
  clusterIPs:
  - None
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  - IPv6
  ipFamilyPolicy: RequireDualStack
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  creationTimestamp: "2027-01-02T13:54:06Z"
  generation: 1
  managedFields:
  - apiVersion: scheduling.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:preemptionPolicy: {}
      f:value: {}
    manager: python-httpx
    operation: Update
    time: "2027-01-02T13:54:06Z"
  name: high
  uid: bb008ed2-4943-4f36-9918-86f28e59be35
preemptionPolicy: PreemptLowerPriority
value: 10
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  creationTimestamp: "2027-01-02T13:54:06Z"
  managedFields:
  - apiVersion: storage.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:provisioner: {}
      f:reclaimPolicy: {}
      f:volumeBindingMode: {}
    manager: python-httpx
    operation: Update
    time: "2027-01-02T13:54:06Z"
  name: fast
  uid: a9051512-c58b-4a95-8bc6-76e4da91d48d
provisioner: example.com/disks
reclaimPolicy: Delete
volumeBindingMode: Immediate
