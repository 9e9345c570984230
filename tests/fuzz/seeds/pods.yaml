apiVersion: v1
kind: Namespace
metadata: {name: default, labels: {tier: front}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 100m}}
scheduling: {tolerations: [{key: spot, operator: Exists}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec:
  limits: [{type: Container, defaultRequest: {memory: 64Mi}, max: {cpu: "8"}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: all, uid: all}
spec:
  hard: {pods: "9", requests.memory: 64Gi, services.nodeports: "1", count/deployments.apps: "2", requests.storage: 9Gi}
status: {hard: {pods: "9"}, used: {pods: "2", requests.memory: 1Gi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: urgent}
spec:
  hard: {pods: "2", cpu: "8"}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: Pod
metadata: {name: resident, labels: {app: web}}
spec:
  nodeName: node-1
  containers: [{name: app, image: "app:1", resources: {requests: {cpu: "3"}}, ports: [{containerPort: 80, hostPort: 80}]}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: picky, labels: {app: web}, annotations: {seatrial.io/run-for: 40s}}
spec:
  runtimeClassName: sandbox
  tolerations: [{key: spot, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 5}]
  initContainers: [{name: side, image: side, restartPolicy: Always, resources: {requests: {cpu: 100m}}}]
  containers: [{name: app, image: "app:1", resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}}]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: ["1"]}]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 5, preference: {matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, namespaceSelector: {matchLabels: {tier: front}}}
---
apiVersion: v1
kind: Pod
metadata: {name: urgent, annotations: {seatrial.io/create-at: 10s, seatrial.io/delete-at: 90s}}
spec:
  priorityClassName: high
  containers: [{name: app, image: "app:1", resources: {limits: {cpu: "3", nvidia.com/gpu: "1"}}}]
