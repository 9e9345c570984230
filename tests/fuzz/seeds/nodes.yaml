apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {topology.kubernetes.io/zone: a, kubernetes.io/hostname: node-1, cores: "4"}
spec: {podCIDR: 10.1.0.0/24, podCIDRs: [10.1.0.0/24]}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "20", nvidia.com/gpu: "2"}
  addresses: [{type: InternalIP, address: 192.0.2.7}]
  images: [{names: ["app:1"], sizeBytes: 400000000}]
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  labels: {topology.kubernetes.io/zone: b, kubernetes.io/hostname: node-2, cores: "2"}
spec:
  taints: [{key: spot, value: "yes", effect: PreferNoSchedule}]
status:
  capacity: {cpu: "2", memory: 8Gi, pods: "20"}
