apiVersion: kube-scheduler-simulator-config/v1alpha1
kind: SimulatorConfiguration
port: 1212
corsAllowedOriginList: ["http://localhost:3000"]
kubeSchedulerConfigPath: scheduler.yaml
externalImportEnabled: false
resourceImportLabelSelector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [front]}]}
replayEnabled: true
recordFilePath: recording.jsonl
token: made-up
sources: [nodes.yaml]
seed: 3
from: 5m
speed: 2.5
backend: memory
